"""Taking the operating regime out of readings."""

from collections.abc import Sequence

import numpy as np

from wearline.arrays import Floats, Ints, Mask
from wearline.model.spec import Layout, Regime


class Squash:
    """Tames the tails of those sensors [N, S] that have a width."""

    def __init__(self, layout: Layout) -> None:
        sensors = [layout.channels[i] for i in layout.with_role("sensor")]
        self.which = np.flatnonzero([channel.width for channel in sensors])
        self.centre = np.array([sensors[i].centre for i in self.which], np.float32)
        self.width = np.array([sensors[i].width for i in self.which], np.float32)

    def apply(self, sensors: Floats) -> Floats:
        """In place."""
        if len(self.which):
            sensors[:, self.which] = np.arcsinh((sensors[:, self.which] - self.centre) / self.width)
        return sensors

    def undo(self, sensors: Floats) -> Floats:
        """In place."""
        sensors[:, self.which] = np.sinh(sensors[:, self.which]) * self.width + self.centre
        return sensors


class Scaler:
    """Turns raw rows [N, channel] into sensors [N, S] in standard deviations from their regime's mean.

    Below, R counts regimes, K settings and S sensors.
    """

    def __init__(self, layout: Layout, setting_scale: Sequence[float], regimes: Sequence[Regime]) -> None:
        self.settings = np.array(layout.with_role("setting"), np.intp)
        self.sensors = np.array(layout.with_role("sensor"), np.intp)
        self.squash = Squash(layout)
        self.centre = np.array([r.centre for r in regimes], np.float32)  # [R, K]
        self.tolerance = np.array([r.tolerance for r in regimes], np.float32)  # [R, K]
        self.mean = np.array([r.mean for r in regimes], np.float32)  # [R, S]
        self.spread = np.array([r.spread for r in regimes], np.float32)  # [R, S]
        self.slopes = np.array([r.slopes for r in regimes], np.float32).reshape(-1, len(self.sensors))
        # The nearest centre is the one with the largest `settings @ toward + bias`.
        self.toward = (self.centre / np.square(np.array(setting_scale, np.float32))).T.copy()  # [K, R]
        self.bias = -0.5 * (self.centre * self.toward.T).sum(1)
        by_regime = self.slopes.reshape(*self.centre.shape, len(self.sensors))
        self.intercept = self.mean - np.einsum("rk,rks->rs", self.centre, by_regime)
        self._regimes = np.arange(len(regimes))[:, None]
        self._line = np.vstack([self.intercept, self.slopes]).T.copy()  # [S, R + R * K]
        self._by_regime = np.hstack([self.centre, self.tolerance, self.spread]).T.copy()  # [K + K + S, R]

    def regime_of(self, rows: Floats) -> Ints:
        regime: Ints = (rows.T.take(self.settings, 0).T @ self.toward + self.bias).argmax(1)
        return regime

    def scale(self, rows: Floats) -> tuple[Floats, Mask]:
        """The scaled sensors, and which settings [N, K] lie within a known regime.

        The work is laid out a channel at a time, since numpy is slow over rows as short as these. The
        results keep that layout in memory.
        """
        count = len(self.settings)
        rows = np.asfortranarray(rows)
        settings = rows.T.take(self.settings, 0)
        own = (self.regime_of(rows) == self._regimes).astype(np.float32)  # [R, N]
        facts = self._by_regime @ own
        expected = self._line @ np.concatenate([own, (own[:, None] * settings).reshape(-1, len(rows))])
        scaled = (self.squash.apply(rows.T.take(self.sensors, 0).T).T - expected) / facts[2 * count :]
        return scaled.T, (np.abs(settings - facts[:count]) <= facts[count : 2 * count]).T

    def shifted(self, rows: Floats, shift: Floats) -> Floats:
        """Raw rows whose scaled sensors are `shift` [N, S] higher."""
        moved = self.squash.apply(rows[:, self.sensors]) + shift * self.spread[self.regime_of(rows)]
        rows = rows.copy()
        rows[:, self.sensors] = np.where(shift == 0, rows[:, self.sensors], self.squash.undo(moved))
        return rows

    def guess_settings(self, rows: Floats) -> Floats:
        """Settings [N, K] with each missing one taken from the regime that the sensors fit best."""
        settings, sensors = rows[:, self.settings], self.squash.apply(rows[:, self.sensors])
        misfit = np.empty((len(self.centre), len(rows)))
        for regime, centre in enumerate(self.centre):
            # The cap keeps one broken sensor from outvoting the rest.
            distance = np.minimum(np.abs(sensors - self.mean[regime]) / self.spread[regime], 10)
            ruled_out = (np.abs(settings - centre) > self.tolerance[regime]).any(1)
            misfit[regime] = np.where(ruled_out, np.inf, np.nansum(distance, 1))
        return np.where(np.isnan(settings), self.centre[misfit.argmin(0)], settings)
