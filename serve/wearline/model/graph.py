"""Running the ONNX graph on windows of any mix of lengths."""

from collections.abc import Iterator, Sequence

import numpy as np

from wearline.arrays import Floats
from wearline.model.file import Model
from wearline.model.spec import Spec
from wearline.window import Window

OUTPUTS = ["probabilities", "rul_distribution", "age_doubt"]
MOST_PADDING = 400  # rows: about what one more call to the graph costs
MOST_ROWS = 4096  # in one call, which keeps its work in the processor's cache


def run_graph(model: Model, windows: Sequence[Window]) -> list[Floats]:
    """The state probabilities [B, 3], the RUL distribution [B, bin], and the doubt about each age [B]."""
    rows = [row_a_cycle(model.spec, window) for window in windows]
    ages = np.array([np.nan if window.age is None else window.age for window in windows], np.float32)
    lengths = [len(readings) for readings in rows]

    if min(lengths) == max(lengths) and sum(lengths) <= MOST_ROWS:
        return _run(model, rows, ages)
    groups = list(_similar_lengths(lengths))
    parts = [_run(model, [rows[index] for index in group], ages[group]) for group in groups]
    restore = np.concatenate(groups).argsort()
    return [np.concatenate(output)[restore] for output in zip(*parts, strict=True)]


def _run(model: Model, rows: list[Floats], ages: Floats) -> list[Floats]:
    outputs: list[Floats] = model.session.run(OUTPUTS, {"readings": _padded(rows), "cycle": ages})
    return outputs


def _padded(group: list[Floats]) -> Floats:
    """[B, T, channel] from windows in order of falling length, with NaN on the left of the shorter."""
    if len(group[-1]) == len(group[0]):
        return np.array(group)
    padded = np.full((len(group), *group[0].shape), np.nan, np.float32)
    for place, readings in zip(padded, group, strict=True):
        place[-len(readings) :] = readings
    return padded


def row_a_cycle(spec: Spec, window: Window) -> Floats:
    """The rows that the graph reads, with NaN rows for gaps.

    Nothing between the baseline and the reach of the look-back affects the answer, so that part is cut out.
    """
    readings, longest = window.readings, spec.reach + spec.baseline_rows
    cycles = window.cycles
    if len(readings) <= longest and (cycles is None or cycles[-1] - cycles[0] < len(cycles)):
        return readings
    first = int(np.isnan(readings).all(1).argmin())
    readings, cycles = readings[first:], window.numbers()[first:]
    place = cycles - cycles[0]
    cut = max(0, int(place[-1]) + 1 - longest)
    later = place >= spec.baseline_rows + cut
    kept = later | (place < spec.baseline_rows)
    spread = np.full((place[-1] + 1 - cut, readings.shape[1]), np.nan, np.float32)
    spread[(place - cut * later)[kept]] = readings[kept]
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
