import numpy as np
import pytest
from scipy.special import logit

from wearline_train.learn.caution import fit_age_doubt, fit_critical_threshold, fit_tolerances
from wearline_train.prepare.lives import make_bins


def test_an_age_is_set_aside_past_the_doubt_that_few_true_ones_reach():
    assert fit_age_doubt([logit(np.linspace(0, 0.9, 1001))]) == pytest.approx(0.9 * 0.997)
    assert fit_age_doubt([logit(np.linspace(0, 0.1, 1001))]) == 0.5


@pytest.mark.parametrize(
    ("healthy_at_risk", "caught", "threshold"), [(0, 100, 0.5), (20, 20, 0.14), (300, 20, 0.3)], ids=str
)
def test_the_threshold_is_half_the_best_f1_unless_that_is_too_loud(
    windows_of, healthy_at_risk, caught, threshold
):
    """Of 100 critical windows, the caught get 0.3, as do some healthy ones. 2 * 20 / 140 is 0.286."""
    rul = np.repeat([0, 0, 5, 5], [caught, 100 - caught, healthy_at_risk, 10_000])
    chance = np.repeat([0.3, 0, 0.3, 0.001], [caught, 100 - caught, healthy_at_risk, 10_000])
    order = np.random.default_rng(0).permutation(len(rul))
    distribution = np.column_stack([chance, 0 * chance, 1 - chance])[order]
    found = fit_critical_threshold(windows_of(rul[order]), distribution, make_bins(0, 1))
    assert found == pytest.approx(threshold, abs=0.011)


def test_tolerances_lie_under_every_critical_window_unless_that_would_withhold_many_young_ones(folds):
    def chances(windows):
        """Critical windows get a hundredth for each row, and the others 0.03."""
        critical = np.where(windows.rul <= 40, windows.span / 100, 0.03).clip(max=1)
        return np.column_stack([1 - critical, 0 * critical, critical])

    found = {rows: rest for rows, *rest in fit_tolerances(folds, chances, 40, 0.5)}
    assert found[1] == pytest.approx([0.4 * 0.01, 0.03])
    assert found[14] == pytest.approx([0.4 * 0.14] * 2)
