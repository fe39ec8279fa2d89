from itertools import count

import pytest

from tests.serve.fleet.calling import Fleet
from tests.serving import running

NUMBERS = count()


@pytest.fixture(scope="module")
def engines(new_store):
    with running(store=new_store()) as server:
        yield Fleet(server)


@pytest.fixture(scope="module")
def pumps(new_store, pump_model):
    with running("--model", pump_model, store=new_store(), api_key="a-token") as server:
        yield Fleet(server)


@pytest.fixture
def name():
    """An id that no other test has."""
    return f"A-{next(NUMBERS)}"
