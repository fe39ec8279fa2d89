"""The one measure of wear that the checks use: 0 when healthy, and 1 at failure."""

from collections.abc import Sequence

import numpy as np

from wearline.arrays import Floats, Ints, Mask
from wearline.checks import series

LEAST_EVIDENCE = 0.15


def wear_at(rul: Ints, healthy: int) -> Floats:
    """Wear gathers pace, so it is taken as the square of the share of the last `healthy` cycles used up."""
    wear: Floats = np.clip(1 - rul / healthy, 0, 1) ** 2
    return wear


class WearIndex:
    """A sensor reads about `offset + wear * slope`, and wear is the mean of what they imply, by `weight`.

    A row's evidence is the sum of the weights of the sensors that it has: 1 when none is missing.
    """

    def __init__(self, offset: Sequence[float], slope: Sequence[float], weight: Sequence[float]) -> None:
        self.offset, self.slope, self.weight = np.array([offset, slope, weight], np.float32)
        self.gain = np.divide(self.weight, self.slope, out=np.zeros_like(self.slope), where=self.slope != 0)
        self.telling = self.weight >= 0.25 * self.weight.mean()
        self.tellers = int(self.telling.sum())

    def variance(self, noise: Floats) -> float:
        """Of one row's wear, from the covariance of the sensors' noise."""
        return float(self.gain.dot(noise.dot(self.gain)))

    def implied(self, scaled: Floats) -> Floats:
        """The wear that each sensor implies over these rows: NaN for one that is missing or tells little."""
        return np.where(self.telling, (series.mean(scaled) - self.offset) / self.slope, np.nan)

    def most(self, values: Floats, limit: float) -> bool:
        """Whether most sensors, by number and by weight, have a value above the limit."""
        voting = self.telling & ~np.isnan(values)
        votes = np.where(values[voting] > limit, 1, -1)
        return bool(votes.sum() > 0 and votes @ self.weight[voting] > 0)

    def measure(self, scaled: Floats) -> tuple[Floats, Floats]:
        """The wear and the evidence of each row of [row, sensor]."""
        excess, evidence = scaled - self.offset, np.ones(len(scaled), np.float32)
        if np.count_nonzero(missing := np.isnan(excess)):
            excess[missing], evidence = 0, np.maximum(~missing @ self.weight, 1e-6)
        return excess @ self.gain / evidence, evidence

    def past_failure(self, scaled: Floats) -> Mask:
        """The rows in which most sensors show more wear than a failure does."""
        beyond = ((scaled - self.offset) * self.gain >= self.weight) @ self.weight
        past: Mask = 2 * beyond > ~np.isnan(scaled) @ self.weight
        return past
