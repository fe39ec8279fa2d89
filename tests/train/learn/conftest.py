import numpy as np
import pytest

from wearline_train.learn.folds import Folds, Windows


@pytest.fixture(scope="package")
def folds(prepared):
    return Folds(prepared, 0)


@pytest.fixture(scope="package")
def windows_of():
    """Windows with these true RULs, of so many assets in turn."""

    def make(rul, assets=10_000, repaired=False, weight=1.0, running=False):
        life, facts = np.arange(len(rul)) % assets, (running, repaired, weight)
        return Windows(life, life, rul, rul, rul, rul, *(np.broadcast_to(fact, len(rul)) for fact in facts))

    return make
