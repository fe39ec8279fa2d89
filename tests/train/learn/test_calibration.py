import numpy as np
import pytest
import torch
from scipy import stats

from tests.fleets import CRITICAL
from wearline_train.learn.calibration import fit_band_levels, fit_temperature
from wearline_train.learn.folds import Unseen
from wearline_train.learn.losses import Loss
from wearline_train.learn.network import Heads, rul_distribution
from wearline_train.prepare.lives import make_bins

COUNT = 20_000


def unseen(rul, heads=None, assets=10_000, repaired=False):
    return Unseen(
        heads, np.arange(len(rul)) % assets, rul, rul, rul, rul, np.broadcast_to(repaired, len(rul))
    )


@pytest.mark.parametrize(("too_sharp", "wanted"), [((3, 2), (3, 2)), ((0.5, 0.5), (1, 1))])
def test_the_temperature_undoes_overconfidence_and_never_sharpens(folds, too_sharp, wanted):
    generator = torch.Generator().manual_seed(0)
    state, within = (torch.randn(1, COUNT, size, generator=generator) for size in (3, 101))
    truth = rul_distribution(Heads(state, within, None), Loss(0), folds.shape)[0]
    rul = torch.multinomial(truth, 1, generator=generator)[:, 0].numpy()
    heads = Heads(state * too_sharp[0], within * too_sharp[1], None)
    assert fit_temperature(unseen(rul, heads), Loss(0), folds.shape) == pytest.approx(wanted, rel=0.06)


def levels(error, **options):
    """Of bell curves with a spread of 3, whose centres miss the true RUL by `error(rul)` times as much."""
    rng, bins = np.random.default_rng(0), make_bins(CRITICAL, 115)
    rul = np.r_[rng.integers(20, 100, COUNT), np.full(COUNT // 2, 200)]
    centre = rul + 3 * error(rul) * rng.normal(size=len(rul))
    below = stats.norm.cdf(np.r_[-np.inf, np.array(bins.edges[1:]) - 0.5, np.inf], centre[:, None], 3)
    found = fit_band_levels([(unseen(rul, **options), np.diff(below))], bins)
    return {confidence: rest for confidence, *rest in found}


def needed(confidence, error):
    """A band takes in whole bins, which spares it half a cycle at each end."""
    return 2 * stats.norm.cdf(error * stats.norm.ppf(0.5 + confidence / 2) - 0.5 / 3) - 1


@pytest.mark.parametrize("confidence", [0.5, 0.8, 0.95])
def test_band_levels_have_their_closed_form_in_each_state(confidence):
    found = levels(lambda rul: np.where(rul <= CRITICAL, 0.6, 1.4))[confidence]
    assert found == pytest.approx([needed(confidence, 1.4), needed(confidence, 0.6)], abs=0.02)


def test_few_assets_raise_the_aim():
    assert levels(np.ones_like, assets=8)[0.8] == pytest.approx([needed(0.8 * 9 / 8, 1)] * 2, abs=0.02)


def test_assets_that_recovered_do_not_widen_the_band():
    wild = np.arange(COUNT * 3 // 2) % 2 == 0
    found = levels(lambda _: np.where(wild, 5, 1), repaired=wild)[0.8]
    assert found == pytest.approx([needed(0.8, 1)] * 2, abs=0.025)
