"""`wearline`, with a clock on each step. SIGUSR1 writes their seconds to a file, and starts them afresh.

Arguments: that file, and the command's own. A step's time is its thread's, less that of the steps within it.
"""

import json
import signal
import sys
import threading
from collections import Counter
from functools import wraps
from pathlib import Path
from pkgutil import resolve_name
from time import process_time, thread_time

from wearline.cli import main
from wearline.http.memory import return_freed_memory

STEPS = {
    "Parsing HTTP": ["wearline.http.connections:Connection.data_received"],
    "Parsing and validating the body": [
        "wearline.http.predict:decode_request",
        "wearline.files.records:records_table",
        "wearline.files.sent:read_sent",
    ],
    "Screening every window": ["wearline.checks.screen:Screen.look"],
    "Checking the few that need it": ["wearline.checks.cleaning:Cleaner.clean"],
    "Summing rows for the network": ["wearline.scoring.predictor:run_graph"],
    "onnxruntime": ["onnxruntime:InferenceSession.run"],
    "Reading off the answer": ["wearline.scoring.predictor:Predictor.score"],
    "Histories": ["wearline.fleet.history:Histories.present"],
    "Alerts and standings": [
        "wearline.http.recorder:Recorder.judge",
        "wearline.http.recorder:record",
        "wearline.fleet.intake:Intake.write",
    ],
    "SQL and commits": [
        "wearline.store.assets:lock_assets",
        "wearline.store.database:Database.insert",
        "sqlalchemy:RootTransaction.commit",
    ],
}
REST = "The rest: the socket, the event loop, uvicorn, routing, the reply and metrics"


class Clocks(threading.local):
    within = 0.0  # seconds that the steps within the present one took


def clock(target: str, step: str, seconds: Counter[str], clocks: Clocks) -> None:
    path, _, name = target.rpartition("." if "." in target.partition(":")[2] else ":")
    function = getattr(owner := resolve_name(path), name)

    @wraps(function)
    def timed(*arguments: object, **named: object) -> object:
        outer, clocks.within, started = clocks.within, 0.0, thread_time()
        try:
            return function(*arguments, **named)
        finally:
            taken = thread_time() - started
            seconds[step] += taken - clocks.within
            clocks.within = outer + taken

    setattr(owner, name, timed)


def install(output: Path) -> None:
    seconds, clocks, since = Counter[str](), Clocks(), process_time()
    for step, targets in STEPS.items():
        for target in targets:
            clock(target, step, seconds, clocks)

    def write(*_: object) -> None:
        nonlocal since
        output.write_text(json.dumps({**seconds, REST: process_time() - since - seconds.total()}))
        seconds.clear()
        since = process_time()

    signal.signal(signal.SIGUSR1, write)


if __name__ == "__main__":
    return_freed_memory()
    install(Path(sys.argv[1]))
    sys.exit(main(sys.argv[2:]))
