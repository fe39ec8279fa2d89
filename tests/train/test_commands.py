import re

import polars as pl

from examples.make_pumps import HEADER, pump_rows
from tests.conftest import PUMP_OPTIONS
from wearline_train.cli import main as train
from wearline_train.evaluate import losses as compare


def test_a_seed_gives_the_same_file(pump_file, tmp_path):
    def fitted(seed):
        train(
            [
                "fit",
                str(pump_file),
                "--out",
                str(tmp_path / "m.onnx"),
                "--steps",
                "20",
                "--learner",
                "network",
                "--seed",
                seed,
                *PUMP_OPTIONS,
            ]
        )
        return (tmp_path / "m.onnx").read_bytes()

    assert fitted("1") == fitted("1") != fitted("2")
    assert [path.name for path in tmp_path.iterdir()] == ["m.onnx"]


def test_the_data_is_never_overwritten(pump_file, capsys):
    assert train(["fit", str(pump_file), "--out", str(pump_file), *PUMP_OPTIONS]) == 2
    assert "not overwritten" in capsys.readouterr().err


def test_evaluate_never_shows_training_assets_as_held_out(pump_model, pump_file, tmp_path, capsys):
    old = pl.read_csv(pump_file, try_parse_dates=True).with_columns(
        pl.format("renamed {}", "Pump").alias("Pump")
    )
    new = pl.DataFrame(list(pump_rows(6, seed=9)), HEADER, orient="row")
    pl.concat([old, new]).write_csv(tmp_path / "both.csv")
    assert train(["evaluate", str(pump_file), "--model", str(pump_model)]) == 0
    out = capsys.readouterr().out
    assert "Held out: 0 assets" in out
    assert "assets that were trained on, so not held out" in out

    report = tmp_path / "report.html"
    assert (
        train(
            [
                "evaluate",
                str(tmp_path / "both.csv"),
                "--model",
                str(pump_model),
                "--report",
                str(report),
                "--lead-time",
                "7",
            ]
        )
        == 0
    )
    page = report.read_text()
    assert "Held out: 6 assets" in page
    assert "60 assets given were trained on" in page
    assert "a replacement takes 7 days to come" in page
    assert page.count("<svg") == 12
    assert not re.findall(r'(?:src|href)="[^#]', page)


def test_compare_losses_resumes(pump_file, tmp_path, capsys, monkeypatch):
    everything = list(compare.recipes(0, 20, "cpu"))
    assert len(everything) == 14
    command = ["compare-losses", str(pump_file), "--results", str(tmp_path / "r.json"), *PUMP_OPTIONS]
    runs = []
    for count in (1, 2):
        monkeypatch.setattr(compare, "recipes", lambda *_, count=count: everything[:count])
        assert train(command) == 0
        runs.append(capsys.readouterr())
    assert "Cross-entropy" in runs[0].err
    assert "Cross-entropy" not in runs[1].err
    first, second = (re.findall(r"\| (Cross-entropy|Class weights) +\|(.*)", run.out) for run in runs)
    assert (len(second), second[0]) == (2, first[0])
