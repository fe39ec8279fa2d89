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
        self.fusion, self.edges = Fusion(weights, offsets, np.array(stored.needs)), stored.look_back
        self.limits = -stored.furthest, stored.furthest
        self._bins = by_length(self._find_bins)
        channels = len(stored.needs) + offsets.shape[1]
        self._counts = by_length(lambda length: self._bins(length).sum(1)[:, None].repeat(channels, 1))

    def of_scaled(self, windows: Sequence[Floats]) -> list[Floats]:
        """The inputs for windows [S + regime, row] that lack no reading."""
        lengths = [scaled.shape[1] for scaled in windows]
        channels = self.fusion.channels(np.concatenate(windows, 1), complete=True)
        counts = np.array(list(map(self._counts, lengths)))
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
        bins = np.zeros((len(self.edges), length), np.float32)
        for newest_first, near, far in zip(bins[:, ::-1], self.edges, self.edges[1:], strict=False):
            newest_first[near:far] = 1
        bins[-1, : self.baseline_rows] = 1
        return bins
