"""The out-of-fold results of a fit, which travel in the model file."""

import base64
import lzma

import msgspec
import numpy as np
from msgspec import Struct

from wearline.arrays import Floats
from wearline.model.file import Model
from wearline.model.spec import Layout
from wearline.scoring.distribution import Estimator
from wearline_train.data.fleet import Asset
from wearline_train.evaluate.age_only import expected_rul
from wearline_train.evaluate.maintenance import Record, record_life
from wearline_train.evaluate.metrics import Answers, Metrics, from_distribution, measure, reliability
from wearline_train.learn.ensemble import Ensemble
from wearline_train.learn.folds import FOLDS, MOST_HELD_OUT, Folds, Windows
from wearline_train.prepare.clean import Life
from wearline_train.prepare.lives import Prepared

KEY = "wearline.held_out"
MOST_RECORDS = 1_000
MOST_FOR_TREES = 50_000  # windows


class Track(Struct):
    """True RUL and what was predicted, for a sample of windows."""

    rul: list[int]
    estimate: list[float]
    low: list[int]
    high: list[int]


class OutOfFold(Struct):
    """Every figure comes from learners that did not train on the asset.

    `by_length` has the figures for windows cut to so many cycles, with no age. `raw_reliability` is that of
    the softmax before its correction for the loss. `trained_on` holds the assets' fingerprints,
    and `trained_rows` gives for each the length and fingerprint of every life that began so.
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
    trained_rows: dict[str, list[tuple[int, str]]] = {}
    running: int = 0
    learners: dict[str, tuple[float, float]] = {}  # each one's RMSE, and its weight
    critical_threshold: float = 0.5

    def rows_seen(self, asset: Asset, layout: Layout) -> int:
        """How many of the asset's oldest rows were trained on."""
        first, rows = asset.fingerprint(layout), len(asset.cycles)
        if (alike := self.trained_rows.get(first)) is None:
            return rows * (first in self.trained_on)
        if len(alike) == 1:  # so its first rows are enough to know it by
            return min(rows, alike[0][0])
        return max(
            (n for n, whole in alike if n <= rows and asset.fingerprint(layout, n) == whole), default=0
        )

    def pack(self) -> dict[str, str]:
        return {KEY: base64.b64encode(lzma.compress(msgspec.msgpack.encode(self))).decode()}


def unpack(model: Model) -> OutOfFold:
    packed = model.session.get_modelmeta().custom_metadata_map[KEY]
    return msgspec.msgpack.decode(lzma.decompress(base64.b64decode(packed)), type=OutOfFold)


def judge_out_of_fold(prepared: Prepared, ensemble: Ensemble) -> OutOfFold:
    profile, lives, folds, bins = prepared.profile, prepared.lives, ensemble.folds, prepared.profile.bins
    estimator = Estimator(bins, ensemble.band_levels)

    def ask(cycles: int | None, every: int) -> tuple[Windows, Floats, Answers]:
        windows = folds.windows(
            cycles,
            every,
            most=MOST_HELD_OUT if ensemble.blend.weights.keys() == {"network"} else MOST_FOR_TREES,
        )
        distribution = ensemble.blend.distribution(windows)
        return windows, distribution, from_distribution(distribution, windows, estimator, ensemble.caution)

    short = profile.short_window
    lengths = sorted({1, max(1, short // 6), max(1, short // 3), short, 2 * short, 4 * short})
    by_length = {cycles: measure(ask(cycles, 3)[2], bins) for cycles in lengths}
    windows, distribution, answers = ask(None, 1)
    failed = np.flatnonzero(~windows.running)
    each = np.split(failed, np.flatnonzero(np.diff(windows.life[failed])) + 1)
    chance = distribution[:, : bins.critical_bins].cumsum(1)
    records = [
        record_life(answers[rows], windows.age[rows], chance[rows], bool(windows.repaired[rows[0]]))
        for rows in each[:: 1 + len(each) // MOST_RECORDS]
    ]
    by_life, raw = sorted(each, key=len), []
    examples = [by_life[i] for i in np.unique(np.linspace(0, len(each) - 1, 6).astype(int))]
    if network := ensemble.blend.network:
        softmax = folds.heads(network.members, windows).state[0].softmax(1).numpy()
        raw = reliability(softmax, bins.state_of(windows.rul), windows.weight)
    trained_rows: dict[str, list[tuple[int, str]]] = {}
    for asset in (life.asset for life in lives):
        whole = len(asset.cycles), asset.fingerprint(profile.layout, len(asset.cycles))
        trained_rows.setdefault(asset.fingerprint(profile.layout), []).append(whole)
    return OutOfFold(
        assets=len(each),
        whole=measure(answers, bins),
        by_length=by_length,
        raw_reliability=raw,
        age_only_rmse=_age_only_rmse(lives, folds, windows, bins.healthy),
        scatter=track(answers[np.random.default_rng(0).permutation(failed)[:1500]]),
        lives=[track(answers[rows[:: 1 + len(rows) // 250]]) for rows in examples],
        records=records,
        trained_on=sorted(trained_rows),
        trained_rows=trained_rows,
        running=len(lives) - len(each),
        learners={name: (rmse, ensemble.blend.weights.get(name, 0)) for name, rmse in ensemble.rmse.items()},
        critical_threshold=ensemble.caution.critical_threshold,
    )


def track(answers: Answers) -> Track:
    return Track(
        answers.rul.tolist(), answers.estimate.round(1).tolist(), answers.low.tolist(), answers.high.tolist()
    )


def _age_only_rmse(lives: list[Life], folds: Folds, unseen: Windows, healthy: int) -> float:
    """The error of the RUL that the other folds' lives lead one to expect from age alone."""
    ends = np.array([life.asset.cycles[-1] + (life.asset.remaining or 0) for life in lives])
    failed = np.array([life.asset.remaining is not None for life in lives])
    fold_of, estimate = folds.fold.numpy(), np.zeros(len(unseen.rul))
    for fold in range(FOLDS):
        others, rows = fold_of != fold, fold_of[unseen.life] == fold
        if rows.any():
            estimate[rows] = expected_rul(ends[others], failed[others], unseen.age[rows], healthy)
    return float(np.average((estimate - np.minimum(unseen.rul, healthy)) ** 2, weights=unseen.weight) ** 0.5)
