"""Scoring the real engines, and copies of them, in every way, beside parsing and the bare graph."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter

from benchmarks import bodies, report
from benchmarks.bodies import Post
from benchmarks.engines import engines
from benchmarks.machine import environment, memory, pinned
from benchmarks.servers import wearline
from wearline.model.file import shipped_model

MOST_RATIO = 3


@dataclass(frozen=True)
class Cost:
    answered: int
    seconds: float
    peak: float


Measure = Callable[[], Cost]


def run(core: int, rounds: int, copies: int) -> None:
    rows = []
    for times in sorted({1, copies}):
        with tempfile.TemporaryDirectory() as folder:
            for way, ours, bare in ways(core, times, Path(folder)):
                report.progress(f"{way}, {times}x")
                pairs = [(ours(), bare()) for _ in range(rounds)]
                rows.append([way, *compare(times * len(engines()), *map(typical, zip(*pairs, strict=True)))])
    header = ["Way", "Engines", "Answered", "Seconds", "Bare", "Ratio", "Peak MiB", "Bare", "Target"]
    report.table(
        "Whole fleets, beside parsing and bare onnxruntime", header, sorted(rows, key=lambda r: r[0])
    )


def ways(core: int, times: int, folder: Path) -> Iterator[tuple[str, Measure, Measure]]:
    """Over HTTP each copy of the fleet is one part. The other ways get them all as one file."""
    fleets = [[replace(engine, id=f"{engine.id}-{copy}") for engine in engines()] for copy in range(times)]
    for form, encode in (("json", bodies.batch), ("csv", bodies.table)):
        parts = [encode(fleet) for fleet in fleets]
        files = [folder / f"{number}.{form}" for number in range(times)]
        for file, part in zip(files, parts, strict=True):
            file.write_bytes(part.body)
        ours = partial(over_http, core, encode(engines()[:2]), parts)
        yield f"`/predict/batch`, {form.upper()}", ours, partial(in_process, core, f"bare-{form}", files)
    whole = folder / "whole.csv"
    whole.write_bytes(bodies.table([engine for fleet in fleets for engine in fleet]).body)
    job = partial(in_process, core, files=[whole])
    yield "`predict_many`, arrays", partial(job, "library-arrays"), partial(job, "bare-arrays")
    yield "`predict_many`, after parsing CSV", partial(job, "library-csv"), partial(job, "bare-csv")
    job = partial(job, start_up=True)
    yield "`wearline score`, with start-up", partial(job, "command"), partial(job, "bare-csv")


def over_http(core: int, warm_up: Post, parts: list[Post]) -> Cost:
    with wearline(core) as server:
        server.seconds_for(warm_up)
        started = perf_counter()
        replies = [server.ask(part) for part in parts]
        seconds = perf_counter() - started
        answered = sum(body.count(b'"state":') for _, body in replies)
        return Cost(answered, seconds, memory(server.process.pid, peak=True))


def in_process(core: int, job: str, files: list[Path], *, start_up: bool = False) -> Cost:
    command = pinned(core, sys.executable, "-m", "benchmarks.scale.jobs", job, shipped_model(), *files)
    started = perf_counter()
    cost = Cost(*json.loads(subprocess.check_output(command, env=environment())))
    return replace(cost, seconds=perf_counter() - started) if start_up else cost


def typical(costs: tuple[Cost, ...]) -> Cost:
    return Cost(min(c.answered for c in costs), median(c.seconds for c in costs), max(c.peak for c in costs))


def compare(count: int, ours: Cost, bare: Cost) -> list[str]:
    """Refusing is quicker than scoring, so a time counts only if nearly every engine got a prediction."""
    if min(ours.answered, bare.answered) < 0.99 * count:
        raise SystemExit(
            f"Of {count} engines, Wearline answered {ours.answered} and the graph {bare.answered}."
        )
    ratio = ours.seconds / bare.seconds
    return [
        f"{count:,}",
        f"{ours.answered:,}",
        f"{ours.seconds:.3f}",
        f"{bare.seconds:.3f}",
        f"{ratio:.2f}x",
        f"{ours.peak:.0f}",
        f"{bare.peak:.0f}",
        report.verdict(f"{MOST_RATIO}x", ratio <= MOST_RATIO),
    ]
