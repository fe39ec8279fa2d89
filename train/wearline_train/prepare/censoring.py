"""Counting running assets fairly."""

import numpy as np
from scipy import stats

from wearline.arrays import Floats, Ints, Mask

MOST_WEIGHT = 20


def known_weights(rul: Ints, running: Mask, healthy: int) -> Floats:
    """A weight for each window, 0 if its state is unknown. For a running asset, `rul` is the least.

    A running asset's state is known only once it has outlived the healthy threshold, while a failure is known
    at once. So each known window also stands for those that were not watched for as long as it needed: its
    weight is one over the chance of being watched that long.
    """
    if not running.any():
        return np.ones(len(rul))
    watched = np.minimum(np.where(running, rul - 1, rul - 0.25), healthy)
    curve = stats.ecdf(stats.CensoredData.right_censored(watched, ~running)).sf
    chance = np.maximum(curve.evaluate(np.minimum(rul, healthy) - 0.5), 1 / MOST_WEIGHT)
    return np.where(running & (rul <= healthy), 0, 1 / chance)
