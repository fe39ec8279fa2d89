"""A validated window: rows in the model's channel order, oldest first, and what is asked of them."""

from collections.abc import Callable, Mapping
from typing import Annotated, TypeVar

import msgspec
import numpy as np
from msgspec import Meta, Struct

from wearline.arrays import Floats, Ints
from wearline.errors import BadInput, TooLarge, shorten
from wearline.limits import MAX_CYCLE, MAX_ID, MAX_NUMBERS

T = TypeVar("T")
Place = Callable[[int], tuple[str, int]]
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
    """`readings` is float32 [row, channel], NaN where missing. `cycles` numbers the rows, if they came so.

    For rows from a file, `origin` gives the line of each, in words and as a number. Rows that came with dates
    have their `times`.
    """

    readings: Floats
    cycles: Ints | None
    age: int | None
    options: Options
    origin: Place | None = None
    times: Floats | None = None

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


def make_options(values: Mapping[str, object], *, from_text: bool = False) -> Options:
    """A null is the default. Numbers may be numpy's, a whole one may be 220.0, and an id a whole number."""
    plain = {}
    for name, value in values.items():
        value = value.item() if isinstance(value, np.generic) else value
        value = int(value) if isinstance(value, float) and value.is_integer() else value
        if value is not None or name not in Options.__struct_fields__:
            plain[name] = str(value) if name == "asset_id" and type(value) is int else value
    return convert(plain, Options, strict=not from_text)


def convert(values: Mapping[str, object], kind: type[T], *, strict: bool = True) -> T:
    try:
        return msgspec.convert(values, kind, strict=strict)
    except msgspec.ValidationError as error:
        raise invalid_field(error) from None


def check_size(numbers: int) -> None:
    if numbers > MAX_NUMBERS:
        raise TooLarge(
            "window_too_large",
            f"A window holds at most {MAX_NUMBERS:,} numbers. Leave out the oldest rows.",
            field="window",
        )


def in_order(
    readings: Floats, numbers: Floats, place: Place = lambda index: (f"Row {index + 1}", index + 1)
) -> tuple[Ints, Ints]:
    """Which readings to take, oldest first with exact copies dropped, and their cycles."""
    whole = (numbers == np.rint(numbers)) & (numbers >= 0) & (numbers <= MAX_CYCLE)
    if not whole.all():
        where, row = place(int(whole.argmin()))
        message = f"{where} needs a cycle that is a whole number from 0 to {MAX_CYCLE:,}."
        raise BadInput("invalid_cycle", message, field="window", row=row, channel="cycle")
    if (numbers[1:] > numbers[:-1]).all():
        return np.arange(len(numbers)), numbers.astype(np.int64)
    order = numbers.argsort(kind="stable")
    cycles = numbers[order].astype(np.int64)
    again = np.flatnonzero(cycles[1:] == cycles[:-1]) + 1
    if not len(again):
        return order, cycles
    first, second = readings[order[again - 1]], readings[order[again]]
    differ = ((first != second) & ~(np.isnan(first) & np.isnan(second))).any(1)
    if differ.any():
        at = again[differ.argmax()]
        (earlier, _), (later, row) = place(int(order[at - 1])), place(int(order[at]))
        message = f"{earlier} and {later} give different readings for one cycle. Keep one."
        raise BadInput("doubled_cycle", message, field="window", row=row, channel="cycle")
    return np.delete(order, again), np.delete(cycles, again)
