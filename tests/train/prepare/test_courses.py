import numpy as np
import pytest

from tests.fleets import NEW, NOISE, WORN, make_fleet
from wearline_train.prepare.courses import learn_courses


def test_two_ways_of_wearing_out_and_the_noise_are_found():
    assets = make_fleet(60).assets
    scaled = [(asset.readings - NEW) * (1 if number % 3 else -1) for number, asset in enumerate(assets)]
    (common, rare), noise = learn_courses(assets, scaled)
    assert common.levels[0] == pytest.approx(np.zeros(6), abs=0.3)
    assert common.levels[-1] == pytest.approx(WORN, rel=0.05)
    assert rare.levels[-1] == pytest.approx(-WORN, rel=0.05)
    assert rare.life == int(np.median([asset.cycles[-1] for asset in assets[::3]]))
    assert noise == pytest.approx(np.diag(NOISE**2), abs=0.03)
