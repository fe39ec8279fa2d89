"""A real PostgreSQL on loopback, which a test may stop and start."""

import os
import shutil
import subprocess
import tempfile
from itertools import count
from pathlib import Path

from tests.deploy.programs import free_address, run

PASSWORD = "not-for-logs"


def find_postgres():
    """The folder of its programs, which Debian keeps off PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


class Postgres:
    def __init__(self, programs):
        self.programs, self.address, self.numbers = programs, free_address(), count()
        self.user = "nobody" if os.geteuid() == 0 else None  # it will not run as root

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp())
        (self.folder / "password").write_text(PASSWORD)
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("initdb", "data", "--no-sync", "-U", "wearline", "--pwfile=password", "--auth=password")
        self.start()
        return self

    def __exit__(self, *_):
        try:
            self.stop()
        finally:
            shutil.rmtree(self.folder)

    def start(self):
        host, port = self.address.split(":")
        self._run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", f"-h {host} -p {port} -k ''")

    def stop(self):
        """As a crash would."""
        self._run("pg_ctl", "stop", "-D", "data", "-m", "immediate")

    def processes(self):
        first = (self.folder / "data/postmaster.pid").read_text().split()[0]
        return [
            int(pid) for pid in (first, *Path(f"/proc/{first}/task/{first}/children").read_text().split())
        ]

    def new_database(self):
        name, server = f"store{next(self.numbers)}", f"postgresql://wearline:{PASSWORD}@{self.address}"
        self._run("psql", f"{server}/postgres", "-c", f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        run(self.programs / program, *arguments, cwd=self.folder, user=self.user, stdin=subprocess.DEVNULL)
