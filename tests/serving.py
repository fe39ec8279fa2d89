"""Starting the real `wearline serve` for a test."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
from prometheus_client.parser import text_string_to_metric_families

ROOT = Path(__file__).parent.parent
WEARLINE = str(Path(sys.executable).with_name("wearline"))


@dataclass
class Running:
    url: str
    client: httpx.Client
    process: subprocess.Popen
    log: Path

    @property
    def port(self):
        return int(self.url.rpartition(":")[2])

    def metric(self, name, /, **labels):
        """The sum of the samples that have these labels, or None if there are none."""
        families = text_string_to_metric_families(self.client.get("/metrics").text)
        values = [
            s.value
            for f in families
            for s in f.samples
            if s.name == name and labels.items() <= s.labels.items()
        ]
        return sum(values) if values else None


def environment(**settings):
    """This process's, with only these WEARLINE_* settings."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("WEARLINE_")}
    return (
        inherited
        | {"WEARLINE_STORE": "memory"}
        | {f"WEARLINE_{name.upper()}": str(value) for name, value in settings.items()}
    )


@contextmanager
def running(*arguments, command=(WEARLINE,), cwd=None, **settings):
    """`settings` become WEARLINE_* variables. The client sends the first API key, if there is one."""
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen(
            [*command, "serve", *map(str, arguments)],
            env=environment(**{"port": 0, **settings}),
            stderr=log,
            cwd=cwd,
        )
        try:
            url = _listening_at(process, Path(log.name)).replace("0.0.0.0", "127.0.0.1")
            key = settings.get("api_key", "").split(",")[0]
            headers = {"authorization": f"Bearer {key}"} if key else {}
            with httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False) as client:
                client.get("/readyz").raise_for_status()
                yield Running(url, client, process, Path(log.name))
        finally:
            process.kill()
            process.wait()


def _listening_at(process, log):
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        for line in log.read_text().splitlines(keepends=True):
            if '"listening"' in line and line.endswith("\n"):
                return json.loads(line)["url"]
        time.sleep(0.02)
    raise RuntimeError(f"The service did not start: {log.read_text()}")
