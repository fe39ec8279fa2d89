"""Finding rows whose cycle or date is mistyped, before they lengthen a life or hide its failure."""

import numpy as np

from wearline.arrays import Mask
from wearline.checks import positions
from wearline.files.histories import History

LEAST_GAP, LONG_GAP = 5, 30  # cycles


def find_strays(history: History, failed: Mask) -> tuple[slice, bool]:
    """The rows without the few at an end that cannot be where they say, and whether a failure is in doubt.

    Those are cut off by a gap, and the file has them among the other rows, or they follow the last row that
    is marked as `failed`, or the gap is over half as long as all the rest.
    """
    cycles, rows = history.numbers(), history.first_rows
    body = positions.body(cycles, positions.gaps(cycles, LEAST_GAP))
    lines, long = rows[body], max(LONG_GAP, (cycles[body][-1] - cycles[body][0]) / 2)
    onward = np.sign(lines[-1] - lines[0]) * (len(np.unique(np.sign(np.diff(lines)))) == 1)
    head, tail = rows[: body.start], rows[body.stop :]
    early = len(head) and (
        cycles[body.start] - cycles[body.start - 1] > long or (onward * (head - lines[0]) > 0).any()
    )
    certain = len(tail) and (failed[body.stop - 1] or (onward * (tail - lines[-1]) < 0).any())
    far = len(tail) and cycles[body.stop] - cycles[body.stop - 1] > long
    kept = slice(body.start if early else 0, body.stop if certain or far else len(rows))
    return kept, bool(far and not certain and failed[-1])
