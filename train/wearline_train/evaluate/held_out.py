"""Judging a model file on a fleet, through the service's own predictor."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from tqdm import tqdm

from wearline.arrays import Floats, Ints
from wearline.model.spec import RulBins
from wearline.scoring.prediction import Prediction
from wearline.scoring.predictor import Predictor
from wearline.window import Options, Window
from wearline_train.data.fleet import Asset, Fleet
from wearline_train.evaluate.faults import FaultResult, cases_in, fault_table
from wearline_train.evaluate.maintenance import Record, order_horizon, record_life
from wearline_train.evaluate.metrics import Answers, Metrics, from_predictions, measure
from wearline_train.evaluate.out_of_fold import OutOfFold, unpack
from wearline_train.prepare.censoring import known_weights

MOST_WINDOWS = 5_000


@dataclass(frozen=True)
class Scored:
    """The metrics are over the windows that were answered. `refused` names the assets of the others.

    `records` are of the lives that ended in failure, if those were judged all through.
    """

    answers: Answers
    metrics: Metrics
    by_subset: dict[str, Metrics]
    warned: int
    refused: list[str]
    records: list[Record]


@dataclass(frozen=True)
class Evaluation:
    """`assets` have rows that were not trained on. Of those, `continued` have earlier ones that were, and
    `running` did not fail. `whole` and `short` are None if no such row has a known state.

    The fault table is made on training assets if no other failed, and `faults_held_out` is then false.
    """

    out_of_fold: OutOfFold
    assets: int
    trained_on: int
    continued: int
    running: int
    whole: Scored | None
    short: Scored | None
    faults: list[FaultResult]
    faults_held_out: bool


def evaluate(predictor: Predictor, fleet: Fleet, lead: int = 0) -> Evaluation:
    spec, out_of_fold = predictor.spec, unpack(predictor.model)
    seen = [(asset, out_of_fold.rows_seen(asset, spec.layout)) for asset in fleet.assets]
    fresh = [(asset, rows) for asset, rows in seen if rows < len(asset.cycles)]
    assets, first_rows = [asset for asset, _ in fresh], [rows for _, rows in fresh]
    failed = [asset for asset in assets if asset.remaining is not None]
    critical, healthy = (
        cases_in(state, failed or fleet.assets, spec.bins) for state in ("critical", "healthy")
    )
    return Evaluation(
        out_of_fold,
        assets=len(fresh),
        trained_on=len(seen) - len(fresh),
        continued=sum(map(bool, first_rows)),
        running=len(fresh) - len(failed),
        whole=score(predictor, assets, None, first_rows, lead) if fresh else None,
        short=score(predictor, assets, spec.short_window, first_rows) if fresh else None,
        faults=fault_table(predictor, critical, healthy) if critical else [],
        faults_held_out=bool(failed),
    )


def score(
    predictor: Predictor,
    assets: Sequence[Asset],
    cycles: int | None = None,
    first_rows: Sequence[int] = (),
    lead: int = 0,
) -> Scored | None:
    """Whole histories, or their last `cycles` cycles with no age, that end at or after `first_rows`.

    None if no window with a known state is answered.
    """
    spec, bins = predictor.spec, predictor.spec.bins
    life, row, weight = _ends(assets, first_rows or [0] * len(assets), bins)
    options = Options(horizon=order_horizon(bins, lead))

    def window(asset: Asset, row: int) -> Window:
        age = int(asset.cycles[row])
        rows = slice(np.searchsorted(asset.cycles, age - cycles, "right") if cycles else 0, row + 1)
        stated = None if cycles else asset.stated_age(spec.layout, row)
        return Window(asset.readings[rows], asset.cycles[rows], stated, options)

    ends = [(assets[i], at) for i, at in zip(life.tolist(), row.tolist(), strict=True)]
    outcomes = list(predictor.stream(window(*end) for end in tqdm(ends, "Scoring", unit="window", delay=2)))
    if not (predictions := [outcome for outcome in outcomes if isinstance(outcome, Prediction)]):
        return None
    answered = np.array([isinstance(outcome, Prediction) for outcome in outcomes])
    facts = [(a.rul[at], a.remaining is None, a.cycles[at], a.subset) for a, at in compress(ends, answered)]
    rul, running, age, subsets = map(np.array, zip(*facts, strict=True))
    answers, life = from_predictions(predictions, rul, running, weight[answered], bins), life[answered]
    # Only the chance for the lead time is asked for, and only that is read from a record.
    chance = np.outer([p.failure_probability for p in predictions], np.ones(bins.critical_bins))
    whole_lives = [life == i for i in np.unique(life[~running]) if not assets[i].cut_short]
    return Scored(
        answers,
        measure(answers, bins),
        {str(name): measure(answers[subsets == name], bins) for name in np.unique(subsets) if name},
        sum(bool(prediction.warnings) for prediction in predictions),
        [asset.id for asset, _ in compress(ends, ~answered)],
        [record_life(answers[own], age[own], chance[own], False) for own in whole_lives],
    )


def _ends(assets: Sequence[Asset], first_rows: Sequence[int], bins: RulBins) -> tuple[Ints, Ints, Floats]:
    """The asset, last row and weight of each window.

    A test engine is judged at its last row, as is the custom, and any other asset all through its life.
    """
    rows = [
        np.arange(len(a.cycles))[-1 if a.cut_short else first :]
        for a, first in zip(assets, first_rows, strict=True)
    ]
    life, row = np.arange(len(assets)).repeat(list(map(len, rows))), np.concatenate(rows)
    rul = np.concatenate([asset.rul[own] for asset, own in zip(assets, rows, strict=True)])
    running = np.array([asset.remaining is None for asset in assets])[life]
    elapsed = np.concatenate([a.cycles[own] - a.cycles[0] + 1 for a, own in zip(assets, rows, strict=True)])
    weight = known_weights(rul, running, bins.healthy, elapsed)
    # The rows before a failure may be few, so they are thinned apart from the others.
    for group in (rul <= bins.healthy, rul > bins.healthy):
        own = np.flatnonzero(group & (weight > 0))
        step = 1 + len(own) // MOST_WINDOWS
        weight[own] *= step * (np.arange(len(own)) % step == 0)
    return life[weight > 0], row[weight > 0], weight[weight > 0]
