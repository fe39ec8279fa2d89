import numpy as np
import pytest

from wearline_train.data.fleet import Asset
from wearline_train.evaluate.faults import cases_in, fault_table, kinds
from wearline_train.evaluate.spoiler import Spoiler


@pytest.fixture(scope="module")
def engine(life):
    return Asset("worn", life.astype(np.float32), np.arange(1, len(life) + 1), 0)


def test_every_fault_changes_the_window_and_leaves_the_asset_alone(predictor, engine):
    before, unchanged = engine.readings.copy(), []
    for kind in kinds(30, True):
        kind.spoil(spoiler := Spoiler(predictor, engine, np.random.default_rng(0)))
        same = np.array_equal(spoiler.rows, before) and np.array_equal(spoiler.cycles, engine.cycles)
        unchanged += [kind.name] * same
    assert unchanged == ["None"]
    assert np.array_equal(engine.readings, before)


def test_failed_assets_are_cut_where_they_are_critical(predictor, engine):
    cases = cases_in("critical", [engine], predictor.spec.bins)
    assert {case.remaining for case in cases} == set(range(51))
    assert {len(case.cycles) + case.remaining for case in cases} == {len(engine.cycles)}


def test_the_table_counts_what_was_answered(predictor, engine):
    new, worn, spent = (engine.until(row) for row in (39, -10, -5))
    results = {r.name: r for r in fault_table(predictor, [new, worn, spent], [new, new, new, worn])}
    clean, normalised = results["None"], results["Already normalised"]
    assert (clean.called, clean.safe, clean.false_alarms) == ({"healthy": 1, "critical": 2}, 1, 0.25)
    assert (normalised.called, normalised.safe) == ({"refused": 3}, 1)
