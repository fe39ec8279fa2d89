"""The graph repeats in torch what `Scaler`, `Fusion` and `Samples` do. These hold the two equal."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from wearline import Predictor, WearlineError
from wearline.model.scaling import Scaler
from wearline_train.learn.export import export, write_atomically
from wearline_train.learn.folds import Folds
from wearline_train.learn.graph import Served
from wearline_train.learn.losses import Loss
from wearline_train.learn.network import Network, rul_distribution, stack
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
    prepared = prepare(type(fleet)(fleet.name, fleet.layout, assets, fleet.source), 40, 100)
    folds = Folds(prepared, 0)
    served = Served(prepared.profile, prepared.fusion, stack(members(folds.shape)), Loss(), (1.5, 2))
    assert served.has_fused
    return prepared, folds, served


@given(seed=st.integers(0, 10_000))
def test_the_graph_scales_as_numpy_does(patchy, seed):
    (prepared, _, served), rng = patchy, np.random.default_rng(seed)
    profile = prepared.profile
    scaler = Scaler(profile.layout, profile.setting_scale, profile.regimes)
    rows = rng.uniform(0, 100, (20, 7)).astype(np.float32)
    wanted = prepared.fusion.extend(scaler.scale(rows)[0], scaler.regime_of(rows))
    assert served.scaled(torch.tensor(rows[None]))[0].numpy() == pytest.approx(wanted, rel=1e-3, abs=1e-3)


@given(data=st.data())
def test_the_graph_bins_a_window_as_training_does(patchy, data):
    prepared, folds, served = patchy
    number = data.draw(st.integers(0, len(prepared.lives) - 1))
    asset, samples = prepared.lives[number].asset, folds.samples
    last = data.draw(st.integers(0, len(asset.cycles) - 1))
    cycles = asset.cycles[data.draw(st.integers(0, last)) : last + 1]
    dense = np.full((1, asset.cycles[-1] + 1, 7), np.nan, np.float32)
    dense[0, asset.cycles] = asset.readings
    row = ((samples.life == number) & samples.original).nonzero()[last]
    age = torch.tensor([500.0])
    torch.testing.assert_close(
        served.binned(torch.tensor(dense[:, cycles[0] : cycles[-1] + 1]), age),
        samples.binned(row, torch.tensor([cycles[-1] - cycles[0] + 1]), age),
        atol=1e-3,
        rtol=0,
    )


@torch.no_grad()
def test_the_graph_gives_the_mean_of_its_members(patchy):
    prepared, folds, served = patchy
    readings, age = torch.tensor(prepared.lives[0].asset.readings[None]), torch.tensor([200.0])
    each = [
        rul_distribution(member(served.binned(readings, age)), Loss(), folds.shape, (1.5, 2))[0]
        for member in members(folds.shape)
    ]
    probabilities, distribution, _ = served(readings, age)
    torch.testing.assert_close(distribution, sum(each) / 3)
    torch.testing.assert_close(probabilities[:, 2], distribution[:, :41].sum(1))


def test_a_graph_that_disagrees_with_torch_is_not_accepted(patchy, monkeypatch):
    prepared, _, served = patchy
    with pytest.raises(WearlineError, match="disagree"), monkeypatch.context() as patch:
        # The exported graph alone gets a regime that is not the nearest.
        patch.setattr(torch.onnx.ops, "symbolic", lambda _, inputs, **__: (-inputs[0]).softmax(2))
        export(served, Predictor().spec, {}, prepared.lives[0].asset.readings)


def test_a_failed_write_leaves_nothing_behind(tmp_path):
    (tmp_path / "model.onnx").mkdir()
    with pytest.raises(WearlineError, match="Cannot write"):
        write_atomically(tmp_path / "model.onnx", b"new")
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]
