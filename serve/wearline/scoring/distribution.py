"""Reading the state, the RUL, its band and the chance of failure off one RUL distribution."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from wearline.arrays import Floats
from wearline.model.spec import CRITICAL, DEGRADING, HEALTHY, Caution, RulBins

NEVER_HEALTHY = 0.05  # P(critical) from which an asset is not called healthy


def call_state(chances: Sequence[float], threshold: float) -> int:
    """The likeliest state, but for two exceptions on the safe side."""
    healthy, degrading, critical = chances
    if critical >= threshold or critical >= max(healthy, degrading):
        return CRITICAL
    return HEALTHY if healthy > degrading and critical < NEVER_HEALTHY else DEGRADING


class Tolerance:
    """A few rows cannot show a trend, and some worn assets then look new."""

    def __init__(self, caution: Caution) -> None:
        self.table, self._look_up = caution.tolerances, lru_cache(256)(self._interpolate)
        self.longest = caution.tolerances[-1][0] if caution.tolerances else 0

    def of(self, rows: float, age: float | None) -> float:
        """The P(critical) that so few cannot dismiss."""
        return (
            math.inf if rows > self.longest else self._look_up(rows, age is not None and age <= self.longest)
        )

    def _interpolate(self, rows: float, young: bool) -> float:
        lengths, cut, whole = zip(*self.table, strict=True)
        return float(np.interp(rows, lengths, whole if young else cut))


class Estimator:
    """Methods take distributions [B, bin]."""

    def __init__(
        self, bins: RulBins, band_levels: Sequence[tuple[float, float, float]] = ((0.9, 0.9, 0.9),)
    ) -> None:
        self.healthy, self.middles, self.last_critical = bins.healthy, bins.middles, bins.critical_bins - 1
        self.bins, self.edges = bins, np.array(bins.edges)
        self.lowest = np.minimum(self.edges, bins.healthy).tolist()
        self.highest = np.append(self.edges[1:] - 1, bins.healthy + 1).tolist()
        self.levels, self._tails = np.array(band_levels).T, lru_cache(16)(self._find_tails)

    def estimate(
        self, distribution: Floats, confidence: Iterable[float], faulty: Iterable[bool]
    ) -> list[tuple[float, int, int]]:
        """The expected RUL, and the ends of a band that holds it. A high end past `healthy` is open.

        Bands were calibrated on sound windows, so calibration may widen a `faulty` one's, but not narrow it.
        """
        width, found = len(self.edges), []
        below, start = np.add.accumulate(distribution, 1).ravel().data, 0
        means = distribution.dot(self.middles).tolist()
        for mean, (usual, more) in zip(means, map(self._tails, confidence, faulty), strict=True):
            expected, last = round(min(mean, self.healthy) * 10) / 10, start + width - 1
            tail = usual + below[start + self.last_critical] * more
            low = self.lowest[bisect_left(below, tail, start, last) - start]
            high = self.highest[bisect_left(below, 1 - tail, start, last) - start]
            found.append((expected, min(low, int(expected)), max(high, math.ceil(expected))))
            start += width
        return found

    def _find_tails(self, confidence: float, faulty: bool) -> tuple[float, float]:
        """What a band leaves out at each end when the asset is degrading, and how much more when critical."""
        degrading, critical = (
            max(np.interp(confidence, self.levels[0], level), confidence * faulty)
            for level in self.levels[1:]
        )
        return float(1 - degrading) / 2, float(degrading - critical) / 2

    def failure_probability(self, distribution: Floats, within: float | Sequence[float]) -> Floats:
        """Several horizons give a last axis."""
        share = np.clip((np.asarray(within)[..., None] + 1 - self.edges[:-1]) / np.diff(self.edges), 0, 1)
        chance: Floats = np.minimum(distribution[..., :-1] @ share.T, 1)
        return chance
