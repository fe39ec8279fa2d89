"""Synthetic assets that wear the way a model's training fleet did, for examples and tests."""

import csv
import io
from datetime import UTC, datetime

import numpy as np

from wearline.arrays import Floats
from wearline.model.scaling import Squash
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
    sensors = spec.layout.with_role("sensor")
    readings[:, sensors] = Squash(spec.layout).undo(readings[:, sensors])
    for place, spread in zip(sensors, spec.regimes[0].spread, strict=True):
        channel, column = spec.layout.channels[place], readings[:, place]
        if channel.kind in ("counter", "meter"):
            np.maximum.accumulate(column.clip(0), out=column)
        elif channel.kind in ("fixed", "category"):
            column[:] = column[0]
        if channel.kind in ("count", "category"):
            column[:] = column.round().clip(0, len(channel.values) - 1 if channel.values else None)
        column[:] = column.round(int(2 - np.floor(np.log10(spread * (channel.width or 1)))))
    others = np.delete(np.arange(readings.shape[1]), sensors)
    readings[:, others] = readings[:, others].round(4)
    return readings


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
        if number % 8 == 0 and layout.sensors_of("smooth")[telling]:
            readings[len(readings) * 2 // 3, layout.with_role("sensor")[telling]] += spike
        for cycle, row in enumerate(readings.tolist(), 1):
            when = (
                _time(cycle * layout.period_seconds)
                if layout.period_seconds
                else cycle * (layout.cycle_width or 1)
            )
            cells = (
                c.values[int(x)] if c.values else f"{x:.10g}"
                for c, x in zip(layout.channels, row, strict=True)
            )
            writer.writerow([f"SIM-{number:03}", when, *cells])
    return text.getvalue()


def _time(seconds: float) -> str:
    start = datetime(2020, 1, 1, tzinfo=UTC).timestamp()
    return datetime.fromtimestamp(start + seconds, UTC).isoformat()
