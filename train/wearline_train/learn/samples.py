"""Training windows, cut from lives and binned in constant time through running sums."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from wearline.arrays import Floats
from wearline_train.learn.network import Binned, Shape
from wearline_train.prepare.lives import Prepared

# How often training windows are like those that callers send, or go wrong as theirs do.
CUT = 0.5
AGELESS_IF_CUT, AGELESS_IF_WHOLE, AGE_TOO_LOW = 0.55, 0.12, 0.2
SENSORS_LOST, SENSORS_DIE, PAST_FAILURE = 0.12, 0.04, 0.1
NEWEST_FIRST = 0.06  # of the windows of worn assets: a short one can slip past the check on falling wear
THINNED_EVERY = 10  # lives, of which one is used again with readings missing at random
STRETCH = 0.2  # time runs up to this much faster or slower, but no more than the fleet's lives differ


class Batch(NamedTuple):
    binned: Binned
    rul: Tensor  # for a running asset, the least that it can be
    running: Tensor
    age_too_low: Tensor


class Samples:
    """Every row of every life. A row is the end of a window, and is named by its index here."""

    def __init__(self, prepared: Prepared, shape: Shape, life_spread: float, seed: int) -> None:
        """`life_spread` is the standard deviation of the logarithm of the fleet's lives."""
        self.stretch = min(STRETCH, life_spread)
        lives, fusion, rng = prepared.lives, prepared.fusion, np.random.default_rng(seed)
        self.needs = torch.tensor(fusion.needs)
        self.new = torch.tensor(
            fusion.extend(np.array([prepared.profile.limits.wear_offset], np.float32), np.zeros(1, int))[0]
        )
        copies = list(enumerate(life.scaled for life in lives))
        copies += [(i, _thinned(scaled, rng)) for i, scaled in copies[::THINNED_EVERY]]
        self.shape = shape
        self.sums = torch.empty(sum(len(scaled) + 1 for _, scaled in copies), 2 * shape.sensors)
        places, rows = [], []
        used = clock = 0
        for copy, (index, sensors) in enumerate(copies):
            scaled = fusion.extend(sensors, lives[index].regime)
            asset, present = lives[index].asset, ~np.isnan(scaled)
            self.sums[used] = 0
            both = np.hstack([np.where(present, scaled, 0), present])
            self.sums[used + 1 : used + 1 + len(both)] = torch.from_numpy(both.cumsum(0, np.float64))
            # `places` maps a cycle to its running sums, which lets windows span gaps.
            elapsed = asset.cycles - asset.cycles[0] + 1
            places.append(used + np.searchsorted(elapsed, np.arange(elapsed[-1] + 1), "right"))
            running, original = asset.remaining is None, copy < len(lives)
            facts = (clock + elapsed, elapsed, asset.cycles, asset.rul, running, index, original)
            rows.append(np.column_stack(np.broadcast_arrays(*facts))[present.any(1)])
            used, clock = used + len(both) + 1, clock + len(places[-1])
        self.places = torch.from_numpy(np.concatenate(places).astype(np.int32))
        table = torch.from_numpy(np.concatenate(rows).T.copy())
        self.clock, self.elapsed, self.age, self.rul = table[:4]
        self.running, self.life, self.original = table[4] > 0, table[5], table[6] > 0
        self.edges = torch.tensor(shape.look_back, dtype=torch.float32)
        self.widths = shape.widths

    def binned(
        self,
        rows: Tensor,
        span: Tensor,
        age: Tensor,
        stretch: Tensor | None = None,
        flipped: Tensor | None = None,
    ) -> Binned:
        """The windows that end at `rows` and cover `span` cycles.

        `stretch` cycles are counted as one, and a `flipped` window is read as if it were sent newest first.
        """
        stretch = torch.ones(len(rows)) if stretch is None else stretch
        flipped = torch.zeros(len(rows), dtype=torch.bool) if flipped is None else flipped
        back = torch.minimum((self.edges * stretch[:, None]).round().long(), span[:, None])
        after_baseline = (span - (self.shape.baseline_rows * stretch).round().long()).clamp(min=0)
        back = torch.cat([back, after_baseline[:, None], span[:, None]], 1)
        back = torch.where(flipped[:, None], span[:, None] - back, back)
        places = self.places.take(self.clock[rows, None] - back).flatten()
        sums = self.sums.index_select(0, places).view(*back.shape, -1)
        bins = sums[:, :-2] - sums[:, 1:-1]
        bins[:, -1] = sums[:, -2] - sums[:, -1]
        bins[flipped] *= -1
        totals, counts = bins.chunk(2, 2)
        fill = counts / (self.widths * stretch[:, None])[..., None]
        return Binned(totals / counts.clamp(min=1), fill.clamp_(max=1), age / stretch, span / stretch)

    def draw(self, among: Tensor, count: int, generator: torch.Generator) -> Batch:
        """Random windows that end at rows `among`."""
        rows = among[torch.randint(len(among), (count,), generator=generator)]
        chance = iter(torch.rand(13, count, generator=generator))
        shape, bins = self.shape, self.shape.bins
        elapsed, true_age, running = self.elapsed[rows], self.age[rows].float(), self.running[rows]
        stretch = torch.exp(self.stretch * (2 * next(chance) - 1))
        rul = (self.rul[rows] / stretch).round().long()

        longest = torch.where(next(chance) < 0.6, 1.3 * shape.baseline_rows, elapsed)
        span = torch.minimum(
            torch.where(next(chance) < CUT, (1 + next(chance) * longest).long(), elapsed), elapsed
        )
        ageless = next(chance) < torch.where(span < elapsed, AGELESS_IF_CUT, AGELESS_IF_WHOLE)
        # The usual mistake is to give the number of rows as the age, or to count from a reset meter.
        low_age = span + (2 * next(chance) - 1).clamp(min=0) * (0.6 * true_age - span)
        too_low = (next(chance) < AGE_TOO_LOW) & ~ageless & (span < 0.6 * true_age) & (rul <= bins.healthy)
        age = torch.where(ageless, torch.nan, torch.where(too_low, low_age, true_age))
        flipped = (next(chance) < NEWEST_FIRST) & (rul <= 1.2 * bins.critical) & ~running
        binned = self.binned(rows, span, age, stretch, flipped)

        # Wear worse than any failure that was seen is still a failure.
        worse = ((next(chance) < PAST_FAILURE) & (rul <= bins.critical // 4) & ~running).nonzero()[:, 0]
        factor = 1.3 + 2.7 * next(chance)[worse, None, None]
        binned.means[worse] = (self.new + (binned.means[worse] - self.new) * factor) * binned.fill[
            worse
        ].sign()
        rul[worse] = 0

        # The rows are in random order, so the first few are as good a choice as any for losing sensors.
        lost, dying = round(SENSORS_LOST * count), round(SENSORS_DIE * count)
        share = 0.05 + 0.65 * next(chance)[: lost + dying, None, None] ** 2
        sensors = torch.rand(lost + dying, 1, len(self.needs), generator=generator) < share
        fused = (sensors & self.needs).any(2, keepdim=True).expand(-1, -1, shape.sensors - len(self.needs))
        sensors = torch.cat([sensors, fused], 2)
        since = torch.where(torch.arange(lost + dying) < lost, 1, next(chance)[: lost + dying] * 0.8)
        kept = ~(sensors & (torch.arange(len(self.widths)) < since[:, None] * len(self.widths))[..., None])
        binned.means[: lost + dying] *= kept
        binned.fill[: lost + dying] *= kept
        return Batch(binned, rul, running, too_low)


def _thinned(scaled: Floats, rng: np.random.Generator) -> Floats:
    """Lose single readings, or whole rows."""
    chance = rng.random(scaled.shape if rng.random() < 0.6 else (len(scaled), 1))
    return np.where(chance < rng.uniform(0.05, 0.8), np.nan, scaled)
