"""Running the app on uvicorn: logs, start and graceful stop."""

import asyncio
import gc
import socket
import sys

import uvicorn

from wearline.errors import BadInput, StoreDown
from wearline.fleet.ledger import Ledger
from wearline.http.access import Access
from wearline.http.app import create_app
from wearline.http.connections import Connection
from wearline.http.logs import log, start_logging
from wearline.http.memory import return_freed_memory
from wearline.http.service import Service
from wearline.http.settings import Settings
from wearline.scoring.predictor import Predictor
from wearline.store.database import Database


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
        service.scheduler.under_way = self.server_state.tasks

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Drain, and write what was recorded last."""
        self.service.stopping = True
        log.info("stopping")
        await super().shutdown(sockets)
        await self.service.recorder.catch_up()
        if lost := len(self.service.recorder.unwritten()):
            log.error(
                "stopping with critical assets that the store lacks", extra={"fields": {"assets": lost}}
            )

    async def serve(self, sockets: list[socket.socket] | None = None) -> None:
        chores = asyncio.gather(self._expire_connections(), self.service.recorder.keep_up())
        try:
            await super().serve(sockets)
        finally:
            chores.cancel()

    async def _expire_connections(self) -> None:
        timeout = self.service.settings.client_timeout
        while True:
            await asyncio.sleep(min(timeout, self.service.settings.keep_alive) / 10)
            for connection in list(self.server_state.connections):
                if isinstance(connection, Connection):
                    connection.expire(timeout)


def serve(predictor: Predictor, settings: Settings) -> None:
    access = Access(settings)
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        both = settings.host == "::" and socket.has_dualstack_ipv6()
        address = settings.host, settings.port
        listener = socket.create_server(address, family=family, backlog=2048, dualstack_ipv6=both)
    except OSError as error:
        message = f"Cannot listen on {settings.host}, port {settings.port}: {error.strerror}."
        raise BadInput("invalid_setting", message) from None

    database = Database(settings.store.get_secret_value() if settings.store else None)
    ledger = Ledger(database, predictor, settings.fleet, settings.least_silence)
    stored = _attach(ledger)
    server = Server(Service(ledger, access, settings))
    start_logging()
    host = f"[{settings.host}]" if family == socket.AF_INET6 else settings.host
    fields = {
        "url": f"http://{host}:{listener.getsockname()[1]}",
        "model": predictor.id.name,
        "version": predictor.id.version,
        **stored,
    }
    log.info("listening", extra={"fields": fields})

    # The event loop waits this long for the worker thread each time that it needs the interpreter back.
    sys.setswitchinterval(0.0005)
    return_freed_memory()
    gc.freeze()  # what start-up made is never garbage, so collections need not walk it
    gc.set_threshold(20_000)  # nor is much of what a request makes
    server.run([listener])


def _attach(ledger: Ledger) -> dict[str, object]:
    """A database server may come back, and predictions need none. A file that cannot be used is a mistake."""
    try:
        return ledger.attach()
    except StoreDown as error:
        if not ledger.database.shared:
            raise BadInput(
                "invalid_setting", f"Cannot use the store {error.cause}. Give --store another."
            ) from None
        return {"store": ledger.database.name, "store_error": error.cause}
