"""Whether something that is fixed for each asset, such as its size or model, is worth having as an input."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy import stats

from wearline.arrays import Floats
from wearline.checks import series
from wearline_train.data.fleet import Asset

CHANCE = 0.002  # of keeping an attribute that has nothing to do with anything


def reason_against(assets: Sequence[Asset], place: int, category: bool, sensors: list[int]) -> str | None:
    """None if the attribute bears on how long assets last, or on what the `sensors` read when new."""
    if any(len(np.unique(a.readings[~np.isnan(a.readings[:, place]), place])) > 1 for a in assets):
        return "text that changes within a life"
    values = np.array([series.mean(asset.readings[:, [place]])[0] for asset in assets])
    failed = np.array([asset.remaining is not None for asset in assets])
    ends = np.array([asset.cycles[-1] + (asset.remaining or 0) for asset in assets])
    known = np.nan_to_num(values, nan=-np.inf)
    shared = np.intersect1d(known[failed], known[~failed])
    with warnings.catch_warnings(action="ignore"):
        tells_life = abs(stats.spearmanr(values[failed], ends[failed], nan_policy="omit").statistic) > 0.97
    few = category or min(len(np.unique(known[rows])) for rows in (failed, ~failed)) == 1
    if tells_life or (few and min(failed.sum(), (~failed).sum()) > 4 and not len(shared)):
        return "fixed for each asset, and gives its life away"

    # Failures less those that the fleet's own survival leads one to expect by that age.
    survival = stats.ecdf(stats.CensoredData.right_censored(ends, ~failed)).sf.evaluate(ends - 0.5)
    early = [series.mean(a.readings[: 1 + len(a.cycles) // 4, sensors]) for a in assets]
    outcomes = np.column_stack([failed + np.log(survival), early])
    # The lives of one machine are no independent evidence.
    machines = np.unique([asset.machine or asset.id for asset in assets], return_inverse=True)[1]
    means = np.array(
        [series.mean(np.column_stack([values, outcomes])[machines == m]) for m in np.unique(machines)]
    )
    chances = [_chance(means[:, 0], outcome, category) for outcome in means.T[1:]]
    helps = chances[0] < CHANCE or min(chances) * len(chances) < CHANCE
    return None if helps else "fixed for each asset, with no bearing on its life or its sensors"


def _chance(values: Floats, outcome: Floats, category: bool) -> float:
    """Of so strong a link by chance alone."""
    both = ~np.isnan(values + outcome)
    values, outcome = values[both], outcome[both]
    groups = [outcome[values == value] for value in np.unique(values)]
    if len(groups) < 2 or not np.ptp(outcome):
        return 1
    test = stats.kruskal(*groups) if category or len(groups) < 6 else stats.spearmanr(values, outcome)
    return float(test.pvalue)
