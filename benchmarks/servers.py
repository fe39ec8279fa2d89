"""Starting a server on one core and on loopback, asking it things, and stopping all of it."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

from benchmarks.bodies import Post
from benchmarks.machine import environment, pinned

HOST = "127.0.0.1"
WEARLINE = (sys.executable, str(Path(sys.executable).with_name("wearline")), "serve", "--port")
PATIENCE = 120  # seconds, for a start or a reply


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[bytes]
    port: int

    def connect(self) -> HTTPConnection:
        return HTTPConnection(HOST, self.port, timeout=PATIENCE)

    def ask(self, request: Post | str, *, chunked: bool = False) -> tuple[int, bytes]:
        """The status and body for a POST, or for a GET of a path, on a new connection."""
        with closing(self.connect()) as connection:
            if isinstance(request, str):
                connection.request("GET", request)
            else:
                pieces = (request.body[at : at + 2**16] for at in range(0, len(request.body), 2**16))
                connection.request("POST", request.path, pieces if chunked else request.body, request.headers)
            reply = connection.getresponse()
            return reply.status, reply.read()

    def seconds_for(self, request: Post | str) -> float:
        """How long a 200 takes."""
        started = time.perf_counter()
        status, body = self.ask(request)
        if status != 200:
            raise RuntimeError(f"Expected 200, and got {status}: {body[:200]!r}")
        return time.perf_counter() - started

    def signal_all(self, number: int) -> None:
        os.killpg(self.process.pid, number)


@contextmanager
def started(command: Sequence[object], core: int, ready: Post | str) -> Iterator[Server]:
    """Runs the command with a free port as its last argument, and waits until `ready` gets a 200."""
    with socket.create_server((HOST, 0)) as spare:
        port = spare.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        process = subprocess.Popen(
            pinned(core, *command, port),
            cwd=folder,
            env=environment() | {"TMPDIR": folder, "XDG_DATA_HOME": folder},
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        server = Server(process, port)
        try:
            if not _answers(server, ready):
                raise RuntimeError(f"{command} did not become ready:\n{Path(log.name).read_text()[-4000:]}")
            yield server
        finally:
            with suppress(ProcessLookupError):
                server.signal_all(signal.SIGKILL)
            process.wait()


def wearline(core: int) -> AbstractContextManager[Server]:
    return started(WEARLINE, core, "/readyz")


def _answers(server: Server, request: Post | str) -> bool:
    deadline = time.monotonic() + PATIENCE
    while server.process.poll() is None and time.monotonic() < deadline:
        with suppress(ConnectionError):
            if (status := server.ask(request)[0]) in (200, 500):
                return status == 200
        time.sleep(0.005)
    return False
