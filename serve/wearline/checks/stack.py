"""Windows laid end to end, so that one numpy call checks them all."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from wearline.arrays import Floats, Ints, Mask
from wearline.window import Window


class Stack:
    """A check measures every row at once, and then looks closer at the windows `having` one past its limit.

    `readings` is [row, channel], `owner` gives each row's window, and `follows` says of each row but the
    first whether it has the same owner as the one before.
    """

    def __init__(self, windows: Sequence[Window]) -> None:
        self.windows = windows
        self.lengths = [len(window.readings) for window in windows]
        self.ends = list(accumulate(self.lengths))
        self.readings = np.asfortranarray(np.concatenate([w.readings for w in windows]))  # see Scaler.scale
        self.owner = np.arange(len(windows)).repeat(self.lengths)
        self.follows = self.owner[1:] == self.owner[:-1]

    def rows(self, window: int) -> slice:
        return slice(self.ends[window] - self.lengths[window], self.ends[window])

    def having(self, where: Mask | Ints | Floats) -> list[int]:
        """The windows with anything true in `where`, which is [row, sensor]."""
        if not np.count_nonzero(where):
            return []
        rows = np.any(where, axis=1)
        return np.flatnonzero(np.bincount(self.owner[: len(rows)][rows])).tolist()

    def sum_newest(self, values: Floats, most: int) -> tuple[Floats, list[int]]:
        """The sums [window, sensor] of each window's newest rows, and how many those are."""
        counts = [min(length, most) for length in self.lengths]
        bounds = [bound for end, count in zip(self.ends, counts, strict=True) for bound in (end - count, end)]
        return np.add.reduceat(values.T, bounds[:-1], 1)[:, ::2].T, counts
