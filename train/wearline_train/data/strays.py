"""Finding rows whose cycle or date is mistyped, before they lengthen a life or hide its failure."""

import numpy as np

from wearline.arrays import Mask
from wearline.checks import positions
from wearline.files.assets import History

LEAST_GAP = 5  # cycles


def find_strays(history: History, failed: Mask) -> tuple[Mask, bool]:
    """The few rows at either end that cannot be where they say, and whether that leaves the failure in doubt.

    They are cut off by a gap, and the file has them among the other rows, or they follow the last row that is
    marked as `failed`, or the gap is over half as long as all the rest.
    """
    cycles, strays = history.cycles, np.zeros(len(history.rows), bool)
    assert cycles is not None
    body = positions.body(cycles, positions.gaps(cycles, LEAST_GAP))
    lines, span = history.rows[body], cycles[body][-1] - cycles[body][0]
    in_order = len(np.unique(np.sign(np.diff(lines)))) == 1
    onward = np.sign(lines[-1] - lines[0])
    head, tail = history.rows[: body.start], history.rows[body.stop :]
    if len(head):
        far = 2 * (cycles[body.start] - cycles[body.start - 1]) > span
        strays[: body.start] = far or (in_order and (onward * (head - lines[0]) > 0).any())
    if not len(tail):
        return strays, False
    certain = failed[body.stop - 1] or (in_order and (onward * (tail - lines[-1]) < 0).any())
    far = 2 * (cycles[body.stop] - cycles[body.stop - 1]) > span
    strays[body.stop :] = certain or far
    return strays, bool(far and not certain and failed[-1])
