"""The training loop for one member."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from wearline_train.learn.losses import Loss
from wearline_train.learn.network import Binned, Network, Shape, rul_distribution
from wearline_train.learn.samples import Batch, Samples

BATCH = 512
LEARNING_RATE = 8e-3
WEIGHT_DECAY = 0.05
SMOOTHING = 0.7  # bins over which a RUL target is spread
# The estimate is the distribution's mean, so its squared error is worth a term of its own. This is the
# error, as a share of the healthy threshold, that costs as much as one nat.
ERROR_SCALE = 0.22


@dataclass(frozen=True)
class Plan:
    loss: Loss
    steps: int
    device: str = "cpu"


class Objective(torch.nn.Module):
    """The focal loss on the state, plus the likelihood and squared error of the RUL."""

    edges: Tensor
    middles: Tensor
    states: Tensor
    targets: Tensor

    def __init__(self, shape: Shape, loss: Loss) -> None:
        super().__init__()
        self.shape, self.loss = shape, loss
        states = torch.tensor(shape.bins.states)
        bins = torch.arange(len(states))
        # Smoothing stays within the state, whose probability is the focal head's business.
        near = torch.exp(-0.5 * ((bins[:, None] - bins) / SMOOTHING) ** 2) * (states @ states.T)
        middles = torch.tensor(shape.bins.middles, dtype=torch.float32)
        self.register_buffer("edges", torch.tensor(shape.bins.edges))
        self.register_buffer("middles", middles / (ERROR_SCALE * shape.bins.healthy))
        self.register_buffer("states", states)
        self.register_buffer("targets", near / near.sum(1, keepdim=True))

    def forward(self, network: Network, batch: Batch) -> Tensor:
        heads = network(batch.binned)
        distribution = rul_distribution(heads, self.loss, self.shape)[0]
        true_bin = torch.bucketize(batch.rul, self.edges, right=True) - 1
        target, true_middle = self.targets[true_bin], self.middles[true_bin]
        if batch.running.any():
            # A running asset's target is the model's own belief, less the RULs that it has outlived. This is
            # the EM step for censored data, and it serves any loss.
            possible = torch.arange(len(self.edges), device=true_bin.device) >= true_bin[:, None]
            belief = (distribution.detach() + 1e-9) * possible
            belief /= belief.sum(1, keepdim=True)
            target = torch.where(batch.running[:, None], belief, target)
            true_middle = torch.where(batch.running, belief @ self.middles, true_middle)

        parts = heads.rul[0].tensor_split([self.shape.bins.critical_bins], 1)
        within_state = torch.cat([part.log_softmax(1) for part in parts], 1)
        total: Tensor = (
            self.loss(heads.state[0], target @ self.states)
            - (target[:, :-1] * within_state).sum(1).mean()
            + (distribution @ self.middles - true_middle).square().mean()
            + functional.binary_cross_entropy_with_logits(heads.doubt[0], batch.age_wrong.float())
        )
        return total


def train_member(
    samples: Samples, rows: Tensor, plan: Plan, seed: int, tick: Callable[[], object]
) -> Network:
    """Fit one member to the windows that end at `rows`. `tick` is called after each step."""
    torch.set_flush_denormal(True)  # vanishing probabilities would slow the processor many times over
    generator = torch.Generator().manual_seed(seed)
    network = Network(samples.shape, generator).to(plan.device)
    objective = Objective(samples.shape, plan.loss).to(plan.device)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, plan.steps + 1, pct_start=0.15)
    for _ in range(plan.steps):
        binned, *labels = samples.draw(rows, BATCH, generator)
        batch = Batch(Binned(*(t.to(plan.device) for t in binned)), *(t.to(plan.device) for t in labels))
        optimizer.zero_grad()
        objective(network, batch).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0, foreach=True)
        optimizer.step()
        schedule.step()
        tick()
    return network.cpu().eval()
