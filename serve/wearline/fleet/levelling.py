"""Carrying a replaced sensor's readings on from the level of the one before."""

from collections.abc import Sequence

import numpy as np

from wearline.arrays import Floats
from wearline.checks import series
from wearline.checks.shifts import step_sizes
from wearline.scoring.predictor import Predictor

NEAR = 2  # times the model's baseline rows, on either side, from which a step is measured


@np.errstate(all="ignore")
def levelled(
    predictor: Predictor, rows: Floats, times: Floats, replaced: Sequence[tuple[str, float]]
) -> Floats:
    """`replaced` are a channel and the last time of its old sensor, the earliest first."""
    layout, scaler, checks = predictor.spec.layout, predictor.cleaner.scaler, predictor.cleaner.checks
    rows, near = rows.copy(), NEAR * predictor.spec.baseline_rows
    for name, at in replaced:
        place, start = layout.place_of(name), int(times.searchsorted(at, "right"))
        if place is None or not (sensor := scaler.sensors == place).any():
            continue
        scaled = scaler.scale(rows)[0][:, sensor]
        # A sensor is often replaced because it had begun to give nonsense.
        scaled[~(np.abs(scaled - checks.middle[sensor]) <= checks.possible[sensor])] = np.nan
        for side in (scaled[:start], scaled[start:]) if 0 < start < len(rows) else ():
            side[np.abs(side - series.running_median(side)[0]) > checks.spike[sensor]] = np.nan
        there, kind = np.flatnonzero(~np.isnan(scaled[:, 0])), layout.channels[place].kind
        if not 0 < (before := int(there.searchsorted(start))) < len(there):
            continue
        if kind in ("counter", "meter"):
            rows[start:, place] += rows[there[before - 1], place] - rows[there[before], place]
        elif kind in ("smooth", "wild"):
            first = max(0, before - near)
            step = step_sizes(scaled[there[first : before + near]])[0][before - first - 1]
            rows[start:] = scaler.shifted(rows[start:], -step * sensor)
    return rows
