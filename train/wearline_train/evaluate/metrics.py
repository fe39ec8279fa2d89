"""The metrics by which a model is judged, from its answers and the truth."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from msgspec import Struct

from wearline.arrays import Floats, Ints, Mask
from wearline.model.spec import CRITICAL, DEGRADING, HEALTHY, STATES, Caution, RulBins
from wearline.scoring.distribution import DEFAULT_CRITICAL_THRESHOLD, Estimator, call_state, too_few_rows
from wearline.scoring.prediction import Prediction
from wearline_train.learn.folds import Unseen


@dataclass(frozen=True)
class Answers:
    """An entry a window. `rul` is the truth, uncapped. An open band's `high` is past the threshold."""

    rul: Ints
    probabilities: Floats
    state: Ints
    estimate: Floats
    low: Ints
    high: Ints

    def __getitem__(self, which: Mask | Ints) -> "Answers":
        return Answers(*(getattr(self, field.name)[which] for field in fields(self)))

    def covered(self, bins: RulBins) -> Mask:
        return (self.low <= self.rul) & (np.minimum(self.rul, bins.healthy + 1) <= self.high)


def from_predictions(predictions: Sequence[Prediction], rul: Sequence[int], bins: RulBins) -> Answers:
    return Answers(
        np.array(rul),
        np.array([[getattr(p.probabilities, state) for state in STATES] for p in predictions]),
        np.array([STATES.index(p.state) for p in predictions]),
        np.array([p.rul for p in predictions]),
        np.array([p.rul_band.low for p in predictions]),
        np.array([bins.healthy + 1 if p.rul_band.high is None else p.rul_band.high for p in predictions]),
    )


def from_distribution(
    distribution: Floats, unseen: Unseen, estimator: Estimator, caution: Caution | None = None
) -> Answers:
    probabilities = distribution @ estimator.bins.states
    called = np.array([call_state(chances, DEFAULT_CRITICAL_THRESHOLD) for chances in probabilities.tolist()])
    for i in np.flatnonzero(called == HEALTHY):
        if caution and too_few_rows(caution, probabilities[i, CRITICAL], unseen.span[i], unseen.told[i]):
            called[i] = DEGRADING
    return Answers(unseen.rul, probabilities, called, *estimator.estimate(distribution, [0.9]))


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


def measure(answers: Answers, bins: RulBins) -> Metrics:
    error = answers.estimate - np.minimum(answers.rul, bins.healthy)
    truth = bins.state_of(answers.rul)
    confusion = np.bincount(3 * truth + answers.state, minlength=9).reshape(3, 3)
    either = confusion.sum(0) + confusion.sum(1)
    covered = answers.covered(bins)
    tenths = reliability(answers.probabilities, truth)
    return Metrics(
        windows=len(error),
        rmse=float(np.sqrt(np.mean(error**2))),
        rmse_uncapped=float(np.sqrt(np.mean((answers.estimate - answers.rul) ** 2))),
        # Saxena et al. (2008): a late estimate costs more than an early one.
        nasa_score=float(np.expm1(np.where(error < 0, -error / 13, error / 10).clip(max=50)).sum()),
        critical_recall=share(answers.state[truth == CRITICAL] == CRITICAL),
        critical_precision=share(truth[answers.state == CRITICAL] == CRITICAL),
        macro_f1=float(np.mean(2 * confusion.diagonal()[either > 0] / either[either > 0])),
        calibration_error=calibration_error(tenths),
        coverage=float(covered.mean()),
        width=float(np.mean(np.minimum(answers.high, bins.healthy) - answers.low)),
        coverage_by_state=[share(covered[truth == state]) for state in range(3)],
        confusion=confusion.tolist(),
        reliability=tenths,
    )


def reliability(probabilities: Floats, truth: Ints) -> list[tuple[float, float, int]]:
    """Mean confidence, accuracy and count in ten equal bins of the top class's probability."""
    confidence, right = probabilities.max(1), probabilities.argmax(1) == truth
    bins = np.minimum(confidence * 10, 9).astype(int)
    return [
        (float(confidence[bins == i].mean()), float(right[bins == i].mean()), int((bins == i).sum()))
        for i in np.unique(bins)
    ]


def calibration_error(bins: Sequence[tuple[float, float, int]]) -> float:
    confidence, accuracy, count = np.array(bins).T
    return float(np.average(np.abs(confidence - accuracy), weights=count))


def share(hits: Mask) -> float | None:
    return float(hits.mean()) if len(hits) else None
