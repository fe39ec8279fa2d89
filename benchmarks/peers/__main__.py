"""Runs Wearline beside other model servers, on the same model and readings, and prints medians and ratios."""

import argparse
import shutil
import signal
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks import report
from benchmarks.bare import Graph
from benchmarks.bodies import Post
from benchmarks.engines import CHANNELS, windows
from benchmarks.machine import claim_cores
from benchmarks.peers.contenders import Contender, contenders
from benchmarks.peers.refresh import ASSETS, CYCLES, Refresher
from benchmarks.peers.wrk import Run, replay, write_requests
from benchmarks.servers import Server, started
from wearline import Predictor
from wearline.model.file import shipped_model

WINDOWS = 500  # different requests in a case
# mosec is fastest when a batch takes all 16 connections. A longer wait than its least, 1 ms, gains nothing.
BATCH_SIZE, BATCH_WAIT = 16, 1


@dataclass(frozen=True)
class Case:
    """`cycles` are the shortest and longest window. `target` is a multiple of the fastest peer's rate."""

    title: str
    cycles: tuple[int, int]
    form: str = "json"
    connections: int = 16
    target: float | None = None

    def suits(self, contender: Contender) -> bool:
        return self.form in contender.forms and not (contender.one_length and self.cycles[0] < self.cycles[1])


CASES = {
    "30": Case("30 cycles", (30, 30), target=1),
    "200": Case("200 cycles", (200, 200), target=1.2),
    "mixed": Case("1 to 300 cycles", (1, 300)),
    "objects-30": Case("30 cycles, rows as objects", (30, 30), "objects"),
    "objects-200": Case("200 cycles, rows as objects", (200, 200), "objects"),
    "binary-30": Case("30 cycles, binary tensors", (30, 30), "binary"),
    "binary-200": Case("200 cycles, binary tensors", (200, 200), "binary"),
    "faulty-30": Case("30 cycles, one sensor missing", (30, 30), "faulty"),
    "faulty-200": Case("200 cycles, one sensor missing", (200, 200), "faulty"),
    "refresh": Case(f"Refreshing {ASSETS:,} assets of {CYCLES} cycles", (CYCLES, CYCLES), target=2),
    "latency-30": Case("30 cycles", (30, 30), connections=1),
    "latency-200": Case("200 cycles", (200, 200), connections=1),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    names = list(contenders(BATCH_SIZE, BATCH_WAIT))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=1, help="of each run")
    parser.add_argument("--servers", nargs="+", choices=names, default=names)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--batch-size", type=int, default=BATCH_SIZE, help="of the peers that batch")
    parser.add_argument("--batch-wait", type=int, default=BATCH_WAIT, help="theirs, in ms, from 1")
    args = parser.parse_args()
    if not shutil.which("wrk"):
        parser.error("wrk is not installed")
    chosen = {name: contenders(args.batch_size, args.batch_wait)[name] for name in args.servers}
    for contender in chosen.values():
        contender.install()

    runs = measure(chosen, args.cases, args.rounds, args.seconds)
    report.table(
        "Servers", ["Server", "Version", "onnxruntime"], ([n, *c.versions()] for n, c in chosen.items())
    )
    print(f"\nMedians of {args.rounds} rounds of {args.seconds} s. Every reply was checked.")
    print(f"Peers that batch take up to {args.batch_size} requests, and wait up to {args.batch_wait} ms.")
    for key, results in runs.items():
        (print_latencies if CASES[key].connections == 1 else print_rates)(CASES[key], results)


def measure(
    chosen: dict[str, Contender], cases: list[str], rounds: int, seconds: int
) -> dict[str, dict[str, list[Run]]]:
    """The runs by case and server."""
    core, example = claim_cores(), windows(30, 30, 1)[0][0]
    runs: dict[str, dict[str, list[Run]]] = defaultdict(lambda: defaultdict(list))
    with ExitStack() as stack:
        folder, servers = Path(stack.enter_context(tempfile.TemporaryDirectory())), {}

        def start(name: str) -> None:
            report.progress(f"Starting {name}")
            first = chosen[name].forms["json"](example)
            servers[name] = stack.enter_context(started(chosen[name].command(), core, first))
            for _ in range(200):
                servers[name].seconds_for(first)
            servers[name].signal_all(signal.SIGSTOP)

        for name in chosen:
            start(name)
        turns = {key: [name for name in chosen if CASES[key].suits(chosen[name])] for key in cases}
        for key, names in turns.items():
            for name in names:
                write_requests(folder / f"{name} {key}", requests(CASES[key], chosen[name]))
        refresher = None
        if "wearline" in turns.get("refresh", ()):
            with running(servers["wearline"]):
                refresher = Refresher(servers["wearline"], rounds)

        def turn(name: str, key: str) -> Run:
            with running(servers[name]):
                if refresher and (name, key) == ("wearline", "refresh"):
                    return Run(refresher.rate(), 0, 0)
                return replay(servers[name], folder / f"{name} {key}", CASES[key].connections, seconds)

        for number in range(rounds):
            report.progress(f"Round {number + 1} of {rounds}")
            for key, names in turns.items():
                for name in reversed(names) if number % 2 else names:
                    run = turn(name, key)
                    if not run.rate and name != "wearline":  # mosec sometimes stops answering for good
                        start(name)
                        run = turn(name, key)
                    if not run.rate:
                        raise SystemExit(f"{name} gave no reply")
                    runs[key][name].append(run)
    return {key: {name: runs[key][name] for name in names} for key, names in turns.items() if names}


def requests(case: Case, contender: Contender) -> Iterator[tuple[str, float, Post]]:
    """Wearline owes the library's RUL. A peer, which has no checks, owes that of the bare graph."""
    graph, predictor = Graph(str(shipped_model())), Predictor()
    for sample, prediction in windows(*case.cycles, WINDOWS):
        # An asset that another case had in alert would have every reply wait for the store.
        sample, rul = replace(sample, id=f"{sample.id}-{case.form}-{case.cycles[1]}"), prediction.rul
        if case.form == "faulty":
            sample = replace(
                sample, readings=np.where(np.array(CHANNELS) == "sensor_11", np.nan, sample.readings)
            )
            rul = predictor.predict(sample.readings, cycle=sample.age).rul
        if contender.package != "wearline":
            rul = graph.answer([(sample.id, sample.age, sample.readings)])[0]["rul"]
        yield sample.id, rul, contender.forms[case.form](sample)


@contextmanager
def running(server: Server) -> Iterator[None]:
    """A server is suspended between its turns, since its idle timers would show in another's p99."""
    server.signal_all(signal.SIGCONT)
    yield
    time.sleep(0.5)  # for the requests that wrk left behind, and what Wearline has yet to write of them
    server.signal_all(signal.SIGSTOP)


def print_rates(case: Case, results: dict[str, list[Run]]) -> None:
    rates = {name: median(run.rate for run in runs) for name, runs in results.items()}
    ours = rates.get("wearline")
    rows = [
        [
            name,
            f"{rates[name]:,.0f}",
            f"{min(run.rate for run in runs):,.0f} to {max(run.rate for run in runs):,.0f}",
            f"{ours / rates[name]:.2f}x" if ours else "",
        ]
        for name, runs in results.items()
    ]
    header = ["Server", "Windows a second", "Range of rounds", "Wearline's ratio"]
    report.table(f"{case.title}, {case.connections} connections", header, rows)
    peers = [rate for name, rate in rates.items() if name != "wearline"]
    if case.target and ours and peers:
        print("\n" + report.verdict(f"{case.target}x the fastest peer", ours >= case.target * max(peers)))


def print_latencies(case: Case, results: dict[str, list[Run]]) -> None:
    waits = {
        name: (median(run.median for run in runs), median(run.p99 for run in runs))
        for name, runs in results.items()
    }
    ours = waits.get("wearline")
    rows = [
        [
            name,
            f"{usual:,.0f}",
            f"{p99:,.0f}",
            f"{usual / ours[0]:.2f}x, {p99 / ours[1]:.2f}x" if ours else "",
        ]
        for name, (usual, p99) in waits.items()
    ]
    report.table(
        f"{case.title}, one connection", ["Server", "Median, µs", "p99, µs", "Times Wearline's"], rows
    )
    peers = [wait for name, wait in waits.items() if name != "wearline"]
    if ours and peers:
        print("\n" + report.verdict("The lowest median", all(ours[0] < usual for usual, _ in peers)))


if __name__ == "__main__":
    main()
