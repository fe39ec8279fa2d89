"""Judging a model file on a fleet, through the service's own predictor."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from wearline.errors import BadInput
from wearline.scoring.prediction import Prediction
from wearline.scoring.predictor import Predictor
from wearline.window import Options, Window
from wearline_train.data.fleet import Asset, Fleet
from wearline_train.evaluate.faults import FaultResult, cases_in, fault_table
from wearline_train.evaluate.metrics import Answers, Metrics, from_predictions, measure
from wearline_train.evaluate.out_of_fold import OutOfFold, unpack

MOST_WINDOWS = 5_000


@dataclass(frozen=True)
class Scored:
    """The figures are over the windows that were answered. `refused` names the assets of the others."""

    answers: Answers
    metrics: Metrics
    by_subset: dict[str, Metrics]
    warned: int
    refused: list[str]


@dataclass(frozen=True)
class Evaluation:
    """`whole` and `short` are None when every asset with a known RUL was trained on.

    The fault table is then made on training assets, and `faults_held_out` is false.
    """

    out_of_fold: OutOfFold
    assets: int
    trained_on: int
    running: int
    whole: Scored | None
    short: Scored | None
    faults: list[FaultResult]
    faults_held_out: bool


def evaluate(predictor: Predictor, fleet: Fleet) -> Evaluation:
    spec, out_of_fold = predictor.spec, unpack(predictor.model)
    seen = set(out_of_fold.trained_on)
    known = [asset for asset in fleet.assets if asset.remaining is not None]
    if not known:
        raise BadInput("too_few_failures", "No asset has failed, so there is no RUL to compare with.")
    fresh = [asset for asset in known if asset.fingerprint(spec.layout) not in seen]
    critical, healthy = (cases_in(state, fresh or known, spec.bins) for state in ("critical", "healthy"))
    return Evaluation(
        out_of_fold,
        assets=len(fresh),
        trained_on=len(known) - len(fresh),
        running=len(fleet.assets) - len(known),
        whole=score(predictor, fresh) if fresh else None,
        short=score(predictor, fresh, spec.short_window) if fresh else None,
        faults=fault_table(predictor, critical, healthy) if critical else [],
        faults_held_out=bool(fresh),
    )


def score(predictor: Predictor, assets: Sequence[Asset], cycles: int | None = None) -> Scored | None:
    """Whole histories, or their last `cycles` cycles with no age. None if every window is refused."""
    ends = list(_ends(assets))
    dated = bool(predictor.spec.layout.period_seconds)

    def window(asset: Asset, row: int) -> Window:
        age = int(asset.cycles[row])
        rows = slice(np.searchsorted(asset.cycles, age - cycles, "right") if cycles else 0, row + 1)
        return Window(asset.readings[rows], asset.cycles[rows], None if cycles or dated else age, Options())

    outcomes = predictor.stream(window(*end) for end in tqdm(ends, "Scoring", unit="window", delay=2))
    results = list(zip(ends, outcomes, strict=True))
    answered = [(asset, row, outcome) for (asset, row), outcome in results if isinstance(outcome, Prediction)]
    if not answered:
        return None
    bins = predictor.spec.bins
    answers = from_predictions(
        [p for _, _, p in answered], [asset.rul[row] for asset, row, _ in answered], bins
    )
    subsets = np.array([asset.subset for asset, _, _ in answered])
    return Scored(
        answers,
        measure(answers, bins),
        {str(name): measure(answers[subsets == name], bins) for name in np.unique(subsets) if name},
        sum(bool(prediction.warnings) for _, _, prediction in answered),
        [asset.id for (asset, _), outcome in results if not isinstance(outcome, Prediction)],
    )


def _ends(assets: Sequence[Asset]) -> Iterator[tuple[Asset, int]]:
    """A test engine is judged at its last row, as is the custom, and a failed asset all through its life."""
    step = 1 + sum(len(asset.cycles) for asset in assets) // MOST_WINDOWS
    for asset in assets:
        last = len(asset.cycles) - 1
        for row in [last] if asset.remaining else range(last, -1, -step):
            yield asset, row
