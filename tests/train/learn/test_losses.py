import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from wearline import BadInput
from wearline_train.learn.losses import Loss, balanced_weights

GENERATOR = torch.Generator().manual_seed(0)
LOGITS = torch.randn(64, 3, generator=GENERATOR, dtype=torch.float64)
TARGET = torch.randint(3, (64,), generator=GENERATOR)
Q = LOGITS.softmax(1)[range(64), TARGET]
FAMILY = [
    Loss(0),
    Loss(0.3),
    Loss(2),
    Loss(5),
    Loss(0, (-1,)),
    Loss(0, (2, 1)),
    Loss(2, (1,), (0.87, 0.91, 1.32)),
]


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
def test_gamma_zero_is_cross_entropy(reduction):
    torch.testing.assert_close(
        Loss(0)(LOGITS, TARGET, reduction), functional.cross_entropy(LOGITS, TARGET, reduction=reduction)
    )


def test_weights_and_soft_targets_agree_with_torch():
    weights, soft = (0.5, 1.0, 3.0), LOGITS.flip(0).softmax(1)
    for target in (TARGET, soft):
        wanted = functional.cross_entropy(LOGITS, target, torch.tensor(weights).double(), reduction="none")
        torch.testing.assert_close(Loss(0, weights=weights)(LOGITS, target, "none"), wanted)


@given(gamma=st.floats(0, 6), e1=st.floats(-0.9, 3), e2=st.floats(0, 3))
def test_the_formula(gamma, e1, e2):
    wanted = (1 - Q) ** gamma * (-Q.log() + e1 * (1 - Q) + e2 * (1 - Q) ** 2)
    torch.testing.assert_close(Loss(gamma, (e1, e2))(LOGITS, TARGET, "none"), wanted)


@pytest.mark.parametrize("gamma", [0, 2])
def test_the_taylor_series_of_the_logarithm_doubles_the_loss(gamma):
    series = Loss(gamma, tuple(1 / j for j in range(1, 1500)))
    torch.testing.assert_close(series(LOGITS, TARGET, "none"), 2 * Loss(gamma)(LOGITS, TARGET, "none"))


def test_the_worked_weights():
    assert balanced_weights([38_200, 36_500, 25_300]) == pytest.approx((0.87, 0.91, 1.32), abs=0.005)


@pytest.mark.parametrize("loss", FAMILY, ids=str)
@pytest.mark.parametrize("size", [20.0, 100.0, 1e4])
def test_extreme_logits_keep_finite_gradients(loss, size):
    logits = torch.tensor([[size, -size, 0], [size, -size, 0]], requires_grad=True)
    loss(logits, torch.tensor([0, 1]), "sum").backward()
    assert logits.grad.isfinite().all()
    assert logits.grad[1, 1] < -0.5  # the worst mistake still teaches
    assert loss.corrected(logits).isfinite().all()


@pytest.mark.parametrize("loss", FAMILY, ids=str)
def test_the_correction_recovers_the_true_probabilities_at_the_optimum(loss):
    truth = torch.tensor([[0.7, 0.2, 0.1], [0.02, 0.08, 0.9], [0.3, 0.3, 0.4]], dtype=torch.float64)
    logits = torch.zeros_like(truth, requires_grad=True)
    optimizer = torch.optim.LBFGS([logits], max_iter=500, tolerance_change=0, line_search_fn="strong_wolfe")

    def step():
        optimizer.zero_grad()
        value = loss(logits, truth, "sum")
        value.backward()
        return value

    optimizer.step(step)
    torch.testing.assert_close(loss.corrected(logits).softmax(1), truth, atol=1e-3, rtol=0)


@pytest.mark.parametrize("arguments", [(-1,), (float("nan"),), (0, (-1.5,)), (2, (-2,)), (2, (), (1, 0, 1))])
def test_a_loss_that_makes_no_sense_is_refused(arguments):
    with pytest.raises(BadInput):
        Loss(*arguments)
