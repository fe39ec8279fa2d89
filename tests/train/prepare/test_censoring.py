import numpy as np
import pytest

from wearline_train.prepare.censoring import known_weights


def test_the_weights_give_the_true_rate_of_a_rare_failure():
    """Every day 1% fail, and each asset is watched for 1 to 30 days more."""
    rng = np.random.default_rng(0)
    left, watched = rng.geometric(0.01, 400_000) - 1, rng.integers(0, 30, 400_000)
    running = left > watched
    rul = np.where(running, watched + 1, left)
    weight = known_weights(rul, running, 14)
    assert np.average(rul <= 7, weights=weight) == pytest.approx(1 - 0.99**8, rel=0.02)
    assert np.mean((rul <= 7)[weight > 0]) > 1.4 * (1 - 0.99**8)


def test_where_all_data_ends_on_one_day_a_long_window_is_no_sign_of_failure():
    """Assets fail at a steady 0.5% a day, and are watched for the same 40 days."""
    ends = np.random.default_rng(0).geometric(0.005, 20_000)
    lives = [np.arange(1, min(end, 40) + 1) for end in ends]
    elapsed, running = np.concatenate(lives), (ends > 40).repeat(list(map(len, lives)))
    rul = np.concatenate([days[::-1] - 1 for days in lives]) + running
    weight = known_weights(rul, running, 14, elapsed)
    assert not weight[elapsed > 28].any()
    for stage in (elapsed < 10, elapsed > 20):
        assert np.average(rul[stage] <= 7, weights=weight[stage]) == pytest.approx(1 - 0.995**8, rel=0.15)
