"""Checking each sensor against what the others imply. Arrays are [row, sensor], scaled, NaN where missing."""

from functools import lru_cache

import numpy as np

from wearline.arrays import Floats
from wearline.checks.faults import Fault, Findings
from wearline.checks.stack import Stack
from wearline.checks.wear import WearIndex
from wearline.model.spec import SensorLimits

FEWEST_TO_COMPARE = 5  # with fewer sensors, there is no telling which one disagrees
MOST_PATTERNS = 6  # of missing sensors in a window that get compared: each needs a matrix inverse
# A sensor is compared with the others only if they leave less than this share of its variance unexplained.
UNEXPLAINED = 0.5


def misfit_matrix(covariance: Floats) -> Floats:
    """M such that `(scaled - mean) @ M` is each sensor's distance from what the others imply.

    The distance is in standard deviations, and zero for a sensor about which the others say little.
    """
    precision = np.linalg.inv(covariance)
    own = precision.diagonal()
    predictable = 1 / own < UNEXPLAINED * covariance.diagonal()
    matrix: Floats = (precision / np.sqrt(own) * predictable).astype(np.float32)
    return matrix


class Agreement:
    """A pattern is the bytes of a mask of the sensors that are there."""

    def __init__(self, limits: SensorLimits, wear: WearIndex) -> None:
        self.mean, self.limit = np.array([limits.mean, limits.misfit], np.float32)
        self.covariance, self.wear = np.array(limits.covariance), wear
        self.matrix = lru_cache(maxsize=64)(self._matrix)

    def mark_inconsistent(self, stack: Stack, found: Findings) -> None:
        """Mark the readings that the other sensors of their row rule out, the worst first."""
        missing = np.isnan(found.scaled)
        absent = np.all(missing, axis=0)  # as from a fleet that lacks a sensor
        excess = self._excess(np.where(absent, 0, found.scaled - self.mean), (~absent).tobytes())
        for window in stack.having(excess):
            own = found[stack.rows(window)]
            remaining, centred = ~np.isnan(own.scaled), np.nan_to_num(own.scaled - self.mean)
            # How sensors agree past failure was never seen.
            waiting = ~self.wear.past_failure(own.scaled) & (remaining.sum(1) >= FEWEST_TO_COMPARE)
            for _ in range(MOST_PATTERNS):
                if not waiting.any():
                    break
                pattern = remaining[np.flatnonzero(waiting)[-1]].copy()
                alike = np.flatnonzero(waiting & (remaining == pattern).all(1))
                excess = self._excess(centred[alike], pattern.tobytes())
                failed = excess.any(1)
                remaining[alike[failed], excess[failed].argmax(1)] = False
                waiting[alike] = failed & (pattern.sum() > FEWEST_TO_COMPARE)
            own.mark(~remaining, Fault.INCONSISTENT)

    def _excess(self, centred: Floats, pattern: bytes) -> Floats:
        """Each misfit that is past its limit, else 0. A row with a NaN is all NaN."""
        misfit: Floats = np.abs(self.matrix(pattern).T @ centred.T).T
        misfit *= misfit > self.limit
        return misfit

    def _matrix(self, pattern: bytes) -> Floats:
        present = np.frombuffer(pattern, bool)
        among = np.ix_(present, present)
        matrix = np.zeros(self.covariance.shape, np.float32)
        matrix[among] = misfit_matrix(self.covariance[among])
        return matrix
