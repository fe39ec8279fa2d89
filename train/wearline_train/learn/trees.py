"""Five kinds of tree ensemble, each giving a distribution over a few stretches of RUL.

Three boost the hazard: the chance of failing in a stretch, having reached it. That learns from a running
asset for as long as it was watched. Two are forests, whose leaves hold the RULs of the windows in them.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import torch
from sklearn.ensemble import ExtraTreesRegressor
from torch import Tensor, nn

from wearline.arrays import Floats, Ints, Mask
from wearline.model.spec import RulBins
from wearline_train.learn.features import TIMING
from wearline_train.learn.tree_nodes import Node, TreeSum, booster_nodes, forest_nodes

MOST_SURVIVED = 70_000  # pairs of a window and a stretch that it outlived
MOST_HEALTHY = 16_000  # windows in a forest
FOREST_TREES = 40
FINER = 3  # a forest's leaves hold so many times as many stretches as its splits heed


class Kind(NamedTuple):
    """It sees so many of the features that tell most: with few assets, the rest only tell those apart.

    `stretches` are the most that the critical and the degrading RULs are cut into.
    """

    forest: bool
    features: int
    settings: dict[str, Any]
    stretches: tuple[int, int] = (5, 9)


AT_RANDOM = {"num_iterations": 220, "lambda_l2": 1, "max_bin": 63, "extra_trees": True}
KINDS = {
    # For sharp signs, for few and noisy lives, and for rare failures.
    "boosting": Kind(False, 64, {"num_iterations": 150, "num_leaves": 15, "lambda_l2": 5}),
    "random boosting": Kind(False, 160, AT_RANDOM | {"num_leaves": 31}),
    "state boosting": Kind(False, 64, AT_RANDOM | {"num_leaves": 15}, (1, 1)),
    # For steady wear, and for erratic wear.
    "forest": Kind(True, 40, {"max_features": 0.8, "min_samples_leaf": 4, "max_leaf_nodes": 700}),
    "coarse forest": Kind(True, 64, {"max_features": 0.4, "min_samples_leaf": 25, "max_leaf_nodes": 200}),
}


class Examples(NamedTuple):
    """`rul` is the least that it can be if `running`. `known` is `weight`, but for those of unknown state."""

    features: Floats
    rul: Ints
    running: Mask
    weight: Floats
    known: Floats


def stretch_edges(kind: Kind, bins: RulBins, finer: int = 1) -> Ints:
    """Some of the bins' edges, with both thresholds among them."""
    critical = np.linspace(0, bins.critical_bins, finer * kind.stretches[0] + 1)
    degrading = np.linspace(bins.critical_bins, len(bins.edges) - 1, finer * kind.stretches[1] + 1)
    return np.array([bins.edges[i] for i in np.unique(np.r_[critical, degrading].round().astype(int))])


class Trees(nn.Module):
    """Features [B, F] to the distribution [B, bin]. Without `prior`, the trees give each stretch's share."""

    def __init__(
        self, kind: Kind, columns: Ints, bins: RulBins, trees: TreeSum, prior: Floats | None
    ) -> None:
        super().__init__()
        edges, self.columns = stretch_edges(kind, bins, FINER if kind.forest else 1), torch.tensor(columns)
        self.trees, self.prior = trees, None if prior is None else torch.tensor(prior, dtype=torch.float32)
        self.stretches = torch.tensor(_stretch_features(edges))
        self.before = torch.ones(len(edges) - 1, len(edges)).triu(1)
        within = (np.searchsorted(edges, bins.edges, "right") - 1 == np.arange(len(edges))[:, None]) * np.r_[
            np.diff(bins.edges), 1
        ]
        self.spread = torch.tensor(within / within.sum(1, keepdims=True), dtype=torch.float32)

    def forward(self, features: Tensor, label: int = 0) -> Tensor:
        features = features.index_select(1, self.columns)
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


def fit_trees(names: Iterable[str], examples: Examples, bins: RulBins, seed: int) -> Iterator[Trees]:
    (ranked, wear), timing = _survey(examples, bins, seed), np.arange(examples.features.shape[1])[-TIMING:]
    # Sound windows are too many to keep, and those that look worn are the ones to learn from.
    worth = examples.weight * (wear + np.average(wear, weights=examples.weight) + 1e-9)
    for kind in map(KINDS.__getitem__, names):
        columns = np.r_[np.sort(ranked[: kind.features]), timing]
        own = examples._replace(features=examples.features[:, columns])
        fit = _fit_forest if kind.forest else _fit_booster
        yield Trees(kind, columns, bins, *fit(kind, own, worth, bins, seed))


def _thin(worth: Floats, most: int, seed: int) -> Floats:
    """Keeps about `most`, each with a chance that goes by its worth. Gives one over that chance, or 0."""
    if np.count_nonzero(worth) <= most:
        return np.sign(worth)
    chance = worth
    for _ in range(8):
        chance = np.minimum(chance * most / chance.sum(), 1)
    return np.divide(
        1, chance, np.zeros(worth.shape), where=np.random.default_rng(seed).random(worth.shape) < chance
    )


def _boost(settings: dict[str, Any], data: lightgbm.Dataset, seed: int) -> lightgbm.Booster:
    """One thread makes the trees the same on any number of cores."""
    steady = {"seed": seed % 2**31, "num_threads": 1, "force_col_wise": True, "verbose": -1}
    return lightgbm.train(steady | settings, data)


def _survey(examples: Examples, bins: RulBins, seed: int) -> tuple[Ints, Floats]:
    """A quick regression gives the sensors' features in order of gain, and how worn each example looks."""
    known = examples.known > 0
    wear = 1 - np.minimum(examples.rul[known] / (bins.healthy + 1), 1)
    data = lightgbm.Dataset(examples.features[known], wear, weight=examples.known[known])
    quick = {"num_iterations": 60, "learning_rate": 0.12, "num_leaves": 15, "max_bin": 63}
    booster = _boost(quick | {"feature_fraction": 0.3}, data, seed)
    ranked = np.argsort(-booster.feature_importance("gain")[:-TIMING], kind="stable")
    return ranked, np.maximum(booster.predict(examples.features, num_threads=1), 0)


def _fit_booster(
    kind: Kind, examples: Examples, worth: Floats, bins: RulBins, seed: int
) -> tuple[TreeSum, Floats]:
    edges, rul, running = stretch_edges(kind, bins), examples.rul[:, None], examples.running[:, None]
    failed = ~running & (edges[:-1] <= rul) & (rul < edges[1:])
    # An asset that was watched through most of a stretch counts as having outlived it.
    survived = np.where(running, 2 * rul > edges[:-1] + edges[1:], rul >= edges[1:])
    stands_for = failed + _thin(survived * worth[:, None], MOST_SURVIVED, seed)
    window, stretch = np.nonzero(stands_for)
    label, weight = failed[window, stretch], examples.weight[window] * stands_for[window, stretch]
    widths = np.diff(edges)
    prior = np.log(widths * (weight @ label + 1e-9) / ((weight * widths[stretch]) @ ~label + 1e-9))
    features = _with_stretch(
        torch.tensor(examples.features[window]), torch.tensor(_stretch_features(edges)[stretch])
    )
    data = lightgbm.Dataset(
        features.numpy(), label, weight=weight / weight[label].mean(), init_score=prior[stretch]
    )
    settings = {"objective": "binary", "learning_rate": 0.06, "feature_fraction": 0.5, "max_delta_step": 3}
    return TreeSum(booster_nodes(_boost(settings | kind.settings, data, seed)), 1), prior


def _fit_forest(
    kind: Kind, examples: Examples, worth: Floats, bins: RulBins, seed: int
) -> tuple[TreeSum, None]:
    """Splits minimise the squared error of the chance of reaching each stretch, summed over cycles."""
    edges, fine, far = (
        stretch_edges(kind, bins),
        stretch_edges(kind, bins, FINER),
        examples.rul > bins.healthy,
    )
    weight = examples.known * (~far + _thin(far * worth, MOST_HEALTHY, seed))
    features, rul, weight = examples.features[weight > 0], examples.rul[weight > 0], weight[weight > 0]
    # The library sends missing values either way at random. Below all others, they can be set apart.
    low, high = (np.nan_to_num(reduce(features, 0)) for reduce in (np.fmin.reduce, np.fmax.reduce))
    features = np.where(np.isnan(features), np.floor(low - (high - low) / 8) - 1, features)
    forest = ExtraTreesRegressor(FOREST_TREES, random_state=seed % 2**32, **kind.settings)
    forest.fit(features, (rul[:, None] >= edges[1:]) * np.sqrt(np.diff(edges)), weight)
    stretch = np.searchsorted(fine, rul, "right") - 1

    def nodes(tree: Any) -> list[Node]:
        held = np.zeros((tree.tree_.node_count, len(fine)))
        np.add.at(held, (tree.apply(features), stretch), weight)
        return forest_nodes(tree.tree_, held / (FOREST_TREES * held.sum(1, keepdims=True) + 1e-300))

    return TreeSum(map(nodes, forest.estimators_), len(fine)), None
