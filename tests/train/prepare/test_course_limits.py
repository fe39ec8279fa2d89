from dataclasses import replace

import numpy as np
import pytest

from tests.fleets import CRITICAL, HEALTHY, WORN, make_fleet
from wearline_train.prepare.lives import prepare


def changed(change):
    fleet = make_fleet(40)
    return prepare(replace(fleet, assets=list(map(change, fleet.assets))), CRITICAL, HEALTHY)


def test_with_gaussian_noise_the_limits_are_the_least(prepared):
    limits = prepared.profile.course_limits
    assert [max(shift.limit) for shift in limits.shifts] == pytest.approx([4, 4, 4, 6], rel=0.15)
    assert (limits.usual_gap, limits.longest_gap, limits.unison) == (3, HEALTHY, 3.5)


def test_gaps_that_a_fleet_always_has_are_usual():
    weekends = changed(lambda a: replace(a, cycles=a.cycles + a.cycles // 5 * 4))
    assert weekends.profile.course_limits.usual_gap == 2 * 4


def test_a_sensor_that_wanders_in_every_asset_is_given_more_room():
    rng = np.random.default_rng(0)

    def wander(asset):
        readings = asset.readings.copy()
        readings[:, 3] += np.linspace(0, rng.normal(0, 2), len(readings))
        return replace(asset, readings=readings)

    def room(prepared):
        drift = prepared.profile.course_limits.shifts[2]
        covariance = np.array(drift.covariance) * np.outer(*[prepared.profile.regimes[0].spread] * 2)
        return drift.limit[3] * np.linalg.inv(covariance)[3, 3] ** -0.5

    assert room(changed(wander)) > 5 * room(changed(lambda asset: asset))


def test_a_run_in_is_cut_off_and_the_rest_is_learnt_from():
    def run_in(asset):
        excess = np.outer(np.exp(-asset.cycles / 5), WORN) * (asset.id == "A000")
        return replace(asset, readings=(asset.readings + excess).astype(np.float32))

    first = changed(run_in).lives[0]
    assert not first.repaired
    assert np.isnan(first.scaled[:4]).all()
    assert not np.isnan(first.scaled[30:]).any()


def test_a_limit_rises_to_what_a_few_sound_assets_reach():
    def wander(asset):
        drift = np.outer(np.linspace(0, 3, len(asset.cycles)), np.eye(6)[3]) * (asset.id < "A002")
        return replace(asset, readings=np.float32(asset.readings + drift))

    limits = changed(wander).profile.course_limits.shifts[2].limit
    assert limits[3] > 5 > max(limits[:3])
