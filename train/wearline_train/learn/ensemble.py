"""From a prepared fleet to calibrated members, one for each fold."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch

from wearline.arrays import Floats
from wearline.errors import BadInput
from wearline.model.spec import Caution
from wearline_train.learn.calibration import distribution_of, fit_band_levels, fit_temperature
from wearline_train.learn.caution import fit_age_doubt, fit_tolerances
from wearline_train.learn.folds import Folds
from wearline_train.learn.losses import Loss, balanced_weights
from wearline_train.learn.network import Binned, Network, rul_distribution, stack
from wearline_train.learn.training import Plan
from wearline_train.prepare.lives import Prepared

MOST_STEPS, FEWEST_STEPS = 6_000, 1_000


@dataclass(frozen=True)
class Recipe:
    """The choices of a fit. With `steps` left out, it grows with the fleet."""

    gamma: float = 2.0
    poly: tuple[float, ...] = ()
    class_weights: Literal["balanced", "none"] | tuple[float, ...] = "balanced"
    seed: int = 0
    steps: int | None = None
    device: str = "cpu"

    def plan(self, prepared: Prepared) -> Plan:
        weights = self.class_weights
        if isinstance(weights, str):
            weights = balanced_weights(prepared.state_counts) if weights == "balanced" else ()
        try:
            torch.empty(1, device=self.device)
        except (RuntimeError, AssertionError, ImportError):
            raise BadInput("invalid_device", f"torch cannot use the device {self.device!r} here.") from None
        rows = sum(len(life.scaled) for life in prepared.lives)
        steps = self.steps or min(MOST_STEPS, max(FEWEST_STEPS, rows // 20))
        return Plan(Loss(self.gamma, self.poly, weights or None), steps, self.device)


@dataclass(frozen=True)
class Ensemble:
    folds: Folds
    members: list[Network]
    plan: Plan
    temperature: tuple[float, float]
    band_levels: list[tuple[float, float, float]]
    caution: Caution


def train_ensemble(prepared: Prepared, recipe: Recipe) -> Ensemble:
    """Calibration is on whole and short windows of the assets that each member did not see."""
    plan, folds = recipe.plan(prepared), Folds(prepared, recipe.seed)
    members, bins, short = folds.train(plan), prepared.profile.bins, prepared.profile.short_window
    cuts = [folds.unseen(members, cycles, every=2) for cycles in (None, short)]
    temperature = fit_temperature(cuts[0], plan.loss, folds.shape)
    cases = [(cut, distribution_of(cut.heads, plan.loss, folds.shape, temperature)) for cut in cuts]

    def chances(binned: Binned) -> Floats:
        """Those of the members' mean, which is served: a single member's smallest ones are far smaller."""
        distribution = rul_distribution(joined(binned), plan.loss, folds.shape, temperature).mean(0)
        return np.asarray(distribution.numpy() @ bins.states)

    joined, aged = stack(members), [folds.unseen(members, cycles, 5, aged=True) for cycles in (None, short)]
    caution = Caution(fit_age_doubt(aged), fit_tolerances(folds, chances, prepared.profile.baseline_rows))
    return Ensemble(folds, members, plan, temperature, fit_band_levels(cases, bins), caution)
