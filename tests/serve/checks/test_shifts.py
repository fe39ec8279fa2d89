import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wearline.checks.shifts import Contrasts, find_step


def test_contrasts_on_a_worked_example():
    """Each row reads its own number. The second window is shorter than the baseline."""
    scaled = np.arange(100, dtype=np.float32)[:, None]
    contrasts = Contrasts([("run_in", 40), ("drift", 10), ("bias", 10)], 40)
    found, variances = contrasts.measure(scaled)
    assert found[:, 0] == pytest.approx([4.5 - 29.5, 94.5 - 19.5, 94.5])
    assert variances[:, 0] == pytest.approx([1 / 10 + 1 / 20, 1 / 10 + 1 / 40, 1 / 10])
    assert contrasts.measure(scaled[:8])[0][:, 0] == pytest.approx([0.5 - 5.5, 4, 3.5])
    scaled[90:98] = np.nan
    assert np.isnan(contrasts.measure(scaled)[0][:, 0]).tolist() == [0, 1, 1]


@given(at=st.integers(2, 198), size=st.floats(0.5, 5), sign=st.sampled_from([-1, 1]))
def test_a_step_is_found_on_a_curve_of_wear(at, size, sign):
    wear = np.expm1(np.linspace(0, 4, 200))[:, None] / 20
    scaled = wear + np.random.default_rng(at).normal(0, 0.02, (200, 3))
    scaled[at:, 1] += sign * size
    row, sizes = find_step(scaled, 0.03**2 * np.eye(3))
    assert (row, sizes.tolist()) == (at, pytest.approx([0, sign * size, 0], abs=0.06))
