"""The network: binned sensors in, a distribution over RUL out.

Shapes use B for windows, M for members, S for sensors (fused channels included) and L for look-back bins.
A window has L + 1 bins, the last being its baseline.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from wearline.model.spec import RulBins
from wearline_train.learn.losses import Loss

INDICES = 5  # health indices that the sensors are projected to
BUMPS = 12  # the logits over RUL are a bell curve, shaped further by this many smooth bumps
BLOCKS = 2


class Binned(NamedTuple):
    """`means` [B, L + 1, S] is 0 where empty, and `fill` the share of each bin's readings that are there.

    `age` [B] is NaN when unknown, and `span` [B] is the number of cycles that the window covers.
    """

    means: Tensor
    fill: Tensor
    age: Tensor
    span: Tensor


class Heads(NamedTuple):
    """Logits of the state [M, B, 3], of the RUL bins [M, B, bin], and of the age being wrong [M, B]."""

    state: Tensor
    rul: Tensor
    doubt: Tensor


@dataclass(frozen=True)
class Shape:
    sensors: int
    look_back: tuple[int, ...]
    baseline_rows: int
    life: float  # the median
    oldest: int
    bins: RulBins
    width: int = 48

    @property
    def widths(self) -> Tensor:
        """The cycles in each look-back bin, then in the baseline."""
        return torch.tensor([*(b - a for a, b in pairwise(self.look_back)), self.baseline_rows]).float()


class Layer(nn.Module):
    """A linear layer for each member, applied to [M, B, features]."""

    def __init__(self, members: int, inputs: int, outputs: int, generator: torch.Generator) -> None:
        super().__init__()
        uniform = torch.rand(members, inputs, outputs, generator=generator)
        self.weight = nn.Parameter((2 * uniform - 1) / math.sqrt(inputs))
        self.bias = nn.Parameter(torch.zeros(members, 1, outputs))

    def forward(self, x: Tensor) -> Tensor:
        return x @ self.weight + self.bias


class Network(nn.Module):
    """M independent members. Each is trained alone, and `stack` joins them for export."""

    basis: Tensor
    bridge: Tensor

    def __init__(self, shape: Shape, generator: torch.Generator, members: int = 1) -> None:
        super().__init__()
        self.shape, self.members, self.spans = shape, members, len(shape.look_back) - 1
        width = shape.width
        self.projection = nn.Parameter(
            torch.randn(members, shape.sensors, INDICES, generator=generator) / math.sqrt(shape.sensors)
        )
        self.from_indices = Layer(members, self.spans * INDICES, width, generator)
        self.from_context = Layer(members, self.spans + 1 + 2 * shape.sensors + 6, width, generator)
        self.inner = nn.ModuleList(Layer(members, width, width, generator) for _ in range(BLOCKS))
        self.outer = nn.ModuleList(Layer(members, width, width, generator) for _ in range(BLOCKS))
        self.head = Layer(members, width, 6 + BUMPS, generator)
        # A bin with few readings or none borrows from its neighbours, or a gap would look like health.
        apart = (torch.arange(self.spans)[:, None] - torch.arange(self.spans)).abs()
        self.register_buffer("bridge", torch.where(apart == 0, 1, 0.05 / apart**2), persistent=False)
        # RUL is laid out from -1 to 1, with most room near failure, where it is known best.
        position = 2 * torch.linspace(0, 1, len(shape.bins.edges) - 1) ** 0.7 - 1
        bumps = torch.exp(-0.5 * ((position - torch.linspace(-1, 1, BUMPS)[:, None]) * BUMPS / 2) ** 2)
        self.register_buffer("basis", torch.vstack([position, -0.5 * position**2, bumps]), persistent=False)

    def forward(self, binned: Binned) -> Heads:
        recent, baseline = binned.means.split([self.spans, 1], 1)
        there, baseline_there = (binned.fill * 1e6).clamp(max=1).split([self.spans, 1], 1)
        # Each asset starts with wear of its own, so what counts is its change from its own baseline.
        there = there * baseline_there
        change = (recent - baseline) * there
        # An index is scaled up by the share of its weight that missing sensors took away.
        projection = self.projection.transpose(0, 1).flatten(1)
        share = projection.abs() / projection.abs().sum(0)
        fill = binned.fill.mean(2)
        trust = fill[:, : self.spans, None]
        indices = self.bridge @ (change @ projection * trust) / (self.bridge @ (there @ share * trust) + 1e-6)
        indices = indices.unflatten(2, (self.members, INDICES)).permute(2, 0, 1, 3).flatten(2)

        unknown = binned.age.isnan()
        reach = self.shape.look_back[-1]
        span = binned.span.clamp(1, reach)
        age = torch.where(unknown, self.shape.life, binned.age.clamp(max=self.shape.oldest))
        overdue = age - self.shape.life
        # Where lives are alike, age tells much, but only within the last stretch of the usual life.
        near_end = (overdue * (2 / self.shape.bins.healthy)).clamp(-3, 1)
        unseen = (binned.age - binned.span) / self.shape.baseline_rows
        from_new = torch.where(unknown, 0, (1 - unseen).clamp(0, 1))
        timing = torch.stack(
            [
                unknown.float(),
                overdue * (2 / reach),
                near_end,
                span * (2 / reach) - 1,
                span.rsqrt(),
                from_new,
            ],
            1,
        )
        context = torch.cat([fill, baseline.squeeze(1), 1 - there[:, 0], timing], 1)

        x = self.from_indices(indices) + self.from_context(context)
        for inner, outer in zip(self.inner, self.outer, strict=True):
            x = x + outer(functional.silu(inner(x)))
        state, doubt, centre, sharpness, shaping = self.head(functional.silu(x)).split([3, 1, 1, 1, BUMPS], 2)
        precision = (sharpness + 3).clamp(max=9).exp()
        rul = torch.cat([precision * centre, precision, shaping], 2) @ self.basis
        return Heads(state, rul, doubt.squeeze(2))


def stack(members: Sequence[Network]) -> Network:
    joined = Network(members[0].shape, torch.Generator(), len(members))
    states = [member.state_dict() for member in members]
    joined.load_state_dict({name: torch.cat([state[name] for state in states]) for name in states[0]})
    return joined.eval()


def rul_distribution(
    heads: Heads, loss: Loss, shape: Shape, temperature: tuple[float, float] = (1, 1)
) -> Tensor:
    """P(state) times P(RUL | state), as [M, B, bin + 1]. The last bin is the healthy state."""
    healthy, degrading, critical = (loss.corrected(heads.state) / temperature[0]).softmax(-1).split(1, -1)
    sizes = [shape.bins.critical_bins, heads.rul.shape[-1] - shape.bins.critical_bins]
    soon, later = (heads.rul / temperature[1]).split(sizes, -1)
    return torch.cat([critical * soon.softmax(-1), degrading * later.softmax(-1), healthy], -1)
