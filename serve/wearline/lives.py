"""Cutting an asset's history into lives, at its failures and overhauls."""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from wearline.arrays import Ints, Mask


class Life(Struct, frozen=True):
    """`rows` are of the history. Age counts from the cycle `after`, if an event began the life.

    `end` is the cycle of the event that ended it, or None while it goes on.
    """

    rows: slice
    after: int | None
    end: int | None
    failed: bool


def marked_failures(cycles: Ints, marked: Mask) -> Ints:
    """A run of consecutive marks is one failure, at its last row."""
    return cycles.compress(marked & ~np.append(marked[1:], False))


def cut_lives(cycles: Ints, failures: Ints, overhauls: Ints, crossed: Mask | None = None) -> Iterator[Life]:
    """Each life that has rows, oldest first. A row at the cycle of an event is of the life that it ends.

    A life also fails at the first row that has `crossed` a threshold, and no other begins until an overhaul.
    """
    after, start, broken, failing, renewing = None, 0, False, set(failures.tolist()), set(overhauls.tolist())
    for end in (*sorted(failing | renewing), None):
        stop = len(cycles) if end is None else int(np.searchsorted(cycles, end, "right"))
        if start < stop and not broken:
            if broken := crossed is not None and bool(crossed[start:stop].any()):
                assert crossed is not None
                last = start + int(crossed[start:stop].argmax())
                yield Life(slice(start, last + 1), after, int(cycles[last]), True)
            else:
                yield Life(slice(start, stop), after, end, end in failing)
        after, start, broken = end, stop, broken and end not in renewing
