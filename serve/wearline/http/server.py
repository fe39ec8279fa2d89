"""Running the app on uvicorn: logs, start and graceful stop."""

import asyncio
import gc
import json
import logging
import socket
import sys
from datetime import UTC, datetime
from time import monotonic

import uvicorn

from wearline.errors import BadInput
from wearline.http.app import create_app
from wearline.http.connections import Connection
from wearline.http.memory import return_freed_memory
from wearline.http.service import Service
from wearline.http.settings import Settings
from wearline.scoring.predictor import Predictor

log = logging.getLogger("wearline")


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        entry = {"time": time, "level": record.levelname.lower(), "message": record.getMessage()}
        return json.dumps(entry | getattr(record, "fields", {}))


class Server(uvicorn.Server):
    def __init__(self, service: Service) -> None:
        config = uvicorn.Config(
            create_app(service),
            http=Connection,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=service.settings.keep_alive,
        )
        super().__init__(config)
        self.service = service

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Fail readiness, let Prometheus see what was recorded last if so set, then drain."""
        service = self.service
        service.stopping = True
        log.info("stopping")
        if service.settings.final_scrape_wait:
            # A caller on a kept-alive connection gets one more answer, and then reconnects elsewhere.
            self.server_state.default_headers.append((b"connection", b"close"))
            deadline = monotonic() + service.settings.final_scrape_wait
            while (
                (service.scoring or service.watchlist.unscraped)
                and monotonic() < deadline
                and not self.force_exit
            ):
                await asyncio.sleep(0.1)
            service.closed = True
            if service.watchlist.unscraped:
                log.warning("stopping with predictions that were never scraped")
        await super().shutdown(sockets)

    async def serve(self, sockets: list[socket.socket] | None = None) -> None:
        watchdog = asyncio.create_task(self._expire_connections())
        try:
            await super().serve(sockets)
        finally:
            watchdog.cancel()

    async def _expire_connections(self) -> None:
        timeout = self.service.settings.client_timeout
        while True:
            await asyncio.sleep(timeout / 10)
            for connection in list(self.server_state.connections):
                if isinstance(connection, Connection):
                    connection.expire(timeout)


def serve(predictor: Predictor, settings: Settings) -> None:
    server = Server(Service(predictor, settings))
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        both = settings.host == "::" and socket.has_dualstack_ipv6()
        address = settings.host, settings.port
        listener = socket.create_server(address, family=family, backlog=2048, dualstack_ipv6=both)
    except OSError as error:
        message = f"Cannot listen on {settings.host}, port {settings.port}: {error.strerror}."
        raise BadInput("invalid_setting", message) from None

    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    log.setLevel(logging.INFO)
    host = f"[{settings.host}]" if family == socket.AF_INET6 else settings.host
    fields = {
        "url": f"http://{host}:{listener.getsockname()[1]}",
        "model": predictor.id.name,
        "version": predictor.id.version,
    }
    log.info("listening", extra={"fields": fields})

    # The event loop waits this long for the worker thread each time that it needs the interpreter back.
    sys.setswitchinterval(0.0005)
    return_freed_memory()
    gc.freeze()  # what start-up made is never garbage, so collections need not walk it
    server.run([listener])
