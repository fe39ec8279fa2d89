"""The faults that a reading can have, and the warnings that name them."""

import numpy as np
from msgspec import UNSET, Struct, UnsetType

from wearline.arrays import Floats, Ints, Mask


class Fault:
    """What may be wrong with a reading. They are no enum, with which numpy compares far more slowly."""

    NONE, MISSING, IMPOSSIBLE, SPIKE, FROZEN, INCONSISTENT, BROKEN, REPEATED = range(8)
    UNKNOWN_REGIME, DRIFTING, COARSE = range(8, 11)
    ROUGH = 11  # coarse, but used for want of better
    SET_ASIDE = 12  # in a row that is not of the present life, which has a warning of its own
    ALL = range(13)


CHANNEL_FAULTS = {
    Fault.MISSING: ("sensor_missing", "missing"),
    Fault.IMPOSSIBLE: ("sensor_impossible", "far outside anything seen in training"),
    Fault.SPIKE: ("sensor_spike", "far from the readings on either side"),
    Fault.FROZEN: ("sensor_frozen", "stuck at one value"),
    Fault.INCONSISTENT: ("sensor_inconsistent", "at odds with the other sensors"),
    Fault.BROKEN: ("sensor_implausible", "not plausible for this channel (a wrong unit, a swap or a bias?)"),
    Fault.DRIFTING: ("sensor_drifting", "from a sensor that has drifted away from the others"),
    Fault.COARSE: ("sensor_coarse", "rounded far more coarsely than in training"),
    Fault.ROUGH: ("sensor_coarse", "rounded far more coarsely than in training, so wear may not show"),
}
ROW_FAULTS = {
    Fault.REPEATED: ("rows_repeated", "copies of an earlier row"),
    Fault.UNKNOWN_REGIME: ("regime_unknown", "at operating settings that the model never saw"),
}
CAUSES = CHANNEL_FAULTS | ROW_FAULTS
AGE_CONTRADICTED, TOO_FEW_ROWS = "age_contradicted", "too_few_rows"
# These tell of something that was put right, so they leave no doubt about a healthy answer.
SETTLED_CODES = ("wear_fell", "sensor_stepped")
COURSE_CODES = (*SETTLED_CODES, "rows_absent", "rows_out_of_order", "position_doubted")
WARNING_CODES = (*dict(CAUSES.values()), *COURSE_CODES, AGE_CONTRADICTED, TOO_FEW_ROWS)
REFUSAL_CODES = ("too_little_data", "newest_rows_unusable", "window_normalised")
# By a fault's value: whether the reading is one that the sensor itself gave, right or wrong.
MEASURED = np.isin(Fault.ALL, [Fault.NONE, Fault.IMPOSSIBLE, Fault.SPIKE, Fault.INCONSISTENT])
USABLE = np.isin(Fault.ALL, [Fault.NONE, Fault.ROUGH])


class Notice(Struct):
    """Something that bears on an answer. `channel` is null when it concerns whole rows.

    `row`, from 1, is there when the warning is about one place in the window.
    """

    code: str
    channel: str | None
    message: str
    row: int | UnsetType = UNSET


OLDER_DATA = Notice(
    "older_data",
    None,
    "Newer data has been seen, so this does not end the asset's alert or change its state.",
)


class Findings(Struct, frozen=True):
    """`rows` are raw readings, with the settings that were missing, at `inferred`, filled in.

    `scaled` [row, sensor] is NaN wherever `faults` has one.
    """

    rows: Floats
    inferred: Mask
    scaled: Floats
    faults: Ints

    def __getitem__(self, rows: slice | Ints) -> "Findings":
        """A slice gives a view, so that what is marked in it is marked here."""
        return Findings(self.rows[rows], self.inferred[rows], self.scaled[rows], self.faults[rows])

    def mark(self, where: Mask, fault: int) -> None:
        """Leave readings out. One that already has a fault keeps it."""
        if np.count_nonzero(where):
            where = where & (self.faults == Fault.NONE)
            self.faults[where], self.scaled[where] = fault, np.nan

    def mark_broken(self, sensors: Mask, fault: int = Fault.BROKEN) -> None:
        """In a wrong unit or a swapped channel, even the readings that look right are wrong."""
        if sensors.any():
            where = MEASURED.take(self.faults) & sensors
            self.faults[where], self.scaled[where] = fault, np.nan


def notice(fault: int, channel: str | None, count: int, rows: int, first: int, then: str = "") -> Notice:
    """`count` of the window's `rows` have the fault. `then` says what follows, if they were not left out."""
    code, cause = CAUSES[fault]
    then = then if fault in (Fault.MISSING, Fault.ROUGH) else ", and left out"
    return Notice(code, channel, f"{count} of {rows} rows, the first being row {first}: {cause}{then}.")


def notices(found: Findings, bearing: Floats, sensors: list[str], settings: list[str]) -> list[Notice]:
    """A fault is named if its rows add up to 1 in any of the weightings `bearing` [weighting, row]."""
    named = []

    def name(fault: int, channels: list[str] | list[None], where: Mask, then: str = "") -> None:
        for i in (np.maximum.reduce(bearing @ where) > 0.999).nonzero()[0]:
            count, first = np.count_nonzero(where[:, i]), where[:, i].argmax() + 1
            named.append(notice(fault, channels[i], int(count), len(where), int(first), then))

    if np.count_nonzero(found.inferred):
        name(Fault.MISSING, settings, found.inferred, ", so the regime was inferred")
    for fault in sorted(CAUSES.keys() & np.bincount(found.faults.ravel("K")).nonzero()[0].tolist()):
        if fault in ROW_FAULTS:
            name(fault, [None], np.any(found.faults == fault, axis=1)[:, None])
        else:
            name(fault, sensors, found.faults == fault)
    return named


def commonest_cause(faults: Ints) -> str:
    return CAUSES[int(np.bincount(faults.ravel(), minlength=2)[1:].argmax()) + 1][1]
