"""Lives, and what an event does to them and to an alert."""

import numpy as np
import pytest

from tests.serve.fleet.calling import PUMP, answer, day, engine_rows, pump_rows, said
from tests.serve.fleet.test_alerts import codes, predict


@pytest.mark.parametrize(("kind", "state"), [("failure", "failed"), ("overhaul", "overhauled")])
def test_an_event_ends_a_life_and_taking_it_back_restores_it(engines, life, name, kind, state):
    rows = engine_rows(name, life)
    before = engines.item(rows)
    timeline, event = engines.get(name)["timeline"], engines.event(name, kind)
    assert (engines.state(name), engines.alerts(name), engines.get(name)["events"]) == (
        (state, False),
        set(),
        [event],
    )
    assert (engines.post(rows)["stored"], engines.event(name, kind), engines.state(name)) == (
        0,
        event,
        (state, False),
    )
    engines.call("DELETE", f"/events/{event['id']}")
    assert engines.get(name) == before | {"events": [], "timeline": timeline}
    assert engines.client.delete(f"/events/{event['id']}").status_code == 404


def test_cycles_run_on_and_age_counts_from_the_event(engines, life, name):
    engines.post(engine_rows(name, life))
    engines.event(name, "overhaul")
    item = engines.item(engine_rows(name, life[:70], len(life) + 1))
    assert said(item) == answer(engines.predict(engine_rows(name, life[:70])))


def test_after_a_restart_cycles_count_from_one_and_old_rows_are_still_copies(engines, life, name):
    old, new = engine_rows(name, life), engine_rows(name, life[:70] * 1.00001)
    engines.post(old)
    assert "restart" in engines.item(new)["error"]["message"]
    event = engines.event(name, "failure", cycle=len(life), restart=True)
    assert (engines.post(old)["stored"], engines.post(new)["stored"], engines.post(old + new)["stored"]) == (
        0,
        70,
        0,
    )
    assert engines.event(name, "failure", cycle=len(life), restart=True) == event
    assert said(engines.get(name)) == answer(engines.predict(new))
    assert engines.event(name, "overhaul", cycle=70)["cycle"] == len(life) + 70


def test_importing_an_old_log_clears_nothing(pumps, pump, name):
    rows = pump_rows(name, pump, 100)
    since, record = pumps.item(rows)["alert_since"], pumps.call("GET", "/fleet")["track_record"]
    log = f"Pump;Date;Remark\n{name};{day(99)};seal\n"
    assert pumps.client.post("/events", content=log).json()["error"]["field"] == "kind"
    first, again = (pumps.call("POST", "/events", content=log, kind="failure") for _ in range(2))
    assert (first, first["items"][0]["time"]) == (again, day(99))
    assert pumps.call("GET", "/fleet")["track_record"] == record
    item = pumps.get(name)
    assert (item["alert_since"], said(item)) == (since, answer(pumps.predict(rows, cycle=len(rows))))


def test_an_event_that_is_entered_late_ends_the_alert_that_came_before_it(pumps, pump, name):
    pumps.post(pump_rows(name, pump[:-5]))
    new = pump_rows(name, pump[:4], len(pump) - 5)
    assert pumps.item(new)["alert"]
    pumps.event(name, "overhaul", time=f"{day(len(pump) - 6)} 15:00")
    assert (pumps.get(name)["alert"], said(pumps.get(name))) == (False, answer(pumps.predict(new, cycle=4)))


def test_a_replay_from_an_ended_life_starts_no_alert_and_the_next_life_does(engines, life, name):
    predict(engines, name, life[:-15], len(life) - 15)
    engines.event(name, "overhaul", cycle=40)
    assert engines.state(name) == ("critical", True)
    event = engines.event(name, "overhaul")
    for end in (-15, -25):
        assert codes(predict(engines, name, life[:end], len(life) + end)) == ["older_data"]
    assert engines.state(name) == ("overhauled", False)
    engines.call("DELETE", f"/events/{event['id']}")
    assert engines.state(name) == ("critical", True)

    engines.event(name, "overhaul")
    predict(engines, name, life[:60] * 1.00001, 60)
    assert engines.state(name) == ("healthy", False)
    predict(engines, name, life[:-25] * 1.00001, len(life) - 25)
    assert engines.state(name) == ("critical", True)


def test_a_dated_window_from_before_an_event_is_a_replay(pumps, pump, name):
    pumps.event(name, "failure", time=day(len(pump)))
    assert codes(pumps.predict(pump_rows(name, pump), record=True)) == ["older_data"]
    assert pumps.state(name) == ("failed", False)


def test_a_clients_id_makes_a_retry_safe_after_newer_data(engines, life, name):
    engines.post(engine_rows(name, life[:50]))
    event = engines.event(name, "overhaul", id=f"order/{name}")
    engines.post(engine_rows(name, life[:50], 51))
    assert (engines.event(name, "overhaul", id=f"order/{name}"), engines.get(name)["cycle"]) == (event, 50)
    assert engines.event(name, "failure", id=f"order/{name}")["error"]["code"] == "event_conflict"


def test_a_replaced_sensor_resets_only_its_baseline(pumps, pump, name):
    readings, at = pump[:-55].copy(), len(pump) - 75
    clean = pumps.predict(pump_rows(name, readings))
    readings[at:, 1] -= 2
    assert codes(pumps.item(pump_rows(name, readings)))
    pumps.event(name, "sensor_replaced", channel=PUMP[1].lower(), time=day(at - 1))
    item = pumps.get(name)
    assert (item["state"], codes(item), item["rul"]) == (
        clean["state"],
        [],
        pytest.approx(clean["rul"], abs=6),
    )


@pytest.mark.parametrize(
    ("event", "field"),
    [
        ({"kind": "painted"}, "kind"),
        ({"kind": "sensor_replaced", "channel": "colour"}, "channel"),
        ({"kind": "failure", "cycle": 5}, "cycle"),
        ({"kind": "failure", "time": "2999-01-01"}, "time"),
    ],
)
def test_a_bad_event_costs_only_itself(pumps, name, event, field):
    good = {"asset_id": name, "kind": "overhaul", "time": day(3)}
    bad, stored = pumps.call("POST", "/events", [{"asset_id": name} | event, good])["items"]
    assert (bad["error"]["field"], good.items() <= stored.items()) == (field, True)


def test_a_dated_asset_is_due_on_dates(pumps, pump, name):
    worn = pumps.item(pump_rows(name, pump[:-30]))
    last, band = len(pump) - 31, worn["rul_band"]
    assert (worn["time"], *worn["due"].values()) == tuple(
        day(last + cycles) for cycles in (0, round(worn["rul"]), band["low"], band["high"])
    )
    assert set(pumps.item(pump_rows(f"{name}-new", pump[:80]))["due"].values()) == {None}
    assert np.datetime64(worn["last_seen"][:-1]) > np.datetime64(day(last))
