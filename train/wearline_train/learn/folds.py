"""Splitting a fleet into folds, training a member of the network for each, and the windows to judge by."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields, replace

import numpy as np
import torch
from tqdm import tqdm

from wearline.arrays import Floats, Ints, Mask
from wearline.limits import MAX_SPAN
from wearline_train.learn.network import Binned, Heads, Network, Shape
from wearline_train.learn.samples import Samples
from wearline_train.learn.training import Plan, train_member
from wearline_train.prepare.censoring import known_weights
from wearline_train.prepare.lives import FEWEST_FAILURES, Prepared

FOLDS = FEWEST_FAILURES
MOST_HELD_OUT = 200_000  # windows


@dataclass(frozen=True)
class Windows:
    """Windows whose true state is known, in order of life, each ending at one of the samples' `rows`.

    `told` is the age that learners are given, or NaN. `weight` makes up for windows of unknown state.
    """

    rows: Ints
    life: Ints
    age: Ints
    span: Ints
    told: Floats
    rul: Ints
    running: Mask
    repaired: Mask
    weight: Floats

    def __getitem__(self, which: Mask | Ints | slice) -> "Windows":
        return Windows(*(getattr(self, field.name)[which] for field in fields(self)))

    def cut(self, rows: int, aged: bool) -> "Windows":
        """Their last so many cycles, with no age, or with that number as the age."""
        span = np.minimum(self.span, rows)
        return replace(self, span=span, told=(span * (1 if aged else np.nan)).astype(np.float32))

    def binned(self, samples: Samples) -> Iterator[Binned]:
        for start in range(0, len(self.rows), 2048):
            part = self[start : start + 2048]
            yield samples.binned(torch.tensor(part.rows), torch.tensor(part.span), torch.tensor(part.told))


class Folds:
    """A fleet split by asset, with its failures spread evenly. The lives of one machine stay together."""

    def __init__(self, prepared: Prepared, seed: int, width: int = Shape.width) -> None:
        torch.set_num_threads(1)  # folds run side by side, and its idle threads would spin
        profile, lives = prepared.profile, prepared.lives
        oldest = max(int(life.asset.cycles[-1]) for life in lives)
        failed = np.array([life.asset.remaining is not None for life in lives])
        ends = np.array([max(1, life.asset.cycles[-1]) for life in lives])[failed]
        sensors, usual = sum(prepared.fusion.weights.shape[1:]), float(np.median(ends))
        # The very first rows tell best how worn an asset was when new.
        baseline = max(3, profile.baseline_rows * 5 // 8)
        self.shape = Shape(sensors, prepared.look_back, baseline, usual, oldest, profile.bins, width)
        self.samples = samples = Samples(
            prepared, prepared.fusion, self.shape, float(np.log(ends).std()), seed
        )
        self.seed = seed
        self.has_age = np.array([life.asset.stated_age(profile.layout) is not None for life in lives])
        self.repaired = torch.tensor([life.repaired for life in lives])
        count = int(samples.original.sum())  # those come first
        rul, running, elapsed = (x[:count].numpy() for x in (samples.rul, samples.running, samples.elapsed))
        self.weight = known_weights(rul, running, profile.bins.healthy, elapsed)

        numbers: dict[str, int] = {}
        self.machine = np.array(
            [numbers.setdefault(x.asset.machine or x.asset.id, len(numbers)) for x in lives]
        )
        failures, repairs = (np.bincount(self.machine, each) for each in (failed, self.repaired.numpy()))
        order = sorted(
            np.random.default_rng(seed).permutation(len(numbers)), key=lambda i: (-failures[i], repairs[i])
        )
        self.fold = torch.from_numpy((np.argsort(order) % FOLDS)[self.machine])

    def train(self, plan: Plan, label: str = "Training") -> list[Network]:
        """Members train side by side on one thread each, so the result is the same on any number of cores."""

        def member(fold: int) -> Network:
            rows = ((self.fold != fold) & ~self.repaired)[self.samples.life].nonzero()[:, 0]
            return train_member(self.samples, rows, plan, self.seed * FOLDS + fold, progress.update)

        with (
            tqdm(desc=label, total=FOLDS * plan.steps, unit="step", mininterval=1) as progress,
            ThreadPoolExecutor(min(FOLDS, os.cpu_count() or 1)) as pool,
        ):
            return list(pool.map(member, range(FOLDS)))

    def windows(
        self, cycles: int | None = None, every: int = 1, *, aged: bool = False, most: int = MOST_HELD_OUT
    ) -> Windows:
        """Whole histories as a file gives them, or their last `cycles` cycles with no age, unless `aged`."""
        samples, weight = self.samples, np.zeros(len(self.weight))
        # Failures may be few, so they are thinned apart from the running assets.
        for running in (False, True):
            own = np.flatnonzero((self.weight > 0) & (samples.running[: len(weight)].numpy() == running))
            step = every * (1 + len(own) // most)
            weight[own[::step]] = step * self.weight[own[::step]]
        rows = np.flatnonzero(weight)
        life, age, elapsed, rul, still = (
            facts[rows].numpy()
            for facts in (samples.life, samples.age, samples.elapsed, samples.rul, samples.running)
        )
        told = np.where(aged | (self.has_age[life] & (not cycles)), age, np.nan).astype(np.float32)
        span = np.minimum(elapsed, cycles or MAX_SPAN)
        return Windows(rows, life, age, span, told, rul, still, self.repaired.numpy()[life], weight[rows])

    @torch.no_grad()
    def heads(self, members: list[Network], windows: Windows) -> Heads:
        """For each window, those of the member that did not see its asset."""
        count, bins = len(windows.rows), len(self.shape.bins.edges) - 1
        heads = Heads(torch.empty(1, count, 3), torch.empty(1, count, bins), torch.empty(1, count))
        for fold, member in enumerate(members):
            if (own := self.fold.numpy()[windows.life] == fold).any():
                parts = zip(*map(member, windows[own].binned(self.samples)), strict=True)
                for whole, part in zip(heads, parts, strict=True):
                    whole[:, own] = torch.cat(part, 1)
        return heads
