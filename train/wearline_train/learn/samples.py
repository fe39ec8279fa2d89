"""Training windows, cut from lives and binned in constant time through running sums."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from wearline.arrays import Floats
from wearline.checks.sensors import furthest
from wearline.model.fusion import Fusion
from wearline.model.scaling import Scaler
from wearline_train.learn.features import Steps
from wearline_train.learn.network import Binned, Shape
from wearline_train.prepare.clean import Life
from wearline_train.prepare.lives import Prepared

# How often training windows are like those that callers send, or go wrong as theirs do.
CUT = 0.5
AGELESS_IF_CUT, AGELESS_IF_WHOLE, AGE_TOO_LOW, AGE_TOO_HIGH = 0.55, 0.18, 0.2, 0.06
SENSORS_LOST, SENSORS_DIE, PAST_FAILURE = 0.12, 0.06, 0.1
OUTAGE, IDLE = 0.08, 0.04
# Up to half of the sensors step by this much wear. Less would blur what sound readings show.
SHIFTED, LEAST_SHIFT, MOST_SHIFT = 0.03, 0.2, 0.6
NEWEST_FIRST = 0.06  # of the windows of worn assets: a short one can slip past the check on falling wear
SPOILT_EVERY = 10  # lives, of which one is used again with readings missing, and one with them rounded
STRETCH = 0.2  # time runs up to this much faster or slower, but no more than the fleet's lives differ


class Gap(NamedTuple):
    """`length` cycles without rows, before the newest `fresh` cycles. Wear went on unless it was `idle`."""

    fresh: Tensor
    length: Tensor
    idle: Tensor


class Batch(NamedTuple):
    binned: Binned
    rul: Tensor  # for a running asset, the least that it can be
    running: Tensor
    age_wrong: Tensor
    rows: Tensor


class Samples:
    """Every row of every life. A row is the end of a window, and is named by its index here."""

    def __init__(
        self,
        prepared: Prepared,
        derived: Fusion | Steps,
        shape: Shape,
        life_spread: float,
        seed: int,
        precision: torch.dtype = torch.float32,
    ) -> None:
        """`derived` adds channels. `life_spread` is the standard deviation of the logarithm of the lives."""
        self.stretch = min(STRETCH, life_spread)
        self.short = prepared.profile.short_window
        self.longest_gap = prepared.profile.course_limits.longest_gap
        lives, rng = prepared.lives, np.random.default_rng(seed)
        self.depends = torch.tensor(derived.depends).float()
        offset = np.array([prepared.profile.limits.wear_offset], np.float32)
        new = (
            derived.extend(offset, np.zeros(1, int))
            if isinstance(derived, Fusion)
            else np.c_[offset, 0 * offset]
        )
        self.new = torch.tensor(new[0])
        copies = list(enumerate(life.scaled for life in lives))
        if isinstance(derived, Fusion):  # only the network learns from spoilt copies
            copies += [(i, _thinned(lives[i].scaled, rng)) for i in range(0, len(lives), SPOILT_EVERY)]
            copies += [(i, _rounded(prepared, lives[i], rng)) for i in range(1, len(lives), SPOILT_EVERY)]
        self.shape, limits = shape, prepared.profile.limits
        self.slope, self.weight = torch.tensor([limits.wear_slope, limits.wear_weight])
        # What a shift in the sensors does to them and to the fused channels [life, sensor, S].
        shares = [
            np.bincount(life.regime, minlength=len(derived.weights)) / len(life.regime) for life in lives
        ]
        fused = torch.tensor(np.tensordot(shares, derived.weights, 1), dtype=torch.float32)
        self.spreading = torch.cat([torch.eye(len(self.slope)).expand(len(lives), -1, -1), fused], 2)
        size = sum(len(scaled) + 1 for _, scaled in copies), shape.sensors
        self.totals, self.counts = torch.zeros(size, dtype=precision), torch.zeros(size)
        places, rows = [], []
        used = clock = 0
        for copy, (index, sensors) in enumerate(copies):
            scaled = (
                derived.extend(sensors, lives[index].regime)
                if isinstance(derived, Fusion)
                else derived.extend(sensors, lives[index])
            )
            asset, present = lives[index].asset, ~np.isnan(scaled)
            for sums, values in ((self.totals, np.where(present, scaled, 0)), (self.counts, present)):
                sums[used + 1 : used + 1 + len(scaled)] = torch.from_numpy(values.cumsum(0, np.float64))
            # `places` maps a cycle to its running sums, which lets windows span gaps.
            elapsed = asset.cycles - asset.cycles[0] + 1
            places.append(used + np.searchsorted(elapsed, np.arange(elapsed[-1] + 1), "right"))
            running, original = asset.remaining is None, copy < len(lives)
            facts = (clock + elapsed, elapsed, asset.cycles, asset.rul, running, index, original)
            rows.append(np.array(np.broadcast_arrays(*facts))[:, present[:, : sensors.shape[1]].any(1)])
            used, clock = used + len(scaled) + 1, clock + len(places[-1])
        self.places = torch.from_numpy(np.concatenate(places).astype(np.int32))
        table = torch.from_numpy(np.ascontiguousarray(np.concatenate(rows, 1)))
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
        gap: Gap | None = None,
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
        if gap is None:
            sums = self._sums_before(rows, back)
        else:
            fresh, length, idle = (part[:, None] for part in gap)
            past = back >= fresh + length
            sums = self._sums_before(rows, torch.where(past, back - idle * length, back.minimum(fresh)))
            lost = self._sums_before(rows, torch.cat([fresh, fresh + ~idle * length], 1)).diff(dim=1)
            sums.addcmul_(past[..., None].to(sums.dtype), lost, value=-1)
        bins = sums[:, :-2] - sums[:, 1:-1]
        bins[:, -1] = sums[:, -2] - sums[:, -1]
        bins[flipped] *= -1
        totals, counts = bins.float().chunk(2, 2)
        fill = counts / (self.widths * stretch[:, None])[..., None]
        return Binned(totals / counts.clamp(min=1), fill.clamp_(max=1), age / stretch, span / stretch)

    def _sums_before(self, rows: Tensor, back: Tensor) -> Tensor:
        """The running sums [B, N, 2S] up to `back` [B, N] cycles before the end of each window."""
        places = self.places.take(self.clock[rows, None] - back).flatten()
        sums = [own.index_select(0, places) for own in (self.totals, self.counts)]
        return torch.cat(sums, 1).view(*back.shape, -1)

    def draw(self, among: Tensor, count: int, generator: torch.Generator) -> Batch:
        """Random windows that end at rows `among`."""
        rows = among[torch.randint(len(among), (count,), generator=generator)]
        chance = iter(torch.rand(19, count, generator=generator))
        shape, bins = self.shape, self.shape.bins
        elapsed, true_age, running = self.elapsed[rows], self.age[rows].float(), self.running[rows]
        stretch = torch.exp(self.stretch * (2 * next(chance) - 1))
        rul = (self.rul[rows] / stretch).round().long()

        longest = torch.where(next(chance) < 0.6, 1.75 * self.short, elapsed)
        span = torch.minimum(
            torch.where(next(chance) < CUT, (1 + next(chance) * longest).long(), elapsed), elapsed
        )
        ageless = next(chance) < torch.where(span < elapsed, AGELESS_IF_CUT, AGELESS_IF_WHOLE)
        flipped = (next(chance) < NEWEST_FIRST) & (rul <= 1.2 * bins.critical) & ~running

        # Most gaps are followed by only a few rows. An outage must leave the oldest row in the window.
        kind, fresh = next(chance), (span ** next(chance).square()).long()
        idle, length = kind < IDLE, (next(chance) ** 1.5 * self.longest_gap).long() + 1
        length = torch.where(idle, length, length.minimum(((span - fresh) * 0.9).long()))
        length *= (kind < IDLE + OUTAGE) & (fresh < span) & ~flipped
        # A meter of age may run on while the asset stands idle, and numbered rows always do.
        span, true_age = span + idle * length, true_age + idle * length

        # The usual mistakes are to give the number of rows as the age, or to reset a meter, or not to.
        mistake, size = next(chance), next(chance)
        too_low = (mistake < AGE_TOO_LOW) & (span < 0.6 * true_age) & (rul <= bins.healthy)
        too_high = mistake > 1 - AGE_TOO_HIGH
        age = torch.where(too_low, span + (2 * size - 1).clamp(min=0) * (0.6 * true_age - span), true_age)
        age = torch.where(ageless, torch.nan, age + too_high * shape.life * 0.25 * 16**size)
        binned = self.binned(rows, span, age, stretch, flipped, Gap(fresh, length, idle))

        self._shift(binned, rows, generator)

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
        sensors = torch.rand(lost + dying, 1, len(self.depends), generator=generator) < share
        sensors = torch.cat([sensors, sensors.float() @ self.depends > 0], 2)
        since = torch.where(torch.arange(lost + dying) < lost, 1, next(chance)[: lost + dying] * 0.8)
        kept = ~(sensors & (torch.arange(len(self.widths)) < since[:, None] * len(self.widths))[..., None])
        binned.means[: lost + dying] *= kept
        binned.fill[: lost + dying] *= kept
        return Batch(binned, rul, running, (too_low | too_high) & ~ageless, rows)

    def without_a_sensor(self, rows: Tensor, generator: torch.Generator) -> Batch:
        """Whole histories, each lacking one sensor, with a chance that goes by its weight in wear."""
        age = torch.where(torch.rand(len(rows), generator=generator) < 0.5, self.age[rows], torch.nan)
        binned, lost = (
            self.binned(rows, self.elapsed[rows], age),
            torch.multinomial(self.weight, len(rows), True, generator=generator),
        )
        kept = torch.cat([1 - torch.eye(len(self.weight)), 1 - self.depends], 1)[lost, None]
        binned = binned._replace(means=binned.means * kept, fill=binned.fill * kept)
        return Batch(
            binned, self.rul[rows], self.running[rows], torch.zeros(len(rows), dtype=torch.bool), rows
        )

    def _shift(self, binned: Binned, rows: Tensor, generator: torch.Generator) -> None:
        """Move some sensors of the last few windows from some cycle on, as a recalibration does."""
        count, sensors = round(SHIFTED * len(rows)), len(self.slope)
        last = slice(len(rows) - count, None)
        many, direction, onset = torch.rand(3, count, 1, generator=generator)
        rank, size = torch.rand(2, count, sensors, generator=generator)
        chosen = (rank / self.weight.sqrt()).argsort(1).argsort(1) <= (
            many.square() * (sensors // 2 + 0.5)
        ).clamp(max=sensors - 1.5)
        shift = chosen * (LEAST_SHIFT + size * (MOST_SHIFT - LEAST_SHIFT)) * self.slope
        shift *= torch.where(direction < 0.2, -1, 1)

        span = binned.span[last, None]
        # Only well after the oldest rows: their level tells how worn the asset was when new.
        since, edges = 1 + onset.square() * 0.7 * span, torch.minimum(self.edges, span)
        near = torch.cat([edges[:, :-1], (span - self.shape.baseline_rows).clamp(min=0)], 1)
        far = torch.cat([edges[:, 1:], span], 1)
        stepped = (since - near) / (far - near).clamp(min=1)
        share = stepped.clamp(0, 1) * (span > 8)
        moved = shift[:, None] @ self.spreading[self.life[rows[last]]]
        binned.means[last] += share[..., None] * moved * binned.fill[last].sign()


def _thinned(scaled: Floats, rng: np.random.Generator) -> Floats:
    """Lose single readings, or whole rows."""
    chance = rng.random(scaled.shape if rng.random() < 0.6 else (len(scaled), 1))
    return np.where(chance < rng.uniform(0.05, 0.9), np.nan, scaled)


def _rounded(prepared: Prepared, life: Life, rng: np.random.Generator) -> Floats:
    """Round every sensor to a step of about one of their noises, or each to a few times its own."""
    profile = prepared.profile
    scaler = Scaler(profile.layout, profile.setting_scale, profile.regimes)
    noise = np.sqrt(np.diagonal(profile.noise)) * scaler.spread[0]
    step = noise * rng.uniform(0.5, 8, len(noise)) if rng.random() < 0.5 else 3 * rng.choice(noise)
    step = 10 ** np.round(np.log10(step)) if rng.random() < 0.7 else step
    readings = life.asset.readings.copy()
    smooth = profile.layout.sensors_of("smooth")
    readings[:, scaler.sensors[smooth]] = (np.round(readings[:, scaler.sensors] / step) * step)[:, smooth]
    scaled, limit = scaler.scale(readings)[0], furthest(profile.limits)
    return np.where(np.isnan(life.scaled), np.nan, scaled.clip(-limit, limit))
