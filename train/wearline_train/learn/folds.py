"""Training a member for each fold, and asking each about the assets that it did not see."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch
from tqdm import tqdm

from wearline.arrays import Floats, Ints, Mask
from wearline.limits import MAX_SPAN
from wearline_train.learn.network import Heads, Network, Shape
from wearline_train.learn.samples import Samples
from wearline_train.learn.training import Plan, train_member
from wearline_train.prepare.lives import FEWEST_FAILURES, Prepared

FOLDS = FEWEST_FAILURES
MOST_HELD_OUT = 200_000  # windows


@dataclass(frozen=True)
class Unseen:
    """What members said about windows of failed assets that they were not trained on, in order of life."""

    heads: Heads
    life: Ints
    age: Ints
    span: Ints
    told: Floats  # the age, or NaN
    rul: Ints
    repaired: Mask


class Folds:
    """A fleet split by asset, with its failures spread evenly."""

    def __init__(self, prepared: Prepared, seed: int, width: int = Shape.width) -> None:
        profile, lives = prepared.profile, prepared.lives
        oldest = max(int(life.asset.cycles[-1]) for life in lives)
        ends = [life.asset.cycles[-1] for life in lives if life.asset.remaining is not None]
        sensors, usual = sum(prepared.fusion.weights.shape[1:]), float(np.median(ends))
        self.shape = Shape(
            sensors, prepared.look_back, profile.baseline_rows, usual, oldest, profile.bins, width
        )
        self.samples = Samples(prepared, self.shape, float(np.log(ends).std()), seed)
        self.seed = seed
        self.repaired = torch.tensor([life.repaired for life in lives])
        self.dated = bool(profile.layout.period_seconds)
        order = sorted(
            np.random.default_rng(seed).permutation(len(lives)),
            key=lambda i: (lives[i].asset.remaining is None, lives[i].repaired),
        )
        self.fold = torch.from_numpy(np.argsort(order) % FOLDS)

    def train(self, plan: Plan, label: str = "Training") -> list[Network]:
        """Members train side by side on one thread each, so the result is the same on any number of cores."""
        torch.set_num_threads(1)
        stop = threading.Event()

        def tick() -> None:
            if stop.is_set():
                raise InterruptedError
            progress.update()

        def member(fold: int) -> Network:
            rows = ((self.fold != fold) & ~self.repaired)[self.samples.life].nonzero()[:, 0]
            return train_member(self.samples, rows, plan, self.seed * FOLDS + fold, tick)

        with (
            tqdm(desc=label, total=FOLDS * plan.steps, unit="step", mininterval=1) as progress,
            ThreadPoolExecutor(min(FOLDS, os.cpu_count() or 1)) as pool,
        ):
            try:
                return list(pool.map(member, range(FOLDS)))
            finally:
                stop.set()

    @torch.no_grad()
    def unseen(
        self, members: list[Network], cycles: int | None = None, every: int = 1, *, aged: bool = False
    ) -> Unseen:
        """Whole histories as a file gives them, or their last `cycles` cycles with no age, unless `aged`."""
        samples = self.samples
        rows = (samples.original & ~samples.running).nonzero()[:, 0]
        rows = rows[:: every * (1 + len(rows) // MOST_HELD_OUT)]
        bins = len(self.shape.bins.edges) - 1
        heads = Heads(
            torch.empty(1, len(rows), 3), torch.empty(1, len(rows), bins), torch.empty(1, len(rows))
        )
        life, age = samples.life[rows], samples.age[rows]
        span = samples.elapsed[rows].clamp(max=cycles or MAX_SPAN)
        told = age * (torch.nan if (cycles or self.dated) and not aged else 1.0)
        for fold, member in enumerate(members):
            for own in (self.fold[life] == fold).nonzero()[:, 0].split(2048):
                for whole, part in zip(
                    heads, member(samples.binned(rows[own], span[own], told[own])), strict=True
                ):
                    whole[:, own] = part
        return Unseen(
            heads, *(t.numpy() for t in (life, age, span, told, samples.rul[rows], self.repaired[life]))
        )
