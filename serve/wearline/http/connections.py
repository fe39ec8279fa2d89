"""What uvicorn leaves undone: timing out clients, bounding a pipeline, shedding, declining an upgrade."""

import asyncio
import math
import selectors
from collections.abc import Callable, Iterable
from functools import partial
from time import monotonic
from typing import Any

import httptools
import msgspec
from uvicorn.protocols.http.flow_control import FlowControl
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol, RequestResponseCycle

from wearline.errors import Failure, Problem
from wearline.http.middleware import Middleware

SLOWEST = 2**16  # bytes a second that a client must average, after a grace of one timeout
MOST_HEADER_BYTES = 2**16
PIECE = 2**14  # bytes that are parsed at a time, which bounds the requests that wait in a pipeline


class Flow(FlowControl):
    """uvicorn reads on after every reply, however many requests are still waiting for theirs."""

    def __init__(self, transport: asyncio.Transport, behind: Callable[[], object]) -> None:
        super().__init__(transport)
        self.behind = behind

    def resume_reading(self) -> None:
        if self.read_paused and not self.behind():
            super().resume_reading()


def _whole(status: int, headers: Iterable[tuple[bytes, bytes]], body: bytes) -> bytes:
    return b"".join([STATUS_LINE[status], *map(b"%b: %b\r\n".__mod__, headers), b"\r\n", body])


async def _send_whole(cycle: RequestResponseCycle, held: list[Any], message: Any) -> None:
    """The reply to a POST has a length and one body. Its head waits for that, which saves a system call."""
    if not held:
        return held.append(message)
    if cycle.flow.write_paused and not cycle.disconnected:
        await cycle.flow.drain()
    if not cycle.disconnected:
        cycle.response_started = cycle.response_complete = True
        closing = () if cycle.keep_alive else [(b"connection", b"close")]
        headers = *cycle.default_headers, *held[0]["headers"], *closing
        cycle.transport.write(_whole(held[0]["status"], headers, message["body"]))
        if not cycle.keep_alive:
            cycle.transport.close()
        cycle.on_response()
    del cycle.send  # which would keep the cycle alive until a collection
    return None


class Connection(HttpToolsProtocol):
    """Notes since when the client has owed us the rest of a request, or owed reading a reply."""

    app: Middleware
    owed_since = unread_since = heard_at = answered_at = math.inf
    received = 0
    in_headers = True
    stopping = False
    unparsed: bytes | memoryview = b""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.flow = Flow(transport, lambda: self.pipeline or self.unparsed)
        self.owed_since = self.heard_at = monotonic()

    def data_received(self, data: bytes) -> None:
        data = bytes(self.unparsed) + data if self.unparsed else data
        self.unparsed = memoryview(data) if len(data) > PIECE else data  # short slices of it cost no copy
        self._parse()

    def _parse(self) -> None:
        self.heard_at = monotonic()
        while self.unparsed and not self.pipeline and not self.transport.is_closing():
            piece, rest = self.unparsed[:PIECE], self.unparsed[PIECE:]
            self.owed_since = min(self.owed_since, self.heard_at)
            self.received += len(piece)
            try:
                self.parser.feed_data(piece)
            except httptools.HttpParserUpgrade as offer:
                rest = memoryview(self._without_offer() + self.unparsed[offer.args[0] :])
            except httptools.HttpParserError:
                self.send_400_response("Invalid HTTP request received.")
            self.unparsed = rest or b""  # an empty view would keep what it is of
            if self.in_headers and self.received > MOST_HEADER_BYTES:
                self._hang_up(
                    b"431 Request Header Fields Too Large", "headers_too_large", "Headers are at most 64 KiB."
                )
        if self.unparsed:
            self.flow.pause_reading()

    def _without_offer(self) -> bytes:
        """The parser stops at an offer to upgrade, as Java and curl make. A new one reads the request."""
        method, version = self.parser.get_method(), self.parser.get_http_version()
        if method == b"CONNECT":
            self.send_400_response("This is no proxy.")
        self.parser, self.received = httptools.HttpRequestParser(self), 0
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn does
        headers = b"".join(b"%b: %b\r\n" % header for header in self.headers if header[0] != b"upgrade")
        return b"%b %b HTTP/%b\r\n%b\r\n" % (method, self.url, version.encode(), headers)

    def on_message_begin(self) -> None:
        super().on_message_begin()
        # One read may end a request and begin the next.
        self.owed_since, self.received = min(self.owed_since, self.heard_at), max(self.received, 1)

    def on_headers_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        self.in_headers = False
        if self._may_shed() and (reply := self.app.shed(self.url)):
            headers = *self.server_state.default_headers, *reply.all_headers()
            self.transport.write(_whole(reply.status, headers, reply.body))
            return  # uvicorn drops the body, as it does after any reply
        super().on_headers_complete()
        if self.scope["method"] == "POST":
            self.cycle.send = partial(_send_whole, self.cycle, [])  # type: ignore[method-assign]
        if self.stopping:
            self.cycle.keep_alive = False

    def _may_shed(self) -> bool:
        """Whether this is a POST on a connection that has had its last reply, and that stays open."""
        return (
            self.cycle is not None
            and self.cycle.response_complete
            and not (self.stopping or self.expect_100_continue or self.flow.write_paused)
            and self.parser.should_keep_alive()
            and self.parser.get_method() == b"POST"
        )

    def on_message_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        super().on_message_complete()
        self.owed_since, self.in_headers, self.received = math.inf, True, 0

    def on_response_complete(self) -> None:
        self.answered_at = monotonic()
        if self.pipeline:
            super().on_response_complete()
        else:  # uvicorn would set a timer after every reply, where `expire` looks for idle connections
            self.cycle.body.clear()  # a body that was shed unread would stay until the next request
        if self.unparsed and not self.pipeline:
            self._parse()
        self.flow.resume_reading()

    def shutdown(self) -> None:
        """uvicorn takes a connection for idle even when a request on it is under way or waiting unread."""
        with selectors.DefaultSelector() as selector:
            if not self.transport.is_closing():
                selector.register(self.transport.get_extra_info("socket").fileno(), selectors.EVENT_READ)
            self.stopping = bool(selector.select(0) or self.received)
        if not (self.stopping and (self.cycle is None or self.cycle.response_complete) and self.in_headers):
            super().shutdown()

    def pause_writing(self) -> None:
        super().pause_writing()
        self.unread_since = monotonic() + self.transport.get_write_buffer_size() / SLOWEST

    def resume_writing(self) -> None:
        super().resume_writing()
        self.unread_since = math.inf

    def expire(self, timeout: float) -> None:
        now = monotonic()
        late = now - min(self.heard_at, self.owed_since + self.received / SLOWEST) > timeout
        if now - self.unread_since > timeout:
            self.transport.abort()
        elif self.owed_since < now and late and not self.flow.read_paused:
            self._hang_up(b"408 Request Timeout", "client_timeout", "The request came too slowly.")
        elif (
            now - max(self.answered_at, self.heard_at) > self.timeout_keep_alive
            and self.cycle.response_complete
        ):
            self.transport.close()

    def _hang_up(self, status: bytes, code: str, message: str) -> None:
        if (
            self.received
            and not self.transport.is_closing()
            and (self.in_headers or not self.cycle.response_started)
        ):
            body = msgspec.json.encode(Failure(Problem(code, message)))
            headers = b"content-type: application/json\r\ncontent-length: %d\r\nconnection: close" % len(body)
            self.transport.write(b"HTTP/1.1 %b\r\n%b\r\n\r\n%b" % (status, headers, body))
        self.transport.close()
