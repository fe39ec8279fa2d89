import numpy as np
import pytest

from wearline.model.spec import Channel
from wearline_train.data.fleet import Asset
from wearline_train.data.kinds import with_kind

CYCLES = np.arange(1, 201)
SERIES = [
    ("smooth", lambda rng: rng.normal(50, 1, 200)),
    ("fixed", lambda rng: np.full(200, rng.integers(9))),
    ("meter", lambda rng: rng.uniform(20, 24, 200).cumsum()),
    ("counter", lambda rng: (rng.random(200) < 0.02).cumsum()),
    ("counter", lambda rng: (CYCLES * rng.uniform(1, 2)) ** 2),  # wear that never falls is no meter
    ("count", lambda rng: rng.poisson(0.3, 200)),
]


@pytest.mark.parametrize(("kind", "make"), SERIES)
def test_a_channels_kind_follows_from_how_it_moves(kind, make):
    rng = np.random.default_rng(0)
    assets = [Asset(str(n), make(rng).astype(np.float32)[:, None], CYCLES, 0) for n in range(10)]
    assert with_kind(Channel("x"), assets, 0).kind == kind
