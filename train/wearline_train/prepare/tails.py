"""Finding the wild sensors: those with heavy tails, or whose spikes are the signal."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from wearline.model.scaling import Scaler
from wearline.model.spec import Layout
from wearline_train.data.fleet import Asset
from wearline_train.data.kinds import squashed

MOST_ROWS = 200_000
HEAVY = 3.0  # times what Gaussian noise gives for the ratio of a rare step to a common one
FAR = 6.0  # times a common step


def find_wild(layout: Layout, scaler: Scaler, assets: Sequence[Asset], critical: int) -> Layout:
    """A fault strikes at any age, and a sentinel has one value, so neither makes a sensor wild."""
    assets = assets[:: 1 + sum(len(asset.cycles) for asset in assets) // MOST_ROWS]
    rows = np.concatenate([asset.readings for asset in assets])
    with np.errstate(all="ignore"):
        steps = np.abs(np.diff(scaler.scale(rows)[0], axis=0))
    within = np.concatenate([np.arange(len(asset.cycles)) > 0 for asset in assets])[1:]
    within &= np.diff(scaler.regime_of(np.nan_to_num(rows))) == 0
    late = np.concatenate([(a.rul <= critical) & (a.remaining is not None) for a in assets])[1:]
    channels = list(layout.channels)
    for place, own in zip(scaler.sensors, steps.T, strict=True):
        values = rows[:, place]
        keep = within & (own > 0) & (np.diff(values) != 0)
        if channels[place].kind != "smooth" or keep.sum() < max(100, 0.5 * within.sum()):
            continue
        common = np.quantile(own[keep], 0.75)
        far = keep & (own > FAR * common)
        if far.sum() < 20:
            continue
        seen, counts = np.unique(np.r_[values[1:][far], values[:-1][far]], return_counts=True)
        sentinel = np.isin(values, seen[counts > 0.2 * far.sum()])
        keep &= ~(sentinel[1:] | sentinel[:-1])
        heavy = np.quantile(own[keep], 0.99) > HEAVY * 2.24 * common
        if heavy or (far & keep)[late].sum() > 10 + 5 * far[keep].mean() * (keep & late).sum() / 2:
            channels[place] = squashed(replace(channels[place], kind="wild"), values)
    return replace(layout, channels=tuple(channels))
