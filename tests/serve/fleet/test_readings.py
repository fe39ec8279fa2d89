"""What is stored, and that a stored asset's answer is that of its whole present life."""

import gzip
import random
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from influxdb_client import InfluxDBClient, Point
from influxdb_client.client.write_api import SYNCHRONOUS
from influxdb_client.rest import ApiException

from tests.serve.fleet.calling import PUMP, START, answer, day, engine_rows, pump_rows, said
from tests.serve.fleet.conftest import NUMBERS

VIBRATION = PUMP[1]


def hourly(rows, hours=range(0, 24, 3), seed=0):
    """Each row as several readings of its day."""
    rng = np.random.default_rng(seed)
    return [
        row
        | {"time": f"{row['time']}T{hour:02}:00:00", VIBRATION: round(row[VIBRATION] + rng.normal(0, 0.1), 2)}
        for row in rows
        for hour in hours
    ]


@settings(max_examples=12)
@given(seed=st.integers(0, 10_000), each_day=st.sampled_from([1, 2, 3, 8]), calls=st.integers(1, 6))
def test_rows_in_any_order_and_any_parts_give_the_answer_of_the_whole(pumps, pump, seed, each_day, calls):
    rng = random.Random(seed)
    rows = pump_rows(f"R-{next(NUMBERS)}", pump[: rng.randrange(5, len(pump))])
    rows = hourly([row for row in rows if rng.random() < 0.95], range(0, 24, 24 // each_day), seed)
    pieces = [
        {key: row[key] for key in ("asset_id", "time", *part)}
        for row in rows
        for part in (PUMP[:2], PUMP[2:])
    ]
    pieces += rng.sample(rows, 3)
    rng.shuffle(pieces)
    for start in range(calls):
        item = pumps.item(pieces[start::calls])
    assert said(item) == answer(pumps.predict(rows)) == said(pumps.get(item["asset_id"]))


def test_a_row_at_a_time_gives_the_answer_of_the_whole_each_time(engines, life, name):
    rows = engine_rows(name, life)
    engines.post(rows[:-60])
    for end in range(len(rows) - 59, len(rows) - 30, 1):
        assert said(engines.item(rows[end - 1 : end])) == answer(engines.predict(rows[:end]))
    wanted = engines.predict(rows[:end], horizon=40, explain=True, trend=True)
    assert wanted.items() <= engines.get(name, horizon=40, explain=True, trend=True).items()
    assert engines.get(name, horizon=40)["failure_probability"] == wanted["failure_probability"]


def test_a_life_of_more_readings_than_a_page_is_combined_whole(pumps, pump, name):
    start = datetime.fromisoformat(day(0))
    rows = [
        row
        | {
            "time": str(start + timedelta(days, minutes=minutes)),
            VIBRATION: row[VIBRATION] + minutes / 240 - 3,
        }
        for days, row in enumerate(pump_rows(name, pump[:150]))
        for minutes in range(0, 1440, 10)
    ]
    pumps.post(rows[:-200])
    assert said(pumps.item(rows[-200:])) == answer(pumps.predict(rows))
    assert pumps.call("DELETE", f"/assets/{name}/readings", **{"from": day(100), "to": day(149)}) == {
        "removed": 7200
    }
    assert said(pumps.get(name)) == answer(pumps.predict(rows[:-7200]))


def test_an_asset_of_more_rows_than_one_transaction_takes_is_judged_once_on_them_all(pumps, pump, name):
    days = pl.DataFrame(pump_rows(name, pump[:-10])).with_columns(pl.col("time").str.to_datetime())
    minutes = pl.DataFrame({"minute": range(0, 1440, 1440 * len(days) // 110_000)})
    rows = days.join(minutes, how="cross").with_columns(pl.col("time") + pl.duration(minutes="minute"))
    reply = pumps.post(None, content=rows.drop("minute").write_csv())
    assert reply["stored"] == len(rows) > 100_000
    assert list(map(said, reply["items"])) == [answer(pumps.predict(pump_rows(name, pump[:-10])))]


def test_a_copy_changes_nothing_in_any_spelling(pumps, pump, name):
    rows = pump_rows(name, pump[:60])
    assert pumps.post(rows)["stored"] == 60
    before = pumps.get(name)
    frame = pl.DataFrame(rows).rename({"asset_id": "Pump", "time": "Date", VIBRATION: VIBRATION.upper()})
    file = frame.with_columns(pl.col("Date").str.to_date()).write_csv(
        separator=";", decimal_comma=True, date_format="%d.%m.%Y"
    )
    again = [pumps.post(rows), pumps.post(rows[3:4]), pumps.post(None, content="An export\n" + file)]
    assert [(reply["stored"], reply["refused"]) for reply in again] == [(0, 0)] * 3
    assert pumps.get(name) == before


def test_a_different_value_is_refused_by_name_unless_it_is_to_replace(pumps, pump, name):
    rows = pump_rows(name, pump[:60])
    pumps.post(rows[:-1])
    changed = rows[58] | {VIBRATION: 2.5 * rows[58][VIBRATION]}
    reply = pumps.post([rows[59], changed])
    (error,) = reply["errors"]
    assert (reply["stored"], error["asset_id"], error["error"]["channel"], error["error"]["row"]) == (
        1,
        name,
        VIBRATION,
        2,
    )
    assert (
        f"(time {day(58)}): {VIBRATION} is already stored as {rows[58][VIBRATION]:g}"
        in error["error"]["message"]
    )
    assert pumps.item([changed])["error"]["code"] == "reading_conflict"
    assert said(pumps.get(name)) == answer(pumps.predict(rows))
    only = {key: changed[key] for key in ("asset_id", "time", VIBRATION)}
    assert said(pumps.item([only], replace=True)) == answer(pumps.predict([*rows[:58], changed, rows[59]]))


BAD = {
    "invalid_number": {VIBRATION: "high"},
    "invalid_time": {"time": "soon"},
    "future_time": {"time": str(datetime.now(UTC) + timedelta(hours=25))},
    "missing_asset": {"asset_id": None},
    "invalid_field": {"note": "x" * 2000},
}


@pytest.mark.parametrize(("code", "change"), BAD.items(), ids=BAD)
def test_a_bad_row_costs_only_itself(pumps, pump, name, code, change):
    rows = pump_rows(name, pump[:-10])
    reply = pumps.post([*rows[:20], rows[20] | change, *rows[21:], "junk"])
    assert [(e["error"]["code"], e["error"]["row"]) for e in reply["errors"]] == [
        ("malformed_row", len(rows) + 1),
        (code, 21),
    ]
    assert (reply["stored"], said(reply["items"][0])) == (
        len(rows) - 1,
        answer(pumps.predict(rows[:20] + rows[21:])),
    )
    assert pumps.alerts(name) - {"silent"} == {"critical"}


def test_an_asset_whose_newest_row_cannot_be_read_is_in_alert_until_one_can(engines, life, name):
    rows = engine_rows(name, life[:60])
    item = engines.item([*rows[:58], rows[58] | {"sensor_4": "1,2,3x"}])
    assert (item["state"], item["unread"]["channel"], engines.alerts(name)) == (
        "healthy",
        "sensor_4",
        {"refused"},
    )
    assert ("unread" in engines.item(rows[59:]), engines.alerts(name)) == (False, set())


@pytest.mark.parametrize("odd", ["a/readings", "涡轮é\x00'; --", "two\nlines", "100%_"])
def test_any_id_is_stored_found_and_retired(engines, life, odd):
    engines.post(engine_rows(odd, life[:50]) + engine_rows("100 others", life[:1]))
    assert [item["asset_id"] for item in engines.call("GET", "/assets", q=odd[1:].upper())["items"]] == [odd]
    assert engines.client.delete(f"/assets/{odd.encode().hex('%').join(['%', ''])}").json() == {
        "retired": odd
    }
    assert engines.state(odd) == ("retired", False)


def test_removing_readings_needs_both_ends_and_withdraws_what_they_raised(engines, life, name):
    rows, path = engine_rows(name, life), f"/assets/{name}/readings"
    assert engines.item(rows)["alert"]
    assert engines.client.delete(path, params={"from": 61}).status_code == 422
    assert engines.call("DELETE", path, **{"from": 61, "to": 999}) == {"removed": len(rows) - 60}
    assert (engines.state(name), said(engines.get(name))) == (
        ("healthy", False),
        answer(engines.predict(rows[:60])),
    )
    engines.call("DELETE", path, **{"from": 0, "to": 60})
    assert (engines.state(name), engines.alerts(name)) == (("unscored", False), set())


def test_influxdbs_client_writes_with_gzip_and_a_token(pumps, pump, name):
    rows = pump_rows(name, pump[:-10])

    def point(row):
        fields = {channel: row[channel] for channel in PUMP}
        when = datetime.fromisoformat(row["time"]).replace(tzinfo=UTC)
        return Point.from_dict(
            {"measurement": "pumps", "tags": {"site": "a b", "pump": name}, "fields": fields, "time": when},
            "s",
        )

    def write(token, record):
        with InfluxDBClient(pumps.server.url, token, org="plant", enable_gzip=True) as client:
            client.write_api(SYNCHRONOUS).write("readings", record=record, write_precision="s")

    write("a-token", [point(row | {VIBRATION: 9.0}) for row in rows[-5:]])
    write("a-token", list(map(point, rows)))
    assert said(pumps.get(name)) == answer(pumps.predict(rows))
    with pytest.raises(ApiException) as refusal:
        write("another", point(rows[0]))
    assert (refusal.value.status, '"unauthorized"' in str(refusal.value.body)) == (401, True)


def test_lines_that_can_be_read_are_stored_beside_one_that_cannot(engines, pumps, life, name):
    def line(row):
        return f"engines,tail={name} " + ",".join(
            f"{key}={cell}" for key, cell in row.items() if key != "asset_id"
        )

    rows = engine_rows(name, life[:50])
    text = "\r\n".join(["# a comment", "engines value", *map(line, rows), ""])
    response = engines.client.post("/api/v2/write?org=a&bucket=b", content=text)
    assert (response.status_code, response.json()["code"], "Line 2" in response.text) == (
        400,
        "invalid",
        True,
    )
    assert said(engines.get(name)) == answer(engines.predict(rows))
    in_seconds = f"pumps,pump={name} x=1 {int(datetime(START.year, 1, 1).timestamp())}"
    assert "precision" in pumps.client.post("/api/v2/write", content=in_seconds).json()["message"]
    bomb = {"content": gzip.compress(b" " * 2**26), "headers": {"content-encoding": "gzip"}}
    assert engines.client.post("/api/v2/write", **bomb).status_code == 413


def test_a_page_of_another_origin_stores_nothing(engines, life, name):
    origin = {"origin": "https://plant.example"}
    calls = [("POST", path) for path in ("/readings", "/events", "/api/v2/write")]
    for method, path in [*calls, ("DELETE", "/events/1"), ("DELETE", "/assets/a/readings?from=1&to=2")]:
        assert (
            engines.client.request(method, path, json=engine_rows(name, life[:1]), headers=origin).status_code
            == 403
        )


def test_only_the_first_errors_are_named_and_all_are_counted(engines, name):
    reply = engines.post(None, content="unit,cycle,sensor_4\n" + f"{name},1,high\n" * 1500)
    assert (reply["refused"], len(reply["errors"]), reply["items"]) == (1500, 1000, reply["errors"][:1])


def test_a_files_total_row_is_no_asset_even_with_a_cycle(engines, life, name):
    rows = engine_rows(name, life[:40])
    total = rows[0] | {"asset_id": "Total", "cycle": 820}
    text = "\n".join(
        ",".join(map(str, cells)) for cells in (total, *(row.values() for row in (*rows, total)))
    )
    reply = engines.call("POST", "/readings", content=text)
    assert ([item["asset_id"] for item in reply["items"]], reply["refused"]) == ([name], 0)
    assert engines.post([total])["stored"] == 1
