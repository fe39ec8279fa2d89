"""Windows laid end to end, so that one numpy call checks them all."""

from collections.abc import Iterable
from itertools import accumulate

import numpy as np

from wearline.arrays import Floats, Ints, Mask
from wearline.window import Window


class Stack:
    """A check measures every row at once, and then looks closer at the windows `having` one past its limit.

    `owner` gives each row's window, and `firsts` each window's first row.
    """

    def __init__(self, lengths: list[int]) -> None:
        self.lengths, self.starts = lengths, list(accumulate(lengths, initial=0))
        self.owner = np.arange(len(lengths)).repeat(lengths)
        self.firsts = np.array(self.starts[:-1])

    @classmethod
    def of(cls, windows: Iterable[Window]) -> "Stack":
        return cls([len(window.readings) for window in windows])

    @property
    def follows(self) -> Mask:
        """Of each row but the first, whether it has the same owner as the one before."""
        same: Mask = self.owner[1:] == self.owner[:-1]
        return same

    def rows(self, window: int) -> slice:
        return slice(self.starts[window], self.starts[window + 1])

    def steps(self, values: Floats, first: float) -> Floats:
        """Of `values` [..., row] from the row before, or `first` where a window has none."""
        steps, flat = np.empty(values.shape, values.dtype), values.ravel()
        np.subtract(flat[1:], flat[:-1], steps.ravel()[1:])
        steps[..., self.firsts if len(self.firsts) > 1 else 0] = first
        return steps

    def having(self, where: Mask | Ints | Floats) -> list[int]:
        """The windows with anything true in `where`, which is [row, sensor]."""
        if not np.count_nonzero(where):
            return []
        rows = np.any(where, axis=1)
        return np.flatnonzero(np.bincount(self.owner[: len(rows)][rows])).tolist()
