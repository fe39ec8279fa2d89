"""Fits C-MAPSS with half of its training engines cut short: as censored, dropped, and counted as failed."""

import argparse
import contextlib
import io
import os
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import report
from wearline import Predictor
from wearline_train.cli import main as train
from wearline_train.data import cmapss
from wearline_train.data.fleet import Fleet
from wearline_train.evaluate.held_out import score


def half_cut_short(fleet: Fleet, cut: str) -> pl.DataFrame:
    """By `age`, each engine is watched for a random time, so the long-lived ones tend to be still running.

    By `life`, every second engine stops at 30% to 95% of its life, so the rest are a fair sample.
    """
    rng, frames = np.random.default_rng(0), []
    usual = np.mean([len(engine.cycles) for engine in fleet.assets])
    for number, engine in enumerate(fleet.assets):
        life = len(engine.cycles)
        if cut == "age":
            rows = min(life, round(usual * rng.uniform(0.3, 1.7)))
        else:
            rows = round(life * (rng.uniform(0.3, 0.95) if number % 2 else 1))
        running = rows < life
        frame = pl.DataFrame(engine.readings[:rows], [channel.name for channel in fleet.layout.channels])
        frames.append(
            frame.with_columns(unit=pl.lit(engine.id), cycle=engine.cycles[:rows], failed=not running)
        )
    return pl.concat(frames)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.censoring", description=__doc__)
    parser.add_argument("--cut", choices=["age", "life"], default="age")
    cut = parser.parse_args().cut
    files = cmapss.find_files([Path(os.environ.get("CMAPSS_DIR", "data/cmapss"))])
    table, test = half_cut_short(cmapss.load(files, "train"), cut), cmapss.load(files, "test")
    ways = {
        "Censored": (table, ["--failed-column", "failed"]),
        "Dropped": (table.filter("failed"), ["--all-failed"]),
        "Counted as failed": (table, ["--all-failed"]),
    }
    report.progress(
        f"{table.filter('failed')['unit'].n_unique()} of {table['unit'].n_unique()} engines failed"
    )
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        data, model = Path(folder, "fleet.parquet"), Path(folder, "model.onnx")
        for name, (frame, options) in ways.items():
            frame.write_parquet(data)
            with contextlib.redirect_stdout(io.StringIO()):
                if train(["fit", str(data), "--out", str(model), *options]):
                    raise SystemExit(f"{name}: the fit failed")
            scored = score(Predictor(model), test.assets)
            assert scored is not None
            f = scored.metrics
            report.progress(f"{name}: RMSE {f.rmse:.2f}")
            rows.append([name, str(f.windows), f"{f.rmse:.2f}", f"{f.nasa_score:,.0f}", f"{f.coverage:.1%}"])
    report.table(
        "NASA's test engines",
        ["Running engines are", "Engines", "RMSE", "NASA score", "90% band covers"],
        rows,
    )


if __name__ == "__main__":
    main()
