from dataclasses import replace

import numpy as np
import pytest

from tests.fleets import CRITICAL, HEALTHY, make_asset
from wearline import BadInput
from wearline_train.data.fleet import Asset
from wearline_train.prepare.lives import make_bins, prepare


def test_an_asset_that_recovers_is_marked_and_no_other(fleet):
    first, second = (make_asset("", 180, np.random.default_rng(seed), loads=True) for seed in (1, 2))
    overhauled = Asset("twice", np.vstack([first.readings, second.readings]), np.arange(1, 361), 0)
    lives = prepare(replace(fleet, assets=[*fleet.assets, overhauled]), CRITICAL, HEALTHY).lives
    assert [life.asset.id for life in lives if life.repaired] == ["twice"]


def test_a_faulty_reading_is_not_learnt_from(fleet):
    first, *rest = fleet.assets
    readings = first.readings.copy()
    readings[30, 2] = -9999
    life = prepare(replace(fleet, assets=[replace(first, readings=readings), *rest]), 40, 100).lives[0]
    assert np.argwhere(np.isnan(life.scaled)).tolist() == [[30, 2]]
    assert (life.regime == (readings[:, -1] > 50)).all()


def test_only_rows_of_known_state_are_counted(fleet, prepared):
    rows = sum(len(asset.cycles) - HEALTHY - (asset.remaining == 0) for asset in fleet.assets)
    assert prepared.state_counts == [rows, 18 * (HEALTHY - CRITICAL), 18 * (CRITICAL + 1)]


def test_bins_on_a_worked_example():
    bins = make_bins(2, 5)
    assert (bins.edges, bins.critical_bins) == ((0, 1, 2, 3, 4, 5, 6), 3)
    assert bins.state_of(np.array([2, 3, 5, 6])).tolist() == [2, 1, 1, 0]
    assert bins.middles.tolist() == [0, 1, 2, 3, 4, 5, 5]
    wide = make_bins(509, 1259)
    assert (wide.bin_of(np.array([0, 9, 10, 5000])).tolist(), wide.middles[1]) == ([0, 0, 1, 126], 14.5)


def test_look_back_scales_to_long_lives(fleet, prepared):
    long = prepare(
        replace(fleet, assets=[replace(a, cycles=a.cycles * 25) for a in fleet.assets]), 1000, 4000
    )
    assert long.profile.reach == pytest.approx(25 * prepared.profile.reach, rel=0.06)
    assert long.profile.baseline_rows == pytest.approx(25 * prepared.profile.baseline_rows, rel=0.06)


def test_too_few_failures_and_empty_states(fleet):
    with pytest.raises(BadInput, match="4 of the 10 usable assets ran to failure"):
        prepare(replace(fleet, assets=fleet.assets[-10:]), 45, 150)
    with pytest.raises(BadInput, match="no row is healthy"):
        prepare(fleet, 45, 5000)
    with pytest.raises(BadInput, match="--healthy must be above"):
        prepare(fleet, 150, 45)
