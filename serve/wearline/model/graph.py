"""Running the ONNX graph on windows of any mix of lengths."""

import math
from collections.abc import Iterator, Sequence
from itertools import zip_longest

import numpy as np

from wearline.arrays import Floats
from wearline.chunks import chunks
from wearline.model.file import Model
from wearline.model.network import INPUTS, Network
from wearline.model.spec import Spec
from wearline.window import Window

OUTPUTS = ["probabilities", "rul_distribution", "age_doubt"]
MOST_PADDING = 400  # rows: about what one more call to the graph costs
MOST_ROWS, MOST_WINDOWS = 4096, 64  # at a time, which keeps the work in the processor's cache
NETWORK_INPUTS = [*INPUTS, "cycle"]


def run_graph(model: Model, windows: Sequence[Window], scaled: Sequence[Floats | None] = ()) -> list[Floats]:
    """The state probabilities [B, 3], the RUL distribution [B, bin], and the doubt about each age [B].

    `scaled` has the rows of each window that is scaled already, [S + regime, row], and else None.
    """
    ages = np.array([np.nan if window.age is None else window.age for window in windows], np.float32)
    if (network := model.network) is None:
        rows = [row_a_cycle(model.spec, window) for window in windows]
        groups = list(_similar_lengths(list(map(len, rows))))
        feeds = ({"readings": _padded([rows[i] for i in group]), "cycle": ages[group]} for group in groups)
        return _in_order([model.session.run(OUTPUTS, feed) for feed in feeds], groups)
    parts = []
    for start in range(0, len(windows), MOST_WINDOWS):
        own = slice(start, start + MOST_WINDOWS)
        inputs = *_sums(model.spec, network, windows[own], scaled[own]), ages[own]
        parts.append(network.session.run(OUTPUTS, dict(zip(NETWORK_INPUTS, inputs, strict=True))))
    return _joined(parts)


def _sums(
    spec: Spec, network: Network, windows: Sequence[Window], scaled: Sequence[Floats | None]
) -> list[Floats]:
    known, raw, parts, groups = {}, {}, [], []
    for i, (window, own) in enumerate(zip_longest(windows, scaled)):
        if own is None:
            raw[i] = row_a_cycle(spec, window)
        else:
            known[i] = _spread(spec, window, own.T, 0)
    for summed, rows_of in ((network.of_scaled, known), (network.of_raw, raw)):
        for group in chunks(rows_of.items(), lambda each: len(each[1]), MOST_ROWS) if rows_of else ():
            parts.append(summed([rows for _, rows in group]))
            groups.append([i for i, _ in group])
    return _in_order(parts, groups)


def _joined(parts: list[list[Floats]]) -> list[Floats]:
    return parts[0] if len(parts) == 1 else list(map(np.concatenate, zip(*parts, strict=True)))


def _in_order(parts: list[list[Floats]], groups: list[list[int]]) -> list[Floats]:
    """Each part has arrays with an entry for each window of its group."""
    order = [index for group in groups for index in group]
    if order == sorted(order):
        return _joined(parts)
    restore = np.array(order).argsort()
    return [values.take(restore, 0) for values in _joined(parts)]


def _padded(group: list[Floats]) -> Floats:
    """[B, T, channel] from windows in order of falling length, with NaN on the left of the shorter."""
    if len(group[-1]) == len(group[0]):
        return np.array(group)
    padded = np.full((len(group), *group[0].shape), np.nan, np.float32)
    for place, readings in zip(padded, group, strict=True):
        place[-len(readings) :] = readings
    return padded


def row_a_cycle(spec: Spec, window: Window) -> Floats:
    """The rows that the graph reads, with NaN rows for gaps."""
    return _spread(spec, window, window.readings, np.nan)


def _spread(spec: Spec, window: Window, rows: Floats, gap: float) -> Floats:
    """Nothing between the baseline and the reach of the look-back affects the answer, so that is cut out."""
    cycles, longest = window.cycles, spec.reach + spec.baseline_rows
    if len(rows) <= longest and (cycles is None or cycles.item(-1) - cycles.item(0) < len(cycles)):
        return rows
    first = int(np.isnan(rows).all(1).argmin()) if math.isnan(rows[0, 0]) else 0
    rows, place = rows[first:], window.numbers()[first:]
    place = place - place[0]
    if (cut := place.item(-1) + 1 - longest) > 0:
        old, new = place.searchsorted([spec.baseline_rows, spec.baseline_rows + cut])
        rows = np.concatenate([rows[:old], rows[new:]])
        place = np.concatenate([place[:old], place[new:] - cut])
    spread = np.full((place.item(-1) + 1, rows.shape[1]), gap, np.float32)
    spread[place] = rows
    return spread


def _similar_lengths(lengths: list[int]) -> Iterator[list[int]]:
    """Indices in groups that waste little when padded, each with its longest first."""
    group: list[int] = []
    longest = padding = 0
    for index in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        padding += longest - lengths[index]
        if group and (padding > MOST_PADDING or len(group) * longest > MOST_ROWS):
            yield group
            group = []
        if not group:
            longest, padding = lengths[index], 0
        group.append(index)
    yield group
