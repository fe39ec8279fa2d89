"""From a prepared fleet to a calibrated blend of learners."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch

from wearline.arrays import Floats
from wearline.errors import BadInput
from wearline.model.spec import Caution
from wearline_train.learn.blend import blend, errors_of
from wearline_train.learn.calibration import fit_band_levels, fit_odds
from wearline_train.learn.caution import fit_age_doubt, fit_critical_threshold, fit_tolerances
from wearline_train.learn.folds import Folds, Windows
from wearline_train.learn.learners import NetworkLearner, TreeLearner, learn_network, learn_trees
from wearline_train.learn.losses import Loss, balanced_weights
from wearline_train.learn.training import Plan
from wearline_train.prepare.lives import Prepared

MOST_STEPS, FEWEST_STEPS = 6_000, 1_000
MOST_ROWS = 500  # of one life, past which more rows only repeat it
MOST_COMPARED = 40_000  # windows


@dataclass(frozen=True)
class Recipe:
    """The choices of a fit. With `steps` left out, it grows with the rows that lead up to failures."""

    gamma: float = 2.0
    poly: tuple[float, ...] = ()
    class_weights: Literal["balanced", "none"] | tuple[float, ...] = "balanced"
    seed: int = 0
    steps: int | None = None
    device: str = "cpu"
    learner: Literal["auto", "network", "trees"] = "auto"

    def plan(self, prepared: Prepared) -> Plan:
        weights = self.class_weights
        if isinstance(weights, str):
            weights = balanced_weights(prepared.state_counts) if weights == "balanced" else ()
        try:
            torch.empty(1, device=self.device)
        except (RuntimeError, AssertionError, ImportError):
            raise BadInput("invalid_device", f"torch cannot use the device {self.device!r} here.") from None
        failed = [life.asset for life in prepared.lives if life.asset.remaining is not None]
        rows = sum(min(MOST_ROWS, int((a.rul <= 2 * prepared.profile.bins.healthy).sum())) for a in failed)
        steps = self.steps or min(MOST_STEPS, max(FEWEST_STEPS, rows // 20))
        return Plan(Loss(self.gamma, self.poly, weights or None), steps, self.device)


@dataclass(frozen=True)
class Blend:
    """The learners' mean by `weights`, with each bin then multiplied by its `odds`, to sum to 1 again."""

    learners: Mapping[str, NetworkLearner | TreeLearner]
    weights: Mapping[str, float]
    odds: Floats

    @property
    def network(self) -> NetworkLearner | None:
        learner = self.learners.get("network")
        return learner if isinstance(learner, NetworkLearner) and "network" in self.weights else None

    def distribution(self, windows: Windows, *, together: bool = False) -> Floats:
        parts = (
            w * self.learners[name].distribution(windows, together=together)
            for name, w in self.weights.items()
        )
        mixed: Floats = sum(parts) * self.odds
        mixed /= mixed.sum(1, keepdims=True)
        return mixed


@dataclass(frozen=True)
class Ensemble:
    """`rmse` is that of each learner that was tried, out of fold."""

    folds: Folds
    plan: Plan
    blend: Blend
    rmse: dict[str, float]
    band_levels: list[tuple[float, float, float]]
    caution: Caution


def train_ensemble(prepared: Prepared, recipe: Recipe) -> Ensemble:
    """Everything after the learners is fitted to what they said of the assets that they did not see."""
    plan, folds, profile = recipe.plan(prepared), Folds(prepared, recipe.seed), prepared.profile
    learners: dict[str, NetworkLearner | TreeLearner] = {}
    if recipe.learner != "trees":
        learners["network"] = learn_network(folds, plan)
    if recipe.learner != "network":
        learners |= learn_trees(prepared, folds)

    bins, some = profile.bins, folds.windows(most=MOST_COMPARED)
    errors = {name: errors_of(learner.distribution(some), some, bins) for name, learner in learners.items()}
    rmse = {name: float(np.average(own[0] ** 2, weights=some.weight) ** 0.5) for name, own in errors.items()}
    weights, even = blend(errors, some, folds.machine[some.life]), np.ones(len(bins.edges), np.float32)
    blended = Blend(
        learners, weights, fit_odds(Blend(learners, weights, even).distribution(some), some, bins)
    )

    cuts = [folds.windows(cycles, 2) for cycles in (None, profile.short_window)]
    cases = [(windows, blended.distribution(windows)) for windows in cuts]
    threshold, doubt = fit_critical_threshold(*cases[0], bins), 1.0
    if network := blended.network:
        aged = [folds.windows(cycles, 5, aged=True) for cycles in (None, profile.short_window)]
        doubt = fit_age_doubt([folds.heads(network.members, w).doubt[0].numpy()[~w.repaired] for w in aged])

    def chances(windows: Windows) -> Floats:
        """As they are served: a single member's smallest ones are far smaller."""
        return np.asarray(blended.distribution(windows, together=True) @ bins.states)

    tolerances = fit_tolerances(folds, chances, profile.baseline_rows, threshold)
    return Ensemble(
        folds, plan, blended, rmse, fit_band_levels(cases, bins), Caution(threshold, doubt, tolerances)
    )
