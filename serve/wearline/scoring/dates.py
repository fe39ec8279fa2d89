"""A prediction in dates, for a fleet whose rows have them."""

from datetime import UTC, datetime
from functools import lru_cache

import numpy as np

from wearline.files.periods import DAY
from wearline.limits import MOST_STRAYS
from wearline.scoring.prediction import Due, Outcome, Prediction
from wearline.window import Window

LAST_SECOND = 253_402_300_799  # of the year 9999


def _as_datetime(seconds: float) -> datetime:
    """Exports use 9999-12-31 for no date, and what is due after that has none."""
    return datetime.fromtimestamp(min(seconds, LAST_SECOND), UTC).replace(tzinfo=None)


@lru_cache(4096)  # a fleet shares few times
def moment(seconds: float) -> str:
    return f"{_as_datetime(seconds).isoformat(timespec='seconds')}Z"


@lru_cache(4096)
def reading_time(seconds: float, period: float) -> str:
    """With a period of a day or more, times are those of the plant's clock, which has no zone."""
    text = _as_datetime(seconds).isoformat(timespec="milliseconds" if seconds % 1 else "seconds")
    return text.removesuffix("T00:00:00") if period >= DAY else f"{text}Z"


def due_at(prediction: Prediction, start: float, period: float, healthy: int) -> float | None:
    """When failure is expected, if the newest reading was at `start`."""
    cycles = round(prediction.rul)
    return None if prediction.state == "healthy" or cycles >= healthy else start + cycles * period


def due(prediction: Prediction, start: float, period: float, healthy: int) -> Due:
    low, high = prediction.rul_band.low, prediction.rul_band.high
    times = (
        due_at(prediction, start, period, healthy),
        None if low >= healthy else start + low * period,
        None if high is None else start + high * period,
    )
    return Due(*(None if at is None else moment(at)[: 10 if period >= DAY else None] for at in times))


def undoubted(window: Window, outcome: Outcome) -> int:
    """How many of the window's rows are where they say."""
    if not isinstance(outcome, Prediction) or all(n.code != "position_doubted" for n in outcome.warnings):
        return len(window.readings)
    steps = np.diff(window.numbers()[-1 - MOST_STRAYS :])
    return len(window.readings) - len(steps) + int((steps > steps.max() / 2).argmax())
