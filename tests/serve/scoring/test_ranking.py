import csv
import io
import json

import pytest

from tests.serving import ROOT
from wearline.cli import main

FLEET = ROOT / "examples/fleet.csv"


@pytest.fixture
def score(capsys):
    return lambda *arguments: (main(["score", *map(str, arguments)]), *capsys.readouterr())


def test_the_most_urgent_come_first_in_every_format(score):
    status, out, _ = score(FLEET, "--format", "json")
    replies = json.loads(out)
    ids = [reply["asset_id"] for reply in replies]
    assert status == 0
    assert list(dict.fromkeys(reply["state"] for reply in replies)) == ["critical", "degrading", "healthy"]
    assert [reply["rul"] for reply in replies] == sorted(reply["rul"] for reply in replies)
    assert [row["asset_id"] for row in csv.DictReader(io.StringIO(score(FLEET, "--format", "csv")[1]))] == ids
    assert [line.split()[0] for line in score(FLEET)[1].splitlines()[1:-2]] == ids


def test_the_service_gives_the_same_replies_for_the_file(score, server):
    posted = server.client.post("/predict/batch?horizon=20", content=FLEET.read_bytes()).json()["items"]
    assert posted == sorted(
        json.loads(score(FLEET, "--format", "json", "--horizon", 20)[1]), key=lambda r: r["asset_id"]
    )


@pytest.mark.parametrize("form", ["table", "csv", "json"])
def test_drivers_and_trend_are_offered(score, form):
    out = score(FLEET, "--asset-id", "SIM-002", "--explain", "--trend", "--format", form)[1]
    assert "drivers" in out
    assert "sensor_" in out
    assert "SIM-001" not in out


def test_a_bad_asset_shows_in_the_output_and_the_status(score, tmp_path):
    path = tmp_path / "fleet.csv"
    path.write_text(FLEET.read_text().replace("SIM-003,5,", "SIM-003,4,"))
    status, out, err = score(path, "--format", "csv")
    states = {row["asset_id"]: row["state"] for row in csv.DictReader(io.StringIO(out))}
    assert (status, len(states), states["SIM-003"]) == (1, 10, "error")
    assert "1 of 10 assets" in err


def test_ids_stay_text_in_a_spreadsheet_and_a_terminal(score, tmp_path):
    path = tmp_path / "fleet.csv"
    ids = {"SIM-001": "=1+1", "SIM-002": "a;@SUM(A1)", "SIM-003": "\x1b[2J"}
    content = FLEET.read_text()
    for old, new in ids.items():
        content = content.replace(old, new)
    path.write_text(content)
    written = {row["asset_id"] for row in csv.DictReader(io.StringIO(score(path, "--format", "csv")[1]))}
    assert {"'=1+1", "a;'@SUM(A1)"} < written
    assert "\x1b" not in score(path)[1]


def test_a_missing_file_is_one_line(score, tmp_path):
    status, out, err = score(tmp_path / "none.csv")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert "No such file" in err


def test_the_service_gives_the_same_csv_with_the_horizon(score, server):
    reply = server.client.post("/predict/batch?horizon=20&format=csv", content=FLEET.read_bytes())
    printed = csv.DictReader(io.StringIO(score(FLEET, "--format", "csv", "--horizon", 20)[1]))
    wanted = sorted((row | {"horizon": "20"} for row in printed), key=lambda row: row["asset_id"])
    assert list(csv.DictReader(io.StringIO(reply.text))) == wanted
    assert server.client.post("/predict/batch?format=xml", content=FLEET.read_bytes()).status_code == 422
