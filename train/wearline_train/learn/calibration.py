"""Making the probabilities and the band true on unseen assets, running ones included."""

from collections.abc import Sequence

import numpy as np
import torch

from wearline.arrays import Floats
from wearline.model.spec import CRITICAL, DEGRADING, HEALTHY, RulBins
from wearline_train.learn.folds import Windows
from wearline_train.learn.losses import Loss
from wearline_train.learn.network import Heads

CONFIDENCES = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
TEMPERATURES = np.geomspace(1, 20, 40)  # never below 1: served probabilities are not sharpened
SURPRISING = 0.01  # of critical windows that look healthy, from which failures count as hard to foresee


def fit_temperature(heads: Heads, windows: Windows, loss: Loss, bins: RulBins) -> tuple[float, float]:
    """The temperatures of the state head and of the RUL head under which the truth is likeliest."""
    rows = np.flatnonzero(~windows.repaired)
    rows = rows[:: 1 + len(rows) // 30_000]
    rul, weight = windows.rul[rows], torch.from_numpy(windows.weight[rows]).float()
    state, true_bin = torch.from_numpy(bins.state_of(rul)), torch.from_numpy(bins.bin_of(rul))
    soon, later = heads.rul[0, rows].tensor_split([bins.critical_bins], 1)
    critical, degrading = state == CRITICAL, state == DEGRADING

    def best(*cases: tuple[torch.Tensor, torch.Tensor, torch.Tensor]) -> float:
        entropy = torch.nn.functional.cross_entropy
        costs = [
            sum((entropy(x / float(t), y, reduction="none") @ w).item() for x, y, w in cases)
            for t in TEMPERATURES
        ]
        return round(float(TEMPERATURES[np.argmin(costs)]), 3)

    return (
        best((loss.corrected(heads.state[0, rows]), state, weight)),
        best(
            (soon[critical], true_bin[critical], weight[critical]),
            (later[degrading], true_bin[degrading] - bins.critical_bins, weight[degrading]),
        ),
    )


def fit_odds(distribution: Floats, windows: Windows, bins: RulBins) -> Floats:
    """A factor for each bin that makes each state as likely, on average, as it was common. It is 1 where
    that is nearly so already.
    """
    weight, chances = windows.weight * ~windows.repaired, distribution @ bins.states
    wanted, odds = np.bincount(bins.state_of(windows.rul), weight, 3), np.ones(3)
    if np.allclose(weight @ chances, wanted, 0.05):
        return np.ones(len(bins.edges), np.float32)
    for _ in range(50):
        odds *= (wanted + 1e-9) / (weight @ (chances * odds / (chances @ odds)[:, None]) + 1e-9)
    return np.asarray(bins.states @ (odds / odds[HEALTHY]).clip(0.2, 5), np.float32)


def fit_band_levels(
    cases: Sequence[tuple[Windows, Floats]], bins: RulBins
) -> list[tuple[float, float, float]]:
    """For each confidence, how much of the distribution a band must span to cover that often.

    Only degrading and critical windows count: a healthy asset's open band is nearly always right, and would
    hide misses where they matter. Where failures come out of the blue, covering those would open every band,
    so there the windows count that are thought to be degrading or critical. Rows of one asset miss together,
    so with n failures the aim is raised by (n + 1) / n, as in conformal prediction.
    """
    parts = []
    for windows, distribution in cases:
        true_bin, rows = bins.bin_of(windows.rul), np.arange(len(distribution))
        through = distribution.cumsum(1)[rows, true_bin].astype(np.float64)
        # The least share whose band takes in the true bin.
        needed = 1 - 2 * np.minimum(through, 1 - through + distribution[rows, true_bin])
        weight = windows.weight * ~windows.repaired
        parts.append((needed, weight, bins.state_of(windows.rul), distribution @ bins.states))
    needed, weight, state, chances = map(np.concatenate, zip(*parts, strict=True))
    whole = parts[0][3][parts[0][2] == CRITICAL]
    floor = np.zeros(len(CONFIDENCES))
    if np.mean(whole[:, HEALTHY] > 0.5) > SURPRISING:
        floor = np.array(CONFIDENCES)
        state = np.where(
            chances[:, CRITICAL] > 0.5, CRITICAL, np.where(chances[:, HEALTHY] < 0.9, DEGRADING, HEALTHY)
        )
    failures = len(np.unique(cases[0][0].life[~cases[0][0].running]))
    aims, levels = np.minimum(np.array(CONFIDENCES) * (failures + 1) / failures, 1), []
    for group in (DEGRADING, CRITICAL):
        own = weight * (state == group) if weight @ (state == group) else weight
        level = np.quantile(needed, aims, weights=own, method="inverted_cdf")
        levels.append(np.maximum(level, floor).clip(0.05, 1 - 1e-6).round(6).tolist())
    return list(zip(CONFIDENCES, *levels, strict=True))
