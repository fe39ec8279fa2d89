"""What starts and ends an alert."""

import time
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from tests.deploy.programs import eventually
from tests.serve.fleet.calling import PUMP, Fleet, day, engine_rows, pump_rows
from tests.serve.fleet.test_readings import hourly
from tests.serving import running
from wearline.fleet.rhythm import Rhythm

HOUR, DAY = 3600, 86_400


def predict(fleet, name, readings, cycle=None):
    return fleet.call("POST", "/predict", {"asset_id": name, "window": readings.tolist(), "cycle": cycle})


def codes(reply):
    return [notice["code"] for notice in reply["warnings"]]


def test_a_replayed_old_window_ends_no_alert_and_its_reply_says_so(engines, life, name):
    predict(engines, name, life[:-15], len(life) - 15)
    since = engines.get(name)["alert_since"]
    reply = predict(engines, name, life[:60], 60)
    assert (reply["state"], codes(reply)) == ("healthy", ["older_data"])
    assert (engines.state(name), engines.get(name)["alert_since"]) == (("critical", True), since)


def test_without_a_cycle_the_later_window_is_the_newer_if_it_is_long_and_sound(engines, life, name):
    predict(engines, name, life[:-15])
    faulty = np.where(np.arange(24) == 13, None, life[:60])
    for window in (life[:25], faulty):
        assert predict(engines, name, window)["probabilities"]["critical"] < 0.05
        assert engines.get(name)["alert"]
    predict(engines, name, life[:40])
    assert (engines.state(name), engines.alerts(name)) == (("healthy", False), set())


def test_a_window_as_long_as_the_one_that_raised_it_is_enough(engines, life, name):
    predict(engines, name, life[-43:-5])
    predict(engines, name, life[:37])
    assert engines.state(name) == ("healthy", True)
    predict(engines, name, life[:38])
    assert engines.state(name) == ("healthy", False)


def test_an_asset_that_hovers_keeps_its_one_alert(engines, predictor, life, name):
    chances = {end: predictor.predict(life[:end]).probabilities.critical for end in range(100, len(life))}
    doubtful, clear = (
        max(end for end, p in chances.items() if low < p < high) for low, high in ((0.05, 0.4), (-1, 0.04))
    )
    predict(engines, name, life[:-15])
    assert (predict(engines, name, life[:doubtful])["state"], engines.get(name)["alert"]) == (
        "degrading",
        True,
    )
    assert (predict(engines, name, life[:clear])["state"], engines.get(name)["alert"]) == ("degrading", False)


def test_stored_readings_decide_and_predict_only_starts_an_alert(pumps, pump, name):
    rows = pump_rows(name, pump[:130])
    pumps.post(rows[:100])
    pumps.predict(pump_rows(name, pump[-110:]), record=True)
    pumps.predict(rows, record=True)
    assert pumps.state(name) == ("healthy", True)
    item = pumps.item(rows[100:110])
    assert (item["alert"], codes(item)) == (True, ["older_data"])
    assert not pumps.item(rows[110:111])["alert"]


def test_a_mistyped_cycle_never_counts_as_the_newest(engines, life, name):
    rows = engine_rows(name, life[:-15])
    engines.post([*rows, rows[50] | {"cycle": 5100}])
    assert (engines.get(name)["cycle"], engines.event(name, "overhaul")["cycle"]) == (len(rows), len(rows))
    assert engines.state(name) == ("overhauled", False)
    item = engines.item(engine_rows(name, life[:3], len(rows) + 1))
    assert (item["cycle"], item["alert"]) == (3, False)


@pytest.mark.parametrize("way", ["refused", "malformed", "batch", "file", "tensor"])
def test_an_asset_that_cannot_be_scored_for_any_reason_is_in_alert(engines, life, name, way):
    frame = pl.DataFrame(engine_rows(name, life[:-15])).cast(str)
    frame[7, "sensor_4"] = "high"
    ids = {"name": "asset_id", "datatype": "BYTES", "shape": [1], "data": [name]}
    readings = {"name": "readings", "datatype": "FP32", "shape": [1, 1, 2], "data": [1, 2]}
    path, body = {
        "refused": ("/predict", {"asset_id": name, "window": [[None] * 24]}),
        "malformed": ("/predict", {"asset_id": name, "window": [[1, 2]]}),
        "batch": ("/predict/batch", {"items": [{"asset_id": name, "window": "none"}]}),
        "file": ("/predict/batch?record=true", None),
        "tensor": ("/v2/models/cmapss/infer", {"inputs": [readings, ids]}),
    }[way]
    engines.client.post(path, **({"json": body} if body else {"content": frame.write_csv()}))
    item = engines.get(name)
    assert (item["state"], bool(item["error"]["message"]), engines.alerts(name)) == (
        "unscored",
        True,
        {"refused"},
    )
    predict(engines, name, life[:60])
    assert engines.alerts(name) == set()


def test_what_is_not_recorded_leaves_no_trace(engines, life, name):
    for window in (life.tolist(), [[1, 2]], [[None] * 24]):
        engines.client.post("/predict", json={"asset_id": name, "window": window, "record": False})
    assert engines.client.get(f"/assets/{name}").status_code == 404


def test_retiring_ends_an_alert_until_newer_data_comes(engines, life, name):
    rows = engine_rows(name, life)
    engines.post(rows[1:-1])
    engines.call("DELETE", f"/assets/{name}")
    engines.post(rows[:-1])
    assert (engines.state(name), engines.alerts(name)) == (("retired", False), set())
    assert engines.item(rows[-1:])["alert"]


def test_an_open_period_causes_no_refusal_and_one_noisy_reading_no_alert(pumps, pump, name):
    rows = hourly(pump_rows(name, pump[:120]), range(24))
    pumps.post(rows[:-24])
    worn = dict(zip(PUMP, pump[-1].tolist(), strict=True))
    item = pumps.item([rows[-24] | worn])
    assert (item["alert"], pumps.alerts(name) - {"silent"}) == (False, set())
    assert pumps.item(rows[-23:])["state"] == "healthy"
    alone = {"asset_id": f"{name}-new", "time": day(119), PUMP[0]: 1450}
    assert (pumps.item([alone])["state"], pumps.alerts(alone["asset_id"])) == ("unscored", set())


def test_an_open_period_raises_an_alert_only_on_what_would_do_in_a_closed_one(
    pumps, pump_model, new_store, pump
):
    """The threshold lies between what a day like the last would give, and what a worn one does."""
    days = pump_rows("a", pump[:-55])
    usual, worn = (
        days[-1] | dict(zip(PUMP, row.tolist(), strict=True)) for row in (pump[-57] * 1.0001, pump[-1])
    )
    low, high = (pumps.predict([*days[:-1], row])["probabilities"]["critical"] for row in (usual, worn))
    with running("--model", pump_model, store=new_store(), critical_threshold=(low + high) / 2) as server:
        fleet = Fleet(server)
        assert not fleet.item(
            [row | {"time": f"{row['time']} {h:02}:00"} for row in days[:-1] for h in range(24)]
        )["alert"]
        items = [fleet.item([worn | {"time": f"{worn['time']} {hour:02}:00"}]) for hour in range(23)]
    assert [(item["state"], item["alert"]) for item in (items[0], items[-1])] == [
        ("critical", False),
        ("critical", True),
    ]


def test_an_open_period_ends_no_alert(pumps, pump, name):
    rows = hourly(pump_rows(name, pump[:120]))
    pumps.post(rows[:-8])
    worn = pump_rows(name, pump[-100:], 19)
    assert pumps.predict(worn, record=True)["state"] == "critical"
    pumps.call(
        "POST",
        "/predict",
        {
            "asset_id": name,
            "window": [
                {k: v for k, v in worn[-1].items() if k != "asset_id"} | {"time": f"{day(118)} 23:00"}
            ],
        },
    )
    assert [pumps.item([row])["alert"] for row in rows[-8:]] == [True] * 7 + [False]


def test_an_asset_that_lags_its_fleets_dates_is_silent(new_store, pump_model, pump):
    with running("--model", pump_model, store=new_store()) as server:
        fleet = Fleet(server)
        weekly = pump_rows("weekly", pump[:88])[::7]
        fleet.post(
            pump_rows("on", pump[:100]) + pump_rows("off", pump[:88]) + pump_rows("gone", pump[:9]) + weekly
        )
        fleet.event("gone", "overhaul")
        assert [name for name in ("on", "off", "gone", "weekly") if "silent" in fleet.alerts(name)] == ["off"]
        assert (fleet.get("off")["silent"], fleet.get("on")["silent"]) == (True, False)
        fleet.post(pump_rows("off", pump[:100]))
        assert fleet.alerts("off") == set()


def test_an_asset_that_stops_arriving_is_silent(new_store, life):
    with running(store=new_store(), least_silence=0.5) as server:
        fleet, rows = Fleet(server), engine_rows("a", life[:60])
        fleet.post(rows[:50] + engine_rows("once", life[:50]))
        for row in rows[50:54]:
            time.sleep(0.2)
            assert not fleet.item([row])["silent"]
        eventually(
            lambda: fleet.post(rows[:54]) and fleet.alerts("a") == {"silent"}, "silence, in spite of copies"
        )
        assert (fleet.alerts("once"), fleet.item(rows[54:])["silent"]) == (set(), False)


def test_a_rhythm_allows_for_weekends_and_not_for_one_long_outage():
    rhythm, monday = Rhythm(), datetime(2024, 1, 1, tzinfo=UTC).timestamp()
    for days in (n for n in range(26) if n % 7 < 5):
        rhythm.arrive(monday + days * DAY, 900)
    assert 3 * DAY < rhythm.deadlines(None, 900)[0] - rhythm.last <= 9 * DAY
    rhythm = Rhythm()
    for hours in [*range(10), 2000]:
        rhythm.arrive(monday + hours * HOUR, 900)
    assert rhythm.deadlines(None, 900)[0] - rhythm.last == 9 * HOUR


def test_series_are_bounded_and_the_oldest_assets_keep_theirs(new_store, life):
    with running(store=new_store(), max_assets=5) as server:
        fleet = Fleet(server)
        for number in range(7):
            assert server.metric("wearline_alerts_truncated") == (number > 5)
            predict(fleet, str(number), life)
        assert [bool(fleet.alerts(str(number))) for number in range(7)] == [True] * 5 + [False] * 2
