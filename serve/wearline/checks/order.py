"""Whether a window's rows can be one life in order, judged by the course of its wear."""

import numpy as np

from wearline.arrays import Floats
from wearline.checks import series
from wearline.checks.stack import Stack
from wearline.checks.wear import LEAST_EVIDENCE, WearIndex

FEWEST_TO_SHUFFLE = 40  # rows: with fewer, chance makes steps too uneven to judge their order
RESTLESS = 1.6  # times the usual mean square step in wear


class WearCourse:
    """The wear in those `rows` of a stack that have enough evidence. `scaled` is NaN where not trusted."""

    def __init__(self, index: WearIndex, stack: Stack, scaled: Floats) -> None:
        self.index, self.stack, self.scaled = index, stack, scaled
        wear, evidence = index.measure(scaled)
        self.rows = (evidence >= LEAST_EVIDENCE).nonzero()[0]
        sound = self.rows if len(self.rows) < len(wear) else slice(None)
        self.wear, self.evidence, self.owner = wear[sound], evidence[sound], stack.owner[sound]

    def _of(self, window: int) -> slice:
        return slice(*self.owner.searchsorted([window, window + 1]))

    def falls(self, limits: list[tuple[int, float]]) -> dict[int, int]:
        """By window, the first row, counted from 1, by which wear has fallen further than noise explains."""
        found: dict[int, int] = {}
        for count, limit in limits:
            if min(len(self.rows), max(self.stack.lengths)) <= count:
                continue
            falls = series.recovery(self.wear, count, self.owner)
            for window in set(self.owner[(falls > limit).nonzero()].tolist()) - found.keys():
                own = self._of(window)
                if row := self._fall_at(own, falls[own.start : own.stop - count + 1], count, limit):
                    found[window] = row + 1 - self.stack.rows(window).start
        return found

    def _fall_at(self, own: slice, falls: Floats, count: int, limit: float) -> int | None:
        # Wear is noisier where sensors are missing.
        noise = np.sqrt(np.maximum(series.moving_average(1 / self.evidence[own], count), 1))
        excess, rows = falls - limit * np.maximum.accumulate(noise), self.rows[own]
        if excess.max() <= 0:
            return None
        low = int(excess.argmax())
        peak = int(series.moving_average(self.wear[own], count)[:low].argmax())
        # One odd sensor can pull the estimate of wear down, but a recovery shows in most of them.
        before, after = (series.mean(self.scaled[rows[at : at + count]]) for at in (peak, low))
        fall, weight = (before - after) / self.index.slope, self.index.weight
        most = 2 * (weight @ (fall > limit / 3)) > weight @ ~np.isnan(fall)
        return int(rows[(excess > 0).argmax() + count - 1]) if most else None

    def shuffled(self, noise: Floats) -> list[int]:
        """The windows whose wear jumps about as it does when a worn asset's rows come in no order."""
        if max(self.stack.lengths) < FEWEST_TO_SHUFFLE:
            return []
        gain, found = self.index.gain, []
        usual = 2 * float(gain @ noise @ gain)
        within = self.owner[1:] == self.owner[:-1]
        steps = np.square(self.wear[1:] - self.wear[:-1])
        for window in np.flatnonzero(np.bincount(self.owner[1:], (steps - RESTLESS * usual) * within) > 0):
            own = self._of(int(window))
            parts = np.nan_to_num(np.diff(self.scaled[self.rows[own]], axis=0)) * gain
            unison = usual / (2 * float(np.square(gain) @ noise.diagonal()) + 1e-12)
            if (
                len(parts) + 1 >= FEWEST_TO_SHUFFLE
                # Steps are as large as the whole spread, which rules out steep wear,
                and steps[own.start : own.stop - 1].mean() > 1.5 * self.wear[own].var()
                # and the sensors jump together, which rules out an asset that is merely noisy.
                and np.square(parts.sum(1)).sum() > (1 + 5.5 / len(parts) ** 0.5) * unison * (parts**2).sum()
            ):
                found.append(int(window))
        return found
