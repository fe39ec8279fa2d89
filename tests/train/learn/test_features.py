import numpy as np
import pytest
import torch

from wearline.model.spec import Channel, Layout
from wearline_train.data.fleet import Asset, Fleet
from wearline_train.learn.features import GRID, TIMING, Features
from wearline_train.learn.folds import Folds
from wearline_train.learn.samples import Samples
from wearline_train.prepare.lives import prepare

LIFE, HEALTHY, JUMP = 300, 100, 150


@pytest.fixture(scope="module")
def features_at():
    """A level that falls steadily from 1.3 to 1, and a counter that gains 3 at one cycle."""
    rng, cycles = np.random.default_rng(0), np.arange(1, LIFE + 1)
    channels = (Channel("level"), Channel("faults", kind="counter", width=1))
    assets = []
    for number, start in enumerate([4000, 0, 0, 7, 20, 0, 300, 0]):
        level = 1 + (LIFE - cycles) / 1000 + rng.normal(0, 1e-5, LIFE)
        readings = np.column_stack([level, start + 3 * (cycles >= JUMP)]).astype(np.float32)
        assets.append(Asset(f"A{number}", readings, cycles, 0))
    prepared = prepare(Fleet("made", Layout(channels, "asset", "cycle"), assets, "synthetic"), 40, HEALTHY)
    features = Features(prepared, Folds(prepared, 0).shape)
    samples = Samples(prepared, features.steps, features.shape, 0, 0, torch.float64)

    def at(life, cycle):
        row = torch.tensor([life * LIFE + cycle - 1])
        return features(samples.binned(row, samples.elapsed[row], samples.age[row].float()))[0].numpy()

    return at


@pytest.mark.parametrize("left", [200, HEALTHY, 25])
def test_the_approach_follows_from_the_cycles_left_at_a_steady_pace(features_at, left):
    approaches = features_at(0, LIFE - left)[-TIMING - 7 : -TIMING - 1] / GRID
    of_the_level = np.sort(np.abs(approaches - HEALTHY / (HEALTHY + left + 1)))[:3]
    assert of_the_level.max() < 0.01


@pytest.mark.parametrize("life", [0, 1, 3])
def test_a_counters_growth_is_the_same_from_any_level(features_at, life):
    before, after = (features_at(life, cycle)[-TIMING - 1] / GRID for cycle in (JUMP - 1, JUMP + 60))
    assert (before, after) == (0, pytest.approx(np.arcsinh(3), abs=0.01))
