"""What the trees see of a window: the levels, changes and roughness of each sensor over a few stretches."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from wearline.arrays import Floats, Mask
from wearline.model.spec import ATTRIBUTES, Profile
from wearline_train.learn.network import Binned, Shape
from wearline_train.prepare.clean import Life

GRID = 1024  # steps in a standard deviation: whole numbers leave no split to hang on a rounding error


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

    def __init__(self, profile: Profile, shape: Shape) -> None:
        super().__init__()
        attribute = profile.layout.sensors_of(*ATTRIBUTES)
        sensors, bins, reach = len(attribute), profile.bins, profile.reach
        short, middle, long = max(2, bins.critical // 10), max(4, bins.critical), max(8, bins.healthy)
        newest, before, start = (0, 1), (1, 2), None
        levels = [newest, (0, short), (0, middle)]
        changes: list[tuple[tuple[int, int], tuple[int, int] | None]] = [
            (newest, before),
            ((0, short), (short, 2 * short)),
            ((0, middle), (middle, 2 * middle)),
        ]
        changes += [((0, short), start), ((0, short), (0, long)), ((0, long), start)]
        stretches = list(dict.fromkeys([*levels, *(stretch for pair in changes for stretch in pair)]))
        edges = sorted({min(edge, reach) for stretch in stretches for edge in stretch or ()} | {reach})
        baseline = max(1, profile.baseline_rows // 4)
        self.shape = replace(shape, sensors=2 * sensors, look_back=tuple(edges), baseline_rows=baseline)
        places = profile.layout.with_role("sensor")
        units = [
            profile.layout.channels[i].width or s
            for i, s in zip(places, profile.regimes[0].spread, strict=True)
        ]
        unmoved = np.zeros((len(profile.regimes), sensors, sensors), np.float32)
        self.steps = Steps(unmoved, np.eye(sensors) > 0, places, np.array(units, np.float32))

        within = [[bool(s and s[0] <= edge < s[1]) for edge in edges[:-1]] + [s is None] for s in stretches]
        self.within, self.widths = torch.tensor(within).float(), self.shape.widths[:, None]
        place = {stretch: 2 * sensors * i for i, stretch in enumerate(stretches)}
        nothing, moving = 2 * sensors * len(stretches), np.flatnonzero(~attribute).tolist()
        pairs = [(place[0, middle] + i, nothing) for i in np.flatnonzero(attribute).tolist()]
        pairs += [(place[stretch] + i, nothing) for stretch in levels for i in moving]
        pairs += [(place[stretch] + sensors + i, nothing) for stretch in (*levels, (0, long)) for i in moving]
        pairs += [(place[first] + i, place[second] + i) for first, second in changes for i in moving]
        self.first, self.second = torch.tensor(pairs).T.contiguous()

    def forward(self, binned: Binned) -> Tensor:
        counts = (binned.fill * self.widths).round()
        means = (self.within @ (binned.means * counts)) / (self.within @ counts)
        means = nn.functional.pad(means.flatten(1), (0, 1))
        values = (means.index_select(1, self.first) - means.index_select(1, self.second)) * GRID
        span, ageless = binned.span.clamp(max=self.shape.look_back[-1]), binned.age.isnan()
        timing = torch.stack([ageless.float(), span, torch.where(ageless, span, binned.age)], 1)
        return torch.cat([values, timing], 1).round()
