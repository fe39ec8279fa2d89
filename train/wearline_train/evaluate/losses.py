"""`compare-losses`: each loss on the same folds, with small members."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import msgspec

from wearline.errors import BadInput
from wearline.model.spec import Caution
from wearline.scoring.distribution import Estimator
from wearline_train.evaluate.metrics import calibration_error, from_distribution, measure, reliability
from wearline_train.learn.ensemble import Recipe
from wearline_train.learn.export import write_atomically
from wearline_train.learn.folds import FOLDS, Folds
from wearline_train.learn.learners import NetworkLearner
from wearline_train.prepare.lives import Prepared

WIDTH, STEPS = 32, 1_500
COLUMNS = ["Critical recall", "Critical precision", "Macro F1", "RMSE"]
COLUMNS += ["Calibration, raw", "Calibration, corrected"]
Results = dict[str, list[list[float | None]]]  # a row of COLUMNS for each fold, by the name of a run


def recipes(seed: int, steps: int, device: str) -> Iterator[tuple[str, Recipe]]:
    def recipe(gamma: float, poly: tuple[float, ...] = (), *, weighted: bool = False) -> Recipe:
        return Recipe(gamma, poly, "balanced" if weighted else "none", seed, steps, device)

    yield "Cross-entropy", recipe(0)
    yield "Class weights", recipe(0, weighted=True)
    for gamma in (0.5, 1, 2, 3, 5):
        yield f"Focal, gamma {gamma}", recipe(gamma)
    yield "Focal, gamma 2, weights (default)", recipe(2, weighted=True)
    for name, gamma in (("cross-entropy", 0), ("focal", 2)):
        for e1 in (-1, 1, 2):
            yield f"Poly-1 on {name}, e1 {e1}", recipe(gamma, (e1,))


def compare_losses(prepared: Prepared, saved: Path, seed: int, steps: int | None, device: str) -> Results:
    """Each loss's results go into `saved` as it ends, and a later run on the same data takes them up."""
    results = _load(saved)
    write_atomically(saved, msgspec.json.encode(results))
    folds = Folds(prepared, seed, WIDTH)
    data = hashlib.sha256(repr(prepared.profile.bins).encode())
    for life in prepared.lives:
        data.update(life.scaled.tobytes() + life.asset.rul.tobytes())
    by_name = {}
    for name, recipe in recipes(seed, steps or STEPS, device):
        key = f"{name} {hashlib.sha256(data.digest() + repr(recipe).encode()).hexdigest()[:16]}"
        if key not in results:
            results[key] = _run(prepared, folds, name, recipe)
            write_atomically(saved, msgspec.json.encode(results))
        by_name[name] = results[key]
    return by_name


def _load(saved: Path) -> Results:
    try:
        return msgspec.json.decode(saved.read_bytes(), type=Results) if saved.exists() else {}
    except (OSError, msgspec.DecodeError):
        raise BadInput(
            "unreadable_file", f"{saved} does not hold results. Name another with --results."
        ) from None


def _run(prepared: Prepared, folds: Folds, name: str, recipe: Recipe) -> list[list[float | None]]:
    """No temperature is fitted, so that the last column shows the correction for the loss alone."""
    plan, bins = recipe.plan(prepared), prepared.profile.bins
    members, unseen = folds.train(plan, name), folds.windows(every=2)
    distribution = NetworkLearner(folds, members, plan.loss, (1, 1)).distribution(unseen)
    answers = from_distribution(distribution, unseen, Estimator(bins), Caution(0.5, 1, []))
    raw = folds.heads(members, unseen).state[0].softmax(1).numpy()
    rows = []
    for fold in range(FOLDS):
        own = folds.fold.numpy()[unseen.life] == fold
        f = measure(answers[own], bins)
        before = calibration_error(reliability(raw[own], bins.state_of(unseen.rul[own]), unseen.weight[own]))
        rows.append(
            [f.critical_recall, f.critical_precision, f.macro_f1, f.rmse, before, f.calibration_error]
        )
    return rows
