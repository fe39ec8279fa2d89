"""Prints the processor time of each step, for each window that a server under load answers for."""

import json
import signal
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import report
from benchmarks.machine import claim_cores
from benchmarks.peers.__main__ import BATCH_SIZE, BATCH_WAIT, CASES, requests
from benchmarks.peers.contenders import contenders
from benchmarks.peers.refresh import CALLS, Refresher
from benchmarks.peers.wrk import replay, write_requests
from benchmarks.servers import started
from benchmarks.steps.timed import REST, STEPS

SECONDS = 5
COLUMNS = {"30": "30 cycles", "200": "200 cycles", "latency-30": "30 cycles, alone", "refresh": "A refresh"}


def measure(key: str, core: int, folder: Path) -> dict[str, float]:
    """Microseconds by step, after a first run that is not counted."""
    output, case = folder / "seconds", CASES[key]
    command = sys.executable, "-m", "benchmarks.steps.timed", output, "serve", "--port"
    write_requests(folder / key, requests(case, contenders(BATCH_SIZE, BATCH_WAIT)["wearline"]))
    with started(command, core, "/readyz") as server:
        refresher = Refresher(server, 2) if key == "refresh" else None
        for _ in range(2):
            if refresher:
                rate, count = refresher.rate(), CALLS * len(refresher.samples)
            else:
                rate = replay(server, folder / key, case.connections, SECONDS).rate
                count = round(rate * SECONDS)
            server.signal_all(signal.SIGUSR1)
            time.sleep(0.5)
    taken = {step: 1e6 * seconds / count for step, seconds in json.loads(output.read_text()).items()}
    return taken | {"All": sum(taken.values()), "By the clock on the wall": 1e6 / rate}


def main() -> None:
    core = claim_cores()
    with tempfile.TemporaryDirectory() as folder:
        columns = [measure(key, core, Path(folder)) for key in COLUMNS]
    steps = [*STEPS, REST, "All", "By the clock on the wall"]
    rows = ([step, *(f"{own[step]:.0f}" if step in own else "" for own in columns)] for step in steps)
    report.table("Microseconds a window", ["Step", *COLUMNS.values()], rows)


if __name__ == "__main__":
    main()
