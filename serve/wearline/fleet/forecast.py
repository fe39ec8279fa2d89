"""How many of a fleet are expected to fail, and how its alerts have turned out."""

from collections import Counter
from collections.abc import Sequence
from statistics import median

import numpy as np
from msgspec import Struct

from wearline.arrays import Floats
from wearline.scoring.distribution import Estimator
from wearline.scoring.prediction import Outcome, Prediction


class ExpectedFailures(Struct):
    """Within the horizon: the mean, and the 5th and 95th percentiles if assets fail independently."""

    mean: float
    low: int
    high: int


class TrackRecord(Struct):
    """Failures count only if the asset had been scored before. Notice is in the model's unit."""

    failures_warned: int
    failures_missed: int
    median_notice: float | None
    least_notice: float | None
    alerts_overhauled: int
    alerts_cleared: int


def expected_failures(chances: Floats) -> ExpectedFailures:
    """The distribution of the count is the product of a polynomial for each asset, taken in pairs."""
    terms = np.column_stack([1 - np.append(chances, 0), np.append(chances, 0)])
    while len(terms) > 1:
        size = 2 * terms.shape[1]
        spectra = np.fft.rfft(terms, size)
        spectra = np.vstack([spectra, np.ones((len(terms) % 2, spectra.shape[1]))])
        terms = np.fft.irfft(spectra[::2] * spectra[1::2], size)
    low, high = terms[0].clip(0).cumsum().searchsorted([0.05, 0.95]).tolist()
    return ExpectedFailures(round(float(chances.sum()), 2), low, high)


def expected_among(outcomes: Sequence[Outcome], estimator: Estimator, horizon: int) -> ExpectedFailures:
    """Each asset's horizon runs from its own newest reading."""
    known = np.array([outcome.distribution for outcome in outcomes if isinstance(outcome, Prediction)])
    return expected_failures(estimator.failure_probability(known, horizon) if len(known) else known)


def track_record(ended: Sequence[tuple[str, float | None]], missed: int) -> TrackRecord:
    causes = Counter(cause for cause, _ in ended)
    notices = [round(notice, 1) for cause, notice in ended if cause == "failure" and notice is not None]
    middle, least = (median(notices), min(notices)) if notices else (None, None)
    return TrackRecord(causes["failure"], missed, middle, least, causes["overhaul"], causes["cleared"])
