"""Learning when an asset is to be called critical, and when an answer is not to be taken at its word."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import expit

from wearline.arrays import Floats
from wearline.model.spec import CRITICAL, HEALTHY, RulBins
from wearline.scoring.distribution import call_state
from wearline_train.learn.calibration import SURPRISING
from wearline_train.learn.folds import Folds, Windows

DOUBTED_SHARE = 0.003  # of true ages, at most
WITHHELD_SHARE = 0.06  # of young assets, at most
MARGIN = 0.4  # another worn asset may look newer than any that the members were trained on
FALSE_ALARMS = 0.012  # of healthy windows, at most
MOST_WINDOWS = 20_000


def fit_critical_threshold(windows: Windows, distribution: Floats, bins: RulBins) -> float:
    """The P(critical) from which calling an asset critical gives the best F1, with few false alarms.

    For true probabilities that is half of the best F1 (Lipton et al., 2014), which is far steadier than the
    threshold at which a few failures happen to give it.
    """
    chance, state = distribution @ bins.states[:, CRITICAL], bins.state_of(windows.rul)
    order = np.argsort(-chance)
    weight, hits = windows.weight[order], (windows.weight * (state == CRITICAL))[order]
    best = float((2 * hits.cumsum() / (weight.cumsum() + hits.sum())).max())
    healthy = windows.weight * (state == HEALTHY)
    quiet = np.quantile(chance, 1 - FALSE_ALARMS, weights=healthy + 1e-12, method="inverted_cdf")
    return 0.5 if best >= 0.9 else float(f"{np.clip(max(best / 2, quiet), 1e-4, 0.5):.2g}")


def fit_age_doubt(logits: Sequence[Floats]) -> float:
    """The doubt that few true ages reach. The members were trained on wrong ages, so less does no harm."""
    return round(max(0.5, float(np.quantile(expit(np.concatenate(logits)), 1 - DOUBTED_SHARE))), 4)


def fit_tolerances(
    folds: Folds, chances: Callable[[Windows], Floats], baseline_rows: int, threshold: float
) -> list[tuple[int, float, float]]:
    """For a number of rows, the P(critical) from which a healthy call has to be withheld, if no greater share
    of critical assets is to be called healthy than with their whole history. `chances` gives [window, state].

    A few rows with a low age are a young asset's or come with a wrong age, and there is no telling which.
    So only a fixed share of young assets is withheld, the likeliest to be critical. The same goes for any few
    rows where a whole history rules out no failure either.
    """
    bins, whole = folds.shape.bins, folds.windows()
    whole = whole[~whole.repaired]
    critical = whole[whole.rul <= bins.critical]
    critical = critical[:: 1 + len(critical.rul) // MOST_WINDOWS]
    missed = np.mean([call_state(row, threshold) == HEALTHY for row in chances(critical).tolist()])

    def chance(windows: Windows, rows: int, aged: bool, share: float) -> float:
        cut = windows.cut(rows, aged)
        return float(np.quantile(chances(cut)[:, CRITICAL], share)) if len(cut.rul) else 0

    found = []
    for rows in np.unique(np.geomspace(1, baseline_rows, 8).round().astype(int)).tolist():
        young = whole[(np.abs(whole.span - rows) <= rows // 8) & (whole.rul > bins.healthy)]
        cut, aged = (MARGIN * chance(critical, rows, told, float(missed)) for told in (False, True))
        cut = max(cut, chance(young, rows, False, 1 - WITHHELD_SHARE) if missed > SURPRISING else 0)
        found.append((rows, cut, max(aged, chance(young, rows, True, 1 - WITHHELD_SHARE))))
    return found
