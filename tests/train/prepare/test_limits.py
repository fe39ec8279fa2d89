from dataclasses import replace

import numpy as np
import pytest

from tests.fleets import HEALTHY, NEW, NOISE, WORN, make_fleet
from wearline.limits import MAX_SPAN
from wearline.model.scaling import Scaler
from wearline.model.spec import Regime
from wearline_train.prepare.limits import learn_limits

FLEET = make_fleet(60)
UNIT = 2.0  # of the scaled sensors, in which a new asset reads 0
SCALER = Scaler(FLEET.layout, [], [Regime([], [], NEW.tolist(), [], [UNIT] * 6, [])])


def learnt(change=lambda readings: readings, assets=FLEET.assets):
    assets = [replace(asset, readings=change(asset.readings.copy())) for asset in assets]
    return learn_limits(assets, FLEET.layout, SCALER, HEALTHY, 40)


@pytest.fixture(scope="module")
def limits():
    return learnt()


def test_the_range_is_that_of_wear(limits):
    furthest = np.where(WORN > 0, limits.high, limits.low) * UNIT
    assert furthest == pytest.approx(WORN, rel=0.15)


def test_a_spike_is_seven_times_the_noise(limits):
    assert np.array(limits.spike) * UNIT == pytest.approx(7 * NOISE, rel=0.05)


def test_the_wear_line_is_the_true_one_and_weights_go_by_signal_to_noise(limits):
    assert limits.wear_offset == pytest.approx(np.zeros(6), abs=0.02)
    assert np.array(limits.wear_slope) * UNIT == pytest.approx(WORN, rel=0.02)
    signal = WORN**2 / (NOISE**2 + 1e-3 * UNIT**2)
    assert limits.wear_weight == pytest.approx(signal / signal.sum(), rel=0.06)


def test_a_running_asset_is_not_taken_to_be_worn():
    slope = learnt(assets=make_fleet(60, running=45).assets).wear_slope
    assert np.array(slope) * UNIT == pytest.approx(WORN, rel=0.03)


def test_mean_and_covariance_agree_with_numpy(limits):
    scaled = (np.concatenate([asset.readings for asset in FLEET.assets]) - NEW) / UNIT
    assert limits.mean == pytest.approx(scaled.mean(0), abs=1e-3)
    assert limits.covariance == pytest.approx(np.cov(scaled.T), abs=3e-3)
    assert limits.misfit == [7] * 6


def test_sentinels_in_training_do_not_widen_the_limits(limits):
    def spoil(readings):
        readings[20::150, 0] = -9999
        return readings

    spoilt = learnt(spoil)
    assert spoilt.low[0] == pytest.approx(limits.low[0], abs=0.1)
    assert spoilt.spike[0] <= 2.5 * limits.spike[0]
    assert spoilt.covariance[0][0] == pytest.approx(limits.covariance[0][0], rel=0.02)


def test_a_coarse_sensor_may_hold_its_value_and_move_by_whole_steps():
    def coarse(readings):
        readings[:, 0] = readings[np.arange(len(readings)) // 9 * 9, 0]
        readings[:, 1] = np.where(np.arange(len(readings)) < 140, 80, 70)
        return readings

    limits = learnt(coarse)
    assert limits.frozen[:3] == [2 * 9 + 2, MAX_SPAN, 2 * 1 + 2]
    assert limits.spike[1] * UNIT == 2.5 * 10


def test_a_sensor_is_never_coarse_if_some_sound_assets_read_so(limits):
    rounded = [
        replace(a, readings=np.c_[a.readings[:, 0] // 2 * 2, a.readings[:, 1:]]) for a in FLEET.assets[:4]
    ]
    mixed = learnt(assets=[*rounded, *FLEET.assets[4:]])
    assert (limits.coarse[0] > 0, mixed.coarse[0], mixed.coarse[1] > 0) == (True, 0, True)


def test_rows_repeat_only_in_a_fleet_whose_rows_do(limits):
    assert not limits.rows_repeat
    assert learnt(lambda readings: readings[np.arange(len(readings)) // 2 * 2]).rows_repeat


def test_wear_may_fall_by_a_few_times_the_noise_of_its_mean(limits):
    noise = np.sum((WORN / NOISE) ** 2) ** -0.5
    assert [rows for rows, _ in limits.recovery] == [8, 30]
    for rows, limit in limits.recovery:
        assert 7 < (limit - 0.02) / (noise / rows**0.5) < 14
