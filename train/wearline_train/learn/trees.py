"""Four kinds of tree ensemble, each giving a distribution over a few stretches of RUL.

Two boost the hazard: the chance of failing in a stretch, having reached it. That learns from a running asset
for as long as it was watched. One picks its splits exactly, which suits sharp signs, and one at random, which
suits few and noisy lives. Two are forests, whose leaves hold the RULs of the windows that reach them.
Small leaves suit steady wear, and large ones rare failures.
"""

from typing import Any, NamedTuple

import lightgbm
import numpy as np
import torch
from sklearn.ensemble import ExtraTreesRegressor
from torch import Tensor, nn

from wearline.arrays import Floats, Ints, Mask
from wearline.model.spec import RulBins
from wearline_train.learn.tree_nodes import TreeSum, booster_nodes, forest_nodes

CRITICAL_STRETCHES, DEGRADING_STRETCHES = 5, 9  # at most
MOST_SURVIVED = 70_000  # pairs of a window and a stretch that it outlived
BOOSTERS: dict[str, dict[str, Any]] = {
    "boosting": {"num_iterations": 150, "num_leaves": 15, "lambda_l2": 5, "max_bin": 255},
    "random boosting": {
        "num_iterations": 220,
        "num_leaves": 31,
        "lambda_l2": 1,
        "max_bin": 63,
        "extra_trees": True,
    },
}
FOREST_TREES = 40
FORESTS = {
    "forest": {"min_samples_leaf": 4, "max_leaf_nodes": 700},
    "coarse forest": {"min_samples_leaf": 25, "max_leaf_nodes": 200},
}
KINDS = (*BOOSTERS, *FORESTS)


class Examples(NamedTuple):
    """`rul` is the least that it can be if `running`. `known` is `weight`, but for those of unknown state."""

    features: Floats
    rul: Ints
    running: Mask
    weight: Floats
    known: Floats


def stretch_edges(bins: RulBins) -> Ints:
    """Some of the bins' edges, with both thresholds among them."""
    critical = np.linspace(0, bins.critical_bins, CRITICAL_STRETCHES + 1)
    degrading = np.linspace(bins.critical_bins, len(bins.edges) - 1, DEGRADING_STRETCHES + 1)
    return np.array([bins.edges[i] for i in np.unique(np.r_[critical, degrading].round().astype(int))])


class Trees(nn.Module):
    """Features [B, F] to the distribution [B, bin]. Without `prior`, the trees give each stretch's share."""

    def __init__(self, trees: TreeSum, bins: RulBins, prior: Floats | None = None) -> None:
        super().__init__()
        edges = stretch_edges(bins)
        self.trees, self.prior = trees, None if prior is None else torch.tensor(prior, dtype=torch.float32)
        self.stretches = torch.tensor(_stretch_features(edges))
        self.before = torch.ones(len(edges) - 1, len(edges)).triu(1)
        within = (np.searchsorted(edges, bins.edges, "right") - 1 == np.arange(len(edges))[:, None]) * np.r_[
            np.diff(bins.edges), 1
        ]
        self.spread = torch.tensor(within / within.sum(1, keepdims=True), dtype=torch.float32)

    def forward(self, features: Tensor, label: int = 0) -> Tensor:
        if self.prior is None:
            return self.trees(features, label) @ self.spread
        count = len(self.stretches)
        each = _with_stretch(features[:, None].expand(-1, count, -1), self.stretches)
        logits = self.trees(each.flatten(0, 1), label).view(-1, count) + self.prior
        reaching = (-nn.functional.softplus(logits) @ self.before).exp()
        return (reaching * nn.functional.pad(logits.sigmoid(), (0, 1), value=1)) @ self.spread


def _stretch_features(edges: Ints) -> Floats:
    return np.column_stack([np.arange(len(edges) - 1), edges[:-1]]).astype(np.float32)


def _with_stretch(features: Tensor, stretch: Tensor) -> Tensor:
    """Adds the number of a stretch, and the age at which the asset would reach it."""
    return torch.cat([features, features[..., -1:] * torch.tensor([0.0, 1]) + stretch], -1)


def fit_trees(kind: str, examples: Examples, bins: RulBins, seed: int) -> Trees:
    return (_fit_forest if kind in FORESTS else _fit_booster)(kind, examples, bins, seed)


def _fit_booster(kind: str, examples: Examples, bins: RulBins, seed: int) -> Trees:
    edges, rul, running = stretch_edges(bins), examples.rul[:, None], examples.running[:, None]
    failed = ~running & (edges[:-1] <= rul) & (rul < edges[1:])
    # An asset that was watched through most of a stretch counts as having outlived it.
    survived = np.where(running, 2 * rul > edges[:-1] + edges[1:], rul >= edges[1:])
    kept = min(1, MOST_SURVIVED / max(survived.sum(), 1))
    window, stretch = np.nonzero(
        failed | (survived & (np.random.default_rng(seed).random(failed.shape) < kept))
    )
    label = failed[window, stretch]
    weight = examples.weight[window] / np.where(label, 1, kept)
    widths = np.diff(edges)
    prior = np.log(widths * (weight @ label + 1e-9) / ((weight * widths[stretch]) @ ~label + 1e-9))
    features = _with_stretch(
        torch.tensor(examples.features[window]), torch.tensor(_stretch_features(edges)[stretch])
    )
    data = lightgbm.Dataset(features.numpy(), label, weight=weight / weight.mean(), init_score=prior[stretch])
    settings = {"objective": "binary", "learning_rate": 0.06, "feature_fraction": 0.5, "max_delta_step": 3}
    # One thread makes the trees the same on any number of cores.
    settings |= {"seed": seed % 2**31, "num_threads": 1, "force_col_wise": True, "verbose": -1}
    return Trees(TreeSum(booster_nodes(lightgbm.train(settings | BOOSTERS[kind], data)), 1), bins, prior)


def _fit_forest(kind: str, examples: Examples, bins: RulBins, seed: int) -> Trees:
    """Splits minimise the squared error of the chance of reaching each stretch, summed over cycles."""
    edges, known = stretch_edges(bins), examples.known > 0
    scale = np.sqrt(np.diff(edges))
    forest = ExtraTreesRegressor(FOREST_TREES, max_features=0.3, random_state=seed % 2**32, **FORESTS[kind])
    forest.fit(
        examples.features[known], (examples.rul[known, None] >= edges[1:]) * scale, examples.known[known]
    )

    def shares(tree: Any) -> Floats:
        reaching = (tree.value[..., 0] / scale).round(9)
        found: Floats = -np.diff(reaching, prepend=1, append=0) / FOREST_TREES
        return found

    return Trees(
        TreeSum((forest_nodes(e.tree_, shares(e.tree_)) for e in forest.estimators_), len(edges)), bins
    )
