import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wearline.lives import cut_lives, marked_failures

CYCLES = np.array([1, 2, 3, 4, 7, 8, 9, 10])


def cut(failures=(), overhauls=(), crossed=None):
    lives = cut_lives(CYCLES, np.array(failures, int), np.array(overhauls, int), crossed)
    return [(CYCLES[life.rows].tolist(), life.after, life.end, life.failed) for life in lives]


def test_a_failure_ends_a_life_as_failed_and_an_overhaul_as_censored():
    assert cut([2, 2, 40], [5]) == [
        ([1, 2], None, 2, True),
        ([3, 4], 2, 5, False),
        ([7, 8, 9, 10], 5, 40, True),
    ]
    assert cut([-3, 5], [5, 6]) == [([1, 2, 3, 4], -3, 5, True), ([7, 8, 9, 10], 6, None, False)]


def test_a_run_of_marks_is_one_failure_at_its_last_row():
    assert marked_failures(CYCLES, np.isin(CYCLES, [2, 3, 8, 9, 10])).tolist() == [3, 10]


def test_a_threshold_fails_at_its_first_crossing_and_nothing_counts_until_an_overhaul():
    crossed = np.isin(CYCLES, [2, 4])
    assert cut(crossed=crossed) == cut([7], crossed=crossed) == [([1, 2], None, 2, True)]
    assert cut(overhauls=[8], crossed=crossed) == [([1, 2], None, 2, True), ([9, 10], 8, None, False)]


@given(st.lists(st.integers(-2, 12)), st.lists(st.integers(-2, 12)))
def test_every_row_is_in_one_life(failures, overhauls):
    assert [cycle for cycles, *_ in cut(failures, overhauls) for cycle in cycles] == CYCLES.tolist()
