"""Why a prediction is what it is: the channels that drive it, and how it got there."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from wearline.arrays import Floats, Ints, Mask
from wearline.checks.cleaning import Cleaned
from wearline.chunks import chunks
from wearline.model.file import Model
from wearline.model.graph import run_graph
from wearline.model.scaling import Scaler
from wearline.model.spec import ATTRIBUTES
from wearline.scoring.dates import reading_time
from wearline.scoring.prediction import Driver, Outcome, Prediction, Trace, TrendPoint
from wearline.window import Options, Window

MOST_DRIVERS = 5
MOST_POINTS = 200
MOST_POINTS_IF_FAULTY = 40  # each then takes five times as long
MOST_TREND_NUMBERS = 8_000_000  # each point is checked afresh, so a very long window gets fewer points
MOST_TRACE_ROWS = 1_000
AT_ONCE = 200_000  # numbers
PROBES = 16  # earlier windows scored at a time

Score = Callable[[Iterable[Window]], Iterator[Outcome]]


def trend(window: Window, prediction: Prediction, score: Score, period: float | None) -> list[TrendPoint]:
    """Predictions at evenly spaced rows, the last among them, and where it turned critical.

    One that is refused is skipped.
    """
    count, cycles = len(window.readings), window.numbers()
    points = min(
        count,
        MOST_POINTS_IF_FAULTY if prediction.warnings else MOST_POINTS,
        2 * MOST_TREND_NUMBERS // window.readings.size,
    )
    ends = np.linspace(count, 1, points).round().astype(int)[::-1].tolist()
    if prediction.state == "critical" and points < count:
        turn = turned_critical(window, score)
        ends = sorted({*ends, turn, max(1, turn - 1)})
        ends = ends if len(ends) <= MOST_POINTS else _thinned(ends, turn)

    def when(end: int) -> str | UnsetType:
        return reading_time(window.times[end - 1], period) if period and window.times is not None else UNSET

    return [
        TrendPoint(int(cycles[end - 1]), outcome.state, outcome.rul, outcome.rul_band, when(end))
        for end, outcome in zip(ends, score(_cut_short(window, ends)), strict=True)
        if isinstance(outcome, Prediction)
    ]


def _thinned(ends: list[int], turn: int) -> list[int]:
    """Those nearest to the turn make room for it."""
    spare = sorted({*ends[1:-1]} - {turn, turn - 1}, key=lambda end: abs(end - turn))
    return sorted({*ends} - {*spare[: len(ends) - MOST_POINTS]})


def turned_critical(window: Window, score: Score) -> int:
    """How many rows a critical window had when it last turned so. Far back, not every row is tried."""
    count = turn = len(window.readings)
    sound = 0
    while turn - sound > 1:
        step = (turn - sound) // PROBES if sound else min((count - turn) // (2 * PROBES), turn - 1)
        ends = range(turn, sound, -max(1, step))[1 : PROBES + 1]
        for end, outcome in zip(ends, score(_cut_short(window, ends)), strict=True):
            if not (isinstance(outcome, Prediction) and outcome.state == "critical"):
                sound = end
                break
            turn = end
    return turn


def _cut_short(window: Window, ends: Iterable[int]) -> Iterator[Window]:
    options, cycles = Options(confidence=window.options.confidence), window.numbers()
    return (
        Window(
            window.readings[:end],
            None if window.cycles is None else window.cycles[:end],
            None if window.age is None else int(cycles[end - 1]),
            options,
        )
        for end in ends
    )


def drivers(model: Model, scaler: Scaler, sent: Window, taken: Cleaned) -> tuple[list[Driver], list[Driver]]:
    """Undo each sensor's drift in turn, and rank the sensors by how far that moves the RUL.

    With a trend, the second list has the other sensors of which readings were left out.
    """
    spec, cleaned = model.spec, taken.window
    scaled, _ = scaler.scale(cleaned.readings)
    early, drift = _drift(scaled, cleaned.numbers(), spec.baseline_rows)
    smooth = spec.layout.sensors_of("smooth")
    # For any other kind, a single reading may be the signal.
    drift = np.where(smooth, drift, np.nan_to_num(scaled - early))
    # Drift is reported in the units of the regime in which the asset runs most.
    usual = np.bincount(scaler.regime_of(cleaned.readings[~np.isnan(scaled).all(1)])).argmax()

    level = np.nan_to_num(early)  # a sensor with no sound reading is drawn against the fleet's mean

    def in_units(drift: Floats) -> Floats:
        start = scaler.mean[usual] + level * scaler.spread[usual]
        ends = scaler.squash.undo(np.vstack([start, start + drift * scaler.spread[usual]]))
        changes: Floats = ends[1:] - ends[0]
        return changes

    moving = np.flatnonzero(~np.isnan(early) & ~spec.layout.sensors_of(*ATTRIBUTES)).tolist()
    undone = (
        scaler.shifted(cleaned.readings, -drift * (np.arange(len(early)) == s)) for s in (None, *moving)
    )
    parts = chunks((replace(cleaned, readings=rows) for rows in undone), lambda w: w.readings.size, AT_ONCE)
    rul, *without = np.concatenate([run_graph(model, part)[1] for part in parts]) @ spec.bins.middles
    effects = {sensor: float(rul - other) for sensor, other in zip(moving, without, strict=True)}
    changes = in_units(drift[-1:])[0]
    ranked = sorted(effects, key=lambda sensor: -abs(effects[sensor]))[:MOST_DRIVERS]

    def driver(sensor: int, trace: Trace | UnsetType = UNSET) -> Driver:
        channel = spec.layout.channels[scaler.sensors[sensor]]
        change, effect = float(f"{changes[sensor]:.4g}"), round(effects.get(sensor, 0.0), 1)
        return Driver(channel.name, channel.description, channel.unit, change, effect, trace)

    if not sent.options.trend:
        return [driver(sensor) for sensor in ranked], []
    found = taken.draft.found if taken.draft else None
    with np.errstate(all="ignore"):
        series = in_units(scaler.scale(found.rows if found else sent.readings)[0] - level)
    left_out = (found.faults > 0 if found else False) & ~np.isnan(series)
    others = [sensor for sensor in np.flatnonzero(left_out.any(0)).tolist() if sensor not in ranked]
    traced = [driver(s, _trace(sent.numbers(), series[:, s], left_out[:, s])) for s in ranked + others]
    return traced[: len(ranked)], traced[len(ranked) :]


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


def _trace(cycles: Ints, drift: Floats, left_out: Mask) -> Trace:
    """A long series is thinned, with the readings that were left out kept first."""
    marked = np.flatnonzero(left_out)
    step = -(-len(cycles) // MOST_TRACE_ROWS)
    rows = np.union1d(np.arange(len(cycles) - 1, -1, -step), marked[:: 1 + len(marked) // MOST_TRACE_ROWS])
    values = [float(f"{value:.4g}") if np.isfinite(value) else None for value in drift[rows].tolist()]
    return Trace(cycles[rows].tolist(), values, left_out[rows].tolist())
