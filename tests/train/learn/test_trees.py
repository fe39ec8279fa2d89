import lightgbm
import numpy as np
import pytest
import torch
from sklearn.ensemble import ExtraTreesRegressor

from wearline_train.learn.blend import blend
from wearline_train.learn.tree_nodes import TreeSum, booster_nodes, forest_nodes
from wearline_train.learn.trees import KINDS, Examples, fit_trees
from wearline_train.prepare.censoring import known_weights
from wearline_train.prepare.lives import make_bins


@pytest.fixture(scope="module")
def table():
    """The last feature is missing only when asked."""
    rng = np.random.default_rng(0)
    x = rng.integers(-50, 50, (2, 600, 3)).astype(np.float32)
    y = x[0].sum(1) + 40 * (x[0, :, 0] > 0)
    x[0, ::5, :2] = x[1, ::3, 1:] = np.nan
    return x[0], y, x[1]


def test_the_operator_gives_what_lightgbm_does(table):
    x, y, asked = table
    booster = lightgbm.train({"verbose": -1, "num_iterations": 20, "num_threads": 1}, lightgbm.Dataset(x, y))
    found = TreeSum(booster_nodes(booster), 1)(torch.tensor(asked))[:, 0]
    assert found.numpy() == pytest.approx(booster.predict(asked), abs=1e-3)


def test_the_operator_gives_what_scikit_learn_does(table):
    x, y, asked = table
    forest = ExtraTreesRegressor(5, min_samples_leaf=3, random_state=0).fit(
        np.nan_to_num(x, nan=-70), np.c_[y, -y]
    )
    trees = TreeSum((forest_nodes(e.tree_, e.tree_.value[..., 0] / 5) for e in forest.estimators_), 2)
    assert trees(torch.tensor(asked)).numpy() == pytest.approx(
        forest.predict(np.nan_to_num(asked, nan=-70)), abs=1e-3
    )


@pytest.mark.parametrize("kind", KINDS)
def test_trees_find_a_known_hazard_from_assets_that_mostly_still_run(kind):
    rng, bins = np.random.default_rng(0), make_bins(7, 14)
    group = rng.integers(2, size=30_000)
    left, watched = rng.geometric(np.where(group, 0.05, 0.005)) - 1, rng.integers(0, 30, len(group))
    running, weight = left > watched, np.ones(len(group))
    rul = np.where(running, watched + 1, left)
    features = np.outer(group, [1, 1, 0, 0, 0]).astype(np.float32)
    examples = Examples(features, rul, running, weight, known_weights(rul, running, 14))
    (trees,) = fit_trees([kind], examples, bins, 0)
    chances = trees(torch.tensor([[0.0, 0, 0, 0, 0], [1, 1, 0, 0, 0]])).numpy() @ bins.states
    for (healthy, _, critical), hazard in zip(chances, (0.005, 0.05), strict=True):
        assert (healthy, critical) == pytest.approx(((1 - hazard) ** 15, 1 - (1 - hazard) ** 8), rel=0.12)


def test_learners_are_weighed_by_their_errors(windows_of):
    """For independent errors the best weights go by one over the variance."""
    rng, windows = np.random.default_rng(0), windows_of(np.zeros(20_000, int), 200)

    def weights(**spreads):
        return blend({n: rng.normal(0, s, (2, 20_000)) for n, s in spreads.items()}, windows, windows.life)

    assert weights(network=2, forest=1, boosting=9) == pytest.approx(
        {"network": 0.2, "forest": 0.8}, abs=0.03
    )
    assert weights(network=1, forest=6) == {"network": 1}


@pytest.mark.parametrize("kind", KINDS)
def test_leaving_out_sound_windows_leaves_a_rare_failure_as_rare(kind, monkeypatch):
    monkeypatch.setattr("wearline_train.learn.trees.MOST_SURVIVED", 6_000)
    monkeypatch.setattr("wearline_train.learn.trees.MOST_HEALTHY", 3_000)
    rng, bins = np.random.default_rng(1), make_bins(1, 3)
    group = rng.random(40_000) < 0.1
    failing, weight = rng.random(len(group)) < np.where(group, 0.2, 0.01), np.ones(len(group))
    rul = np.where(failing, rng.integers(4, size=len(group)), 9)
    features = np.outer(group, [1, 1, 0, 0, 0]).astype(np.float32)
    (trees,) = fit_trees([kind], Examples(features, rul, ~failing, weight, weight), bins, 0)
    healthy = trees(torch.tensor([[0.0, 0, 0, 0, 0], [1, 1, 0, 0, 0]]))[:, -1].numpy()
    assert 1 - healthy == pytest.approx([0.01, 0.2], rel=0.15)


def test_a_forest_finds_the_one_feature_that_tells_among_many_and_reads_it_finely():
    rng, bins = np.random.default_rng(0), make_bins(150, 500)
    rul, weight = rng.integers(500, size=3_000), np.ones(3_000)
    features = rng.integers(500, size=(3_000, 200)).astype(np.float32)
    features[:, 120] = rul
    (trees,) = fit_trees(
        ["forest"], Examples(*(x[:2_500] for x in (features, rul, rul < 0, weight, weight))), bins, 0
    )
    errors = trees(torch.tensor(features[2_500:])).numpy() @ bins.middles - rul[2_500:]
    assert 120 in trees.columns
    assert (len(trees.columns), errors.std() < 20) == (43, True)


def test_a_lead_that_rests_on_a_few_assets_earns_little_weight(windows_of):
    """The learners are equally good, but each errs by asset, and twelve assets cannot show that."""
    rng, windows = np.random.default_rng(0), windows_of(np.zeros(1_200, int), 12)

    def greatest():
        shared = rng.normal(0, 3, (2, 12))
        errors = {name: (shared + rng.normal(size=(2, 12)))[:, windows.life] for name in "abc"}
        return max(blend(errors, windows, windows.life).values())

    assert np.mean([greatest() for _ in range(20)]) < 0.5
