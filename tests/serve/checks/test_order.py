"""Six sensors that each read the wear itself, with noise of 0.05."""

import numpy as np
import pytest

from wearline.checks.order import WearCourse, disorder
from wearline.checks.wear import WearIndex

INDEX = WearIndex([0] * 6, [1] * 6, [0.4, *[0.12] * 5])
NOISE = 0.05**2 * np.eye(6)
LIMITS = [(5, 0.15)]


def readings(wear, noise=0.05):
    return (wear[:, None] + np.random.default_rng(0).normal(0, noise, (len(wear), 6))).astype(np.float32)


def course(scaled):
    return WearCourse(INDEX, scaled)


def test_wear_is_the_weighted_mean_of_the_sensors_that_are_there():
    wear, evidence = INDEX.measure(np.float32([[1, 0, 0, 0, 0, 0], [np.nan, 0.5, 0.5, 0.5, 0.5, 0.5]]))
    assert [*wear, *evidence] == pytest.approx([0.4, 0.5, 1, 0.6])


def test_a_fall_is_placed_at_its_row():
    assert course(readings(np.r_[np.linspace(0, 1, 60), np.zeros(40)])).fall(LIMITS) == 60


def test_one_sensor_that_falls_is_no_recovery():
    scaled = readings(np.full(100, 0.5), 0.001)
    scaled[50:, 0] -= 1
    assert course(scaled).fall(LIMITS) is None


def test_wear_may_fall_further_where_sensors_are_missing():
    scaled = readings(np.r_[np.full(50, 0.5), np.full(50, 0.32)], 0.001)
    assert course(scaled).fall(LIMITS)
    scaled[:, :3] = np.nan
    assert course(scaled).fall(LIMITS) is None


def test_shuffled_rows_are_told_from_steep_wear_and_from_noise():
    shuffled = np.random.default_rng(0).permutation(readings(np.linspace(0, 1, 100) ** 2))
    steep, noisy = readings(np.linspace(0, 8, 100)), readings(np.zeros(100), 0.2)
    assert [course(rows).restless(NOISE, 200) for rows in (shuffled, steep, noisy)] == [True, False, True]
    regime = np.zeros(100, int)
    assert disorder(course(shuffled), regime, NOISE)[0] > 6 > 2 > disorder(course(noisy), regime, NOISE)[0]


def test_a_level_that_differs_by_regime_is_no_scatter():
    regime = np.random.default_rng(0).integers(2, size=200)
    assert disorder(course(readings(0.3 * regime)), regime, NOISE)[1] < 3
    assert disorder(course(readings(0.3 * regime)), 0 * regime, NOISE)[1] > 30
