"""Cross-entropy, class weights, focal loss and PolyLoss as one formula, and the way back to probabilities.

With q the predicted probability of the true class y,

    loss = a_y * l(q),    l(q) = -(1-q)^g * ln q + sum_j e_j * (1-q)^(g+j)

Focal loss is from Lin et al. (2017), and PolyLoss from Leng et al. (2022). The correction extends that of
Charoenphakdee et al. (2021) to weights and polynomial terms.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional

from wearline.errors import BadInput

Reduction = Literal["mean", "sum", "none"]


def balanced_weights(counts: Sequence[float]) -> tuple[float, ...]:
    """Inverse-frequency weights, N / (classes * N_c)."""
    return tuple(sum(counts) / (len(counts) * count) for count in counts)


@dataclass(frozen=True)
class Loss:
    """`gamma` is g, `poly` the e_j from j = 1, and `weights` the a_c (None for all 1)."""

    gamma: float = 2.0
    poly: tuple[float, ...] = ()
    weights: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.gamma < math.inf:
            raise BadInput("invalid_loss", "gamma must be 0 or more.")
        if not all(0 < weight < math.inf for weight in self.weights or ()):
            raise BadInput("invalid_loss", "Class weights must be above 0.")
        factor = self._slope_factor(torch.linspace(-12, 12, 4801, dtype=torch.float64))
        if not ((factor > 0) & factor.isfinite()).all():
            message = "With these poly coefficients, the loss does not fall as a prediction improves."
            raise BadInput("invalid_loss", f"{message} Use larger ones.")

    def __call__(self, logits: Tensor, target: Tensor, reduction: Reduction = "mean") -> Tensor:
        """`logits` is [N, class], and `target` class indices [N] or class probabilities [N, class].

        The mean is over the N samples, whatever their weights.
        """
        log_q, log_rest = _log_shares(logits)
        # Powers of 1 - q are taken through its logarithm, which keeps their gradient finite at q = 1.
        each = -log_q * torch.exp(self.gamma * log_rest)
        for j, coefficient in enumerate(self.poly, 1):
            each = each + coefficient * torch.exp((self.gamma + j) * log_rest)
        if self.weights:
            each = each * logits.new_tensor(self.weights)
        losses = (
            (each * target).sum(-1) if target.is_floating_point() else each.gather(-1, target[:, None])[:, 0]
        )
        if reduction not in ("mean", "sum", "none"):
            raise ValueError(f"reduction is mean, sum or none, not {reduction!r}")
        return losses if reduction == "none" else losses.mean() if reduction == "mean" else losses.sum()

    def corrected(self, logits: Tensor) -> Tensor:
        """Logits [..., class] whose softmax is the true probability, 1 / (a_c * -l'(q_c)) normalised."""
        log_q, log_rest = _log_shares(logits)
        # Past odds of e^8 the factor has all but reached its limit, and float32 would only add error.
        factor = self._slope_factor((log_q - log_rest).clamp(max=8))
        if self.weights:
            factor = factor * logits.new_tensor(self.weights)
        return log_q - self.gamma * log_rest - factor.log()

    def _slope_factor(self, log_odds: Tensor) -> Tensor:
        """-l'(q) * q / (1-q)^g, which stays near 1 where l' itself vanishes or explodes."""
        factor = 1 + self.gamma * log_odds.exp() * functional.softplus(-log_odds)
        for j, coefficient in enumerate(self.poly, 1):
            factor = factor + coefficient * (self.gamma + j) * log_odds.sigmoid() * (-log_odds).sigmoid() ** (
                j - 1
            )
        return factor


def _log_shares(logits: Tensor) -> tuple[Tensor, Tensor]:
    """ln q and ln(1 - q) for every class. The second sums the other classes, since q may round to 1."""
    log_q = logits.log_softmax(-1)
    others = 1 - torch.eye(logits.shape[-1], dtype=logits.dtype, device=logits.device)
    return log_q, (log_q.exp() @ others).clamp(min=1e-30).log()
