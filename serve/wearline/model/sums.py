"""Weighted sums over the rows of windows that lie end to end."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import groupby
from typing import TypeVar

import numpy as np

from wearline.arrays import Floats

T = TypeVar("T")
MOST_KEPT_ROWS = 512  # for a longer window, working out its weights costs little beside using them


def by_length(work_out: Callable[[int], T]) -> Callable[[int], T]:
    """Keeps what is worked out for each length of window, in bounded memory."""
    kept, last = lru_cache(MOST_KEPT_ROWS)(work_out), lru_cache(1)(work_out)
    return lambda length: kept(length) if length <= MOST_KEPT_ROWS else last(length)


def weighted(values: Floats, lengths: Sequence[int], weights: Callable[[int], Floats]) -> Floats:
    """[window, sum, channel], from `values` [channel, row] and the `weights` [sum, row] for each length."""
    parts, start = [], 0
    for length, alike in groupby(lengths):
        stop = start + length * len(list(alike))
        parts.append(weights(length) @ values.T[start:stop].reshape(-1, length, len(values)))
        start = stop
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
