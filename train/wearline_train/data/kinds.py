"""Telling counts, counters, meters and attributes from sensors, by how their readings move."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from wearline.arrays import Floats
from wearline.model.spec import Channel
from wearline_train.data.fleet import Asset

MOST_ASSETS = 5_000
ONE_REGIME = 0.1  # of a setting's range


def with_kind(channel: Channel, assets: Sequence[Asset], place: int) -> Channel:
    """Whether a sensor is smooth or wild shows only once its regimes are known."""
    assets = assets[:: 1 + len(assets) // MOST_ASSETS]
    series = [
        (a.cycles[keep], a.readings[keep, place])
        for a in assets
        if (keep := ~np.isnan(a.readings[:, place])).any()
    ]
    values = np.concatenate([[], *(readings for _, readings in series)])
    if channel.kind == "category" or len(np.unique(values)) < 2:
        return channel
    if channel.role == "setting":
        return replace(channel, width=ONE_REGIME * float(np.ptp(np.quantile(values, [0.01, 0.99]))))
    steps = np.concatenate([np.diff(readings) for _, readings in series])
    if not steps.any():
        return replace(channel, kind="fixed")
    rising = (steps < 0).sum() <= 0.02 * (steps > 0).sum()
    if rising and np.mean(steps > 0) > 0.5:
        rates = steps / np.concatenate([np.diff(cycles) for cycles, _ in series])
        late = np.concatenate([2 * np.arange(1, len(cycles)) > len(cycles) for cycles, _ in series])
        # Use is as fast late in a life as early. Wear that never falls gathers pace.
        steady = late.all() or 0.8 < np.median(rates[late]) / (np.median(rates[~late]) + 1e-30) < 1.25
        return replace(channel, kind="meter" if steady else "counter")
    if (values >= 0).mean() > 0.99 and (values % 1 == 0).all() and (rising or np.mean(values == 0) > 0.2):
        held = np.concatenate([(np.diff(readings) == 0)[readings[:-1] > 0] for _, readings in series])
        return squashed(replace(channel, kind="counter" if rising or held.mean() > 0.5 else "count"), values)
    return replace(channel, kind="counter") if rising and np.mean(steps == 0) > 0.5 else channel


def squashed(channel: Channel, values: Floats) -> Channel:
    """Linear near its usual value, and logarithmic far from it."""
    centre = float(np.nanmedian(values))
    distances = np.abs(values - centre)
    usual = np.quantile(distances[distances > 0], 0.1 if np.mean(distances == 0) > 0.2 else 0.5)
    return replace(channel, centre=centre, width=float(usual))
