"""Learning when an answer is not to be taken at its word."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from wearline.arrays import Floats
from wearline.limits import MAX_SPAN
from wearline.model.spec import CRITICAL, HEALTHY
from wearline.scoring.distribution import DEFAULT_CRITICAL_THRESHOLD, call_state
from wearline_train.learn.folds import Folds, Unseen
from wearline_train.learn.network import Binned

DOUBTED_SHARE = 0.003  # of true ages, at most
WITHHELD_SHARE = 0.06  # of young assets, at most
MARGIN = 0.4  # another worn asset may look newer than any that the members were trained on
MOST_WINDOWS = 40_000


def fit_age_doubt(true_ages: Sequence[Unseen]) -> float:
    """The doubt that few true ages reach. The members were trained on wrong ages, so less does no harm."""
    doubts = np.concatenate([cut.heads.doubt[0].sigmoid().numpy()[~cut.repaired] for cut in true_ages])
    return round(max(0.5, float(np.quantile(doubts, 1 - DOUBTED_SHARE))), 4)


@torch.no_grad()
def fit_tolerances(
    folds: Folds, chances: Callable[[Binned], Floats], baseline_rows: int
) -> list[tuple[int, float, float]]:
    """For a number of rows, the P(critical) from which a healthy call has to be withheld, if no greater share
    of critical assets is to be called healthy than with their whole history. `chances` gives [window, state].

    A few rows with a low age are a young asset's or come with a wrong age, and there is no telling which.
    So only a fixed share of young assets is withheld, the likeliest to be critical.
    """
    samples, bins = folds.samples, folds.shape.bins
    judged = samples.original & ~folds.repaired[samples.life]
    critical = (judged & ~samples.running & (samples.rul <= bins.critical)).nonzero()[:, 0][:MOST_WINDOWS]

    def ask(rows: Tensor, cycles: int, aged: bool) -> Floats:
        span = samples.elapsed[rows].clamp(max=cycles)
        parts = zip(rows.split(2048), span.split(2048), strict=True)
        return np.concatenate(
            [chances(samples.binned(r, n, n * (1.0 if aged else torch.nan))) for r, n in parts]
        )

    whole = ask(critical, MAX_SPAN, not folds.dated).tolist()
    missed = np.mean([call_state(row, DEFAULT_CRITICAL_THRESHOLD) == HEALTHY for row in whole])
    found = []
    for rows in np.unique(np.geomspace(1, baseline_rows, 8).round().astype(int)).tolist():
        cut, aged = (MARGIN * np.quantile(ask(critical, rows, a)[:, CRITICAL], missed) for a in (False, True))
        young = (judged & (samples.elapsed == rows) & (samples.rul > bins.healthy)).nonzero()[:, 0]
        usual = np.quantile(ask(young, rows, True)[:, CRITICAL], 1 - WITHHELD_SHARE) if len(young) else 0
        found.append((rows, float(cut), float(max(aged, usual))))
    return found
