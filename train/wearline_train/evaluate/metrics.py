"""The metrics by which a model is judged, from its answers and the truth."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import repeat

import numpy as np
from msgspec import Struct

from wearline.arrays import Floats, Ints, Mask
from wearline.model.spec import CRITICAL, DEGRADING, HEALTHY, STATES, Caution, RulBins
from wearline.scoring.distribution import Estimator, Tolerance, call_state
from wearline.scoring.prediction import Prediction
from wearline_train.learn.folds import Windows


@dataclass(frozen=True)
class Answers:
    """An entry a window. `rul` is the truth, uncapped, or the least that it can be if `running`.

    An open band's `high` is past the threshold.
    """

    rul: Ints
    running: Mask
    weight: Floats
    probabilities: Floats
    state: Ints
    estimate: Floats
    low: Ints
    high: Ints

    def __getitem__(self, which: Mask | Ints) -> "Answers":
        return Answers(*(getattr(self, field.name)[which] for field in fields(self)))

    def covered(self, bins: RulBins) -> Mask:
        return (self.low <= self.rul) & (np.minimum(self.rul, bins.healthy + 1) <= self.high)


def from_predictions(
    predictions: Sequence[Prediction], rul: Ints, running: Mask, weight: Floats, bins: RulBins
) -> Answers:
    return Answers(
        rul,
        running,
        weight,
        np.array([[getattr(p.probabilities, state) for state in STATES] for p in predictions]),
        np.array([STATES.index(p.state) for p in predictions]),
        np.array([p.rul for p in predictions]),
        np.array([p.rul_band.low for p in predictions]),
        np.array([bins.healthy + 1 if p.rul_band.high is None else p.rul_band.high for p in predictions]),
    )


def from_distribution(
    distribution: Floats, windows: Windows, estimator: Estimator, caution: Caution
) -> Answers:
    probabilities = distribution @ estimator.bins.states
    called = np.array([call_state(chances, caution.critical_threshold) for chances in probabilities.tolist()])
    tolerance = Tolerance(caution)
    for i in np.flatnonzero(called == HEALTHY):
        if probabilities[i, CRITICAL] >= tolerance.of(windows.span[i], windows.told[i]):
            called[i] = DEGRADING
    estimates = estimator.estimate(distribution, repeat(0.9, len(distribution)), repeat(False))
    rul, low, high = np.reshape(estimates, (-1, 3)).T
    return Answers(
        windows.rul,
        windows.running,
        windows.weight,
        probabilities,
        called,
        rul,
        low.astype(int),
        high.astype(int),
    )


class Metrics(Struct):
    """`coverage_by_state` and the rows of `confusion` go by the true state. None marks an empty set."""

    windows: int
    rmse: float
    rmse_uncapped: float
    nasa_score: float
    critical_recall: float | None
    critical_precision: float | None
    macro_f1: float
    calibration_error: float
    coverage: float
    width: float
    coverage_by_state: list[float | None]
    confusion: list[list[int]]
    reliability: list[tuple[float, float, int]]
    false_alarms: float | None = None  # among the windows of assets that did not fail
    critical_bias: float | None = None  # the mean P(critical) over the share that was critical


def measure(answers: Answers, bins: RulBins) -> Metrics:
    weight, failed = answers.weight, ~answers.running
    error = answers.estimate - np.minimum(answers.rul, bins.healthy)
    truth, called, covered = bins.state_of(answers.rul), answers.state, answers.covered(bins)
    confusion = np.bincount(3 * truth + called, weight, 9).reshape(3, 3)
    either = confusion.sum(0) + confusion.sum(1)
    tenths = reliability(answers.probabilities, truth, weight)

    def mean(values: Floats | Mask | Ints, where: Mask | None = None) -> float | None:
        own = weight if where is None else weight * where
        return float(values @ own / own.sum()) if own.any() else None

    return Metrics(
        windows=len(error),
        rmse=(mean(error**2) or 0) ** 0.5,
        rmse_uncapped=(mean((answers.estimate - answers.rul) ** 2, failed) or 0) ** 0.5,
        # Saxena et al. (2008): a late estimate costs more than an early one.
        nasa_score=float(np.expm1(np.where(error < 0, -error / 13, error / 10).clip(max=50)).sum()),
        critical_recall=mean(called == CRITICAL, truth == CRITICAL),
        critical_precision=mean(truth == CRITICAL, called == CRITICAL),
        macro_f1=float(np.mean(2 * confusion.diagonal()[either > 0] / either[either > 0])),
        calibration_error=calibration_error(tenths),
        coverage=mean(covered) or 0,
        width=mean(np.minimum(answers.high, bins.healthy) - answers.low) or 0,
        coverage_by_state=[mean(covered, truth == state) for state in range(3)],
        confusion=np.bincount(3 * truth + called, minlength=9).reshape(3, 3).tolist(),
        reliability=tenths,
        false_alarms=mean(called == CRITICAL, answers.running),
        critical_bias=(mean(answers.probabilities[:, CRITICAL]) or 0) / rate
        if (rate := mean(truth == CRITICAL))
        else None,
    )


def reliability(probabilities: Floats, truth: Ints, weight: Floats) -> list[tuple[float, float, int]]:
    """Mean confidence, accuracy and count in ten equal bins of the top class's probability."""
    confidence, right = probabilities.max(1), probabilities.argmax(1) == truth
    tenth, weight = np.minimum(confidence * 10, 9).astype(int), weight / weight.mean()
    totals = (np.bincount(tenth, weight * values).tolist() for values in (confidence, right, 1))
    return [(stated / n, true / n, max(1, round(n))) for stated, true, n in zip(*totals, strict=True) if n]


def calibration_error(bins: Sequence[tuple[float, float, int]]) -> float:
    confidence, accuracy, count = np.array(bins).T
    return float(np.average(np.abs(confidence - accuracy), weights=count))


def share(hits: Mask) -> float | None:
    return float(hits.mean()) if len(hits) else None
