"""The network and the trees, each trained on folds and asked about the assets that it did not see."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from wearline.arrays import Floats
from wearline_train.learn.calibration import fit_temperature
from wearline_train.learn.features import Features
from wearline_train.learn.folds import FOLDS, Folds, Windows
from wearline_train.learn.losses import Loss
from wearline_train.learn.network import Heads, Network, rul_distribution, stack
from wearline_train.learn.samples import Samples
from wearline_train.learn.training import Plan
from wearline_train.learn.trees import KINDS, Examples, Trees, fit_trees
from wearline_train.prepare.lives import Prepared

MOST_NEAR, MOST_FAR = 12_000, 60_000  # examples for the trees, near a failure and not
SPOILT = 0.25  # further examples, cut or faulty as the network's are
LOST = 0.1  # further examples, each without one sensor
FEW_FAILURES = 10  # over which three folds leave the trees enough to learn from


@dataclass(frozen=True)
class NetworkLearner:
    folds: Folds
    members: list[Network]
    loss: Loss
    temperature: tuple[float, float]

    @torch.no_grad()
    def distribution(self, windows: Windows, *, together: bool = False) -> Floats:
        """From the member that did not see each asset, or as the mean of all, which is served."""
        joined, shape = stack(self.members), self.folds.shape
        if together:
            parts = (joined(binned) for binned in windows.binned(self.folds.samples))
        else:
            heads = self.folds.heads(self.members, windows)
            parts = (Heads(*part) for part in zip(*(head.split(8192, 1) for head in heads), strict=True))
        return np.concatenate(
            [rul_distribution(p, self.loss, shape, self.temperature).mean(0) for p in parts]
        )


def learn_network(folds: Folds, plan: Plan) -> NetworkLearner:
    members, windows = folds.train(plan), folds.windows(every=2)
    temperature = fit_temperature(folds.heads(members, windows), windows, plan.loss, folds.shape.bins)
    return NetworkLearner(folds, members, plan.loss, temperature)


@dataclass(frozen=True)
class TreeLearner:
    """`fit` gives trees of the kinds named that learnt from every asset, which are served."""

    features: Features
    samples: Samples
    fold: Tensor  # by life
    by_fold: Sequence[Trees]
    fit: Callable[[Sequence[str]], list[Trees]]

    @torch.no_grad()
    def distribution(self, windows: Windows, *, together: bool = False) -> Floats:
        """Always out of fold, since trees all but remember what they were trained on."""
        found = np.empty((len(windows.life), len(self.features.shape.bins.edges)), np.float32)
        for fold, trees in enumerate(self.by_fold):
            own = self.fold.numpy()[windows.life] == fold
            if own.any():
                found[own] = np.concatenate(
                    [trees(self.features(b)) for b in windows[own].binned(self.samples)]
                )
        return found


def learn_trees(prepared: Prepared, folds: Folds) -> dict[str, TreeLearner]:
    features = Features(prepared, folds.shape)
    samples = Samples(prepared, features.steps, features.shape, 0, folds.seed, torch.float64)
    examples, life = _examples(folds, samples, features)
    count = 3 if sum(x.asset.remaining is not None for x in prepared.lives) > FEW_FAILURES else FOLDS
    fold = folds.fold % count

    def fit(kinds: Sequence[str], without: int | None = None) -> list[Trees]:
        own = fold[life].numpy() != without
        return list(fit_trees(kinds, Examples(*(x[own] for x in examples)), folds.shape.bins, folds.seed))

    with ThreadPoolExecutor(min(FOLDS, os.cpu_count() or 1)) as pool:
        grown = pool.map(partial(fit, list(KINDS)), range(count))
        by_kind = zip(*tqdm(grown, "Growing trees", count, unit="fold"), strict=True)
    return {
        kind: TreeLearner(features, samples, fold, own, fit) for kind, own in zip(KINDS, by_kind, strict=True)
    }


@torch.no_grad()
def _examples(folds: Folds, samples: Samples, features: Features) -> tuple[Examples, Tensor]:
    """Windows as files give them, and some that are spoilt, with the life that each is of."""
    generator, healthy = torch.Generator().manual_seed(folds.seed), folds.shape.bins.healthy
    every = folds.samples  # whose original rows come first, and are those of `samples`
    usable = every.original & ~folds.repaired[every.life]
    near = usable & ~every.running & (every.rul <= 1.3 * healthy)
    chance = torch.where(near, MOST_NEAR / near.sum(), MOST_FAR / (usable & ~near).sum()).clamp(max=1)
    rows = (usable & (torch.rand(len(chance), generator=generator) < chance)).nonzero()[:, 0]
    told = torch.where(torch.tensor(folds.has_age)[samples.life[rows]], samples.age[rows], torch.nan)
    parts = [
        features(samples.binned(r, samples.elapsed[r], a))
        for r, a in zip(rows.split(2048), told.split(2048), strict=True)
    ]
    spoilt = [
        samples.draw(rows, 256, generator)
        for _ in range(1 + round(SPOILT * min(len(rows), 2 * MOST_NEAR) / 256))
    ]
    # Trees lean on the best sensors, so those are lost most often, and the rest have to learn to stand in.
    again = rows[torch.randperm(len(rows), generator=generator)[: round(LOST * len(rows))]]
    spoilt += [samples.without_a_sensor(part, generator) for part in again.split(2048)]
    rul = torch.cat([samples.rul[rows], *(batch.rul for batch in spoilt)])
    rows = torch.cat([rows, *(batch.rows for batch in spoilt)])
    weight = (1 / chance[rows]).double().numpy()
    table = torch.cat([*parts, *(features(batch.binned) for batch in spoilt)]).numpy()
    known = weight * folds.weight[rows.numpy()]
    return Examples(table, rul.numpy(), samples.running[rows].numpy(), weight, known), samples.life[rows]
