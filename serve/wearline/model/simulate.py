"""Synthetic assets that wear the way a model's training fleet did, for examples and tests."""

import csv
import io
from datetime import UTC, datetime

import numpy as np

from wearline.arrays import Floats
from wearline.model.spec import Spec

MOST_NUMBERS = 1_000_000


def simulate_life(spec: Spec, rng: np.random.Generator) -> Floats:
    """Raw readings [cycle, channel] from new to failed, in the commonest regime or in all of them."""
    course = spec.courses[rng.integers(len(spec.courses))]
    life = max(2, round(course.life * rng.uniform(0.85, 1.2)))
    levels = np.array(course.levels)
    knots, ages = np.linspace(0, 1, len(levels)), np.linspace(0, 1, life)
    scaled = np.column_stack([np.interp(ages, knots, level) for level in levels.T])
    scaled += rng.standard_normal(scaled.shape) @ np.linalg.cholesky(np.array(spec.noise)).T

    readings = np.empty((life, len(spec.layout.channels)))
    visited = rng.integers(len(spec.regimes) if rng.random() < 0.5 else 1, size=life)
    for index, regime in enumerate(spec.regimes):
        rows = np.flatnonzero(visited == index)[:, None]
        readings[rows, spec.layout.with_role("setting")] = regime.centre
        readings[rows, spec.layout.with_role("unused")] = regime.constants
        readings[rows, spec.layout.with_role("sensor")] = regime.mean + scaled[rows[:, 0]] * regime.spread
    decimals = np.full(readings.shape[1], 4)
    decimals[spec.layout.with_role("sensor")] = 2 - np.floor(np.log10(spec.regimes[0].spread))
    return np.column_stack([np.round(column, d) for column, d in zip(readings.T, decimals, strict=True)])


def sample_fleet(spec: Spec, count: int = 24, seed: int = 0) -> str:
    """A CSV file of synthetic assets at every stage of life. Every eighth has a sensor fault."""
    rng = np.random.default_rng(seed)
    # Fewer where lives are long, so that the file stays quick to post.
    count = min(count, max(3, MOST_NUMBERS // (spec.courses[0].life * len(spec.layout.channels))))
    layout, text = spec.layout, io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(
        [layout.asset_column or "asset", layout.cycle_column or "cycle", *(c.name for c in layout.channels)]
    )
    telling = int(np.argmax(spec.limits.wear_weight))
    spike = 2 * spec.limits.spike[telling] * spec.regimes[0].spread[telling]
    for number, used in enumerate(rng.permutation(np.linspace(0.12, 0.96, count)), 1):
        readings = simulate_life(spec, rng)
        readings = readings[: max(1, round(used * len(readings)))]
        if number % 8 == 0:
            readings[len(readings) * 2 // 3, layout.with_role("sensor")[telling]] += spike
        for cycle, row in enumerate(readings.tolist(), 1):
            when = cycle if not layout.period_seconds else _time(cycle * layout.period_seconds)
            writer.writerow([f"SIM-{number:03}", when, *(f"{value:.10g}" for value in row)])
    return text.getvalue()


def _time(seconds: float) -> str:
    start = datetime(2020, 1, 1, tzinfo=UTC).timestamp()
    return datetime.fromtimestamp(start + seconds, UTC).isoformat()
