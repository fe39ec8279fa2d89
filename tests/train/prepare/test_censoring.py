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
