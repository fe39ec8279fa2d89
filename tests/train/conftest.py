import pytest

from tests.fleets import CRITICAL, HEALTHY, make_fleet
from wearline_train.prepare.lives import prepare


@pytest.fixture(scope="package")
def fleet():
    return make_fleet(24, loads=True, running=6)


@pytest.fixture(scope="package")
def prepared(fleet):
    return prepare(fleet, CRITICAL, HEALTHY)
