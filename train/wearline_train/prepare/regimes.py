"""Finding a fleet's operating regimes, and what each sensor reads in each."""

import numpy as np
from msgspec.structs import replace

from wearline.arrays import Floats, Ints, Mask
from wearline.errors import BadInput
from wearline.model.scaling import Squash
from wearline.model.spec import ATTRIBUTES, Layout, Regime
from wearline_train.prepare.clusters import cluster

MOST_REGIMES = 12
MOST_ROWS = 200_000
DISTINCT = 0.03  # regimes are distinct points if settings stray less than this share of their whole spread
RARE = 0.002  # share of rows under which a cluster is taken for bad readings


def find_regimes(layout: Layout, rows: Floats) -> tuple[Layout, list[float], list[Regime]]:
    """The layout with constant sensors marked unused, the scale of each setting, and the regimes."""
    rows = rows[:: 1 + len(rows) // MOST_ROWS].astype(np.float64)
    rows[:, layout.with_role("sensor")] = Squash(layout).apply(rows[:, layout.with_role("sensor")])
    rows = rows[~np.isnan(rows[:, layout.with_role("setting")]).any(1)]
    if not len(rows):
        raise BadInput(
            "missing_column", "No row has all the operating settings. Name only those that are there."
        )
    rows = rows[_ordinary(rows[:, layout.with_role("setting")]).all(1)]
    settings, sensors = rows[:, layout.with_role("setting")], rows[:, layout.with_role("sensor")]
    scale = np.where(settings.std(0) > 1e-9 * np.abs(settings.mean(0)), settings.std(0), 1)
    labels = _label(settings / scale, sensors)
    common = [label for label, count in enumerate(np.bincount(labels)) if count >= RARE * len(rows)]
    groups = [rows[labels == label] for label in common]

    def fit_each(layout: Layout) -> list[tuple[Floats, Floats, Floats]]:
        return [_fit(g[:, layout.with_role("setting")], g[:, layout.with_role("sensor")]) for g in groups]

    varying = np.max([spread for _, _, spread in fit_each(layout)], 0) > 0
    # An attribute may well be the same throughout a regime.
    varying |= layout.sensors_of(*ATTRIBUTES)
    constant = np.array(layout.with_role("sensor"))[~varying]
    if not varying.any():
        raise BadInput("no_sensors", "No sensor varies, so there is nothing to learn from.")
    channels = tuple(replace(c, role="unused") if i in constant else c for i, c in enumerate(layout.channels))
    layout = replace(layout, channels=channels)

    fits = fit_each(layout)
    # A coarse sensor may never move in one regime. Its first step there must not look enormous.
    floor = 0.25 * np.max([spread for _, _, spread in fits], 0)
    # An attribute or a counter means the same in every regime.
    alike, values = layout.sensors_of(*ATTRIBUTES, "counter"), rows[:, layout.with_role("sensor")]
    for mean, slopes, spread in fits:
        mean[alike], slopes[:, alike] = np.nanmean(values[:, alike], 0), 0
        spread[alike] = floor[alike] = np.nanstd(values[:, alike], 0) + 1e-9
    regimes = []
    for group, (mean, slopes, spread) in zip(groups, fits, strict=True):
        own = group[:, layout.with_role("setting")]
        tolerance = 1.5 * np.abs(own - own.mean(0)).max(0, initial=0) + DISTINCT * scale
        constants = np.nan_to_num(np.sort(group[:, layout.with_role("unused")], 0)[len(group) // 4])
        parts = (own.mean(0), tolerance, mean, slopes, np.maximum(spread, floor), constants)
        regimes.append(Regime(*(part.tolist() for part in parts)))
    return layout, scale.tolist(), regimes


def _ordinary(values: Floats) -> Mask:
    """False for missing readings and wild outliers, column by column."""
    ordinary = ~np.isnan(values)
    for column, keep in zip(values.T, ordinary.T, strict=True):
        if keep.any():
            low, high = np.quantile(column[keep], [0.03, 0.97])
            keep &= (low == high) | (np.abs(column - (low + high) / 2) <= 4 * (high - low))
    return ordinary


def _label(settings: Floats, sensors: Floats) -> Ints:
    """Distinct operating points if there are such. Else the fewest pieces in which sensors are linear."""
    if not settings.shape[1]:
        return np.zeros(len(settings), np.int64)
    step = 1 + len(settings) // 20_000
    few, their_sensors = settings[::step], sensors[::step]
    for count in range(1, MOST_REGIMES + 1):
        labels = cluster(few, count)
        if all(few[labels == label].std(0).max() < DISTINCT for label in np.unique(labels)):
            return cluster(settings, count)

    def unexplained(count: int) -> float:
        labels = cluster(few, count)
        spreads = [
            _fit(few[labels == label], their_sensors[labels == label])[2] for label in np.unique(labels)
        ]
        return float(np.log(np.average(spreads, 0, np.bincount(labels)) + 1e-12).mean())

    costs = {count: unexplained(count) for count in (1, 2, 4, 8) if count == 1 or len(few) >= 500 * count}
    return cluster(
        settings, next(count for count, cost in costs.items() if cost < min(costs.values()) + 0.05)
    )


def _fit(settings: Floats, sensors: Floats) -> tuple[Floats, Floats, Floats]:
    """Each sensor's mean [S], slope on each setting [K, S] and spread [S] within one regime."""
    wobble = settings - settings.mean(0)
    design = np.column_stack(
        [np.ones(len(settings)), np.where(np.abs(wobble) > 1e-9 * np.abs(settings), wobble, 0)]
    )
    coefficients = np.zeros((design.shape[1], sensors.shape[1]))
    spread = np.zeros(sensors.shape[1])
    for i, (column, keep) in enumerate(zip(sensors.T, _ordinary(sensors).T, strict=True)):
        if keep.any():
            coefficients[:, i] = np.linalg.lstsq(design[keep], column[keep], rcond=None)[0]
            spread[i] = (column[keep] - design[keep] @ coefficients[:, i]).std()
    # float32 cannot tell a smaller spread from none.
    return coefficients[0], coefficients[1:], np.where(spread > 2e-7 * np.abs(coefficients[0]), spread, 0)
