"""What a prediction means for an alert: whether it is critical or clear, and where in a life it belongs."""

from zlib import crc32

import numpy as np
from msgspec import Struct

from wearline.arrays import Floats
from wearline.checks.faults import AGE_CONTRADICTED, SETTLED_CODES
from wearline.errors import Problem
from wearline.scoring.dates import undoubted
from wearline.scoring.distribution import NEVER_HEALTHY
from wearline.scoring.prediction import Outcome, Prediction
from wearline.scoring.predictor import Predictor
from wearline.window import Window

MARKED_ROWS, MOST_MARKS = 8, 64


class Position(Struct, frozen=True, gc=False):
    """Of a window's newest row: `at` as the fleet counts, and an `age` if that is by dates."""

    at: float | None = None
    age: int | None = None

    def since(self, other: "Position") -> float:
        """Positive if this is the newer. What cannot be compared counts as newer, having come later."""
        if self.at is not None and other.at is not None:
            return self.at - other.at
        return 1 if self.age is None or other.age is None else self.age - other.age


class Verdict(Struct, gc=False):
    """A prediction, or the `problem` that there was none. `marks` recognise its window, newest first.

    The store sets `written`, and `older` if it is too old to bear on an alert. It is `late` if its reply
    could not wait for that.
    """

    arrived: float
    prediction: Prediction | None = None
    problem: Problem | None = None
    position: Position = Position()
    rows: int = 0
    critical: bool = False
    clear: bool = False
    distribution: bytes | None = None
    marks: tuple[int, ...] = ()
    written: bool = False
    older: bool = False
    late: bool = False


class Verdicts:
    def __init__(self, predictor: Predictor) -> None:
        spec = predictor.spec
        # Far below where an alert starts, so that an asset that hovers there pages once.
        self.clears_below = min(NEVER_HEALTHY, predictor.critical_threshold / 10)
        self.dated, self.width = bool(spec.layout.period_seconds), spec.layout.cycle_width or 1
        self.rows_repeat = spec.limits.rows_repeat
        # A distribution is kept behind the thresholds, which settle its bins.
        self.bins = np.array([spec.bins.critical, spec.bins.healthy], "<f4").tobytes()

    def of(self, window: Window | None, outcome: Outcome, now: float, alerting: bool = False) -> Verdict:
        """If the asset is `alerting`, the marks of earlier windows are known already."""
        if window is None or not isinstance(outcome, Prediction):
            assert not isinstance(outcome, Prediction)
            return Verdict(now, problem=outcome.problem)
        age, critical, sound = outcome.cycle, outcome.state == "critical", True
        at = None if window.times is None else float(window.times[-1])
        if outcome.warnings:
            codes = {notice.code for notice in outcome.warnings}
            sound = outcome.state == "healthy" and codes.issubset(SETTLED_CODES)
            at = None if window.times is None else float(window.times[undoubted(window, outcome) - 1])
            age = None if AGE_CONTRADICTED in codes else age
        return Verdict(
            now,
            outcome,
            None,
            Position(at, age)
            if self.dated
            else Position(at if age is None or at is not None else age * self.width),
            len(window.readings),
            critical,
            sound and not critical and outcome.probabilities.critical < self.clears_below,
            self.bins + outcome.distribution.tobytes(),
            self._marks(window.readings, 1 if alerting else MOST_MARKS)
            if critical and outcome.asset_id
            else (),
        )

    def _marks(self, readings: Floats, count: int) -> tuple[int, ...]:
        """Checksums of how it ends, and of how it ended before. Where rows repeat, only the whole tells."""
        if self.rows_repeat:
            return (crc32(readings.tobytes()),)
        newest, size = readings[1 - count - MARKED_ROWS :].tobytes(), readings[0].nbytes
        ends = range(len(newest), 0, -size)[:count]
        return tuple([crc32(newest[max(0, end - MARKED_ROWS * size) : end]) for end in ends])
