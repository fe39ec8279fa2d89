from dataclasses import replace

import pytest
import torch

from wearline_train.learn.losses import Loss
from wearline_train.learn.network import Heads, Network, rul_distribution
from wearline_train.learn.samples import Batch
from wearline_train.learn.training import Objective
from wearline_train.prepare.lives import make_bins


@pytest.fixture(scope="module")
def shape(folds):
    """RULs 0 and 1 are critical, 2 and 3 degrading, and the rest healthy."""
    return replace(folds.shape, bins=make_bins(1, 3))


def test_the_distribution_is_the_state_times_the_rul_within_it(shape):
    heads = Heads(torch.tensor([[[0.5, 0.3, 0.2]]]).log(), torch.tensor([[[1.0, 3, 2, 1]]]).log(), None)
    assert rul_distribution(heads, Loss(0), shape)[0, 0].tolist() == pytest.approx(
        [0.05, 0.15, 0.2, 0.1, 0.5]
    )
    sharper = rul_distribution(heads, Loss(0), shape, (0.5, 0.5))[0, 0] * 38
    assert sharper.tolist() == pytest.approx([0.4, 3.6, 7.2, 1.8, 25], rel=1e-5)


def optimum(shape, loss, rul, running, too_low):
    """The distribution and the doubt that minimise the objective when every window looks the same."""
    free = [torch.zeros(size, requires_grad=True) for size in ((1, 1, 3), (1, 1, 4), (1, 1))]
    batch = Batch(None, torch.tensor(rul), torch.tensor(running) > 0, torch.tensor(too_low) > 0, None)
    objective, optimizer = Objective(shape, loss), torch.optim.Adam(free, 0.05)
    for _ in range(500):
        optimizer.zero_grad()
        objective(lambda _: Heads(*(x.repeat_interleave(len(rul), 1) for x in free)), batch).backward()
        optimizer.step()
    return rul_distribution(Heads(*free), loss, shape)[0, 0].detach(), free[2].sigmoid().item()


@pytest.mark.parametrize("loss", [Loss(0), Loss(2, weights=(0.5, 1, 2))], ids=["plain", "focal"])
def test_the_optimum_is_the_share_of_each_state(shape, loss):
    distribution, doubt = optimum(shape, loss, [0, 1, 2, 3, 9], [0] * 5, [1, 0, 0, 0, 0])
    assert [*distribution.tolist(), doubt] == pytest.approx([0.2] * 6, abs=0.01)


def test_with_running_assets_the_optimum_is_kaplan_meier(shape):
    """Of eight, two fail at once. Three of the rest are lost to sight, and two of the last three fail."""
    rul, running = [0, 1, 2, 2, 2, 2, 3, 9], [0, 0, 1, 1, 1, 0, 0, 0]
    distribution, _ = optimum(shape, Loss(0), rul, running, [0] * 8)
    assert distribution.tolist() == pytest.approx([1 / 8, 1 / 8, 1 / 4, 1 / 4, 1 / 4], abs=0.01)


def test_the_rul_within_a_state_is_learnt(shape):
    distribution, _ = optimum(shape, Loss(0), [0, 3, 9], [0] * 3, [0] * 3)
    assert distribution[0] > 2 * distribution[1]
    assert distribution[3] > 2 * distribution[2]


@torch.no_grad()
def test_only_the_change_from_the_baseline_reaches_the_health_indices(folds):
    network = Network(folds.shape, torch.Generator().manual_seed(0))
    network.from_context.weight.zero_()
    binned = folds.samples.binned(torch.tensor([140]), torch.tensor([141]), torch.tensor([141.0]))
    shifted, doubled = binned._replace(means=binned.means + 3), binned._replace(means=binned.means * 2)
    torch.testing.assert_close(network(shifted).state, network(binned).state)
    assert not torch.allclose(network(doubled).state, network(binned).state, atol=1e-3)


@torch.no_grad()
def test_a_gap_in_steady_wear_looks_like_that_wear(folds):
    network = Network(folds.shape, torch.Generator().manual_seed(0))
    network.from_context.weight.zero_()
    whole = folds.samples.binned(torch.tensor([140]), torch.tensor([141]), torch.tensor([141.0]))
    whole.fill[:], whole.means[:, :-1], whole.means[:, -1] = 1, 3, 0
    there = (torch.arange(whole.fill.shape[1]) != 2)[:, None]
    gapped = whole._replace(means=whole.means * there, fill=whole.fill * there)
    torch.testing.assert_close(network(gapped).state, network(whole).state, atol=1e-3, rtol=0)
