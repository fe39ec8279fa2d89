"""The graph that is served: the whole way from raw readings to probabilities."""

import torch
from torch import Tensor, nn

from wearline.arrays import Floats
from wearline.checks.sensors import furthest
from wearline.model.scaling import Scaler
from wearline.model.spec import Profile
from wearline_train.learn.losses import Loss
from wearline_train.learn.network import Binned, Network, rul_distribution
from wearline_train.prepare.fusion import Fusion


class Served(nn.Module):
    """`readings` [B, T, channel] and `cycle` [B] to the graph's outputs.

    It scales as `Scaler` does and bins as `Samples` does, but through matrix products, at which
    onnxruntime is quickest. A property test holds each pair equal.
    """

    def __init__(
        self, profile: Profile, fusion: Fusion, network: Network, loss: Loss, temperature: tuple[float, float]
    ) -> None:
        super().__init__()
        self.network, self.loss, self.temperature = network, loss, temperature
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

        shape = network.shape
        edges = torch.tensor(shape.look_back, dtype=torch.float32)
        lags = torch.arange(shape.look_back[-1] + 1)[:, None]
        self.bin_of_lag = ((lags >= edges[:-1]) & (lags < edges[1:])).float().T.contiguous()
        self.widths = shape.widths[:, None].repeat(1, shape.sensors)
        self.ones = torch.ones(shape.sensors, 1)
        self.average = torch.full((1, network.members), 1 / network.members)
        self.states = torch.tensor(shape.bins.states)

    def forward(self, readings: Tensor, cycle: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        heads = self.network(self.binned(readings, cycle))
        distribution = rul_distribution(heads, self.loss, self.network.shape, self.temperature)
        distribution = (self.average @ distribution.flatten(1)).view(distribution.shape[1:])
        doubt = torch.where(cycle.isnan(), 0, heads.doubt.sigmoid().mean(0))
        return distribution @ self.states, distribution, doubt

    def binned(self, readings: Tensor, cycle: Tensor) -> Binned:
        missing = readings.isnan()
        values = torch.where(missing, 0, readings.clamp(-1e18, 1e18))
        present = (1 - missing.float() @ self.spoils).relu()
        scaled = self.scaled(values).clamp(-self.furthest, self.furthest) * present

        lag = torch.arange(readings.shape[1] - 1, -1, -1)
        span = ((present @ self.ones).squeeze(2).clamp(max=1) * (lag + 1).float()).amax(1)
        recent = self.bin_of_lag.index_select(1, lag.clamp(max=self.bin_of_lag.shape[1] - 1))
        # Rows older than the first usable one are empty, so they may count toward the baseline.
        oldest = (lag.float() >= (span - self.network.shape.baseline_rows)[:, None, None]).float()
        totals = torch.cat([recent @ scaled, oldest @ scaled], 1)
        counts = torch.cat([recent @ present, oldest @ present], 1)
        return Binned(totals / counts.clamp(min=1), counts / self.widths, cycle, span)

    def scaled(self, values: Tensor) -> Tensor:
        sensors = values @ self.pick_sensors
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
