"""How many of a fleet are expected to fail, and how its alerts have turned out."""

from collections import Counter
from collections.abc import Sequence
from statistics import NormalDist, median

import numpy as np
from msgspec import Struct

from wearline.arrays import Floats
from wearline.model.spec import Spec
from wearline.scoring.prediction import Outcome, Prediction
from wearline.scoring.predictor import Predictor

# Lives are taken to differ by half of their mean, so n failures give their scale to within this over root n.
LIFE_SPREAD = 0.5
NORMAL = np.array([NormalDist().inv_cdf((i + 0.5) / 100) for i in range(100)])


class ExpectedFailures(Struct):
    """Within the horizon: the mean, and the 5th and 95th percentiles of their number."""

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


def horizons(spec: Spec, horizon: int) -> tuple[float, float, float]:
    """The horizon, and what it is worth if the model runs a standard error late or early on every asset."""
    error = LIFE_SPREAD / max(1, spec.provenance.get("failures", 1)) ** 0.5
    return horizon, horizon * (1 - error), horizon * (1 + error)


def expected_failures(by_horizon: Floats) -> ExpectedFailures:
    """From the chances [3, asset] of failing within each of `horizons`.

    Were assets independent, the count's distribution would be the product of a polynomial for each, which is
    taken in pairs. The error that they share then shifts it.
    """
    chances, (mean, fewer, more) = by_horizon[0], by_horizon.sum(1, np.float64)
    terms = np.column_stack([1 - np.append(chances, 0), np.append(chances, 0)])
    while len(terms) > 1:
        size = 2 * terms.shape[1]
        spectra = np.fft.rfft(terms, size)
        spectra = np.vstack([spectra, np.ones((len(terms) % 2, spectra.shape[1]))])
        terms = np.fft.irfft(spectra[::2] * spectra[1::2], size)
    shifts = np.rint(max(mean - fewer, more - mean) * NORMAL).astype(int)
    first, last = np.flatnonzero(terms[0] > 1e-12)[[0, -1]]  # in a large fleet, few counts are possible
    counts = np.convolve(terms[0, first : last + 1].clip(0), np.bincount(shifts - shifts[0]) / len(shifts))
    low, high = (
        (counts.cumsum().searchsorted([0.05, 0.95]) + first + shifts[0]).clip(0, len(chances)).tolist()
    )
    return ExpectedFailures(round(float(mean), 2), low, high)


def expected_among(outcomes: Sequence[Outcome], predictor: Predictor, horizon: int) -> ExpectedFailures:
    """Each asset's horizon runs from its own newest reading."""
    known = np.array([outcome.distribution for outcome in outcomes if isinstance(outcome, Prediction)])
    known = known.reshape(-1, len(predictor.spec.bins.edges))
    return expected_failures(
        predictor.estimator.failure_probability(known, horizons(predictor.spec, horizon)).T
    )


def track_record(ended: Sequence[tuple[str, float | None]], missed: int) -> TrackRecord:
    causes = Counter(cause for cause, _ in ended)
    notices = [round(notice, 1) for cause, notice in ended if cause == "failure" and notice is not None]
    middle, least = (median(notices), min(notices)) if notices else (None, None)
    return TrackRecord(causes["failure"], missed, middle, least, causes["overhaul"], causes["cleared"])
