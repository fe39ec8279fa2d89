"""The readings that every benchmark sends: NASA's 707 test engines, and windows cut from them."""

import os
import random
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import polars as pl

from benchmarks.report import progress
from wearline import Prediction, Predictor, Refused
from wearline.arrays import Floats
from wearline_train.data import cmapss

CHANNELS = [channel.name for channel in cmapss.LAYOUT.channels]


@dataclass(frozen=True)
class Sample:
    """`readings` is float64 [row, channel], and `age` the cycle of the last row."""

    id: str
    age: int
    readings: Floats


@cache
def engines() -> list[Sample]:
    """Each engine's whole history."""
    folder = os.environ.get("CMAPSS_DIR")
    if not folder:
        raise SystemExit("Set CMAPSS_DIR to NASA's data, which `wearline-train download` fetches.")
    fleet = cmapss.load(cmapss.find_files([Path(folder)]), "test")
    return [Sample(asset.id, int(asset.cycles[-1]), _as_written(asset.readings)) for asset in fleet.assets]


def _as_written(readings: Floats) -> Floats:
    """A float32 that is merely widened prints as 641.8200073242188, which would double every body."""
    return pl.Series(readings.ravel()).cast(pl.String).cast(pl.Float64).to_numpy().reshape(readings.shape)


@cache
def windows(shortest: int, longest: int, count: int) -> list[tuple[Sample, Prediction]]:
    """Windows of many engines and ages, each with an id of its own and the library's answer to it."""
    rng, predictor = random.Random(0), Predictor()
    found = []
    for number in range(count):
        rows = rng.randint(shortest, longest)
        engine = rng.choice([engine for engine in engines() if engine.age >= rows])
        age = rng.randint(rows, engine.age)
        sample = Sample(f"{engine.id}-{number}", age, engine.readings[age - rows : age])
        try:
            found.append((sample, predictor.predict(sample.readings, cycle=age)))
        except Refused as error:
            progress(f"{sample.id} is left out, since Wearline refuses it: {error}")
    return found
