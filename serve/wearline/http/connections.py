"""Timing out slow and stalled clients, which uvicorn does only between requests."""

import asyncio
import math
import selectors
from time import monotonic

import msgspec
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from wearline.errors import Failure, Problem

SLOWEST = 2**16  # bytes a second that a client must average, after a grace of one timeout
MOST_HEADER_BYTES = 2**16


class Connection(HttpToolsProtocol):
    """Notes since when the client has owed us the rest of a request, or owed reading a reply."""

    owed_since = unread_since = heard_at = math.inf
    received = 0
    in_headers = True
    stopping = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.owed_since = self.heard_at = monotonic()

    def data_received(self, data: bytes) -> None:
        self.heard_at = monotonic()
        self.owed_since = min(self.owed_since, self.heard_at)
        self.received += len(data)
        super().data_received(data)
        if self.in_headers and self.received > MOST_HEADER_BYTES:
            self._hang_up(
                b"431 Request Header Fields Too Large", "headers_too_large", "Headers are at most 64 KiB."
            )

    def on_message_begin(self) -> None:
        super().on_message_begin()
        # One read may end a request and begin the next.
        self.owed_since, self.received = min(self.owed_since, self.heard_at), max(self.received, 1)

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        self.in_headers = False
        if self.stopping:
            self.cycle.keep_alive = False

    def on_message_complete(self) -> None:
        super().on_message_complete()
        self.owed_since, self.in_headers, self.received = math.inf, True, 0

    def on_response_complete(self) -> None:
        if not self.pipeline:
            self.cycle.body.clear()  # a body that was shed unread would stay until the next request
        super().on_response_complete()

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
