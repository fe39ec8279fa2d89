"""What the trees see of a window: the levels, changes and roughness of each sensor over a few stretches."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from wearline.arrays import Floats, Mask
from wearline.checks import series
from wearline.model.spec import ATTRIBUTES
from wearline_train.learn.network import Binned, Shape
from wearline_train.prepare.clean import Life
from wearline_train.prepare.lives import Prepared

GRID = 1024  # steps in a standard deviation: whole numbers leave no split to hang on a rounding error
NEAREST = 0.01  # standard deviations: a sensor is taken to be at least this far from its level at failure
ROUNDING = 1e-5  # on a logarithmic scale: float32 may put equal readings this far apart
TIMING = 3  # the last features, which are of no sensor


@dataclass(frozen=True)
class Steps:
    """How far each sensor moved from the cycle before, as further channels, in place of a `Fusion`.

    It is the asinh of the raw change in `units`, since a small step of a large counter is still a step.
    """

    weights: Floats  # no shift of a sensor moves them
    depends: Mask
    sensors: list[int]
    units: Floats

    def extend(self, scaled: Floats, life: Life) -> Floats:
        raw = np.where(np.isnan(scaled), np.nan, life.asset.readings[:, self.sensors])
        steps = np.arcsinh(np.abs(np.diff(raw, axis=0, prepend=raw[:1])) / self.units)
        steps[np.diff(life.asset.cycles, prepend=life.asset.cycles[0]) != 1] = np.nan
        return np.hstack([scaled, steps])


class Features(nn.Module):
    """Binned sensors and steps to [B, feature], NaN where unknown. The last is the age, or else the span."""

    def __init__(self, prepared: Prepared, shape: Shape) -> None:
        super().__init__()
        profile = prepared.profile
        attribute, regime = profile.layout.sensors_of(*ATTRIBUTES), profile.regimes[0]
        sensors, bins, reach = len(attribute), profile.bins, profile.reach
        short, middle = max(2, bins.critical // 10), max(4, bins.critical)
        newest, before, start = (0, 1), (1, 2), None
        levels = [newest, (0, short), (0, middle)]
        trends = [((0, short), (short, 2 * short)), ((0, middle), (middle, 2 * middle))]
        changes = [(newest, before), *trends, ((0, short), start)]
        trends += [((0, short), (0, middle))]
        stretches = list(dict.fromkeys([*levels, *(stretch for pair in changes for stretch in pair)]))
        edges = sorted({min(edge, reach) for stretch in stretches for edge in stretch or ()} | {reach})
        baseline = max(1, profile.baseline_rows // 4)
        self.shape = replace(shape, sensors=2 * sensors, look_back=tuple(edges), baseline_rows=baseline)
        places = profile.layout.with_role("sensor")
        widths = np.array([profile.layout.channels[i].width for i in places])
        unmoved = np.zeros((len(profile.regimes), sensors, sensors), np.float32)
        units = np.where(widths, widths, regime.spread).astype(np.float32)
        self.steps = Steps(unmoved, np.eye(sensors) > 0, places, units)

        within = [[bool(s and s[0] <= edge < s[1]) for edge in edges[:-1]] + [s is None] for s in stretches]
        self.within, self.widths = torch.tensor(within).float(), self.shape.widths[:, None]
        self.lags = torch.tensor([*((a + b) / 2 / bins.healthy for a, b in pairwise(edges)), 0])[:, None]
        place = {stretch: 2 * sensors * i for i, stretch in enumerate(stretches)}
        nothing, moving = 2 * sensors * len(stretches), np.flatnonzero(~attribute).tolist()
        pairs = [(place[0, middle] + i, nothing) for i in np.flatnonzero(attribute).tolist()]
        pairs += [(place[stretch] + i, nothing) for stretch in levels for i in moving]
        pairs += [(place[stretch] + sensors + i, nothing) for stretch in levels for i in moving]
        pairs += [(place[first] + i, place[second] + i) for first, second in changes for i in moving]
        self.pairs = _columns(pairs)

        self.trends = _columns(
            [(place[0, short] + i, place[a] + i, place[b] + i) for a, b in trends for i in moving]
        )
        failed = [life.scaled for life in prepared.lives if life.asset.remaining is not None]
        ends = np.array([series.mean(scaled[-(short // 2) :]) for scaled in failed])
        with warnings.catch_warnings(action="ignore"):  # a sensor may be missing at every failure
            course = np.array([np.nanmedian(ends, 0), np.sign(profile.limits.wear_slope)])
        self.at_failure, self.toward = torch.tensor(course[:, moving * len(trends)]).float()

        tamed = np.flatnonzero(widths).tolist()
        self.ends = _columns([(place[newest] + i, place[start] + i) for i in tamed])
        self.mean, self.spread = torch.tensor([regime.mean, regime.spread])[:, tamed]

    def forward(self, binned: Binned) -> Tensor:
        counts = (binned.fill * self.widths).round()
        means, lags = (
            ((self.within @ (x * counts)) / (self.within @ counts)).flatten(1)
            for x in (binned.means, self.lags)
        )
        first, second = _pick(nn.functional.pad(means, (0, 1)), self.pairs)
        parts = [first - second, self.approach(means, lags), *([self.growth(means)] if self.ends else [])]
        span, ageless = binned.span.clamp(max=self.shape.look_back[-1]), binned.age.isnan()
        timing = torch.stack([ageless.float(), span, torch.where(ageless, span, binned.age)], 1)
        return torch.cat([torch.cat(parts, 1) * GRID, timing], 1).round()

    def approach(self, means: Tensor, lags: Tensor) -> Tensor:
        """How fast each sensor closes on its usual level at failure, since trees cannot divide.

        It is 0 at a standstill, a half if arrival is as far off as the healthy threshold, and nearly 1 there.
        """
        (level, newer, older), (newer_lag, older_lag) = (
            _pick(means, self.trends),
            _pick(lags, self.trends[1:]),
        )
        left: Tensor = ((self.at_failure - level) * self.toward).clamp(min=NEAREST)
        moved: Tensor = (newer - older) * self.toward
        return moved / (moved.abs() + left * (older_lag - newer_lag))

    def growth(self, means: Tensor) -> Tensor:
        """How much each sensor on a logarithmic scale has risen in the window, as `Steps` measures it."""
        now, then = ((x * self.spread + self.mean).clamp(-40, 40) for x in _pick(means, self.ends))
        return torch.where((now - then).abs() < ROUNDING, 0, (now.sinh() - then.sinh()).asinh())


def _columns(rows: Sequence[tuple[int, ...]]) -> list[Tensor]:
    return [torch.tensor(column) for column in zip(*rows, strict=True)]


def _pick(values: Tensor, columns: list[Tensor]) -> list[Tensor]:
    return [values.index_select(1, own) for own in columns]
