"""The front of the app: every request's key, body limits, errors and metrics.

The routes that take readings are called from here, because FastAPI's request objects and validation would
cost more than the prediction.
"""

from collections.abc import Mapping
from time import perf_counter

import msgspec
from starlette.routing import compile_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wearline.errors import TooLarge, WearlineError
from wearline.http.access import LINES_PATH
from wearline.http.logs import log_fault
from wearline.http.scheduler import SMALL_BODY, overloaded
from wearline.http.service import JSON, Call, Reply, Scorer, Service
from wearline.limits import MAX_BODY

EXTRA_HEADERS = {401: (b"www-authenticate", b"Bearer"), 503: (b"retry-after", b"1")}
INFLUX_CODES = {401: "unauthorized", 403: "forbidden", 413: "request too large", 422: "unprocessable entity"}
INFLUX_CODES |= {415: "unsupported media type", 500: "internal error", 503: "unavailable"}


class Middleware:
    def __init__(self, app: ASGIApp, service: Service, scorers: Mapping[str, Scorer]) -> None:
        """`scorers` answer POSTs, by the path under which each is declared on the app."""
        self.app, self.service = app, service
        self.plain = {path: scorer for path, scorer in scorers.items() if "{" not in path}
        self.patterned = [
            (compile_path(path)[0].fullmatch, path.replace("/versions/{version}", ""), scorer)
            for path, scorer in scorers.items()
            if path not in self.plain
        ]
        self.refusals = {path.encode(): error_reply(overloaded(), path) for path in self.plain}

    def shed(self, url: bytes) -> Reply | None:
        """The reply to a POST for which there is no room. It needs no task, and the body is not kept."""
        if url not in self.refusals or self.service.scheduler.expects():
            return None
        self.service.metrics.request(url.decode(), self.refusals[url].status, 0)
        return self.refusals[url]

    def _find(self, method: str, path: str) -> tuple[str, Scorer | None, dict[str, str]]:
        """The route's label in metrics, its scorer, and the parameters in its path."""
        if method == "POST" and path in self.plain:
            return path, self.plain[path], {}
        for matches, label, scorer in self.patterned if method == "POST" else ():
            if match := matches(path):
                return label, scorer, match.groupdict()
        return "other", None, {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, path, headers = perf_counter(), scope["path"], dict(scope["headers"])
        route, scorer, parameters = self._find(scope["method"], path)
        try:
            self.service.access.require_key(path, headers)
            if scorer is None:
                return await self._pass_on(scope, receive, send, started)
            reply = await self._score(
                scorer, path, Call(parameters, scope["query_string"], headers, b""), receive
            )
        except WearlineError as error:
            reply = error_reply(error, path)
        except Exception as error:
            log_fault(route, error)
            if scorer is None:
                return None  # FastAPI has sent its own 500
            reply = error_reply(
                WearlineError("internal_error", "This is a fault in Wearline. See its log."), path, 500
            )
        await send({"type": "http.response.start", "status": reply.status, "headers": reply.all_headers()})
        await send({"type": "http.response.body", "body": reply.body})
        self.service.metrics.request(route, reply.status, perf_counter() - started)
        return None

    async def _score(self, scorer: Scorer, path: str, call: Call, receive: Receive) -> Reply:
        """Fills in the call's body."""
        scheduler, headers = self.service.scheduler, call.headers
        encoding = headers.get(b"content-encoding", b"identity")
        if encoding != b"identity" and (encoding, path) != (b"gzip", LINES_PATH):
            return error_reply(WearlineError("compressed_body", "Send the body uncompressed."), path, 415)
        # A large body claims its room at once, so that it is not turned away half sent. A small one claims
        # only what has come, so that clients who announce one and stall take no room from the rest.
        announced = int(headers.get(b"content-length", 0))
        held, size = 0, announced if announced > SMALL_BODY else 0
        body: bytes | bytearray = b""
        try:
            more = True
            while more or size > held:
                if size > MAX_BODY:
                    raise TooLarge(
                        "body_too_large", f"A body is at most {MAX_BODY >> 20} MiB. Send it in parts."
                    )
                if size > held:
                    scheduler.reserve(held, size)
                    held = size
                if more:
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        return Reply(b"", status=408)
                    more = message.get("more_body", False)
                    if not body:
                        body = bytearray(message["body"]) if more else message["body"]
                    else:
                        body += message["body"]
                    size = max(size, len(body))
            await scheduler.admit(len(body))
            call.body = body
            return await scorer(self.service, call)
        finally:
            scheduler.reserve(held, 0)

    async def _pass_on(self, scope: Scope, receive: Receive, send: Send, started: float) -> None:
        async def counted(message: Message) -> None:
            if message["type"] == "http.response.start":
                # The route's pattern is the label, and never the path that the caller wrote.
                route = getattr(scope.get("route"), "path", "other")
                self.service.metrics.request(route, message["status"], perf_counter() - started)
            await send(message)

        if scope["path"].startswith(("/assets/", "/events/")):  # their ids are decoded once matched
            scope["path"] = scope["raw_path"].decode("latin-1")
        await self.app(scope, receive, counted)


def error_reply(error: WearlineError, path: str, status: int | None = None) -> Reply:
    """The Open Inference Protocol and InfluxDB prescribe shapes of their own."""
    status = status or error.status
    content: object = error.failure()
    if path.startswith("/v2"):
        content = {"error": f"{error.problem.code}: {error}"}
    elif path == LINES_PATH:
        content = {"code": INFLUX_CODES.get(status, "invalid"), "message": str(error)}
    extra = (EXTRA_HEADERS[status],) if status in EXTRA_HEADERS else ()
    return Reply(msgspec.json.encode(content), JSON + extra, status)
