"""Learning to combine a row's sensors into channels that mean the same in every regime.

Wear moves the sensors differently in each regime, so an average over rows of mixed regimes blurs it. For each
regime, a regression maps one row to the main components of the rows around it, which are mostly of other
regimes. The network sees the results beside the sensors. They are missing when a sensor that they need is.
"""

from collections.abc import Sequence

import numpy as np

from wearline.arrays import Floats, Ints
from wearline.model.fusion import Fusion
from wearline.model.spec import SensorLimits

CHANNELS = 7
NEIGHBOURS = 0.5  # rows on each side, as a share of the baseline's
MOST_ROWS = 400_000


def learn_fusion(
    lives: Sequence[tuple[Floats, Ints]], limits: SensorLimits, regimes: int, baseline_rows: int
) -> Fusion:
    """`lives` are scaled sensors with each row's regime. With one regime there is nothing to fuse."""
    lives = lives[:: 1 + sum(len(regime) for _, regime in lives) // MOST_ROWS]
    # Callers often leave out coarse sensors, and should lose nothing else by it.
    needs = np.array(limits.frozen) < max(baseline_rows, 40)
    reach = max(2, round(NEIGHBOURS * baseline_rows))
    rows = np.concatenate([scaled[:, needs] for scaled, _ in lives]).astype(np.float64)
    around = np.concatenate([_mean_around(scaled[:, needs], reach) for scaled, _ in lives])
    complete = ~np.isnan(rows + around).any(1)
    rows, around, regime = rows[complete], around[complete], np.concatenate([r for _, r in lives])[complete]

    enough = np.bincount(regime, minlength=regimes).min() >= 20 * needs.sum()
    count = min(CHANNELS, needs.sum() // 2) if regimes > 1 and enough else 0
    weights, offsets = (
        np.zeros((regimes, len(needs), count), np.float32),
        np.zeros((regimes, count), np.float32),
    )
    if count:
        variances, directions = np.linalg.eigh(np.cov(around.T))
        directions *= np.sign(directions[np.abs(directions).argmax(0), np.arange(len(directions))])
        components = (around - around.mean(0)) @ (directions / np.sqrt(np.abs(variances) + 1e-6))[:, -count:]
        for index in range(regimes):
            design = np.column_stack([rows[regime == index], np.ones((regime == index).sum())])
            solution = np.linalg.lstsq(design, components[regime == index], rcond=1e-4)[0]
            weights[index, needs], offsets[index] = solution[:-1], solution[-1]
    return Fusion(weights, offsets, needs)


def _mean_around(values: Floats, reach: int) -> Floats:
    """The mean of the rows on either side of each row, without the row itself."""

    def total(series: Floats) -> Floats:
        sums = np.pad(series, ((reach + 1, reach), (0, 0))).cumsum(0, np.float64)
        around: Floats = sums[2 * reach + 1 :] - sums[: len(series)] - series
        return around

    counts = total((~np.isnan(values)).astype(np.float64))
    return total(np.nan_to_num(values)) / np.where(counts > 0, counts, np.nan)
