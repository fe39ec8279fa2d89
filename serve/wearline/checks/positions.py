"""Gaps between a window's rows, and rows whose cycle or date may be mistyped."""

import numpy as np

from wearline.arrays import Ints
from wearline.limits import MOST_STRAYS

NONE: Ints = np.array([], int)


def gaps(cycles: Ints, usual: int) -> Ints:
    """The rows that follow more than `usual` absent cycles, and far more than the window's own rhythm."""
    if cycles.item(-1) - cycles.item(0) - len(cycles) < usual:
        return NONE
    steps = cycles[1:] - cycles[:-1]
    long = (steps > usual + 1).nonzero()[0]
    return (long[steps[long] > 3 * np.median(steps)] if len(long) and len(steps) > 2 else long) + 1


def body(cycles: Ints, after_gaps: Ints) -> slice:
    """The rows without the few at either end that a gap cuts off from the others."""
    if len(cycles) < 3 * MOST_STRAYS or not len(after_gaps):
        return slice(0, len(cycles))
    return slice(
        int(after_gaps[after_gaps <= MOST_STRAYS].max(initial=0)),
        int(after_gaps[after_gaps >= len(cycles) - MOST_STRAYS].min(initial=len(cycles))),
    )


def closed(cycles: Ints, after_gaps: Ints, longest: int) -> Ints:
    """The cycles with each gap of more than `longest` taken out, as if the asset had stood idle."""
    if not len(after_gaps):
        return cycles
    absent = np.zeros_like(cycles)
    absent[after_gaps] = cycles[after_gaps] - cycles[after_gaps - 1] - 1
    shifted: Ints = cycles - np.where(absent > longest, absent, 0).cumsum()
    return shifted
