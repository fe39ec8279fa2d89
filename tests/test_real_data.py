"""The shipped model on NASA's engines. These run when CMAPSS_DIR is set."""

import gzip
import json

import numpy as np
import pytest

from tests.promises import hold_promises
from wearline import Prediction
from wearline.cli import main as wearline
from wearline_train.data import cmapss
from wearline_train.evaluate.held_out import evaluate
from wearline_train.evaluate.maintenance import compare_policies

DKAMFORMER = {"FD001": 10.68, "FD002": 10.70, "FD003": 10.52, "FD004": 12.89}


@pytest.fixture(scope="module")
def files(cmapss_dir):
    return cmapss.find_files([cmapss_dir])


@pytest.fixture(scope="module")
def engines(files):
    return cmapss.load(files, "test")


@pytest.fixture(scope="module")
def evaluation(predictor, engines):
    return evaluate(predictor, engines)


def test_accuracy_on_the_test_engines(evaluation):
    whole, short = evaluation.whole.metrics, evaluation.short.metrics
    assert (whole.windows, short.windows, evaluation.trained_on) == (707, 707, 0)
    assert whole.rmse <= 8.8
    assert all(evaluation.whole.by_subset[name].rmse < rmse for name, rmse in DKAMFORMER.items())
    assert whole.nasa_score <= 1250
    assert short.rmse <= 14.0
    assert whole.critical_recall >= 0.97
    assert whole.critical_precision >= 0.96
    assert whole.calibration_error <= 0.04
    assert whole.coverage >= 0.89
    assert whole.width <= 24


def test_no_kind_of_bad_data_gets_a_confident_wrong_answer(predictor, engines, evaluation):
    assert hold_promises(predictor, engines.assets)["One to three channels lost"].coverage >= 0.87
    assert evaluation.whole.refused == []
    assert evaluation.whole.warned <= 0.05 * 707


def test_no_critical_engine_is_healthy_at_any_short_length(predictor, engines):
    critical = [engine for engine in engines.assets if engine.remaining <= 50]
    outcomes = predictor.predict_many(engine.readings[-rows:] for engine in critical for rows in range(1, 31))
    assert {outcome.state for outcome in outcomes if isinstance(outcome, Prediction)} == {
        "critical",
        "degrading",
    }


def test_out_of_fold_targets(predictor, evaluation):
    held_out = evaluation.out_of_fold
    assert held_out.assets == 709
    for figures in (held_out.whole, held_out.by_length[30]):
        assert all(0.87 <= share <= 0.95 for share in figures.coverage_by_state[1:])
    assert min(record.first_critical for record in held_out.records) >= 25
    perfect, by_risk, *_ = compare_policies(held_out.records, predictor.spec.bins, 5, 10)
    assert by_risk.cost <= 1.05 * perfect.cost


def test_score_on_a_nasa_file_agrees_with_the_service(files, engines, server, tmp_path, capsys):
    path = tmp_path / "test_FD001.txt.gz"
    path.write_bytes(gzip.compress(files["test", "FD001"], 1))
    assert wearline(["score", str(path), "--format", "json"]) == 0
    scored = {reply["asset_id"]: reply["rul"] for reply in json.loads(capsys.readouterr().out)}
    assert len(scored) == 100
    for engine in engines.assets[:100]:
        request = {"window": engine.readings.tolist(), "cycle": len(engine.cycles), "record": False}
        reply = server.client.post("/predict", json=request).json()
        assert reply["rul"] == pytest.approx(scored[engine.id.removeprefix("FD001-")], abs=0.11)


def worn(engines, subset):
    return [engine for engine in engines.assets if engine.subset == subset and engine.remaining <= 60]


def test_undoing_the_top_drivers_raises_the_rul_more_than_undoing_others(predictor, engines):
    """The drift is undone here by another method: later readings are replaced with early ones."""
    rng, names, wins = np.random.default_rng(0), predictor.cleaner.sensor_names, []
    for engine in worn(engines, "FD001") + worn(engines, "FD003"):
        top = [driver.channel for driver in predictor.predict(engine.readings, explain=True).drivers[:3]]
        others = rng.choice([name for name in names if name not in top], 3, replace=False)
        windows = [engine.readings.copy(), engine.readings.copy()]
        for window, undone in zip(windows, (top, others), strict=True):
            columns = predictor.cleaner.scaler.sensors[[names.index(name) for name in undone]]
            window[:, columns] = window[rng.integers(30, size=len(window))][:, columns]
        # The guard would leave out channels that disagree so, which is another experiment.
        inputs = {"readings": np.array(windows), "cycle": np.float32([np.nan] * 2)}
        ruls = predictor.model.session.run(["rul_distribution"], inputs)[0] @ predictor.spec.bins.middles
        wins.append(ruls[0] > ruls[1])
    assert np.mean(wins) >= 0.9


def test_the_two_fault_modes_have_different_drivers(predictor, engines):
    """In FD003, phi (sensor_12) rises with fan wear and falls with compressor wear."""
    tops = {True: [], False: []}
    for engine in worn(engines, "FD003"):
        fan = bool(engine.readings[-10:, 14].mean() > engine.readings[:30, 14].mean())
        tops[fan] += [
            driver.channel for driver in predictor.predict(engine.readings, explain=True).drivers[:2]
        ]
    commonest = [max(set(names), key=names.count) for names in tops.values()]
    assert commonest[0] != commonest[1]
