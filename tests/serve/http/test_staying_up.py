import http.client
import json
import select
import signal
import socket
import time
from contextlib import ExitStack, closing

import pytest

from tests.serve.fleet.calling import engine_rows
from tests.serving import running
from wearline.limits import MAX_BODY


def head(length, path="/predict"):
    return f"POST {path} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {length}\r\n\r\n".encode()


def send(server, data):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    connection.sendall(data)
    return connection


def post(server, request, path="/predict"):
    content = json.dumps(request).encode()
    return send(server, head(len(content), path) + content)


def answer(connection):
    with closing(connection):
        response = http.client.HTTPResponse(connection)
        response.begin()
        return response.status, json.loads(response.read()), response.headers


def slow_batch(life):
    return {"items": [{"window": life.tolist(), "trend": True}] * 100}


def test_a_large_batch_does_not_hold_up_probes_or_single_predictions(server, life):
    batch = post(server, slow_batch(life), "/predict/batch")
    for _ in range(10):
        assert server.client.get("/healthz").status_code == 200
        assert server.client.post("/predict", json={"window": life[:30].tolist()}).status_code == 200
    assert select.select([batch], [], [], 0)[0] == []
    assert answer(batch)[0] == 200


def test_a_burst_is_shed_and_each_reply_goes_to_its_own_request(life):
    with running(max_waiting=4) as server:
        calls = [send(server, b"") for _ in range(60)]
        assert answer(post(server, {}))[0] == 422  # by now the others are accepted too
        server.process.send_signal(signal.SIGSTOP)  # so that all are waiting when it wakes
        for i, call in enumerate(calls):
            content = json.dumps({"asset_id": str(i), "cycle": 100 + i, "window": life[:5].tolist()}).encode()
            call.sendall(head(len(content)) + content)
        server.process.send_signal(signal.SIGCONT)
        answers = list(map(answer, calls))
        assert {status for status, _, _ in answers} == {200, 503}
        for i, (status, reply, headers) in enumerate(answers):
            if status == 200:
                assert (reply["asset_id"], reply["cycle"]) == (str(i), 100 + i)
            else:
                assert (reply["error"]["code"], headers["retry-after"]) == ("overloaded", "1")


def test_a_burst_of_many_turns_is_answered_whole_though_most_of_it_is_bad(life):
    with running() as server, ExitStack() as stack:
        calls = [stack.enter_context(send(server, b"")) for _ in range(300)]
        assert answer(post(server, {}))[0] == 422  # by now the others are accepted too
        server.process.send_signal(signal.SIGSTOP)
        for i, call in enumerate(calls):
            window = life[:5].tolist() if i % 100 < 10 else []
            content = json.dumps({"asset_id": str(i), "window": window}).encode()
            call.sendall(head(len(content)) + content)
        server.process.send_signal(signal.SIGCONT)
        said = [(status, reply.get("asset_id")) for status, reply, _ in map(answer, calls)]
        assert said == [(200, str(i)) if i % 100 < 10 else (422, None) for i in range(300)]


def test_connections_that_are_shed_again_and_again_stay_in_step(life):
    window, statuses = json.dumps(life.tolist()), []
    with running(max_waiting=2) as server, ExitStack() as stack:
        calls = [stack.enter_context(send(server, b"")) for _ in range(100)]
        for turn in range(15):
            for i, call in enumerate(calls):
                content = f'{{"asset_id": "{turn} {i}", "record": false, "window": {window}}}'.encode()
                call.sendall(head(len(content)) + content)
            for i, call in enumerate(calls):
                status, reply, headers = answer(call.dup())
                statuses.append(status)
                said = (
                    reply["asset_id"] if status == 200 else (reply["error"]["code"], headers["retry-after"])
                )
                assert said == (f"{turn} {i}" if status == 200 else ("overloaded", "1"))
        for status in (200, 503):
            counted = server.metric("wearline_requests_total", route="/predict", status=str(status))
            assert counted == statuses.count(status) > 0


def test_large_bodies_have_a_budget_that_leaves_room_for_small_ones(server, life):
    with ExitStack() as stack:
        for length in [MAX_BODY] * 2 + [2**18] * 200:
            stack.enter_context(send(server, head(length)))
        assert answer(post(server, {}))[0] == 422  # by now the others are accepted too
        assert server.client.post("/predict", json={"window": life[:30].tolist()}).status_code == 200
        assert answer(send(server, head(MAX_BODY)))[0] == 503
    server.client.get("/healthz")
    assert server.client.post("/predict", content=b" " * MAX_BODY).status_code == 400


def test_an_oversized_body_is_refused_before_it_is_sent(server):
    assert answer(send(server, head(MAX_BODY + 1)))[0] == 413


def test_endless_headers_are_cut_off(server):
    assert answer(send(server, b"GET / HTTP/1.1\r\nx: " + b"x" * 70_000))[0] == 431


def test_slow_and_stalled_clients_time_out():
    with running(client_timeout=0.5) as server:
        silent, in_headers, in_body = (send(server, data) for data in (b"", head(9)[:20], head(9) + b"{"))
        with send(server, head(10_000)) as dripping, pytest.raises(ConnectionError):
            for _ in range(300):
                dripping.sendall(b" ")
                time.sleep(0.1)
        with silent:
            assert silent.recv(1) == b""
        assert answer(in_headers)[0] == answer(in_body)[0] == 408
        assert server.client.get("/healthz").status_code == 200


def test_slow_work_is_not_taken_for_a_slow_client(life):
    with running(client_timeout=0.5) as server:
        assert answer(post(server, slow_batch(life), "/predict/batch"))[0] == 200


def test_a_client_that_never_reads_is_dropped():
    request = b"GET /docs/static/swagger-ui-bundle.js HTTP/1.1\r\nhost: localhost\r\n\r\n"
    with running(client_timeout=0.5) as server, send(server, request * 30):
        server.client.get("/healthz")
        server.process.terminate()  # which waits for every connection
        assert server.process.wait(60) == -signal.SIGTERM


def test_sigterm_finishes_what_was_accepted(life):
    content = json.dumps({"window": life[:30].tolist()}).encode()
    with running() as server:
        working = post(server, slow_batch(life), "/predict/batch")
        arriving = send(server, head(len(content)) + content[:50])
        server.client.get("/healthz")
        server.process.terminate()
        while "stopping" not in server.log.read_text():
            time.sleep(0.02)
        arriving.sendall(content[50:])
        assert answer(arriving)[0] == 200
        assert len(answer(working)[1]["items"]) == 100
        assert server.process.wait(60) == -signal.SIGTERM


def test_a_request_that_had_only_begun_at_sigterm_is_answered():
    with running() as server:
        calls = [send(server, head(2)[:20]) for _ in range(5)]
        server.client.get("/healthz")
        server.process.terminate()
        while "stopping" not in server.log.read_text():
            time.sleep(0.02)
        time.sleep(0.3)
        for call in calls:
            call.sendall(head(2)[20:] + b"{}")
        assert [answer(call)[0] for call in calls] == [422] * 5
        assert server.process.wait(60) == -signal.SIGTERM


def test_pipelined_requests_and_expect_continue(server):
    with send(server, head(2).replace(b"\r\n\r\n", b"\r\nexpect: 100-continue\r\n\r\n")) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 100")
        last = head(2).replace(b"\r\n\r\n", b"\r\nconnection: close\r\n\r\n")
        connection.sendall(b"{}" + head(2) + b"{}" + last + b"{}")
        assert connection.makefile("rb").read().count(b"missing_field") == 3


def test_a_large_body_that_begins_in_the_same_read_as_another_request_ends(server):
    with send(server, head(2) + b"{}" + head(200_000)) as connection:
        assert answer(connection.dup())[0] == 422
        connection.sendall(b"{}".ljust(100_000))
        time.sleep(0.2)
        connection.sendall(b" " * 100_000)
        assert answer(connection.dup())[1]["error"]["code"] == "missing_field"


def test_an_idle_connection_is_closed_and_one_at_work_is_not(life):
    with running(keep_alive=1) as server, post(server, {}) as connection:
        assert answer(connection.dup())[0] == 422
        connection.sendall(head(2) + b"{")
        time.sleep(1.5)
        connection.sendall(b"}")
        assert answer(connection.dup())[0] == 422
        connection.settimeout(5)
        assert connection.recv(1) == b""


def test_rows_that_come_together_share_a_write_but_not_their_faults(life):
    first, second = (engine_rows("twice", life[:20]), engine_rows("twice", life[20:30], first=21))
    requests = [*(engine_rows(f"E{n}", life[: n + 1]) for n in range(12)), first, [{"asset_id": "x"}], second]
    requests += [engine_rows("twice", life[1:2]), [first[0] | {f"new {n}": 1 for n in range(970)}]]
    with running() as server:
        server.client.post(
            "/readings", json=[{"asset_id": "wide", "cycle": 1} | dict.fromkeys("abcdefghij", 1)]
        )
        calls = [send(server, b"") for _ in requests]
        server.client.get("/healthz")  # by now the others are accepted too
        server.process.send_signal(signal.SIGSTOP)
        for call, rows in zip(calls, requests, strict=True):
            content = json.dumps(rows, separators=(",", ":")).encode()
            call.sendall(head(len(content), "/readings") + content)
        server.process.send_signal(signal.SIGCONT)
        *engines, early, unplaced, late, conflict, too_wide = (answer(call)[1] for call in calls)
        assert [(e["stored"], e["items"][0]["asset_id"]) for e in engines] == [
            (n + 1, f"E{n}") for n in range(12)
        ]
        assert [(reply["stored"], reply["items"][0]["cycle"]) for reply in (early, late)] == [
            (20, 20),
            (10, 30),
        ]
        codes = [failure["error"]["code"] for failure in (unplaced, *conflict["errors"], too_wide)]
        assert codes == ["missing_column", "reading_conflict", "too_many_channels"]
