"""Wearline beside LightGBM on rolling features, on four fleets that are not C-MAPSS.

The folder holds disks/, bearings.csv.gz, cells/ and machines/, as docs/own-fleet.md describes. Assets are
dealt into four folds. Both sides learn from three, and score whole histories all through the fourth's lives.
"""

import argparse
from dataclasses import dataclass, replace
from pathlib import Path

import lightgbm
import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score
from threadpoolctl import threadpool_limits

from benchmarks import report
from wearline import Prediction, Predictor
from wearline.files.hints import Hints
from wearline.model.file import load_model
from wearline.window import Options, Window
from wearline_train.data.fleet import Asset, Fleet
from wearline_train.data.reading import Reading
from wearline_train.data.sources import training_fleet
from wearline_train.fit import fit_model
from wearline_train.learn.ensemble import Recipe
from wearline_train.prepare.censoring import known_weights
from wearline_train.prepare.lives import prepare

FOLDS = 4
MOST_NEAR, MOST_FAR = 2_500, 4_000  # scored windows of a fleet, within the healthy threshold and beyond it


@dataclass(frozen=True)
class Case:
    path: str
    reading: Reading
    critical: int
    healthy: int


def cases(folder: Path) -> dict[str, Case]:
    return {
        "disks": Case("disks", Reading(failed_column="failure", period="1d"), 7, 14),
        "bearings": Case(
            "bearings.csv.gz",
            Reading(Hints("bearing"), all_failed=True, settings=["rpm"], ignore=["load"]),
            60,
            300,
        ),
        "cells": Case("cells", Reading(all_failed=True), 150, 500),
        "machines": Case("machines", Reading(failures=[folder / "machines/failures.csv"], period="1d"), 1, 7),
    }


def rolling_features(asset: Asset, critical: int) -> np.ndarray:
    """Each channel's value, last step and change since the first row, and its mean, spread and trend."""
    each = pl.all().fill_nan(None)
    features = [each, each.diff(), each - each.first()]
    for rows in (max(2, critical // 10), max(4, critical)):
        mean = each.rolling_mean(rows, min_samples=1)
        features += [mean, each.rolling_std(rows, min_samples=1), mean - mean.shift(rows)]
    frame = pl.DataFrame(asset.readings, orient="row").cast(pl.Float64)
    return np.column_stack([*(frame.select(f).to_numpy() for f in features), asset.cycles]).astype(np.float32)


def compare(fleet: Fleet, case: Case, seed: int) -> list[str]:
    assets, rng = fleet.assets, np.random.default_rng(seed)
    life = np.arange(len(assets)).repeat([len(asset.cycles) for asset in assets])
    row = np.concatenate([np.arange(len(asset.cycles)) for asset in assets])
    rul = np.concatenate([asset.rul for asset in assets])
    elapsed = np.concatenate([asset.cycles - asset.cycles[0] + 1 for asset in assets])
    running = np.array([asset.remaining is None for asset in assets])[life]
    known = known_weights(rul, running, case.healthy, elapsed)
    near = rul <= case.healthy
    chance = np.where(near, MOST_NEAR / (near & (known > 0)).sum(), MOST_FAR / (~near).sum()).clip(max=1)
    scored = (known > 0) & (rng.random(len(rul)) < chance)

    failed = {asset.machine for asset in assets if asset.remaining is not None}
    machines = sorted(rng.permutation(sorted({asset.machine for asset in assets})), key=failed.__contains__)
    fold_of = {machine: place % FOLDS for place, machine in enumerate(machines)}
    fold = np.array([fold_of[asset.machine] for asset in assets])[life]
    features = np.concatenate([rolling_features(asset, case.critical) for asset in assets])
    capped, critical = np.minimum(rul, case.healthy), rul <= case.critical

    ours, theirs = np.zeros((6, len(rul))), np.zeros((2, len(rul)))
    for number in range(FOLDS):
        learn, ask = np.flatnonzero((fold != number) & (known > 0)), np.flatnonzero((fold == number) & scored)
        learn = learn[:: 1 + len(learn) // 45_000]
        settings = {
            "learning_rate": 0.08,
            "num_leaves": 15,
            "feature_fraction": 0.5,
            "lambda_l2": 1,
            "verbose": -1,
        }
        for said, objective, truth in zip(theirs, ("l2", "binary"), (capped, critical), strict=True):
            data = lightgbm.Dataset(features[learn], truth[learn], weight=known[learn])
            said[ask] = lightgbm.train(settings | {"objective": objective}, data, 100).predict(features[ask])

        training = replace(fleet, assets=[asset for asset in assets if fold_of[asset.machine] != number])
        content, _ = fit_model(training, prepare(training, case.critical, case.healthy), Recipe(seed=seed))
        histories = (assets[life[i]].until(row[i]) for i in ask)
        windows = (Window(h.readings, h.cycles, h.stated_age(fleet.layout), Options()) for h in histories)
        for i, p in zip(ask, Predictor(load_model(content, "The model")).stream(windows), strict=True):
            if not isinstance(p, Prediction):
                raise SystemExit(f"A window of {assets[life[i]].id} was refused: {p}")
            covered = p.rul_band.low <= rul[i] and (p.rul_band.high is None or rul[i] <= p.rul_band.high)
            called = p.state == "critical", p.state == "healthy"
            ours[:, i] = p.rul, p.probabilities.critical, *called, covered, bool(p.warnings)

    weight = scored * known / chance
    rmse = [
        np.average((side[0].clip(0, case.healthy) - capped) ** 2, weights=weight) ** 0.5
        for side in (ours, theirs)
    ]
    precision = [average_precision_score(critical, side[1], sample_weight=weight) for side in (ours, theirs)]
    return [
        f"{rmse[0]:.2f} / {rmse[1]:.2f}",
        f"{precision[0]:.2f} / {precision[1]:.2f}",
        f"{ours[1] @ weight / (critical @ weight):.2f}",
        f"{np.average(ours[2], weights=weight * ~near):.1%}",
        *(f"{np.average(called, weights=weight * critical):.0%}" for called in ours[2:4]),
        *(f"{np.average(shares, weights=weight):.0%}" for shares in ours[4:]),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fleets", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", metavar="FLEET", help="default: all four")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rows = []
    for name, case in cases(args.folder).items():
        if name in (args.names or [name]):
            fleet = training_fleet(name, [args.folder / case.path], case.reading)
            with threadpool_limits(1):
                rows.append([name, *compare(fleet, case, args.seed)])
            report.progress(" | ".join(rows[-1]))
    header = ["Fleet", "RMSE", "Average precision", "Mean P(critical) over the true rate", "False alarms"]
    report.table(
        "Wearline / LightGBM",
        [*header, "Critical called critical", "Critical called healthy", "90% band covers", "Warned"],
        rows,
    )


if __name__ == "__main__":
    main()
