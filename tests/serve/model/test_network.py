"""The network that is stored apart gives what the whole graph gives."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wearline.model.graph import MOST_WINDOWS, run_graph
from wearline.window import Options, Window


def any_window(life, rng):
    """It may be longer than the network looks back, have gaps, lack readings, or be far past failure."""
    rows = np.resize(life[rng.integers(len(life)) :], (rng.choice([1, 2, 30, 30, 200, 361, 900]), 24)).astype(
        "f4"
    )
    cycles = rng.choice([1, 1, 1, 2, 9], len(rows)).cumsum() if rng.random() < 0.4 else None
    rows[:, 3:] *= 1.5 if rng.random() < 0.1 else 1
    if rng.random() < 0.3:
        rows[:-1][rng.random(rows[:-1].shape) < 0.05] = np.nan
        rows[: rng.integers(len(rows)) // 2, 3:] = np.nan
    return Window(rows, cycles, int(rng.integers(1, 400)) if rng.random() < 0.7 else None, Options())


@settings(max_examples=20)
@given(seed=st.integers(0, 10_000), count=st.sampled_from([1, 5, MOST_WINDOWS + 6]))
def test_it_agrees_with_the_graph_on_any_mix_of_windows(predictor, life, seed, count):
    model, scaler, rng = predictor.model, predictor.cleaner.scaler, np.random.default_rng(seed)
    windows = [any_window(life, rng) for _ in range(count)]
    scaled = [
        None
        if np.isnan(w.readings).any()
        else scaler.standardise(scaler.pick(w.readings))[len(scaler.settings) :]
        for w in windows
    ]
    wanted = run_graph(replace(model, network=None), windows)
    assert model.network
    for found in (run_graph(model, windows), run_graph(model, windows, scaled)):
        for ours, theirs in zip(found, wanted, strict=True):
            assert ours == pytest.approx(theirs, abs=2e-3)
