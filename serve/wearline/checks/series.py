"""Measurements in which sensor faults show. The trainer sets limits on them, and the checks apply those.

Arrays are [row, sensor], oldest row first, NaN where missing.
"""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from wearline.arrays import Floats, Ints, Mask

MEDIAN_ROWS = 5


def mean(values: Floats) -> Floats:
    """Of each sensor's readings. Unlike np.nanmean, it gives NaN for none without a warning."""
    count = (~np.isnan(values)).sum(0)
    means: Floats = np.nansum(values, 0) / np.where(count, count, np.nan)
    return means


def runs(same: Mask, shortest: Sequence[bytes]) -> Iterator[tuple[int, int, int]]:
    """The sensor, first row and end of each run of one value that is no shorter than its sensor's `shortest`.

    `same` says whether each reading is that of the next row, and a run of n rows is n - 1 bytes of 1 there.
    Searching for those is many times quicker than measuring every run.
    """
    text, steps = same.tobytes("F"), len(same)
    starts = range(0, len(text) + 1, steps or 1)
    if max(map(text.find, shortest, starts, starts[1:]), default=-1) < 0:
        return
    for sensor, run in enumerate(shortest):
        first = stop = sensor * steps
        while (start := text.find(run, stop, first + steps)) >= 0:
            stop = text.find(0, start, first + steps)
            stop = first + steps if stop < 0 else stop
            yield sensor, start - first, stop - first + 1


def repeated_rows(rows: Floats, owner: Ints) -> Mask:
    """Which float32 rows are a copy of an earlier one with the same owner. Few have the same checksum."""
    checksums = np.add.reduce(rows.view(np.uint32) * _mixer(rows.shape[1]), 1, np.uint32) + (owner << 32)
    checksums.sort()
    repeated = np.zeros(len(rows), bool)
    for suspect in {checksum >> 32 for checksum in checksums[1:][checksums[1:] == checksums[:-1]].tolist()}:
        own = slice(*owner.searchsorted([suspect, suspect + 1]))
        whole_rows = np.ascontiguousarray(rows[own]).view(f"V{rows[0].nbytes}")
        repeated[own] = True
        repeated[own][np.unique(whole_rows, return_index=True)[1]] = False
    return repeated


@cache
def _mixer(width: int) -> Ints:
    return np.array([pow(0x9E3779B1, i + 1, 2**32) for i in range(width)], np.uint32)


def running_median(scaled: Floats) -> tuple[Floats, Ints]:
    """The median of the five rows around each row, and the middle one of those rows.

    A sensor with fewer than three readings among the five has no median there.
    """
    count = min(MEDIAN_ROWS, len(scaled))
    first = np.clip(np.arange(len(scaled)) - count // 2, 0, len(scaled) - count)
    near = [scaled.take(first + i, 0) for i in range(count)]
    present = sum((~np.isnan(rows)).view(np.uint8) for rows in near)
    if count < 3:
        return np.full_like(scaled, np.nan), first
    # Three passes of a bubble sort settle the three lowest, with NaN last: much quicker than np.nanmedian.
    for low in range(3):
        for i in range(count - 1, low, -1):
            near[i - 1], near[i] = np.fmin(near[i - 1], near[i]), np.maximum(near[i - 1], near[i])
    median = np.where(present == 5, near[2], np.where(present == 4, (near[1] + near[2]) / 2, near[1]))
    return np.where(present >= 3, median, np.float32(np.nan)), first + count // 2


def moving_average(values: Floats, rows: int) -> Floats:
    """The mean of each `rows` consecutive values of a series."""
    total = np.zeros(len(values) + 1)
    np.add.accumulate(values, dtype=np.float64, out=total[1:])
    return (total[rows:] - total[:-rows]) / rows


def best_split(values: Floats) -> int:
    """The index at which a series is best cut into a high part and a low one."""
    before = np.arange(1, len(values))
    excess = (values - values.mean()).cumsum()[:-1]
    return int((excess / np.sqrt(before * before[::-1])).argmax()) + 1


def least_gaps(values: Floats) -> Floats:
    """The least difference between two of each sensor's readings that differ, or NaN if none do."""
    ordered = np.sort(values, 0)
    gaps = ordered[1:] - ordered[:-1]
    least: Floats = np.fmin.reduce(np.where(gaps > 0, gaps, np.nan), 0, initial=np.nan)
    return least


def recovery(wear: Floats, rows: int) -> Floats:
    """How far a series of wear, averaged over `rows`, lies below its earlier peak."""
    level = moving_average(wear, rows)
    fall: Floats = np.maximum.accumulate(level) - level
    return fall
