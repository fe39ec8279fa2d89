"""Times fitting, scoring, storing and exporting synthetic pumps, at two sizes."""

import argparse
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter

import polars as pl

from benchmarks import report
from benchmarks.machine import claim_cores, environment, pinned
from benchmarks.ways import serving
from examples.make_pumps import HEADER, pump_rows
from tests.conftest import PUMP_OPTIONS
from tests.postgres import Postgres, find_postgres

PARTS = ["score", "predict", "sqlite", "postgres"]
Figure = tuple[str, str]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ways", description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[200, 2_000], help="pumps")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--models", type=Path, help="a folder that keeps the fitted models between runs")
    args, figures = parser.parse_args(), defaultdict(list)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        models = args.models or folder
        fleets = {n: pl.DataFrame(list(pump_rows(n, seed=n)), HEADER, orient="row") for n in args.sizes}
        for size, fleet in fleets.items():
            fleet.write_csv(folder / f"{size}.csv")
            for learner in ("network", "trees"):
                if not (model := models / f"{learner}-{size}.onnx").exists():
                    fit = "fit", folder / f"{size}.csv", "--out", model, "--learner", learner, *PUMP_OPTIONS
                    figures[f"`fit --learner {learner}`, on both cores"].append(timed("wearline-train", *fit))
        core = claim_cores()
        for size, fleet in fleets.items():
            for name, figure in measure(core, size, fleet, folder, models, args.parts):
                report.progress(f"{size}: {name}: {figure}")
                figures[name].append(figure)
    header = ["", *(f"{size:,} pumps, {len(fleet):,} rows" for size, fleet in fleets.items())]
    report.table("Synthetic pumps", header, ([name, *own] for name, own in figures.items()))


def measure(
    core: int, size: int, fleet: pl.DataFrame, folder: Path, models: Path, parts: list[str]
) -> Iterator[Figure]:
    fleet, network = fleet.drop("Site", "Failed"), models / f"network-{size}.onnx"
    for learner in ("network", "trees"):
        model = models / f"{learner}-{size}.onnx"
        if "score" in parts:
            score = "score", folder / f"{size}.csv", "--model", model, "--failed-column", "none"
            yield f"`score`, {learner}", timed("wearline", *score, core=core)
        if "predict" in parts:
            yield f"`/predict`, 200 rows, {learner}", serving.predictions(core, model, fleet, folder)
    if "sqlite" in parts:
        store = str(folder / f"{size}.db")
        yield from ((f"SQLite: {name}", x) for name, x in serving.intake([core], network, store, fleet))
        yield "SQLite: `export`", timed("wearline", "export", folder / str(size), "--store", store, core=core)
    if "postgres" in parts:
        with Postgres(find_postgres()) as postgres:
            for cores, replicas in (([core], "one replica"), ([core, core - 1], "two replicas")):
                found = serving.intake(cores, network, postgres.new_database(), fleet)
                yield from ((f"PostgreSQL, {replicas}: {name}", figure) for name, figure in found)


def timed(program: str, *arguments: object, core: int | None = None) -> str:
    command = [str(Path(sys.executable).with_name(program)), *map(str, arguments)]
    started = perf_counter()
    subprocess.run(
        command if core is None else pinned(core, *command),
        check=True,
        capture_output=True,
        env=environment(),
    )
    return f"{perf_counter() - started:.3g} s"


if __name__ == "__main__":
    main()
