"""Why a prediction is what it is: the channels that drive it, and how it got there."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from msgspec.structs import replace

from wearline.arrays import Floats, Ints
from wearline.checks.cleaning import Cleaned
from wearline.model.file import Model
from wearline.model.graph import run_graph
from wearline.model.scaling import Scaler
from wearline.model.spec import ATTRIBUTES
from wearline.scoring.prediction import Driver, Outcome, Prediction, Trace, TrendPoint
from wearline.window import Options, Window

MOST_DRIVERS = 5
MOST_POINTS = 200
MOST_POINTS_IF_FAULTY = 40  # each then takes five times as long
MOST_TREND_NUMBERS = 8_000_000  # each point is checked afresh, so a very long window gets fewer points
MOST_TRACE_ROWS = 1_000


def trend(
    window: Window, faulty: bool, score: Callable[[Iterable[Window]], Iterator[Outcome]]
) -> list[TrendPoint]:
    """Predictions at evenly spaced rows, the last among them. One that is refused is skipped."""
    count, cycles = len(window.readings), window.numbers()
    points = min(
        count,
        MOST_POINTS_IF_FAULTY if faulty else MOST_POINTS,
        2 * MOST_TREND_NUMBERS // window.readings.size,
    )
    ends = np.linspace(count, 1, points).round().astype(int)[::-1].tolist()
    options = Options(confidence=window.options.confidence)
    earlier = (
        Window(
            window.readings[:end],
            None if window.cycles is None else window.cycles[:end],
            None if window.age is None else int(cycles[end - 1]),
            options,
        )
        for end in ends
    )
    return [
        TrendPoint(int(cycles[end - 1]), outcome.state, outcome.rul, outcome.rul_band)
        for end, outcome in zip(ends, score(earlier), strict=True)
        if isinstance(outcome, Prediction)
    ]


def drivers(model: Model, scaler: Scaler, sent: Window, taken: Cleaned) -> list[Driver]:
    """Undo each sensor's drift in turn, and rank the sensors by how far that moves the RUL."""
    spec, cleaned = model.spec, taken.window
    scaled, _ = scaler.scale(cleaned.readings)
    early, drift = _drift(scaled, cleaned.numbers(), spec.baseline_rows)
    smooth = spec.layout.sensors_of("smooth")
    # For any other kind, a single reading may be the signal.
    drift = np.where(smooth, drift, np.nan_to_num(scaled - early))
    # Drift is reported in the units of the regime in which the asset runs most.
    usual = np.bincount(scaler.regime_of(cleaned.readings[~np.isnan(scaled).all(1)])).argmax()

    def in_units(drift: Floats) -> Floats:
        start = scaler.mean[usual] + early * scaler.spread[usual]
        ends = scaler.squash.undo(np.vstack([start, start + drift * scaler.spread[usual]]))
        changes: Floats = ends[1:] - ends[0]
        return changes

    moving = np.flatnonzero(~np.isnan(early) & ~spec.layout.sensors_of(*ATTRIBUTES)).tolist()
    undone = (
        scaler.shifted(cleaned.readings, -drift * (np.arange(len(early)) == s)) for s in (None, *moving)
    )
    rul, *without = (
        run_graph(model, [replace(cleaned, readings=rows)])[1][0] @ spec.bins.middles for rows in undone
    )
    effects = {sensor: float(rul - other) for sensor, other in zip(moving, without, strict=True)}
    changes = in_units(drift[-1:])[0]
    found = {}
    for sensor in sorted(effects, key=lambda sensor: -abs(effects[sensor]))[:MOST_DRIVERS]:
        channel = spec.layout.channels[scaler.sensors[sensor]]
        change, effect = float(f"{changes[sensor]:.4g}"), round(effects[sensor], 1)
        found[sensor] = Driver(channel.name, channel.description, channel.unit, change, effect)
    if sent.options.trend:
        with np.errstate(all="ignore"):
            series = in_units(scaler.scale(taken.found.rows if taken.found else sent.readings)[0] - early)
        faults = taken.found.faults if taken.found else np.zeros(series.shape, int)
        for sensor, driver in found.items():
            driver.trace = _trace(sent.numbers(), series[:, sensor], faults[:, sensor])
    return list(found.values())


def _drift(scaled: Floats, cycles: Ints, baseline_rows: int) -> tuple[Floats, Floats]:
    """Each sensor's early level [S], and its smoothed distance from that [row, S]."""
    present = ~np.isnan(scaled)
    totals = np.vstack([np.zeros(scaled.shape[1]), np.nan_to_num(scaled).cumsum(0, np.float64)])
    counts = np.vstack([np.zeros(scaled.shape[1]), present.cumsum(0)])
    first = cycles[present.any(1).argmax()]
    stop = np.searchsorted(cycles, first + max(1, min(baseline_rows, (cycles[-1] - first + 1) // 3)))
    half = max(1, baseline_rows // 8)
    low, high = np.searchsorted(cycles, cycles - half), np.searchsorted(cycles, cycles + half, "right")
    with np.errstate(invalid="ignore"):
        early = totals[stop] / counts[stop]
        drift = (totals[high] - totals[low]) / (counts[high] - counts[low]) - early
    # A channel that has died keeps the drift at which it was last seen.
    latest = np.maximum.accumulate(~np.isnan(drift) * np.arange(len(drift))[:, None], 0)
    return early, np.nan_to_num(np.take_along_axis(drift, latest, 0))


def _trace(cycles: Ints, drift: Floats, faults: Ints) -> Trace:
    """A long series is thinned, with the readings that were left out kept first."""
    left_out = (faults > 0) & ~np.isnan(drift)
    marked = np.flatnonzero(left_out)
    step = -(-len(cycles) // MOST_TRACE_ROWS)
    rows = np.union1d(np.arange(len(cycles) - 1, -1, -step), marked[:: 1 + len(marked) // MOST_TRACE_ROWS])
    values = [float(f"{value:.4g}") if np.isfinite(value) else None for value in drift[rows].tolist()]
    return Trace(cycles[rows].tolist(), values, left_out[rows].tolist())
