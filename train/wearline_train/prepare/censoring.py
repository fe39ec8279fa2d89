"""Counting running assets fairly."""

import numpy as np
from scipy import stats

from wearline.arrays import Floats, Ints, Mask

MOST_WEIGHT = 20
MOST_STAGES = 200


def known_weights(rul: Ints, running: Mask, healthy: int, elapsed: Ints | None = None) -> Floats:
    """A weight for each window, 0 if its state is unknown. For a running asset, `rul` is the least.

    A running asset's state is known only once it has outlived the healthy threshold, while a failure is known
    at once. So each known window also stands for those that were not watched for as long as it needed: its
    weight is one over the chance of being watched that long.

    That chance depends on the cycles that have `elapsed` in the window. Where all data ends on one day, the
    longest windows are known only if they fail, and their length would pass for a sign of failure. A stage
    of life in which hardly any window could prove healthy counts for nothing, unless most failures are there.
    """
    weight = _inverse_chances(rul, running, healthy)[0]
    if elapsed is None or not running.any():
        return weight
    stage, staged = elapsed // max(1, healthy // 5, elapsed.max() // MOST_STAGES), np.zeros(len(rul))
    for own in (np.flatnonzero(stage == each) for each in np.unique(stage)):
        weights, provable = _inverse_chances(rul[own], running[own], healthy)
        staged[own] = weights * provable
    failures = ~running & (rul == rul[~running].min(initial=healthy))
    return staged if 3 * np.count_nonzero(staged[failures]) >= failures.sum() else weight


def _inverse_chances(rul: Ints, running: Mask, healthy: int) -> tuple[Floats, bool]:
    """Also whether enough windows were watched for long enough to prove healthy."""
    if not running.any():
        return np.ones(len(rul)), True
    watched = np.minimum(np.where(running, rul - 1, rul - 0.25), healthy)
    curve = stats.ecdf(stats.CensoredData.right_censored(watched, ~running)).sf
    chance = np.maximum(curve.evaluate(np.minimum(rul, healthy) - 0.5), 1 / MOST_WEIGHT)
    return np.where(running & (rul <= healthy), 0, 1 / chance), curve.evaluate(
        healthy - 0.5
    ) > 1 / MOST_WEIGHT
