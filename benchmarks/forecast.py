"""How often the range of expected failures holds their true number, on fleets that the model has not seen."""

import argparse
import itertools
import os
from pathlib import Path

import numpy as np

from benchmarks import report
from examples.make_pumps import pump_rows
from wearline import Predictor
from wearline.fleet.forecast import expected_among
from wearline.scoring.prediction import Prediction

SIZES, FLEETS = (20, 200), 1_000
Known = list[tuple[Prediction, int]]  # each with the asset's true RUL


def engines(folder: Path) -> Known:
    """NASA's test engines, at their last cycle."""
    predictor, known = Predictor(), []
    for subset in range(1, 5):
        rows, ruls = (np.loadtxt(folder / f"{name}_FD00{subset}.txt") for name in ("test", "RUL"))
        windows = (rows[rows[:, 0] == unit, 2:] for unit in range(1, len(ruls) + 1))
        known += [(predictor.predict(w, cycle=len(w)), rul) for w, rul in zip(windows, ruls, strict=True)]
    return known


def pumps(predictor: Predictor, count: int) -> Known:
    """New synthetic pumps, each on a random day of its life."""
    rng, known = np.random.default_rng(0), []
    columns = ["time", *(channel.name for channel in predictor.spec.layout.channels)]
    for _, rows in itertools.groupby(pump_rows(count * 3 // 2, seed=21), lambda row: row[0]):
        if (life := list(rows))[-1][-1]:
            seen = life[: rng.integers(1, len(life))]
            window = [[str(row[1]), *row[3:8]] for row in seen]
            known.append((predictor.predict(window, columns=columns), (life[-1][1] - seen[-1][1]).days))
    return known


def coverage(predictor: Predictor, known: Known, size: int, horizon: int, fleets: int = FLEETS) -> float:
    """Over fleets drawn from the assets."""
    rng, held = np.random.default_rng(0), 0
    for _ in range(fleets):
        fleet = [known[i] for i in rng.choice(len(known), size)]
        expected = expected_among([prediction for prediction, _ in fleet], predictor, horizon)
        held += expected.low <= sum(rul <= horizon for _, rul in fleet) <= expected.high
    return held / fleets


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.forecast", description=__doc__)
    parser.add_argument("model", type=Path, help="fitted to the pumps, as in docs/own-fleet.md")
    of_pumps = Predictor(parser.parse_args().model)
    rows = [
        (f"{name}, within {horizon}", *(f"{coverage(predictor, known, n, horizon):.0%}" for n in SIZES))
        for name, predictor, known in (
            ("NASA's test engines", Predictor(), engines(Path(os.environ["CMAPSS_DIR"]))),
            ("Synthetic pumps", of_pumps, pumps(of_pumps, 2_000)),
        )
        for horizon in (30, 90)
    ]
    report.table("The range held", ["", *(f"Fleets of {size}" for size in SIZES)], rows)


if __name__ == "__main__":
    main()
