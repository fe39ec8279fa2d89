import numpy as np
import pytest

from wearline.model.scaling import Scaler
from wearline.model.spec import Channel, Layout
from wearline_train.prepare.regimes import find_regimes

LAYOUT = Layout((Channel("load", "setting"), Channel("a"), Channel("b")))


def rows_at(loads, rng):
    """`a` is 5 + 2 * load with noise of 0.5, and `b` only repeats the nominal load."""
    load = loads + rng.normal(0, 0.2, len(loads))
    return np.column_stack([load, 5 + 2 * load + rng.normal(0, 0.5, len(load)), loads])


def test_operating_points_are_found_commonest_first_with_their_lines():
    rng = np.random.default_rng(0)
    layout, _, regimes = find_regimes(LAYOUT, rows_at(np.repeat([50.0, 10, 90], [3000, 5000, 1000]), rng))
    assert [channel.role for channel in layout.channels] == ["setting", "sensor", "unused"]
    for regime, load in zip(regimes, (10, 50, 90), strict=True):
        assert (regime.centre, regime.constants) == (pytest.approx([load], abs=0.02), [load])
        assert regime.mean == pytest.approx([5 + 2 * load], abs=0.08)
        assert regime.slopes[0] == pytest.approx([2], abs=0.2)
        assert regime.spread == pytest.approx([0.5], rel=0.06)
        assert 1 < regime.tolerance[0] < 3


def test_sentinels_and_a_handful_of_odd_settings_change_nothing():
    rows = rows_at(np.repeat([10.0, 50, 30], [4000, 2000, 5]), np.random.default_rng(0))
    rows[::100, 1], rows[7::500, 0] = -9999, 65535
    regimes = find_regimes(LAYOUT, rows)[2]
    assert [round(regime.centre[0]) for regime in regimes] == [10, 50]
    assert regimes[0].spread == pytest.approx([0.5], rel=0.06)


@pytest.mark.parametrize(("curve", "pieces"), [(0, 1), (0.002, 4)])
def test_a_setting_that_varies_freely_is_cut_into_pieces_in_which_sensors_are_linear(curve, pieces):
    rng = np.random.default_rng(0)
    load = rng.uniform(0, 100, 8000)
    rows = np.column_stack([load, load + curve * load**2, 3 * load]) + rng.normal(0, [0, 0.5, 0.5], (8000, 3))
    found = find_regimes(LAYOUT, rows)
    scaler = Scaler(*found)
    scaled, known = scaler.scale(rows.astype(np.float32))
    assert (len(found[2]), known.all()) == (pieces, True)
    assert scaled.std(0) == pytest.approx([1, 1], abs=0.03)
    assert scaler.spread == pytest.approx(0.5, rel=0.1)


def test_a_counter_reads_the_same_in_every_regime():
    rng, loads = np.random.default_rng(0), np.repeat([10.0, 50], 500)
    rows = np.column_stack([rows_at(loads, rng)[:, :2], rng.poisson(loads)])
    layout, *scaling = find_regimes(Layout((*LAYOUT.channels[:2], Channel("b", kind="counter"))), rows)
    scaled = Scaler(layout, *scaling).scale(np.float32([[10, 25, 30], [50, 105, 30]]))[0]
    assert scaled[0] == pytest.approx(scaled[1], abs=0.2)
