"""Making the probabilities and the band true on assets that the members did not see."""

from collections.abc import Sequence

import numpy as np
import torch

from wearline.arrays import Floats
from wearline.model.spec import CRITICAL, DEGRADING, RulBins
from wearline_train.learn.folds import Unseen
from wearline_train.learn.losses import Loss
from wearline_train.learn.network import Heads, Shape, rul_distribution

CONFIDENCES = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
TEMPERATURES = np.geomspace(1, 20, 40)  # never below 1: served probabilities are not sharpened


def fit_temperature(unseen: Unseen, loss: Loss, shape: Shape) -> tuple[float, float]:
    """The temperatures of the state head and of the RUL head under which the truth is likeliest."""
    rows = torch.from_numpy(np.flatnonzero(~unseen.repaired))
    rows = rows[:: 1 + len(rows) // 30_000]
    rul = unseen.rul[rows.numpy()]
    state = torch.from_numpy(shape.bins.state_of(rul))
    true_bin = torch.from_numpy(shape.bins.bin_of(rul))
    soon, later = unseen.heads.rul[0, rows].tensor_split([shape.bins.critical_bins], 1)
    critical, degrading = state == CRITICAL, state == DEGRADING

    def best(*cases: tuple[torch.Tensor, torch.Tensor]) -> float:
        entropy = torch.nn.functional.cross_entropy
        costs = [
            sum(entropy(x / float(t), y, reduction="sum").item() for x, y in cases) for t in TEMPERATURES
        ]
        return round(float(TEMPERATURES[np.argmin(costs)]), 3)

    return (
        best((loss.corrected(unseen.heads.state[0, rows]), state)),
        best(
            (soon[critical], true_bin[critical]),
            (later[degrading], true_bin[degrading] - shape.bins.critical_bins),
        ),
    )


def distribution_of(heads: Heads, loss: Loss, shape: Shape, temperature: tuple[float, float]) -> Floats:
    """[window, bin], worked out in parts to spare memory."""
    parts = zip(*(head.split(8192, 1) for head in heads), strict=True)
    return np.concatenate(
        [rul_distribution(Heads(*part), loss, shape, temperature)[0].numpy() for part in parts]
    )


def fit_band_levels(
    cases: Sequence[tuple[Unseen, Floats]], bins: RulBins
) -> list[tuple[float, float, float]]:
    """For each confidence, how much of the distribution a band must span to cover that often.

    Only degrading and critical rows count: a healthy asset's open band is nearly always right, and would
    hide misses where they matter. Rows of one asset miss together, so with n assets the aim is raised by
    (n + 1) / n, as in conformal prediction.
    """
    needed, critical = [], []
    for unseen, distribution in cases:
        rows = np.flatnonzero((unseen.rul <= bins.healthy) & ~unseen.repaired)
        true_bin = bins.bin_of(unseen.rul[rows])
        through = distribution[rows].cumsum(1, np.float64)[np.arange(len(rows)), true_bin]
        # The least share whose band takes in the true bin.
        needed.append(1 - 2 * np.minimum(through, 1 - through + distribution[rows, true_bin]))
        critical.append(unseen.rul[rows] <= bins.critical)
    assets = len(np.unique(cases[0][0].life))
    aims = np.minimum(np.array(CONFIDENCES) * (assets + 1) / assets, 1)
    shares, is_critical = np.concatenate(needed), np.concatenate(critical)
    groups = [shares[rows] if rows.any() else shares for rows in (~is_critical, is_critical)]
    levels = [np.quantile(group, aims).clip(0.05, 1 - 1e-6).round(6).tolist() for group in groups]
    return list(zip(CONFIDENCES, *levels, strict=True))
