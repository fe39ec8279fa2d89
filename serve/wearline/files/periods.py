"""From times to cycles, and from the readings of one period to one row."""

import warnings

import numpy as np

from wearline.arrays import Floats, Ints
from wearline.model.spec import Layout

DAY = 86_400  # seconds


def number_periods(times: Floats, layout: Layout) -> Floats:
    """Fractions of use count up to the end of their period. Timestamps count from 1 at the first.

    Those go by the nearest whole period if that keeps nearly all rows apart, and else by the calendar.
    """
    if not (period := layout.period_seconds):
        return np.asarray(np.ceil((times / (layout.cycle_width or 1)).round(9)))
    nearest = np.rint((times - times.min()) / period)
    if (nearest[1:] > nearest[:-1]).all():
        return np.asarray(nearest + 1)
    calendar = times // period - times.min() // period
    apart = len(np.unique(nearest))
    periods: Floats = nearest if apart >= max(0.9 * len(times), len(np.unique(calendar))) else calendar
    return periods + 1


def calendar_periods(times: Floats, layout: Layout) -> Ints:
    """Each time's period, whatever other times there are."""
    numbers = times // layout.period_seconds if layout.period_seconds else number_periods(times, layout)
    return numbers.astype(np.int64)


def by_period(readings: Floats, numbers: Ints | Floats, layout: Layout) -> tuple[Ints, Ints, Floats]:
    """The cycles, where each one's readings begin, and a row for each. `numbers` give their periods."""
    starts = np.flatnonzero(np.append(True, numbers[1:] != numbers[:-1]))
    rows = readings if len(starts) == len(numbers) else combine(readings, starts, layout)
    return numbers[starts].astype(np.int64), starts, rows


def combine(readings: Floats, starts: Ints, layout: Layout) -> Floats:
    """A row for each period, whose readings begin at `starts`.

    Counts add up, counters and attributes keep their last value, and the rest are averaged over the readings
    that were taken at the period's usual settings.
    """
    sizes = np.diff(starts, append=len(readings))
    period, present = np.arange(len(starts)).repeat(sizes), ~np.isnan(readings)
    usual = np.ones(len(readings), bool)
    for setting in layout.with_role("setting"):
        # Tags that are logged apart take the period's latest setting before them, if there is one.
        latest = np.maximum.accumulate(np.where(present[:, setting], np.arange(len(period)), starts[period]))
        values = np.where(usual, readings[latest, setting], np.nan)
        known = np.add.reduceat(~np.isnan(values), starts, dtype=int)
        median = values[np.lexsort((values, period))][starts + known // 2]
        near = np.abs(values - median[period]) <= layout.channels[setting].width
        usual &= near | np.isnan(values)

    kinds = np.array([channel.kind for channel in layout.channels])
    counted = present & (usual[:, None] | (kinds == "count"))
    totals = np.add.reduceat(np.where(counted, readings, 0), starts, dtype=np.float64)
    counts = np.add.reduceat(counted, starts, dtype=int)
    with warnings.catch_warnings(action="ignore"):
        rows = totals / np.where(kinds == "count", counts > 0, counts)
    newest = np.maximum.reduceat(np.where(present, np.arange(len(readings))[:, None], -1), starts)
    last = np.where(newest >= 0, np.take_along_axis(readings, newest, 0), np.nan)
    return np.where(np.isin(kinds, ("smooth", "wild", "count")), rows, last).astype(np.float32)
