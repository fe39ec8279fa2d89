"""The faults that a reading can have, and the warnings that name them."""

from enum import IntEnum

import numpy as np
from msgspec import Struct

from wearline.arrays import Floats, Ints, Mask


class Fault(IntEnum):
    NONE = 0
    MISSING = 1
    IMPOSSIBLE = 2
    SPIKE = 3
    FROZEN = 4
    INCONSISTENT = 5
    BROKEN = 6
    REPEATED = 7
    UNKNOWN_REGIME = 8


CHANNEL_FAULTS = {
    Fault.MISSING: ("sensor_missing", "missing"),
    Fault.IMPOSSIBLE: ("sensor_impossible", "far outside anything seen in training"),
    Fault.SPIKE: ("sensor_spike", "far from the readings on either side"),
    Fault.FROZEN: ("sensor_frozen", "stuck at one value"),
    Fault.INCONSISTENT: ("sensor_inconsistent", "at odds with the other sensors"),
    Fault.BROKEN: ("sensor_implausible", "not plausible for this channel (a wrong unit, a swap or a bias?)"),
}
ROW_FAULTS = {
    Fault.REPEATED: ("rows_repeated", "copies of an earlier row"),
    Fault.UNKNOWN_REGIME: ("regime_unknown", "at operating settings that the model never saw"),
}
CAUSES = CHANNEL_FAULTS | ROW_FAULTS
AGE_CONTRADICTED = "age_contradicted"
WARNING_CODES = (*(code for code, _ in CAUSES.values()), AGE_CONTRADICTED)
REFUSAL_CODES = (
    "too_little_data",
    "newest_rows_unusable",
    "window_normalised",
    "wear_runs_backwards",
    "rows_out_of_order",
)
# By a fault's value: whether the reading is one that the sensor itself gave, right or wrong.
MEASURED = np.isin(list(Fault), [Fault.NONE, Fault.IMPOSSIBLE, Fault.SPIKE, Fault.INCONSISTENT])


class Notice(Struct):
    """Something that was missing or left out. `channel` is null when it concerns whole rows."""

    code: str
    channel: str | None
    message: str


class Findings(Struct, frozen=True):
    """`rows` are raw readings, with the settings that were missing, at `inferred`, filled in.

    `scaled` [row, sensor] is NaN wherever `faults` has one.
    """

    rows: Floats
    inferred: Mask
    scaled: Floats
    faults: Ints

    def __getitem__(self, rows: slice) -> "Findings":
        """A view, so that what is marked in it is marked here."""
        return Findings(self.rows[rows], self.inferred[rows], self.scaled[rows], self.faults[rows])

    def mark(self, where: Mask, fault: Fault) -> None:
        """Leave readings out. One that already has a fault keeps it."""
        if np.count_nonzero(where):
            where = where & (self.faults == Fault.NONE)
            self.faults[where], self.scaled[where] = fault, np.nan

    def mark_broken(self, sensors: Mask) -> None:
        """In a wrong unit or a swapped channel, even the readings that look right are wrong."""
        if sensors.any():
            where = MEASURED.take(self.faults) & sensors
            self.faults[where], self.scaled[where] = Fault.BROKEN, np.nan


def notice(code: str, channel: str | None, cause: str, rows: Mask) -> Notice:
    count, first = np.count_nonzero(rows), rows.argmax() + 1
    return Notice(code, channel, f"{count} of {len(rows)} rows, the first being row {first}: {cause}.")


def notices(faults: Ints, sensors: list[str]) -> list[Notice]:
    found = []
    for fault in map(Fault, (np.flatnonzero(np.bincount(faults.ravel())[1:]) + 1).tolist()):
        where, (code, cause) = faults == fault, CAUSES[fault]
        cause = cause if fault == Fault.MISSING else f"{cause}, and left out"
        if fault in ROW_FAULTS:
            found.append(notice(code, None, cause, where.any(1)))
        else:
            found += [notice(code, sensors[i], cause, where[:, i]) for i in np.flatnonzero(where.any(0))]
    return found


def commonest_cause(faults: Ints) -> str:
    return CAUSES[Fault(int(np.bincount(faults.ravel(), minlength=2)[1:].argmax()) + 1)][1]
