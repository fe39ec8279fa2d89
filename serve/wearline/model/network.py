"""A network without the front of its graph, which would scale again the rows that the checks have scaled.

The network sees only sums over stretches of a window, so windows of any lengths share a call to it.
"""

from collections.abc import Sequence

import numpy as np
import onnxruntime
from msgspec import Struct

from wearline.arrays import Floats
from wearline.model.fusion import Fusion
from wearline.model.scaling import Scaler
from wearline.model.spec import Spec
from wearline.model.sums import by_length, weighted

INPUTS = ["totals", "counts", "span"]


class StoredNetwork(Struct, frozen=True):
    """`graph` takes the INPUTS and `cycle`. The rest is what its front did: fuse, clip, and sum by lag."""

    graph: bytes
    weights: list[list[list[float]]]
    offsets: list[list[float]]
    needs: list[bool]
    furthest: float
    look_back: list[int]
    baseline_rows: int


class Network:
    """The INPUTS are the totals and counts [B, bin, channel] of readings, and the rows [B] that they span."""

    def __init__(self, session: onnxruntime.InferenceSession, stored: StoredNetwork, spec: Spec) -> None:
        self.session, self.baseline_rows = session, stored.baseline_rows
        self.scaler = Scaler(spec.layout, spec.setting_scale, spec.regimes)
        weights, offsets = (np.array(part, np.float32) for part in (stored.weights, stored.offsets))
        self.fusion = Fusion(weights, offsets, np.array(stored.needs))
        self.limits = -stored.furthest, stored.furthest
        self._bins = by_length(self._find_bins)
        lags = np.arange(spec.reach + spec.baseline_rows)[::-1]
        edges = np.array([*stored.look_back, 0])[:, None]  # the 0 leaves a row empty for the baseline
        self._longest = ((lags >= edges[:-1]) & (lags < edges[1:])).astype(np.float32)

    def of_scaled(self, windows: Sequence[Floats]) -> list[Floats]:
        """The inputs for windows [row, S + regime] that lack no reading, but may have rows of 0 for gaps."""
        lengths, scaled = list(map(len, windows)), np.concatenate(windows).T
        channels = self.fusion.channels(scaled, complete=True)
        there = np.add.reduce(scaled[len(self.scaler.sensors) :], keepdims=True)
        counts = weighted(there, lengths, self._bins).repeat(len(channels), 2)
        return [self._totals(channels, lengths), counts, np.array(lengths, np.float32)]

    @np.errstate(all="ignore")
    def of_raw(self, windows: Sequence[Floats]) -> list[Floats]:
        """The inputs for windows [row, channel], with a row a cycle."""
        scaler, lengths = self.scaler, list(map(len, windows))
        scaled = scaler.standardise(scaler.pick(np.concatenate(windows)))[len(scaler.settings) :]
        channels = self.fusion.channels(scaled)
        present = channels == channels
        seen, start, firsts = present.any(0), 0, []
        for length in lengths:
            firsts.append(0 if seen[start] else int(seen[start : start + length].argmax()))
            start += length
        if any(firsts):  # a window starts at its first reading
            return self.of_raw([rows[first:] for rows, first in zip(windows, firsts, strict=True)])
        channels[~present] = 0
        counts = weighted(present.astype(np.float32), lengths, self._bins)
        return [self._totals(channels, lengths), counts, np.array(lengths, np.float32)]

    def _totals(self, channels: Floats, lengths: list[int]) -> Floats:
        low, high = self.limits
        if not low < np.minimum.reduce(channels, None) <= np.maximum.reduce(channels, None) < high:
            channels = channels.clip(low, high)
        return weighted(channels, lengths, self._bins)

    def _find_bins(self, length: int) -> Floats:
        """[bin, row]: the newest bin first, and last the baseline."""
        bins = self._longest[:, -length:].copy()
        bins[-1, : self.baseline_rows] = 1
        return bins
