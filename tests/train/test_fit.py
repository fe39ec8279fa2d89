"""A model that was fitted just now keeps its promises on pumps that it has never seen."""

import numpy as np
import polars as pl
import pytest

from examples.make_pumps import HEADER, pump_rows
from wearline import Prediction, Predictor
from wearline_train.data.reading import Reading
from wearline_train.data.sources import evaluation_fleet
from wearline_train.evaluate.metrics import calibration_error
from wearline_train.evaluate.out_of_fold import unpack


@pytest.fixture(scope="module")
def fresh(pump_model):
    return Predictor(pump_model)


@pytest.fixture(scope="module")
def ask(fresh, tmp_path_factory):
    """The true RULs and the predictions at every seventh day of 60 new failed pumps, after a `change`."""
    path = tmp_path_factory.mktemp("unseen") / "pumps.csv"
    pl.DataFrame(list(pump_rows(90, seed=5)), HEADER, orient="row").write_csv(path)
    failed = [a for a in evaluation_fleet(fresh.spec, [path], Reading()).assets if a.remaining == 0]
    cases = [asset.until(row) for asset in failed for row in range(len(asset.cycles) - 1, 0, -7)]
    columns = [channel.name for channel in fresh.spec.layout.channels]

    def ask(change=lambda rows: rows, within=10**6, **options):
        chosen = [case for case in cases if case.remaining <= within]
        windows = []
        for case in chosen:
            windows.append(np.full((case.cycles[-1], len(columns)), np.nan))
            windows[-1][case.cycles - 1] = case.readings
        outcomes = fresh.predict_many(map(change, windows), **options)
        pairs = [(c.remaining, o) for c, o in zip(chosen, outcomes, strict=True) if isinstance(o, Prediction)]
        return np.array([rul for rul, _ in pairs]), [prediction for _, prediction in pairs], len(chosen)

    return ask


def states(predictions):
    return np.array([prediction.state for prediction in predictions])


def covered(rul, predictions):
    low, high = np.array([(p.rul_band.low, p.rul_band.high or 10**6) for p in predictions]).T
    return (low <= rul) & (rul <= high)


@pytest.mark.parametrize("confidence", [0.5, 0.9])
def test_the_band_holds_the_rul_as_often_as_it_says(ask, confidence):
    rul, predictions, _ = ask(within=150, confidence=confidence)
    hits = covered(rul, predictions)
    for state in (rul <= 45, rul > 45):
        assert confidence - 0.04 <= hits[state].mean() <= confidence + (1 - confidence) * 0.8


def test_the_probabilities_are_true(ask):
    rul, predictions, asked = ask()
    assert len(predictions) >= 0.995 * asked
    for state, truth in (("critical", rul <= 45), ("healthy", rul > 150)):
        chance = np.array([getattr(p.probabilities, state) for p in predictions])
        fifth = np.minimum(chance * 5, 4).astype(int)
        assert np.abs(np.bincount(fifth, chance - truth)).sum() / len(rul) < 0.025
    assert np.mean(states(predictions)[rul > 150] == "critical") <= 0.002


def test_the_error_is_what_fit_reported(ask, fresh):
    rul, predictions, _ = ask()
    results = unpack(fresh.model)
    rmse = np.sqrt(np.mean(([p.rul for p in predictions] - np.minimum(rul, 150)) ** 2))
    assert 0.6 * results.whole.rmse < rmse < 1.2 * results.whole.rmse < 0.4 * results.age_only_rmse
    assert results.whole.calibration_error < 0.04 < calibration_error(results.raw_reliability)


@pytest.mark.parametrize("lost", [[1], [2], [3, 4], [1, 4]], ids=str)
def test_critical_pumps_stay_critical_and_covered_with_sensors_lost(ask, lost):
    def lose(rows):
        rows[:, lost] = np.nan
        return rows

    rul, predictions, asked = ask(lose, within=45)
    assert np.sum(states(predictions) == "critical") >= 0.88 * asked
    assert "healthy" not in states(predictions)
    assert covered(rul, predictions).mean() >= 0.85


def test_a_short_window_sent_newest_first_does_not_look_new(ask):
    called = states(ask(lambda rows: rows[:-31:-1], within=30)[1])
    assert np.mean(called == "critical") >= 0.75
    assert "healthy" not in called
