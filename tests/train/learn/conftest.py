import pytest

from wearline_train.learn.folds import Folds


@pytest.fixture(scope="package")
def folds(prepared):
    return Folds(prepared, 0)
