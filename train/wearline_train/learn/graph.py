"""The graph that is served: the whole way from raw readings to probabilities.

Property tests hold its scaling and binning equal to those of training.
"""

import torch
from torch import Tensor, nn

from wearline.arrays import Floats
from wearline.checks.sensors import furthest
from wearline.model.fusion import Fusion
from wearline.model.scaling import Scaler
from wearline.model.spec import Profile
from wearline_train.learn.ensemble import Blend
from wearline_train.learn.learners import TreeLearner
from wearline_train.learn.network import Binned, Shape, rul_distribution, stack


class Binner(nn.Module):
    """Scaled channels [B, T, S], which are 0 where not `present`, binned as `Samples` bins them."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        edges = torch.tensor(shape.look_back, dtype=torch.float32)
        lags = torch.arange(shape.look_back[-1] + 1)[:, None]
        self.bin_of_lag = ((lags >= edges[:-1]) & (lags < edges[1:])).float().T.contiguous()
        self.widths, self.baseline_rows = shape.widths[:, None].repeat(1, shape.sensors), shape.baseline_rows
        self.ones = torch.ones(shape.sensors, 1)

    def forward(self, scaled: Tensor, present: Tensor, cycle: Tensor) -> Binned:
        return self.binned(*self.sums(scaled, present), cycle)

    def sums(self, scaled: Tensor, present: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        lag = torch.arange(scaled.shape[1] - 1, -1, -1)
        span = ((present @ self.ones).squeeze(2).clamp(max=1) * (lag + 1).float()).amax(1)
        recent = self.bin_of_lag.index_select(1, lag.clamp(max=self.bin_of_lag.shape[1] - 1))
        # Rows older than the first usable one are empty, so they may count toward the baseline.
        oldest = (lag.float() >= (span - self.baseline_rows)[:, None, None]).float()
        totals = torch.cat([recent @ scaled, oldest @ scaled], 1)
        counts = torch.cat([recent @ present, oldest @ present], 1)
        return totals, counts, span

    def binned(self, totals: Tensor, counts: Tensor, span: Tensor, cycle: Tensor) -> Binned:
        return Binned(totals / counts.clamp(min=1), counts / self.widths, cycle, span)


class Scaling(nn.Module):
    """Raw readings [B, T, channel] to scaled sensors and fused channels, and which of those are present.

    It scales as `Scaler` does, but through matrix products, at which onnxruntime is quickest.
    """

    def __init__(self, profile: Profile, fusion: Fusion) -> None:
        super().__init__()
        scaler = Scaler(profile.layout, profile.setting_scale, profile.regimes)
        (regimes, settings), (sensors, fused) = scaler.centre.shape, fusion.weights.shape[1:]
        self.has_settings, self.has_fused = settings > 0, fused > 0

        def widened(matrix: Floats | Tensor) -> Tensor:
            """With columns of zeros, in which the fused channels will be added."""
            return nn.functional.pad(torch.as_tensor(matrix), (0, fused))

        pick = torch.eye(len(profile.layout.channels))
        pick_settings, self.pick_sensors = pick[:, scaler.settings], widened(pick[:, scaler.sensors])
        self.toward, self.bias = pick_settings @ torch.tensor(scaler.toward), torch.tensor(scaler.bias)
        self.intercept, self.inverse_spread = widened(scaler.intercept), widened(1 / scaler.spread)
        self.tile = pick_settings.repeat(1, regimes)
        self.own_settings = torch.eye(regimes).repeat_interleave(settings, 1)
        self.slopes = widened(scaler.slopes)
        self.fuse = widened(torch.tensor(fusion.weights).transpose(1, 2).flatten(0, 1)).T.contiguous()
        self.offsets = nn.functional.pad(torch.tensor(fusion.offsets), (sensors, 0))
        self.own_fused = torch.eye(regimes).repeat_interleave(fused, 1)
        self.place_fused = torch.eye(sensors + fused)[sensors:].repeat(regimes, 1)
        # Which channels [channel, S] each sensor cannot do without: itself, and every setting.
        self.spoils = self.pick_sensors + pick_settings.sum(1, keepdim=True)
        self.spoils[scaler.sensors[fusion.needs], sensors:] = 1
        self.furthest = furthest(profile.limits)

        self.tamed, self.centre, self.width = (torch.zeros(sensors + fused) + start for start in (0, 0, 1))
        for own, values in (
            (self.tamed, 1),
            (self.centre, scaler.squash.centre),
            (self.width, scaler.squash.width),
        ):
            own[scaler.squash.which] = torch.as_tensor(values).float()
        self.has_tamed = len(scaler.squash.which) > 0

    def forward(self, readings: Tensor) -> tuple[Tensor, Tensor]:
        missing = readings.isnan()
        values = torch.where(missing, 0, readings.clamp(-1e18, 1e18))
        present = (1 - missing.float() @ self.spoils).relu()
        return self.scaled(values).clamp(-self.furthest, self.furthest) * present, present

    def scaled(self, values: Tensor) -> Tensor:
        sensors = values @ self.pick_sensors
        if self.has_tamed:
            sensors = torch.where(self.tamed > 0, ((sensors - self.centre) / self.width).asinh(), sensors)
        if not self.has_settings:
            return (sensors - self.intercept) * self.inverse_spread
        nearness = values @ self.toward + self.bias
        regime = (
            torch.onnx.ops.symbolic("Hardmax", (nearness,), dtype=nearness.dtype, shape=nearness.shape)
            if torch.onnx.is_in_onnx_export()
            else torch.eye(len(self.bias))[nearness.argmax(2)]
        )
        settings = (values @ self.tile) * (regime @ self.own_settings)
        scaled = (sensors - regime @ self.intercept - settings @ self.slopes) * (regime @ self.inverse_spread)
        if not self.has_fused:
            return scaled
        return (
            scaled
            + ((scaled @ self.fuse) * (regime @ self.own_fused)) @ self.place_fused
            + regime @ self.offsets
        )


class Served(nn.Module):
    """`readings` [B, T, channel] and `cycle` [B] to the outputs. The trees are fitted to every asset."""

    def __init__(self, profile: Profile, fusion: Fusion, blend: Blend) -> None:
        super().__init__()
        self.scaling, self.fusion, self.sensors = Scaling(profile, fusion), fusion, fusion.weights.shape[1]
        self.states, self.odds = torch.tensor(profile.bins.states), torch.tensor(blend.odds)
        self.learner, self.reweighed = blend.network, bool((blend.odds != 1).any()) or len(blend.weights) > 1
        if self.learner:
            self.network, self.binner = stack(self.learner.members), Binner(self.learner.folds.shape)
            self.average = torch.full(
                (1, self.network.members), blend.weights["network"] / self.network.members
            )
        learners = {
            n: x for n, x in blend.learners.items() if n in blend.weights and isinstance(x, TreeLearner)
        }
        self.tree_weights = [blend.weights[name] for name in learners]
        self.trees = []
        if learner := next(iter(learners.values()), None):  # they share their features and examples
            self.trees, self.features = learner.fit(list(learners)), learner.features
            self.tree_binner = Binner(self.features.shape)

    def forward(self, readings: Tensor, cycle: Tensor) -> tuple[Tensor, ...]:
        """Without trees, the outputs are followed by the sums that are all that the network sees."""
        (scaled, present), parts, doubt = self.scaling(readings), [], torch.zeros_like(cycle)
        if self.learner:
            sums = self.binner.sums(scaled, present)
            heads = self.network(self.binner.binned(*sums, cycle))
            each = rul_distribution(heads, self.learner.loss, self.network.shape, self.learner.temperature)
            parts.append((self.average @ each.flatten(1)).view(each.shape[1:]))
            doubt = torch.where(cycle.isnan(), 0, heads.doubt.sigmoid().mean(0))
        if self.trees:
            features = self.features(self.tree_binner(*self.with_steps(readings, scaled, present), cycle))
            parts += [self.tree_weights[i] * trees(features, i) for i, trees in enumerate(self.trees)]
        distribution = sum(parts[1:], parts[0])
        if self.reweighed:
            distribution = distribution * self.odds / (distribution @ self.odds[:, None])
        return distribution @ self.states, distribution, doubt, *(() if self.trees else sums)

    def with_steps(self, readings: Tensor, scaled: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        scaled, present = scaled[..., : self.sensors], present[..., : self.sensors]
        raw = readings.index_select(2, torch.tensor(self.features.steps.sensors))
        earlier, was_present = (nn.functional.pad(x, (0, 0, 1, 0))[:, :-1] for x in (raw, present))
        steps = ((raw - earlier).abs() / torch.tensor(self.features.steps.units)).clamp(max=1e18).asinh()
        both = present * was_present
        return torch.cat([scaled, torch.where(both > 0, steps, 0)], 2), torch.cat([present, both], 2)
