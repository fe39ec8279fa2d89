"""Reading the state, the RUL, its band and the chance of failure off one RUL distribution."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from wearline.arrays import Floats, Ints
from wearline.model.spec import CRITICAL, DEGRADING, HEALTHY, Caution, RulBins

NEVER_HEALTHY = 0.05  # P(critical) from which an asset is not called healthy


def call_state(chances: Sequence[float], threshold: float) -> int:
    """The likeliest state, but for two exceptions on the safe side."""
    healthy, degrading, critical = chances
    if critical >= threshold or critical >= max(healthy, degrading):
        return CRITICAL
    return HEALTHY if healthy > degrading and critical < NEVER_HEALTHY else DEGRADING


def too_few_rows(caution: Caution, critical: float, rows: float, age: float | None) -> bool:
    """A few rows cannot show a trend, and some worn assets then look new. Could this be one?"""
    if not caution.tolerances or rows > caution.tolerances[-1][0]:
        return False
    lengths, cut, whole = zip(*caution.tolerances, strict=True)
    young = age is not None and age <= lengths[-1]
    return bool(critical >= np.interp(rows, lengths, whole if young else cut))


class Estimator:
    """Methods take distributions [B, bin]."""

    def __init__(
        self, bins: RulBins, band_levels: Sequence[tuple[float, float, float]] = ((0.9, 0.9, 0.9),)
    ) -> None:
        self.healthy, self.middles, self.last_critical = bins.healthy, bins.middles, bins.critical_bins - 1
        self.bins, self.edges = bins, np.array(bins.edges)
        self.lowest = np.minimum(self.edges, bins.healthy)
        self.highest = np.append(self.edges[1:] - 1, bins.healthy + 1)
        self.levels, self._tails = np.array(band_levels).T, lru_cache(16)(self._find_tails)

    def estimate(
        self, distribution: Floats, confidence: Sequence[float], faulty: Sequence[bool]
    ) -> tuple[Floats, Ints, Ints]:
        """The expected RUL, and the ends of a band that holds it. A high end past `healthy` is open.

        Bands were calibrated on sound windows, so calibration may widen a `faulty` one's, but not narrow it.
        """
        expected = np.rint(np.minimum(distribution @ self.middles, self.healthy) * 10) / 10
        below = np.add.accumulate(distribution[:, :-1], 1)
        tails = list(map(self._tails, confidence, faulty))
        if_degrading, more_if_critical = np.array(tails, below.dtype).T
        tail = (if_degrading + below[:, self.last_critical] * more_if_critical)[:, None]
        low = np.minimum(self.lowest.take((below < tail).sum(1)), expected.astype(np.int64))
        high = np.maximum(self.highest.take((below < 1 - tail).sum(1)), np.ceil(expected).astype(np.int64))
        return expected, low, high

    def _find_tails(self, confidence: float, faulty: bool) -> tuple[float, float]:
        """What a band leaves out at each end when the asset is degrading, and how much more when critical."""
        degrading, critical = (
            max(np.interp(confidence, self.levels[0], level), confidence * faulty)
            for level in self.levels[1:]
        )
        return (1 - degrading) / 2, (degrading - critical) / 2

    def failure_probability(self, distribution: Floats, within: float) -> Floats:
        share = np.clip((within + 1 - self.edges[:-1]) / np.diff(self.edges), 0, 1)
        chance: Floats = np.minimum(distribution[..., :-1] @ share, 1)
        return chance
