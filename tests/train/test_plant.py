"""From a file a day and a log of failures to a served model, and on to the next year's data."""

import json
from datetime import date

import numpy as np
import polars as pl
import pytest

from tests.plant import make_plant
from tests.serving import running
from wearline import Predictor
from wearline.cli import main as wearline
from wearline_train.cli import main as train
from wearline_train.data.reading import Reading
from wearline_train.data.sources import evaluation_fleet
from wearline_train.evaluate.held_out import evaluate

READINGS, FAILURES = make_plant(days=360)
END = date(2025, 9, 1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plant")
    (folder / "days").mkdir()
    for (day,), rows in READINGS.filter(pl.col("Date") < END).group_by("Date"):
        rows.write_csv(folder / f"days/{day}.csv")
    FAILURES.filter(pl.col("date") < END).write_csv(folder / "days/failures.csv")
    READINGS.write_csv(folder / "later.csv")
    FAILURES.write_csv(folder / "later-failures.csv")
    options = ["--period", "1d", "--critical", "5", "--healthy", "15", "--steps", "200"]
    log = ["--failures", str(folder / "days/failures.csv")]
    assert train(["fit", str(folder / "days"), "--out", str(folder / "plant.onnx"), *log, *options]) == 0
    return folder


@pytest.fixture(scope="module")
def plant(folder):
    return Predictor(folder / "plant.onnx")


def test_each_channels_kind_is_found_and_only_the_attribute_that_helps_is_kept(plant):
    kinds = {channel.name: channel.kind for channel in plant.spec.layout.channels}
    assert kinds == {
        "Make": "category",
        "Hours": "meter",
        "Sectors": "counter",
        "Errors": "count",
        "Shock": "wild",
    }
    assert plant.spec.provenance["failures"] == FAILURES.filter(pl.col("date") < END).height
    assert plant.spec.provenance["learners"].get("network", 0) < 0.5


def test_a_year_later_only_the_new_rows_and_failures_are_judged(plant, folder, capsys):
    log = folder / "later-failures.csv"
    found = evaluate(plant, evaluation_fleet(plant.spec, [folder / "later.csv"], Reading(failures=[log])), 1)
    metrics, new = found.whole.metrics, FAILURES.filter(pl.col("date") >= END).height
    assert (len(found.whole.records), found.whole.refused) == (new, [])
    assert 30 <= found.continued <= 40
    assert metrics.windows < READINGS.filter(pl.col("Date") >= END).height * 1.05
    assert min(metrics.critical_recall, metrics.critical_precision, metrics.coverage) > 0.8
    assert (metrics.false_alarms < 0.02, 0.8 < metrics.critical_bias < 1.25) == (True, True)
    assert found.whole.warned < 0.05 * metrics.windows

    command = ["evaluate", str(folder / "later.csv"), "--model", str(folder / "plant.onnx")]
    assert train([*command, "--failures", str(log), "--report", str(folder / "report.html")]) == 0
    assert f"{new} whole lives, in the data given" in capsys.readouterr().out
    assert train(command) == 2


def before_failure(days):
    """The rows of a life up to so many days before its failure."""
    first, second = FAILURES.filter(pl.col("machine") == "M0-1")["date"][:2]
    life = READINGS.filter(pl.col("Machine") == "M0-1", pl.col("Date").is_between(first, second, "right"))
    return life[: len(life) - days]


def test_a_category_is_text_through_every_interface_and_a_new_one_is_missing(plant, folder):
    frame = before_failure(1)
    rows = frame.drop("Machine", "Date", "Site")
    wanted = plant.predict(frame, explain=True, trend=True)
    assert (wanted.state, wanted.warnings) == ("critical", [])
    assert wanted.drivers[0].channel in ("Errors", "Shock", "Sectors")
    assert plant.predict(rows.to_dicts()).rul == plant.predict(rows.rows()).rul == wanted.rul
    with running("--model", folder / "plant.onnx") as server:

        def post(rows):
            return server.client.post("/predict", json={"window": rows.to_dicts()}).json()

        assert post(rows.with_columns(pl.col("Make").str.to_uppercase()))["rul"] == wanted.rul
        unseen = post(rows.with_columns(Make=pl.lit("Other")))
        assert (unseen["state"], [w["channel"] for w in unseen["warnings"]]) == ("critical", ["Make"])
        assert post(rows.with_columns(Shock=pl.lit("high")))["error"]["channel"] == "Shock"
        sample = server.client.post("/predict/batch", content=server.client.get("/sample.csv").content).json()
        assert all("state" in item for item in sample["items"])
        assert (
            server.client.get("/model").json()["critical_threshold"] == plant.spec.caution.critical_threshold
        )


@pytest.mark.parametrize("lost", ["Errors", "Shock", "Sectors", "Hours"])
def test_a_lost_channel_leaves_a_failing_machine_critical(plant, lost):
    assert plant.predict(before_failure(1).drop(lost)).state == "critical"


def test_score_takes_the_logs_and_scores_the_present_life(plant, folder, tmp_path, capsys):
    life = before_failure(1)
    READINGS.filter(pl.col("Machine").is_in(["M0-1", "M0-2"]), pl.col("Date") <= life["Date"][-1]).write_csv(
        tmp_path / "now.csv"
    )
    FAILURES.filter(pl.col("date") < life["Date"][-1]).write_csv(tmp_path / "failures.csv")
    (tmp_path / "overhauls.csv").write_text(f"Machine;Date\nM0-2;{life['Date'][-1]} 15:00\n")
    logs = [f"--{name}={tmp_path / name}.csv" for name in ("failures", "overhauls")]
    assert (
        wearline(
            [
                "score",
                str(tmp_path / "now.csv"),
                "--model",
                str(folder / "plant.onnx"),
                "--format=json",
                *logs,
            ]
        )
        == 0
    )
    out, err = capsys.readouterr()
    (reply,) = json.loads(out)
    assert (reply["cycle"], reply["rul"]) == (len(life), plant.predict(life, cycle=len(life)).rul)
    assert "M0-2 is left out. It was overhauled" in err


def test_probabilities_add_up(plant):
    chances = [plant.predict(before_failure(days)).probabilities for days in range(8)]
    assert np.sum([[p.healthy, p.degrading, p.critical] for p in chances], 1) == pytest.approx(1, abs=1e-3)
