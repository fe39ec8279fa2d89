"""A validated window: rows in the model's channel order, oldest first, and what is asked of them."""

from collections.abc import Callable
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta, Struct

from wearline.arrays import Floats, Ints
from wearline.errors import BadInput, TooLarge, shorten
from wearline.limits import MAX_CYCLE, MAX_ID, MAX_NUMBERS

AssetId = Annotated[
    str, Meta(min_length=1, max_length=MAX_ID, description="Echoed, and names the asset in alerts.")
]
Age = Annotated[int, Meta(ge=1, le=MAX_CYCLE, description="The asset's age at the last row, from 1.")]
Confidence = Annotated[float, Meta(ge=0.5, le=0.99, description="Of the RUL band.")]
Within = Annotated[
    int, Meta(ge=0, description="Adds the chance of failing within this many cycles. At most `healthy`.")
]


class Options(Struct, kw_only=True, forbid_unknown_fields=True):
    """Everything that a caller may say about a window, through any interface."""

    asset_id: AssetId | None = None
    cycle: Age | None = None
    record: Annotated[bool, Meta(description="False keeps a what-if or a replay out of alerts.")] = True
    confidence: Confidence = 0.9
    horizon: Within | None = None
    explain: Annotated[bool, Meta(description="Adds `drivers`.")] = False
    trend: Annotated[bool, Meta(description="Adds the prediction at up to 200 earlier cycles.")] = False


class Window(Struct, frozen=True):
    """`readings` is float32 [row, channel], NaN where missing. `cycles` numbers the rows, if they came so."""

    readings: Floats
    cycles: Ints | None
    age: int | None
    options: Options

    def numbers(self) -> Ints:
        """Each row's cycle, counted from 1 at the first row when the age is unknown."""
        if self.cycles is not None:
            return self.cycles
        last = self.age or len(self.readings)
        return np.arange(last - len(self.readings) + 1, last + 1)


def invalid_field(error: msgspec.ValidationError) -> BadInput:
    """Reword one of msgspec's errors, which read "<cause> - at `$.<field>`"."""
    cause, _, place = str(error).partition(" - at `$.")
    field = place.rstrip("`") or None
    if cause.startswith(("Object contains unknown field", "Object missing required field")):
        field = cause.partition("`")[2].rstrip("`")[:40]
        if "unknown" in cause:
            return BadInput(
                "unknown_field", f"{shorten(field)} is not a field. Check its spelling.", field=field
            )
        return BadInput("missing_field", f"Add the field {field!r}.", field=field)
    return BadInput("invalid_field", f"{field or 'The request'}: {cause[:200]}.", field=field)


def make_options(values: dict[str, object], *, from_text: bool = False) -> Options:
    try:
        return msgspec.convert(values, Options, strict=not from_text)
    except msgspec.ValidationError as error:
        raise invalid_field(error) from None


def check_size(numbers: int) -> None:
    if numbers > MAX_NUMBERS:
        raise TooLarge(
            "window_too_large",
            f"A window holds at most {MAX_NUMBERS:,} numbers. Send fewer rows.",
            field="window",
        )


def in_order(
    readings: Floats, numbers: Floats, place: Callable[[int], tuple[str, int]] = lambda index: ("", index + 1)
) -> tuple[Ints, Ints]:
    """Which readings to take, oldest first with exact copies dropped, and their cycles.

    `place` gives the file, if any, and the row that errors name for an index.
    """
    whole = (numbers == np.rint(numbers)) & (numbers >= 0) & (numbers <= MAX_CYCLE)
    if not whole.all():
        source, row = place(int(whole.argmin()))
        cause = f"Row {row} needs a cycle that is a whole number from 0 to {MAX_CYCLE:,}."
        message = f"{source}: {cause}" if source else cause
        raise BadInput("invalid_cycle", message, field="window", row=row, channel="cycle")
    order = numbers.argsort(kind="stable")
    cycles = numbers[order].astype(np.int64)
    again = np.flatnonzero(cycles[1:] == cycles[:-1]) + 1
    if not len(again):
        return order, cycles
    first, second = readings[order[again - 1]], readings[order[again]]
    differ = ((first != second) & ~(np.isnan(first) & np.isnan(second))).any(1)
    if differ.any():
        at = again[differ.argmax()]
        (source, earlier), (other, row) = place(int(order[at - 1])), place(int(order[at]))
        rows = f"Rows {earlier} and {row}" if source == other else f"Row {earlier}, and row {row} of {other},"
        message = f"{source}{source and ': '}{rows} give different readings for one cycle. Keep one."
        raise BadInput("doubled_cycle", message, field="window", row=row, channel="cycle")
    return np.delete(order, again), np.delete(cycles, again)
