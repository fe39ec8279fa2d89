import numpy as np
import pytest
import torch

from wearline_train.learn.caution import fit_age_doubt, fit_tolerances
from wearline_train.learn.folds import Unseen
from wearline_train.learn.network import Heads


def test_an_age_is_set_aside_past_the_doubt_that_few_true_ones_reach():
    def limit(doubts):
        heads = Heads(None, None, torch.tensor(doubts)[None].logit())
        return fit_age_doubt([Unseen(heads, *[None] * 5, np.zeros(len(doubts), bool))])

    assert limit(np.linspace(0, 0.9, 1001)) == pytest.approx(0.9 * 0.997)
    assert limit(np.linspace(0, 0.1, 1001)) == 0.5


def test_tolerances_lie_under_every_critical_window_unless_that_would_withhold_many_young_ones(folds):
    def chances(binned):
        """Worn windows get a hundredth for each row, and those that look new get 0.03."""
        worn = binned.means[:, 0] @ torch.cat([folds.samples.slope, torch.zeros(3)]) > 0
        critical = torch.where(worn, binned.span / 100, 0.03).clamp(max=1).numpy()
        return np.column_stack([1 - critical, 0 * critical, critical])

    found = {rows: rest for rows, *rest in fit_tolerances(folds, chances, 40)}
    assert found[1] == pytest.approx([0.4 * 0.01, 0.03])
    assert found[14] == pytest.approx([0.4 * 0.14] * 2)
