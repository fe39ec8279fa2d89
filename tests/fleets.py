"""Synthetic fleets whose every parameter is known, to compare with what the trainer learns of them."""

import numpy as np

from wearline.model.spec import Channel, Layout
from wearline_train.data.fleet import Asset, Fleet

CRITICAL, HEALTHY = 40, 100
NEW = np.array([50.0, 80, 120, 30, 200, 10])
WORN = np.array([6.0, -8, 10, 4, -12, 5])  # what failure adds
NOISE = np.array([0.3, 0.5, 0.5, 0.4, 1.0, 0.25])
LOADS = {20.0: 0.0, 70.0: 15.0}  # a load, and what it adds to every sensor


def wear(rul):
    return np.clip(1 - rul / HEALTHY, 0, 1) ** 2


def make_asset(name, life, rng, sensors=6, loads=False, running=False):
    rul = np.arange(life)[::-1]
    readings = (NEW + np.outer(wear(rul), WORN) + rng.normal(size=(life, 6)) * NOISE)[:, :sensors]
    if loads:
        load = rng.choice(list(LOADS), life, p=[0.6, 0.4])
        readings = np.column_stack([readings + np.vectorize(LOADS.get)(load)[:, None], load])
        readings += rng.normal(0, 0.2, (life, 1))  # the load wavers, and the sensors with it
    asset = Asset(name, readings.astype(np.float32), np.arange(1, life + 1), 0)
    if running:
        return Asset(name, asset.readings[: life * 2 // 3], asset.cycles[: life * 2 // 3], None)
    return asset


def make_fleet(count=24, seed=0, sensors=6, loads=False, running=0):
    """Lives are 150 to 250 cycles. The last `running` assets stop at two thirds of theirs."""
    rng = np.random.default_rng(seed)
    assets = [
        make_asset(f"A{n:03}", rng.integers(150, 251), rng, sensors, loads, n >= count - running)
        for n in range(count)
    ]
    channels = [Channel(f"s{n}") for n in range(sensors)] + [Channel("load", "setting")] * loads
    return Fleet("made", Layout(tuple(channels), "asset", "cycle"), assets, "synthetic")
