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

        self._picked = np.concatenate([self.sensors[:1], self.settings, self.sensors])
        self._nearness = np.vstack([self.bias, self.toward])
        self._regimes = np.arange(len(regimes))[:, None]
        levels = np.hstack([self.centre, self.intercept])[:, None]
        slopes = np.pad(by_regime, ((0, 0), (0, 0), (len(self.settings), 0)))
        self._line = np.concatenate([*np.concatenate([levels, slopes], 1)]).T.copy()  # [K + S, R * (1 + K)]
        self._units = np.hstack([np.maximum(self.tolerance, 1e-30), self.spread]).T.copy()  # [K + S, R]

    def pick(self, rows: Floats) -> Floats:
        """[1 + K + S, N]: ones, the settings and the sensors. numpy is slow over rows as short as those."""
        picked: Floats = rows.T[self._picked]
        picked[0] = 1
        return picked

    def standardise(self, picked: Floats) -> Floats:
        """[K + S + R, N]: the settings in tolerances, the scaled sensors, and 1 for each row's regime."""
        known, count = picked[: 1 + len(self.settings)], len(picked) - 1
        found = np.empty((count + len(self._regimes), picked.shape[1]), picked.dtype)
        scaled, own = found[:count], found[count:]
        own[:] = self._nearest(known) == self._regimes if len(own) > 1 else 1
        if len(self.squash.which):
            picked = np.vstack([known, self.squash.apply(picked[len(known) :].T.copy()).T])
        np.subtract(picked[1:], self._line @ (own[:, None] * known).reshape(-1, own.shape[1]), scaled)
        scaled /= self._units @ own
        return found

    def _nearest(self, known: Floats) -> Ints:
        regime: Ints = (known.T @ self._nearness).argmax(1)
        return regime

    def regime_of(self, rows: Floats) -> Ints:
        return self._nearest(self.pick(rows)[: 1 + len(self.settings)])

    def scale(self, rows: Floats) -> tuple[Floats, Mask]:
        """The scaled sensors [N, S], and which settings [N, K] lie within a known regime."""
        found, count = self.standardise(self.pick(rows)), len(self.settings)
        return found[count : count + len(self.sensors)].T, (np.abs(found[:count]) <= 1).T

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
