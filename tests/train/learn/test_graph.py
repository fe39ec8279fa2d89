"""The graph repeats in torch what `Scaler`, `Fusion` and `Samples` do. These hold the two equal."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from wearline import Predictor, WearlineError
from wearline.model.scaling import Scaler
from wearline_train.learn.ensemble import Blend
from wearline_train.learn.export import export, write_atomically
from wearline_train.learn.folds import Folds
from wearline_train.learn.graph import Served
from wearline_train.learn.learners import NetworkLearner, learn_trees
from wearline_train.learn.losses import Loss
from wearline_train.learn.network import Network, rul_distribution
from wearline_train.prepare.lives import prepare


def members(shape):
    return [Network(shape, torch.Generator().manual_seed(seed)) for seed in range(3)]


@pytest.fixture(scope="module")
def patchy(fleet):
    """With rows absent and readings missing."""
    rng, assets = np.random.default_rng(0), []
    for asset in fleet.assets:
        kept, readings = rng.random(len(asset.cycles)) < 0.9, asset.readings.copy()
        readings[:, :6][rng.random((len(kept), 6)) < 0.03] = np.nan
        assets.append(type(asset)(asset.id, readings[kept], asset.cycles[kept], asset.remaining))
    wild = replace(fleet.layout.channels[3], kind="wild", centre=30, width=5)
    layout = replace(fleet.layout, channels=(*fleet.layout.channels[:3], wild, *fleet.layout.channels[4:]))
    prepared = prepare(type(fleet)(fleet.name, layout, assets, fleet.source), 40, 100)
    folds = Folds(prepared, 0)
    learners = learn_trees(prepared, folds) | {
        "network": NetworkLearner(folds, members(folds.shape), Loss(), (1.5, 2))
    }
    weights, odds = {"network": 0.5, "boosting": 0.3, "forest": 0.2}, np.float32([2] * 41 + [1] * 61)
    served = Served(prepared.profile, prepared.fusion, Blend(learners, weights, odds))
    assert (served.scaling.has_fused, served.scaling.has_tamed) == (True, True)
    return prepared, learners, served


@given(seed=st.integers(0, 10_000))
def test_the_graph_scales_as_numpy_does(patchy, seed):
    (prepared, _, served), rng = patchy, np.random.default_rng(seed)
    profile = prepared.profile
    scaler = Scaler(profile.layout, profile.setting_scale, profile.regimes)
    rows = rng.uniform(0, 100, (20, 7)).astype(np.float32)
    wanted = prepared.fusion.extend(scaler.scale(rows)[0], scaler.regime_of(rows))
    assert served.scaling.scaled(torch.tensor(rows[None]))[0].numpy() == pytest.approx(
        wanted, rel=1e-3, abs=1e-3
    )


@given(data=st.data())
def test_the_graph_bins_a_window_as_training_does(patchy, data):
    prepared, learners, served = patchy
    number = data.draw(st.integers(0, len(prepared.lives) - 1))
    life, samples = prepared.lives[number], learners["network"].folds.samples
    last = data.draw(st.integers(0, len(life.scaled) - 1))
    cycles, first = life.asset.cycles[: last + 1], life.asset.cycles[data.draw(st.integers(0, last))]
    dense = torch.full((1, cycles[-1] + 1, 7), torch.nan)
    dense[0, cycles] = torch.tensor(life.asset.readings[: last + 1])
    dense[0, cycles, :6] += torch.tensor(0 * life.scaled[: last + 1])  # less what the checks left out
    row, age = ((samples.life == number) & samples.original).nonzero()[last], torch.tensor([500.0])
    for_network = served.binner(*served.scaling(dense[:, first:]), age)
    wanted = samples.binned(row, torch.tensor([cycles[-1] - first + 1]), age)
    torch.testing.assert_close(for_network, wanted, atol=1e-3, rtol=0)
    for_trees = served.tree_binner(*served.with_steps(dense, *served.scaling(dense)), age)
    wanted = learners["forest"].samples.binned(row, samples.elapsed[row], age)
    torch.testing.assert_close(
        served.features(for_trees), served.features(wanted), atol=1, rtol=0, equal_nan=True
    )


@torch.no_grad()
def test_the_graph_gives_the_blend_of_its_members_and_its_trees(patchy):
    prepared, learners, served = patchy
    readings, age = torch.tensor(prepared.lives[0].asset.readings[None, :130]), torch.tensor([130.0])
    binned, shape = served.binner(*served.scaling(readings), age), learners["network"].folds.shape
    each = [rul_distribution(member(binned), Loss(), shape, (1.5, 2))[0] for member in members(shape)]
    features = served.features(
        served.tree_binner(*served.with_steps(readings, *served.scaling(readings)), age)
    )
    trees = [own(features) for own in learners["forest"].fit(["boosting", "forest"])]
    wanted = (0.5 * sum(each) / 3 + 0.3 * trees[0] + 0.2 * trees[1]) * torch.tensor([2] * 41 + [1] * 61)
    probabilities, distribution, _ = served(readings, age)
    torch.testing.assert_close(distribution, wanted / wanted.sum())
    torch.testing.assert_close(probabilities[:, 2], distribution[:, :41].sum(1))


def test_a_graph_that_disagrees_with_torch_is_not_accepted(patchy, monkeypatch):
    prepared, _, served = patchy
    with pytest.raises(WearlineError, match="disagree"), monkeypatch.context() as patch:
        # The exported graph alone gets a regime that is not the nearest.
        def symbolic(name, inputs, *more, real=torch.onnx.ops.symbolic, **named):
            return real(name, [-inputs[0]] if "Hardmax" in name else inputs, *more, **named)

        patch.setattr(torch.onnx.ops, "symbolic", symbolic)
        export(served, Predictor().spec, {}, prepared.lives[0].asset.readings)


def test_a_failed_write_leaves_nothing_behind(tmp_path):
    (tmp_path / "model.onnx").mkdir()
    with pytest.raises(WearlineError, match="Cannot write"):
        write_atomically(tmp_path / "model.onnx", b"new")
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]
