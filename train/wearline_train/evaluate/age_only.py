"""What age alone says of the RUL, which is the figure that sensors have to beat."""

import numpy as np
from scipy import stats

from wearline.arrays import Floats, Ints, Mask


def expected_rul(ends: Ints, failed: Mask, ages: Ints, cap: int) -> Floats:
    """The mean RUL, capped, at each of `ages`, by Kaplan-Meier from lives that `failed` or were last seen."""
    curve = stats.ecdf(stats.CensoredData.right_censored(ends, ~failed)).sf
    # The chance of reaching an age is a step function, and the capped RUL is the area under it.
    surviving, knots = np.r_[1, curve.probabilities], np.r_[0, curve.quantiles, ages.max() + ends.max() + cap]
    area = np.r_[0, np.cumsum(surviving * np.diff(knots))]
    ahead = np.interp(ages + cap, knots, area) - np.interp(ages, knots, area)
    expected: Floats = ahead / np.maximum(surviving[np.searchsorted(curve.quantiles, ages)], 1e-9)
    return expected
