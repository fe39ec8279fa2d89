"""Channels that combine a row's sensors, so that they mean the same in every regime."""

import numpy as np

from wearline.arrays import Floats, Ints, Mask


class Fusion:
    """`weights` is [regime, S, channel], `offsets` [regime, channel], and `needs` [S] the sensors used."""

    def __init__(self, weights: Floats, offsets: Floats, needs: Mask) -> None:
        self.weights, self.offsets, self.needs = weights, offsets, needs
        # Which sensors [S, channel] each channel is missing without.
        self.depends = needs[:, None].repeat(offsets.shape[1], 1)
        self._regimes = np.eye(len(offsets), dtype=np.float32)
        whole = np.concatenate([weights, self._regimes[..., None] * offsets[:, None]], 1)
        self._matrix = np.concatenate([own.T for own in whole])  # [regime * channel, S + regime]

    def channels(self, scaled: Floats, *, complete: bool = False) -> Floats:
        """From sensors and regimes [S + regime, row], as `Scaler` gives them, to [S + channel, row]."""
        count, missing = len(self.needs), None if complete else np.isnan(scaled)
        if not self.offsets.size:
            return scaled[:count]
        each = self._matrix @ (scaled if missing is None else np.where(missing, 0, scaled))
        fused = np.einsum("rcn,rn->cn", each.reshape(*self.offsets.shape, -1), scaled[count:])
        if missing is not None:
            fused[:, self.needs @ missing[:count]] = np.nan
        return np.concatenate([scaled[:count], fused])

    def extend(self, scaled: Floats, regime: Ints) -> Floats:
        """Scaled sensors [row, S] with the fused channels after them."""
        return self.channels(np.vstack([scaled.T, self._regimes[:, regime]])).T
