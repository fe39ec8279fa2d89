import numpy as np
import pytest
import torch
from scipy import stats

from tests.fleets import CRITICAL
from wearline_train.learn.calibration import fit_band_levels, fit_odds, fit_temperature
from wearline_train.learn.losses import Loss
from wearline_train.learn.network import Heads, rul_distribution
from wearline_train.prepare.lives import make_bins

COUNT = 20_000


@pytest.mark.parametrize(("too_sharp", "wanted"), [((3, 2), (3, 2)), ((0.5, 0.5), (1, 1))])
def test_the_temperature_undoes_overconfidence_and_never_sharpens(folds, windows_of, too_sharp, wanted):
    generator = torch.Generator().manual_seed(0)
    state, within = (torch.randn(1, COUNT, size, generator=generator) for size in (3, 101))
    truth = rul_distribution(Heads(state, within, None), Loss(0), folds.shape)[0]
    rul = torch.multinomial(truth, 1, generator=generator)[:, 0].numpy()
    heads = Heads(state * too_sharp[0], within * too_sharp[1], None)
    assert fit_temperature(heads, windows_of(rul), Loss(0), folds.shape.bins) == pytest.approx(
        wanted, rel=0.06
    )


def levels(windows_of, error, **options):
    """Of bell curves with a spread of 3, whose centres miss the true RUL by `error(rul)` times as much."""
    rng, bins = np.random.default_rng(0), make_bins(CRITICAL, 115)
    rul = np.r_[rng.integers(20, 100, COUNT), np.full(COUNT // 2, 200)]
    centre = rul + 3 * error(rul) * rng.normal(size=len(rul))
    below = stats.norm.cdf(np.r_[-np.inf, np.array(bins.edges[1:]) - 0.5, np.inf], centre[:, None], 3)
    found = fit_band_levels([(windows_of(rul, **options), np.diff(below))], bins)
    return {confidence: rest for confidence, *rest in found}


def needed(confidence, error):
    """A band takes in whole bins, which spares it half a cycle at each end."""
    return 2 * stats.norm.cdf(error * stats.norm.ppf(0.5 + confidence / 2) - 0.5 / 3) - 1


@pytest.mark.parametrize("confidence", [0.5, 0.8, 0.95])
def test_band_levels_have_their_closed_form_in_each_state(windows_of, confidence):
    found = levels(windows_of, lambda rul: np.where(rul <= CRITICAL, 0.6, 1.4))[confidence]
    assert found == pytest.approx([needed(confidence, 1.4), needed(confidence, 0.6)], abs=0.02)


def test_few_assets_raise_the_aim(windows_of):
    assert levels(windows_of, np.ones_like, assets=8)[0.8] == pytest.approx(
        [needed(0.8 * 9 / 8, 1)] * 2, abs=0.02
    )


def test_assets_that_recovered_do_not_widen_the_band(windows_of):
    wild = np.arange(COUNT * 3 // 2) % 2 == 0
    found = levels(windows_of, lambda _: np.where(wild, 5, 1), repaired=wild)[0.8]
    assert found == pytest.approx([needed(0.8, 1)] * 2, abs=0.025)


def test_the_odds_bring_a_rare_state_to_its_true_rate_with_running_assets_counted(windows_of):
    bins, rul = make_bins(0, 1), np.array([0, 1, 5])
    distribution = np.tile([0.04, 0.04, 0.92], (3, 1))
    corrected = distribution[0] * fit_odds(distribution, windows_of(rul, weight=np.array([1, 2, 97.0])), bins)
    assert corrected / corrected.sum() == pytest.approx([0.01, 0.02, 0.97], rel=1e-3)
    assert fit_odds(distribution, windows_of(rul, weight=np.array([4, 4.1, 92])), bins).tolist() == [1, 1, 1]


def test_where_failures_come_out_of_the_blue_bands_are_not_opened_to_cover_them(windows_of):
    bins, rul = make_bins(0, 1), np.repeat([0, 1, 5, 0, 1, 5], [1, 1, 998, 30, 60, 10])
    distribution = np.repeat([[0.001, 0.001, 0.998], [0.3, 0.6, 0.1]], [1000, 100], 0)
    levels = {c: rest for c, *rest in fit_band_levels([(windows_of(rul), distribution)], bins)}
    assert levels[0.8] == pytest.approx([0.8, 0.8])
