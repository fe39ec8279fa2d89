"""Learning what is normal for each sensor. Training data has faults too, so limits rest on quantiles."""

import warnings
from collections.abc import Sequence

import numpy as np

from wearline.arrays import Floats, Mask
from wearline.checks import series
from wearline.checks.agreement import misfit_matrix
from wearline.checks.wear import WearIndex, wear_at
from wearline.limits import MAX_SPAN
from wearline.model.scaling import Scaler
from wearline.model.spec import ATTRIBUTES, NEVER, Layout, SensorLimits
from wearline_train.data.fleet import Asset

SIGMAS = 7.0  # Gaussian noise goes this far once in 4e11 readings
MOST_ROWS = 400_000


def learn_limits(
    assets: Sequence[Asset], layout: Layout, scaler: Scaler, healthy: int, baseline_rows: int
) -> SensorLimits:
    assets = assets[:: 1 + sum(len(asset.cycles) for asset in assets) // MOST_ROWS]
    steady = layout.sensors_of("smooth")
    raw = [asset.readings.take(scaler.sensors, 1) for asset in assets]
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # an asset may lack a channel altogether
        scaled = [
            np.where(known.all(1, keepdims=True), z, np.nan)
            for z, known in (scaler.scale(a.readings) for a in assets)
        ]
        smooth = [series.running_median(z)[0] for z in scaled]
        low = np.nan_to_num(np.nanquantile([np.nanmin(z, 0) for z in smooth], 0.02, 0), nan=-3).clip(-25, -1)
        high = np.nan_to_num(np.nanquantile([np.nanmax(z, 0) for z in smooth], 0.98, 0), nan=3).clip(1, 25)

        # 97% of Gaussian steps are within 3.07 standard deviations of the noise.
        steps = np.abs(np.concatenate([np.diff(z, axis=0) for z in scaled]))
        noise = np.nan_to_num(np.nanquantile(steps, 0.97, 0), nan=1) / 3.07
        spike = SIGMAS * noise
        # Some sensors have long tails by nature. The cap keeps true spikes in training from passing for that.
        tail = np.nanquantile(np.abs(np.concatenate(scaled) - np.concatenate(smooth)), 0.9999, 0)
        spike = np.clip(1.3 * np.nan_to_num(tail), spike, 2 * spike)
        # A coarse sensor moves by whole steps, however rarely.
        gaps = [np.diff(np.unique(column)) for column in np.concatenate(raw).T]
        resolution = np.nan_to_num([np.nanquantile(gap, 0.1, method="lower") for gap in gaps])
        step = resolution / scaler.spread.min(0)
        spike, widening = np.maximum(spike, 2.5 * step), np.maximum(step - (high - low), 0) / 2
        low, high = low - widening, high + widening
        # For any other kind, whatever was seen is normal, at any time.
        every = np.concatenate(scaled)
        low = np.where(steady, low, np.fmin(np.nanmin(every, 0), -1))
        high = np.where(steady, high, np.fmax(np.nanmax(every, 0), 1))
        spike = np.where(steady, spike, NEVER)
        cleaned = [
            np.where(
                (np.abs(z - median) > spike) | (np.abs(z - (low + high) / 2) > 2 * (high - low)), np.nan, z
            )
            for z, median in zip(scaled, smooth, strict=True)
        ]

    rows = np.concatenate(cleaned).astype(np.float64)
    mean = np.nan_to_num(np.ma.masked_invalid(rows).mean(0).filled(0))
    covariance = covariance_of(rows - mean, steady)
    misfit = np.abs(np.nan_to_num(rows - mean) @ misfit_matrix(covariance))[~np.isnan(rows).any(1)]
    offset, slope, weight = _wear_line(assets, cleaned, healthy, layout.sensors_of(*ATTRIBUTES))
    longest_runs = np.quantile([_longest_runs(values) for values in raw], 0.95, 0)
    repeats = np.median([series.repeated_rows(values, np.zeros(len(values), int)).mean() for values in raw])
    coarse = 2 * noise * scaler.spread.max(0)
    # Some assets may have a coarse grid of their own, at least at first, which the fleet as a whole hides.
    firsts = [
        values[: 2 * len(scaler.centre) + 20] for values in raw if len(values) > 2 * len(scaler.centre) + 20
    ]
    grid = np.fmax(
        2.5 * resolution, np.quantile(np.nan_to_num([0 * coarse, *map(series.least_gaps, firsts)]), 0.97, 0)
    )
    return SensorLimits(
        low=low.tolist(),
        high=high.tolist(),
        spike=spike.tolist(),
        # A sensor so coarse that it holds one value for much of a life is never taken for frozen.
        frozen=np.where((longest_runs > 2 * baseline_rows) | ~steady, MAX_SPAN, 2 * longest_runs + 2)
        .astype(int)
        .tolist(),
        coarse=np.where(steady & (coarse > grid), coarse, 0).tolist(),
        rows_repeat=bool(repeats > 0 or (steady | layout.sensors_of("wild")).sum() < 3),
        mean=mean.tolist(),
        covariance=covariance.tolist(),
        misfit=np.maximum(SIGMAS, 1.5 * np.quantile(misfit, 0.9999, 0) if len(misfit) else 0 * mean).tolist(),
        wear_offset=offset,
        wear_slope=slope,
        wear_weight=weight,
        # Wear is only known never to fall if it shows mostly in smooth sensors.
        recovery=_recovery_limits(cleaned, WearIndex(offset, slope, weight), baseline_rows)
        if steady @ weight > 0.5
        else [],
    )


def _longest_runs(values: Floats) -> list[int]:
    longest = [1] * values.shape[1]
    for sensor, start, stop in series.runs(values[1:] == values[:-1], [b"\1"] * values.shape[1]):
        longest[sensor] = max(longest[sensor], stop - start)
    return longest


def covariance_of(centred: Floats, compared: Mask | None = None) -> Floats:
    """With a little on the diagonal, so that it can be inverted even if two sensors are copies.

    Sensors that are not to be `compared` with the others are given none with them.
    """
    present = ~np.isnan(centred)
    filled = np.nan_to_num(centred) / np.sqrt(np.maximum(present.sum(0), 1))
    covariance: Floats = filled.T @ filled + 1e-3 * np.eye(centred.shape[1])
    return (
        covariance
        if compared is None
        else covariance * (np.outer(compared, compared) | (np.eye(len(compared)) > 0))
    )


def _wear_line(
    assets: Sequence[Asset], scaled: Sequence[Floats], healthy: int, attribute: Mask
) -> tuple[list[float], list[float], list[float]]:
    """Regress each sensor on wear, and weigh it by how closely it follows."""
    wear = np.concatenate([wear_at(asset.rul, healthy) for asset in assets])
    known = np.concatenate([(asset.rul > healthy) | (asset.remaining is not None) for asset in assets])
    lines = []
    for column in np.concatenate(scaled).T:
        keep = known & ~np.isnan(column)
        design = np.column_stack([np.ones(keep.sum()), wear[keep]])
        offset, slope = np.linalg.lstsq(design, column[keep], rcond=None)[0]
        variance = np.square(column[keep] - design @ (offset, slope)).sum() / max(keep.sum(), 1)
        lines.append((offset, slope, slope**2 / (variance + 1e-3) + 1e-12))
    offsets, slopes, weights = np.array(lines).T
    weights[attribute] = 1e-12
    return offsets.tolist(), slopes.tolist(), (weights / weights.sum()).tolist()


def _recovery_limits(
    scaled: Sequence[Floats], index: WearIndex, baseline_rows: int
) -> list[tuple[int, float]]:
    """A short average catches a sudden fall in wear, and a long one a slow fall."""
    wears = [wear[evidence > 0.5] for wear, evidence in map(index.measure, scaled)]
    limits = []
    for rows, margin in ((max(3, baseline_rows // 5), 1.7), (max(6, baseline_rows * 3 // 4), 2.5)):
        if falls := [series.recovery(w, rows).max() for w in wears if len(w) > rows]:
            # Few assets say little about the most that a sound one may show.
            limits.append((rows, float(np.quantile(falls, 0.9)) * (margin + 5 / len(falls)) + 0.02))
    return limits
