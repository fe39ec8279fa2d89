"""Whether a window's rows can be one life in order, judged by the course of its wear."""

from collections.abc import Sequence

import numpy as np

from wearline.arrays import Floats, Ints
from wearline.checks import series
from wearline.checks.wear import LEAST_EVIDENCE, WearIndex
from wearline.model.sums import by_length

FEWEST_TO_SHUFFLE = 16  # rows


class WearCourse:
    """The wear in those `rows` of a window that have enough evidence. `scaled` is NaN where not trusted."""

    def __init__(self, index: WearIndex, scaled: Floats) -> None:
        self.index, self.scaled = index, scaled
        wear, evidence = index.measure(scaled)
        self.rows = (evidence >= LEAST_EVIDENCE).nonzero()[0]
        self.sound = self.rows if len(self.rows) < len(wear) else slice(None)
        self.wear, self.evidence = wear[self.sound], evidence[self.sound]
        self._falls: dict[int, tuple[Floats, float]] = {}

    def fall(self, limits: list[tuple[int, float]]) -> int | None:
        """The index of the first row after wear fell further than noise explains."""
        for count, limit in limits:
            if len(self.rows) <= count:
                continue
            if count not in self._falls:
                self._falls[count] = (falls := series.recovery(self.wear, count)), float(falls.max())
            falls, most = self._falls[count]
            if most > limit and (row := self._fall_at(falls, count, limit)):
                return row
        return None

    def _fall_at(self, falls: Floats, count: int, limit: float) -> int | None:
        # Wear is noisier where sensors are missing.
        noise = np.sqrt(np.maximum(series.moving_average(1 / self.evidence, count), 1))
        excess, rows, wear = falls - limit * np.maximum.accumulate(noise), self.rows, self.wear
        if excess.max() <= 0:
            return None
        low = int(excess.argmax())
        peak = int(series.moving_average(wear, count)[:low].argmax())
        # A sensor or two can pull the estimate of wear down, but a recovery shows in most of them.
        before, after = (series.mean(self.scaled[rows[at : at + count]]) for at in (peak, low))
        if not self.index.most((before - after) / self.index.slope, max(limit, falls[low]) / 3):
            return None
        return int(rows[peak + series.best_split(wear[peak : low + count])])

    def restless(self, noise: Floats, long: int) -> bool:
        wear = self.wear.astype(np.float64)
        steps = wear[1:] - wear[:-1]
        sums = float(wear.sum()), wear.dot(wear), steps.dot(steps)
        return is_restless(sums, len(wear), len(self.scaled), self.index.variance(noise), long)

    def unison(self, noise: Floats) -> float:
        """How far, in standard errors, sensors jump together, as they do not where they are merely noisy."""
        scaled, index = self.scaled[self.sound], self.index
        parts = (scaled[1:] - scaled[:-1]) * index.gain
        parts[parts != parts] = 0
        steps = parts @ np.ones(len(index.gain), np.float32)
        together = steps.dot(steps) / np.vdot(parts.T, parts.T)
        apart = np.square(index.gain) @ noise.diagonal() / index.variance(noise)
        return float(np.log(together * apart) * (len(parts) / 3 / max(1 - 1 / index.tellers, 0.5)) ** 0.5)

    def scatter(self, regime: Ints, noise: Floats) -> float:
        """How far, in standard errors, wear scatters more than noise does. It shows sooner than unison."""
        # An asset's own level differs by regime, which is no sign of disorder.
        regime = regime[self.sound]
        design = np.concatenate([_trends(len(regime)), regime == np.bincount(regime).nonzero()[0][:, None]])
        gram = design @ design.T + 1e-9 * np.eye(len(design))
        residual = self.wear - np.linalg.solve(gram, design @ self.wear) @ design
        freedom = max(1, len(regime) - len(design))
        excess = np.square(residual) @ self.evidence / (freedom * self.index.variance(noise)) - 1
        return float(excess * (freedom / 2) ** 0.5)


@by_length
def _trends(length: int) -> Floats:
    time = np.linspace(-1, 1, length)
    return np.array([time, time**2])


def is_restless(sums: Sequence[float], count: int, length: int, noise: float, long: int) -> bool:
    """Whether wear follows no trend, and moves further from row to row than noise of that variance does.

    `sums` are of the wear, its squares and its squared steps, in `count` of a window's `length` rows. Over
    `long` rows, any excess counts: those may be a worn asset's whole life, looking like a new one's.
    """
    total, squares, steps = sums
    allowed = 0 if length > long else 2.5 * (3 * length) ** 0.5
    if count < FEWEST_TO_SHUFFLE or steps <= 2 * noise * (count - 1 + allowed):
        return False
    # Von Neumann's ratio is 2 without a trend, give or take 2 / sqrt(n).
    return bool(steps / (count - 1) > (2 - 8 / count**0.5) * (squares - total**2 / count) / count)


def disorder(course: WearCourse, regime: Ints, noise: Floats) -> tuple[float, float]:
    """Two signs that a restless window has a worn asset's rows in random order: unison and scatter.

    The second is 0 without a trace of the first.
    """
    unison = course.unison(noise)
    return unison, course.scatter(regime, noise) if unison > 0 else 0.0
