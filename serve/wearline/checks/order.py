"""Whether a window's rows can be one life in order, judged by the course of its wear."""

import numpy as np

from wearline.arrays import Floats, Ints
from wearline.checks import series
from wearline.checks.stack import Stack
from wearline.checks.wear import LEAST_EVIDENCE, WearIndex

FEWEST_TO_SHUFFLE = 16  # rows


class WearCourse:
    """The wear in those `rows` of a stack that have enough evidence. `scaled` is NaN where not trusted."""

    def __init__(self, index: WearIndex, scaled: Floats, stack: Stack | None = None) -> None:
        self.index, self.scaled, self.stack = index, scaled, stack or Stack([len(scaled)])
        wear, evidence = index.measure(scaled)
        self.rows = (evidence >= LEAST_EVIDENCE).nonzero()[0]
        sound = self.rows if len(self.rows) < len(wear) else slice(None)
        self.wear, self.evidence, self.owner = wear[sound], evidence[sound], self.stack.owner[sound]

    def _of(self, window: int) -> slice:
        return slice(*self.owner.searchsorted([window, window + 1]))

    def falls(self, limits: list[tuple[int, float]]) -> dict[int, int]:
        """By window, the index of the first row after wear fell further than noise explains."""
        found: dict[int, int] = {}
        for count, limit in limits:
            if min(len(self.rows), max(self.stack.lengths)) <= count:
                continue
            falls = series.recovery(self.wear, count, self.owner)
            for window in set(self.owner[(falls > limit).nonzero()].tolist()) - found.keys():
                own = self._of(window)
                if row := self._fall_at(own, falls[own.start : own.stop - count + 1], count, limit):
                    found[window] = row - self.stack.starts[window]
        return found

    def _fall_at(self, own: slice, falls: Floats, count: int, limit: float) -> int | None:
        # Wear is noisier where sensors are missing.
        noise = np.sqrt(np.maximum(series.moving_average(1 / self.evidence[own], count), 1))
        excess, rows, wear = falls - limit * np.maximum.accumulate(noise), self.rows[own], self.wear[own]
        if excess.max() <= 0:
            return None
        low = int(excess.argmax())
        peak = int(series.moving_average(wear, count)[:low].argmax())
        # A sensor or two can pull the estimate of wear down, but a recovery shows in most of them.
        before, after = (series.mean(self.scaled[rows[at : at + count]]) for at in (peak, low))
        if not self.index.most((before - after) / self.index.slope, max(limit, falls[low]) / 3):
            return None
        return int(rows[peak + series.best_split(wear[peak : low + count])])

    def restless(self, noise: Floats, long: int) -> list[int]:
        """The windows whose wear follows no trend, and moves further from row to row than noise does.

        Over `long` rows, any excess counts: those may be a worn asset's whole life, looking like a new one's.
        """
        usual, found = 2 * self.index.gain @ noise @ self.index.gain, []
        steps = np.square(self.wear[1:] - self.wear[:-1])
        excess = np.bincount(self.owner[1:], (steps / usual - 1) * (self.owner[1:] == self.owner[:-1]))
        for window, (total, length) in enumerate(zip(excess.tolist(), self.stack.lengths, strict=False)):
            if length >= FEWEST_TO_SHUFFLE and total > (0 if length > long else 2.5 * (3 * length) ** 0.5):
                wear = self.wear[self._of(window)]
                # Von Neumann's ratio is 2 without a trend, give or take 2 / sqrt(n).
                if len(wear) >= FEWEST_TO_SHUFFLE and (
                    np.square(wear[1:] - wear[:-1]).mean() > (2 - 8 / len(wear) ** 0.5) * wear.var()
                ):
                    found.append(window)
        return found


def disorder(index: WearIndex, scaled: Floats, regime: Ints, noise: Floats) -> tuple[float, float]:
    """Two signs, in standard errors, that a restless window has a worn asset's rows in random order.

    The first is that sensors jump together, as they do not in an asset that is merely noisy. The second is
    that wear scatters more than noise does, which shows sooner, and it is 0 without a trace of the first.
    """
    wear, evidence = index.measure(scaled)
    sound, gain = evidence >= LEAST_EVIDENCE, index.gain
    parts = np.nan_to_num(np.diff(scaled[sound], axis=0)) * gain
    together = np.square(parts.sum(1)).sum() / np.square(parts).sum()
    usual = gain @ noise @ gain
    unison = np.log(together * (np.square(gain) @ noise.diagonal()) / usual) * (len(parts) / 3) ** 0.5
    # An asset's own level differs by regime, which is no sign of disorder.
    time = np.linspace(-1, 1, sound.sum())
    design = np.column_stack([time, time**2, regime[sound, None] == np.unique(regime[sound])])
    residual = wear[sound] - design @ np.linalg.lstsq(design, wear[sound], rcond=None)[0]
    freedom = max(1, len(design) - design.shape[1])
    scatter = (np.square(residual) @ evidence[sound] / (freedom * usual) - 1) * (freedom / 2) ** 0.5
    return float(unison / max(1 - 1 / index.telling.sum(), 0.5) ** 0.5), float(scatter * (unison > 0))
