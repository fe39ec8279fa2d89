import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wearline_train.evaluate.age_only import expected_rul


def test_a_worked_example_with_a_running_asset():
    """A quarter fail at 10. The one last seen at 15 passes its share on, so 3/8 fail at 20, and 3/8 at 40."""
    ends, failed = np.array([10, 15, 20, 40]), np.array([True, False, True, True])
    assert expected_rul(ends, failed, np.array([0, 12, 30]), 100) == pytest.approx([25, 18, 10])
    assert expected_rul(ends, failed, np.array([0]), 15) == pytest.approx([10 / 4 + 15 * 3 / 4])


@given(lives=st.lists(st.integers(1, 60), min_size=1, max_size=12), age=st.integers(1, 60))
def test_when_all_failed_it_is_the_mean_of_those_that_reached_the_age(lives, age):
    ends = np.array([*lives, 60])
    wanted = np.minimum(ends[ends >= age] - age, 25).mean()
    assert expected_rul(ends, ends > 0, np.array([age]), 25) == pytest.approx([wanted])
