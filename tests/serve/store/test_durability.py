"""Kills, outages, a full disk, and several replicas."""

import os
import resource
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest

from tests.deploy.programs import eventually
from tests.postgres import PASSWORD, Postgres
from tests.serve.fleet.calling import Fleet, answer, engine_rows, said
from tests.serve.fleet.test_alerts import predict
from tests.serving import running


def test_what_was_acknowledged_survives_kills_in_the_middle_of_writes(new_store, life):
    store, acknowledged, alerting = new_store(), [], []

    def feed(fleet, prefix):
        with suppress(httpx.TransportError):
            for number in range(10**6):
                rows = engine_rows(f"{prefix}-{number}", life[:45])
                fleet.post(rows)
                fleet.event(rows[0]["asset_id"], "overhaul", cycle=2)
                acknowledged.append(rows)
                assert "recorded" not in predict(fleet, f"{prefix}-{number}-worn", life)
                alerting.append(f"{prefix}-{number}-worn")

    for kill in range(3):
        with running(store=store) as server, ThreadPoolExecutor() as pool:
            feeds = [pool.submit(feed, Fleet(server), f"{kill}-{n}") for n in range(4)]
            eventually(lambda kill=kill: len(alerting) > 15 * (kill + 1), "some writes")
            server.process.kill()
        assert [each.result() for each in feeds] == [None] * 4
    with running(store=store) as server:
        fleet = Fleet(server)
        items = {item["asset_id"]: item for item in fleet.call("GET", "/assets", limit=5000)["items"]}
        assert fleet.post([row for rows in acknowledged for row in rows])["stored"] == 0
        assert {items[rows[0]["asset_id"]]["cycle"] for rows in acknowledged} == {43}
        assert {items[name]["alert"] for name in alerting} == {True}
        assert f'"assets": {len(items)}' in server.log.read_text()


def test_a_reply_that_turns_an_asset_critical_is_already_on_disk(new_store, life):
    store, request = new_store(), {"asset_id": "batch", "window": life.tolist()}
    for path, body in (("/predict/batch", {"items": [request]}), ("/predict", request | {"asset_id": None})):
        with running(store=store) as server:
            server.client.post(path, json=body)
    with running(store=store) as server:
        assert (Fleet(server).alerts("batch"), server.metric("wearline_unnamed_critical_rul") < 10) == (
            {"critical"},
            True,
        )


def test_other_verdicts_are_written_as_the_service_stops(new_store, life):
    store = new_store()
    with running(store=store) as server:
        predict(Fleet(server), "a", life[:60])
        server.process.terminate()
        server.process.wait(30)
    with running(store=store) as server:
        assert Fleet(server).state("a") == ("healthy", False)


def test_two_replicas_write_one_asset(new_store, life):
    store, rows, barrier = new_store(), engine_rows("a", life[:-15]), threading.Barrier(4)
    with running(store=store) as one, running(store=store) as other, ThreadPoolExecutor(4) as pool:
        fleets = [Fleet(one), Fleet(other)]

        def feed(number):
            barrier.wait()
            own = [rows[start : start + 5] for start in range(5 * (number // 2), len(rows), 10)]
            return sum(fleets[number % 2].post(part)["stored"] for part in own)

        assert sum(pool.map(feed, range(4))) == len(rows)
        for fleet in fleets:
            assert (said(fleet.get("a")), fleet.alerts("a")) == (answer(fleet.predict(rows)), {"critical"})
        predict(fleets[0], "b", life)
        fleets[1].event("b", "failure")
        assert fleets[0].alerts("b") == set()


def test_a_replica_follows_what_another_added_corrected_and_removed(new_store, life):
    store, rows = new_store(), engine_rows("a", life[:-30])
    wrong = [row | {"sensor_11": None, "sensor_4": 0} for row in rows[-40:-20]]
    with running(store=store) as one, running(store=store) as two:
        ours, other = Fleet(one), Fleet(two)

        def answers_as_for(sent, whole):
            assert said(ours.item(sent)) == answer(ours.predict(whole))

        ours.post(rows[:-60])
        other.post(rows[-60:-40])
        other.post(wrong)
        answers_as_for(rows[-20:-15], rows[:-40] + wrong + rows[-20:-15])
        other.post(rows[-40:-20], replace=True)
        other.post(rows[-15:-10])
        answers_as_for(rows[-10:-5], rows[:-5])
        other.call("DELETE", "/assets/a/readings", **{"from": len(rows) - 24, "to": len(rows) - 5})
        answers_as_for(rows[-5:], rows[:-25] + rows[-5:])


def ride_out(server, life, down, up):
    fleet, rows = Fleet(server), engine_rows("stored", life)
    fleet.post(rows[:60])
    down()
    try:
        response = server.client.post("/readings", json=rows)
        assert (response.status_code, response.headers["retry-after"]) == (503, "1")
        assert (
            server.client.post("/api/v2/write", content="m,asset_id=a cycle=1,s2=1").json()["code"]
            == "unavailable"
        )
        assert [
            predict(fleet, name, window)["recorded"] for name, window in (("worn", life), ("new", life[:60]))
        ] == [False] * 2
        assert (server.client.get("/readyz").status_code, server.metric("wearline_store_writable")) == (
            200,
            0,
        )
        assert fleet.alerts("worn") == {"critical"}
    finally:
        up()
    eventually(lambda: server.metric("wearline_store_writable"), "the store to recover")
    assert (fleet.state("worn"), fleet.item(rows)["alert"]) == (("critical", True), True)
    assert PASSWORD not in server.log.read_text()


def test_a_full_disk_is_ridden_out(tmp_path, life):
    """A limit on the size of files makes every write fail, as no room does."""
    with running(store=tmp_path / "full.db") as server:

        def limit(size):
            return lambda: resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, -1))

        ride_out(server, life, limit(20_000), limit(-1))


@pytest.fixture(scope="module")
def own(postgres):
    with Postgres(postgres.programs) as started:
        yield started


def test_a_crash_of_postgres_is_ridden_out(own, life):
    with running(store=own.new_database()) as server:
        ride_out(server, life, own.stop, own.start)


def test_a_postgres_that_hangs_is_ridden_out(own, life):
    with running(store=own.new_database()) as server:

        def tell(number):
            return lambda: [os.kill(process, number) for process in own.processes()]

        ride_out(server, life, tell(signal.SIGSTOP), tell(signal.SIGCONT))


def test_the_service_starts_while_postgres_is_down(own, life):
    store = own.new_database()
    own.stop()
    with running(store=store) as server:
        try:
            assert predict(Fleet(server), "worn", life)["recorded"] is False
            assert server.metric("wearline_store_readable") == 0
        finally:
            own.start()
        eventually(lambda: server.metric("wearline_store_writable"), "the store")
        assert Fleet(server).state("worn") == ("critical", True)
