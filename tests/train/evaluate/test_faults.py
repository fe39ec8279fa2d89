import numpy as np
import pytest

from wearline_train.data.fleet import Asset
from wearline_train.evaluate.faults import Spoiler, critical_cases, fault_table, faults


@pytest.fixture(scope="module")
def engine(life):
    return Asset("worn", life.astype(np.float32), np.arange(1, len(life) + 1), 0)


def test_every_fault_changes_the_window_and_leaves_the_asset_alone(predictor, engine):
    before, unchanged = engine.readings.copy(), []
    for name, _, spoil in faults(30, True):
        spoil(spoiler := Spoiler(predictor, engine, np.random.default_rng(0)))
        unchanged += [name] * np.array_equal(spoiler.window().readings, before)
    assert unchanged == ["None"]
    assert np.array_equal(engine.readings, before)


def test_failed_assets_are_cut_where_they_are_critical(engine):
    cases = critical_cases([engine], 50)
    assert {case.remaining for case in cases} == set(range(51))
    assert {len(case.cycles) + case.remaining for case in cases} == {len(engine.cycles)}


def test_the_table_counts_what_was_answered(predictor, engine):
    results = {r.name: r for r in fault_table(predictor, [engine.until(row) for row in (39, -10, -5)])}
    clean, normalised = results["None"], results["Already normalised"]
    assert (clean.healthy, clean.critical, clean.safe) == (1, 2, 2 / 3)
    assert (normalised.refused, normalised.safe) == (3, 1)
