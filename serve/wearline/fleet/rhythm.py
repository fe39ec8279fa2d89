"""When an asset counts as silent, by how often it has been heard from."""

import math

import numpy as np
from msgspec import Struct

from wearline.arrays import Ints
from wearline.model.spec import Spec

PATIENCE = 3  # times the usual wait
MEMORY = 10  # usual waits, over which a long one is forgotten
RECENT_ROWS = 20


class Rhythm(Struct, omit_defaults=True):
    """All in seconds. `wait` is the longest lately between arrivals, and `allowed` what the dates allow."""

    first: float | None = None
    last: float = 0
    arrivals: int = 0
    wait: float = 0
    allowed: float = 0

    def arrive(self, now: float, least: float) -> None:
        """A wait that was called silence only stretches the usual one so far."""
        if self.first is None:
            self.first = now
        elif (gap := now - self.last) > 0:
            fading = self.wait * math.exp(-gap / (MEMORY * self.wait)) if self.wait else 0
            self.wait = max(fading, min(gap, self._limit(least)) if self._is_known(least) else gap)
        self.last, self.arrivals = max(self.last, now), self.arrivals + 1

    def follow_dates(self, cycles: Ints, spec: Spec) -> None:
        if (period := spec.layout.period_seconds) and len(cycles) > PATIENCE:
            steps = sorted(np.diff(cycles[-RECENT_ROWS:]).tolist())
            self.allowed = period * max(PATIENCE * steps[len(steps) // 2], spec.course_limits.usual_gap + 1)

    def deadlines(self, newest: float | None, least: float) -> tuple[float | None, float | None]:
        """The time at which it falls silent, and that which the fleet's other readings must not pass.

        The second is for an asset that has not been heard from for long, as when a history has been loaded.
        """
        if self._is_known(least):
            return self.last + self._limit(least), None
        if not self.allowed or newest is None:
            return None, None
        return self.last + self._limit(least), newest + self._limit(least)

    def _is_known(self, least: float) -> bool:
        return self.arrivals >= PATIENCE and self.last - (self.first or 0) >= max(least, self.allowed)

    def _limit(self, least: float) -> float:
        return max(least, self.allowed, PATIENCE * self.wait)
