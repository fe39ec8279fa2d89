"""The out-of-fold results of a fit, which travel in the model file."""

import base64
import lzma

import msgspec
import numpy as np
from msgspec import Struct

from wearline.arrays import Floats
from wearline.model.file import Model
from wearline.scoring.distribution import Estimator
from wearline_train.evaluate.age_only import expected_rul
from wearline_train.evaluate.maintenance import Record, record_life
from wearline_train.evaluate.metrics import Answers, Metrics, from_distribution, measure, reliability
from wearline_train.learn.calibration import distribution_of
from wearline_train.learn.ensemble import Ensemble
from wearline_train.learn.folds import FOLDS, Folds, Unseen
from wearline_train.prepare.clean import Life
from wearline_train.prepare.lives import Prepared

KEY = "wearline.held_out"
MOST_RECORDS = 1_000


class Track(Struct):
    """True RUL and what was predicted, for a sample of windows."""

    rul: list[int]
    estimate: list[float]
    low: list[int]
    high: list[int]


class OutOfFold(Struct):
    """Every figure comes from the one member that did not train on the asset.

    `by_length` has the figures for windows cut to so many cycles, with no age. `raw_reliability` is that of
    the softmax before its correction for the loss. `trained_on` holds the assets' fingerprints.
    """

    assets: int
    whole: Metrics
    by_length: dict[int, Metrics]
    raw_reliability: list[tuple[float, float, int]]
    age_only_rmse: float
    scatter: Track
    lives: list[Track]
    records: list[Record]
    trained_on: list[str]

    def pack(self) -> dict[str, str]:
        return {KEY: base64.b64encode(lzma.compress(msgspec.msgpack.encode(self))).decode()}


def unpack(model: Model) -> OutOfFold:
    packed = model.session.get_modelmeta().custom_metadata_map[KEY]
    return msgspec.msgpack.decode(lzma.decompress(base64.b64decode(packed)), type=OutOfFold)


def judge_out_of_fold(prepared: Prepared, ensemble: Ensemble) -> OutOfFold:
    profile, lives, folds, bins = prepared.profile, prepared.lives, ensemble.folds, prepared.profile.bins
    estimator = Estimator(bins, ensemble.band_levels)

    def ask(cycles: int | None, every: int) -> tuple[Unseen, Floats, Answers]:
        unseen = folds.unseen(ensemble.members, cycles, every)
        distribution = distribution_of(unseen.heads, ensemble.plan.loss, folds.shape, ensemble.temperature)
        return (
            unseen,
            distribution,
            from_distribution(distribution, unseen, estimator, ensemble.caution),
        )

    short = profile.short_window
    lengths = sorted({1, max(1, short // 6), max(1, short // 3), short, 2 * short, 4 * short})
    by_length = {cycles: measure(ask(cycles, 3)[2], bins) for cycles in lengths}
    unseen, distribution, answers = ask(None, 1)
    each = np.split(np.arange(len(unseen.life)), np.flatnonzero(np.diff(unseen.life)) + 1)
    records = [
        record_life(answers[rows], unseen.age[rows], distribution[rows], bool(unseen.repaired[rows[0]]), bins)
        for rows in each[:: 1 + len(each) // MOST_RECORDS]
    ]
    by_life = sorted(each, key=len)
    examples = [by_life[i] for i in np.unique(np.linspace(0, len(each) - 1, 6).astype(int))]
    return OutOfFold(
        assets=len(each),
        whole=measure(answers, bins),
        by_length=by_length,
        raw_reliability=reliability(unseen.heads.state[0].softmax(1).numpy(), bins.state_of(unseen.rul)),
        age_only_rmse=_age_only_rmse(lives, folds, unseen, bins.healthy),
        scatter=track(answers[np.random.default_rng(0).permutation(len(unseen.rul))[:1500]]),
        lives=[track(answers[rows[:: 1 + len(rows) // 250]]) for rows in examples],
        records=records,
        trained_on=sorted(life.asset.fingerprint(profile.layout) for life in lives),
    )


def track(answers: Answers) -> Track:
    return Track(
        answers.rul.tolist(), answers.estimate.round(1).tolist(), answers.low.tolist(), answers.high.tolist()
    )


def _age_only_rmse(lives: list[Life], folds: Folds, unseen: Unseen, healthy: int) -> float:
    """The error of the RUL that the other folds' lives lead one to expect from age alone."""
    ends = np.array([life.asset.cycles[-1] for life in lives])
    failed = np.array([life.asset.remaining is not None for life in lives])
    fold_of, estimate = folds.fold.numpy(), np.zeros(len(unseen.rul))
    for fold in range(FOLDS):
        others, rows = fold_of != fold, fold_of[unseen.life] == fold
        estimate[rows] = expected_rul(ends[others], failed[others], unseen.age[rows], healthy)
    return float(np.sqrt(np.mean((estimate - np.minimum(unseen.rul, healthy)) ** 2)))
