"""The typical ways in which a fleet wears out, and the noise around them."""

from collections.abc import Sequence

import numpy as np

from wearline.arrays import Floats
from wearline.checks import series
from wearline.model.spec import Course
from wearline_train.data.fleet import Asset
from wearline_train.prepare.clusters import cluster
from wearline_train.prepare.limits import MOST_ROWS, covariance_of


def learn_courses(
    assets: Sequence[Asset], scaled: Sequence[Floats]
) -> tuple[list[Course], list[list[float]]]:
    """A course for each group of failed assets, and the covariance [S, S] of the noise."""
    failed = [(asset, z) for asset, z in zip(assets, scaled, strict=True) if asset.remaining is not None][
        :1000
    ]
    knots = np.linspace(0, 1, 25)
    levels = np.zeros((len(failed), len(knots), scaled[0].shape[1]))
    for level, (asset, z) in zip(levels, failed, strict=True):
        for sensor, column in enumerate(z.T):
            level[:, sensor] = np.nan_to_num(series.mean(column))
            if (keep := ~np.isnan(column)).sum() > 12:
                curve = np.polynomial.Polynomial.fit(asset.cycles[keep] / asset.cycles[-1], column[keep], 5)
                level[:, sensor] = curve(knots.clip(*curve.domain))
    lives = np.array([asset.cycles[-1] for asset, _ in failed])
    labels = cluster(levels[:, -1] - levels[:, 0], min(4, 1 + len(failed) // 40))
    groups = [labels == label for label in np.unique(labels) if label == 0 or (labels == label).sum() >= 10]
    courses = [
        Course(int(np.median(lives[group])), levels[group].mean(0).round(3).tolist()) for group in groups
    ]
    every = 1 + sum(len(z) for _, z in failed) // MOST_ROWS
    steps = np.concatenate([z[1::every] - z[:-1:every] for _, z in failed]).astype(np.float64)
    return courses, covariance_of(steps / np.sqrt(2)).round(6).tolist()
