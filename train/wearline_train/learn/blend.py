"""Weighing the learners against one another, by what each said of the assets that it did not see."""

from itertools import combinations_with_replacement, product

import numpy as np

from wearline.arrays import Floats
from wearline.model.spec import CRITICAL, RulBins
from wearline_train.learn.folds import Windows

RESAMPLES = 200
EVENING = 4  # standard errors, which is what it costs to put all the weight on one learner
LEAST_WEIGHT = 0.08  # under which a learner is not worth its time in the service
LEAST_GAIN = 0.05  # in squared error, without which the network is served alone


def errors_of(distribution: Floats, windows: Windows, bins: RulBins) -> Floats:
    """[2, window]: those of the RUL and of P(critical)."""
    rul = distribution @ bins.middles - np.minimum(windows.rul, bins.healthy)
    return np.array([rul, distribution @ bins.states[:, CRITICAL] - (windows.rul <= bins.critical)])


def blend(errors: dict[str, Floats], windows: Windows, machine: Floats) -> dict[str, float]:
    """The weights under which both errors are least. `machine` numbers each window's asset.

    The best weights for a few assets are mostly chance. So they are averaged over resamples of the assets,
    and drawn toward even ones as far as the learners' ranking varies between those.
    """
    names, weight = list(errors), windows.weight * ~windows.repaired
    every = np.array(list(errors.values()))
    every /= np.sqrt((np.square(every) @ weight).min(0) + 1e-12)[:, None]
    products = [np.bincount(machine, (a * b).sum(0) * weight) for a, b in product(every, repeat=2)]
    by_machine = np.array(products).T
    tenths = combinations_with_replacement(range(len(names)), 10)
    grid = np.array([np.bincount(each, minlength=len(names)) for each in tenths]) / 10
    squares = (grid[:, :, None] * grid[:, None]).reshape(len(grid), -1)
    resampled = np.random.default_rng(0).dirichlet(np.ones(len(by_machine)), RESAMPLES) @ by_machine
    singly = resampled[:, :: len(names) + 1]
    chance = np.median((singly - singly[:, [singly.mean(0).argmin()]]).std(0))
    weights = grid[(resampled @ squares.T + EVENING * chance * np.square(grid).sum(1)).argmin(1)].mean(0)
    weights = np.where(weights >= LEAST_WEIGHT, weights, 0)
    weights /= weights.sum()
    total = by_machine.sum(0).reshape(len(names), -1)
    if "network" in names:
        alone = total.diagonal()[names.index("network")]
        if weights @ total @ weights > (1 - LEAST_GAIN) * alone:
            return {"network": 1.0}
    return {name: round(float(share), 3) for name, share in zip(names, weights, strict=True) if share}
