"""Dates, and the failures to expect, through the service and through `wearline score`."""

import csv
import io
import re
import subprocess
from datetime import date, timedelta

import pytest

from benchmarks import forecast
from tests.serve.console.browsing import TODAY, until
from tests.serve.fleet.calling import Fleet
from tests.serving import WEARLINE, environment, running
from wearline import Predictor


@pytest.fixture(scope="module")
def plant(new_store, pump_model, pump):
    with running("--model", pump_model, store=new_store()) as server:
        fleet = Fleet(server)
        ages = {"Fresh": 0, "stale": 50, "late": 100}
        fleet.post([row for name, ago in ages.items() for row in until(name, pump[:-55], ago)])
        fleet.post(until("new", pump[:50]) + until("lost", pump[:50], 200) + until("dead", 0 * pump[:50]))
        yield fleet


def test_the_live_horizon_runs_from_today(plant):
    by = {days: plant.get("Fresh", horizon=days)["failure_probability"] for days in (5, 49, 55)}
    fresh, stale, late = (plant.get(name, horizon=5) for name in ("Fresh", "stale", "late"))
    assert fresh["failure_probability_from_today"] == stale["failure_probability"] == by[5] < 0.02 < by[49]
    still_running = (by[55] - by[49]) / (1 - by[49])
    assert stale["failure_probability_from_today"] == pytest.approx(still_running, abs=2e-4)
    assert [item["overdue"] for item in (fresh, stale, late)] == [False, False, True]
    whole = plant.call("GET", "/fleet", horizon=5)
    assert (whole["overdue"], whole["unknown"], whole["silent"]) == (1, 2, 3)
    assert whole["expected_failures"]["mean"] == pytest.approx(
        by[5] + stale["failure_probability_from_today"], abs=0.01
    )
    assert whole["expected_failures"]["mean"] > 0.1


def test_the_list_sorts_and_filters(plant):
    def names(**parameters):
        return [item["asset_id"] for item in plant.call("GET", "/assets", **parameters)["items"]]

    assert names(sort="due") == ["dead", "late", "stale", "Fresh", "lost", "new"]
    assert names(sort="due", descending=True)[:4] == ["dead", "Fresh", "stale", "late"]
    assert names(sort="asset_id") == ["dead", "Fresh", "late", "lost", "new", "stale"]
    assert names(sort="last_seen", silent=True) == ["lost", "late", "stale"]
    assert names(state=["healthy", "unscored"]) == ["dead", "lost", "new"]
    text = plant.client.get("/assets", params={"format": "csv", "limit": 1, "sort": "due"}).text
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [row["asset_id"] for row in rows] == names(sort="due")
    assert rows[3]["due_by"] == str(TODAY + timedelta(round(float(rows[3]["rul"]))))


def test_score_speaks_in_dates_and_leaves_out_what_has_failed(pump_file, pump_model):
    def score(*options):
        command = [WEARLINE, "score", pump_file, "--model", pump_model, "--horizon", "60", *options]
        return subprocess.run(command, capture_output=True, text=True, check=True, env=environment())

    listed = score("--format", "csv")
    rows = list(csv.DictReader(io.StringIO(listed.stdout)))
    assert (len(rows), listed.stderr.count("is left out. It failed")) == (20, 40)
    last = {row["Pump"]: row["Date"] for row in csv.DictReader(io.StringIO(pump_file.read_text()))}
    for row in rows:
        assert row["last_seen"] == last[row["asset_id"]]
        due = date.fromisoformat(row["last_seen"]) + timedelta(round(float(row["rul"])))
        assert row["due_by"] == ("" if row["state"] == "healthy" else str(due))
        assert bool(row["critical_since"]) == (row["state"] == "critical")
    table = score().stdout
    assert re.search(f"{rows[0]['due_by']} +{rows[0]['critical_since']} +{rows[0]['last_seen']}", table)
    foot = re.fullmatch(
        r"Expected failures within 60 days.*: ([\d.]+) \(.*: (\d+) to (\d+)\)\.", table.splitlines()[-1]
    )
    mean, low, high = map(float, foot.groups())
    assert low <= mean <= high
    assert mean == pytest.approx(sum(float(row["failure_probability"]) for row in rows), abs=0.06)
    assert len(score("--format", "csv", "--failed-column", "none").stdout.splitlines()) == 61


def test_the_range_holds_on_new_fleets(pump_model):
    predictor = Predictor(pump_model)
    assert forecast.coverage(predictor, forecast.pumps(predictor, 400), 200, 90, fleets=200) >= 0.87


def test_a_due_date_past_the_calendar_is_its_last_day(plant, pump):
    rows = until("far", pump[:-20], ago=(TODAY - date.max).days)
    text = "\n".join(",".join(map(str, cells)) for cells in [rows[0], *(row.values() for row in rows)])
    (item,) = plant.call("POST", "/predict/batch", content=text)["items"]
    assert item["time"] == item["due"]["expected"] == "9999-12-31"
