"""Grouping points, for operating regimes and for ways of wearing out."""

import warnings

import numpy as np
from sklearn.cluster import KMeans

from wearline.arrays import Floats, Ints


def cluster(points: Floats, count: int) -> Ints:
    """Each point's cluster, numbered from the largest. Fewer distinct points than `count` give fewer."""
    with warnings.catch_warnings(action="ignore"):
        labels = KMeans(min(count, len(points)), n_init=3, random_state=0).fit_predict(points)
    ranked: Ints = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]
    return ranked
