from dataclasses import replace

import numpy as np

from tests.fleets import CRITICAL, HEALTHY, make_fleet
from wearline_train.prepare.lives import prepare


def test_heavy_tails_and_late_spikes_are_wild_and_a_sentinel_is_not():
    fleet, rng = make_fleet(), np.random.default_rng(0)

    def changed(asset):
        readings, count = asset.readings.copy(), len(asset.cycles)
        readings[:, 0] += rng.standard_cauchy(count)
        readings[:, 1] += (asset.rul < 10) * (rng.random(count) < 0.2) * rng.uniform(8, 20, count)
        readings[rng.random(count) < 0.03, 2] = -9999
        return replace(asset, readings=readings)

    prepared = prepare(replace(fleet, assets=list(map(changed, fleet.assets))), CRITICAL, HEALTHY)
    assert [channel.kind for channel in prepared.profile.layout.channels] == ["wild"] * 2 + ["smooth"] * 4
