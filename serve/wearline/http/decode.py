"""From a request's JSON to windows.

`numbers` reads the usual requests. msgspec reads every other, and finds the cause of each error. Both hand
the same parts to the same validation.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import chain
from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec import Raw, Struct

from wearline.arrays import Floats
from wearline.errors import BadInput, TooLarge, WearlineError
from wearline.files.hints import NO_HINTS
from wearline.files.in_memory import dated_window, from_objects, is_dated, with_codes
from wearline.http import numbers
from wearline.limits import MAX_ID, MAX_ITEMS, MAX_NUMBERS
from wearline.model.spec import Spec
from wearline.model.validation import make_window, match_columns
from wearline.window import Options, Window, check_size, invalid_field, make_options

T = TypeVar("T")
NULL = Raw(b"null")
OPENING = np.array(ord("["), np.uint8)
Parts = tuple[Any, list[str] | None, Options]  # a request's rows, columns and other fields
MOST_AT_ONCE = 2**21  # bytes that simdjson is given, since it needs up to 12 times as many
MOST_COLUMNS_BYTES, MOST_OPTION_BYTES = 2**18, 2**11


# The options stay bytes too, since each has several spellings.
Request = msgspec.defstruct(
    "Request",
    [("window", Raw), *((name, Raw, NULL) for name in ("columns", *Options.__struct_fields__))],
    forbid_unknown_fields=True,
)


class Batch(Struct, forbid_unknown_fields=True):
    items: Raw


class _Named(Struct):
    asset_id: str | int | None = None
    record: bool | None = None


_request = msgspec.json.Decoder(Request)
_named = msgspec.json.Decoder(_Named)
_anything = msgspec.json.Decoder()
_rows = msgspec.json.Decoder(list[list[float | None] | dict[str, float | None]])
_rows_with_text = msgspec.json.Decoder(list[list[float | str | None] | dict[str, float | str | None]])


def decode(decoder: msgspec.json.Decoder[T], content: bytes | bytearray | Raw) -> T:
    try:
        return decoder.decode(
            memoryview(content)[3:] if bytes(memoryview(content)[:3]) == BOM_UTF8 else content
        )
    except msgspec.ValidationError as error:
        raise invalid_field(error) from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        cause = str(error) if isinstance(error, msgspec.DecodeError) else "JSON is malformed: it is not UTF-8"
        raise WearlineError(
            "invalid_json", f"{cause}. JSON has no NaN: send null for a missing reading."
        ) from None
    except RecursionError:
        raise WearlineError(
            "invalid_json", "The JSON is nested too deeply. A window is a list of rows."
        ) from None


def decode_request(spec: Spec, content: bytes | bytearray) -> Window:
    rows, columns, options = _usual_request(content) or _any_request(spec, content)
    if columns and is_dated(spec.layout, tuple(columns)):
        return dated_window(spec, rows, columns, options, NO_HINTS["json"])
    return make_window(spec, rows, columns, options)


def decode_batch(spec: Spec, content: bytes | bytearray) -> Iterator[Window | WearlineError]:
    """Each item's window or error. Items are parsed as they are taken."""
    for item in _split(decode(msgspec.json.Decoder(Batch), content).items):
        try:
            yield decode_request(spec, bytes(item))
        except WearlineError as error:
            yield about_its_asset(error, item)


def _split(items: Raw) -> list[Raw]:
    try:
        slots = msgspec.structs.astuple(_slots().decode(items))
    except msgspec.ValidationError:
        raise BadInput("invalid_field", "items must be a list of requests.", field="items") from None
    if slots[-1]:
        raise too_many_items()
    return [slot for slot in slots if slot]


def too_many_items() -> TooLarge:
    return TooLarge(
        "batch_too_large", f"A batch has at most {MAX_ITEMS:,} items. Send it in parts.", field="items"
    )


@cache
def _slots() -> msgspec.json.Decoder[Any]:
    """Reads one item past the limit and skips the rest, where a list would first build millions of them."""
    slots = [(f"_{i}", Raw, Raw()) for i in range(MAX_ITEMS + 1)]
    return msgspec.json.Decoder(msgspec.defstruct("Slots", slots, array_like=True))


def about_its_asset(error: WearlineError, request: bytes | bytearray | Raw) -> WearlineError:
    """The error, with as much as can be read of whom the request was about."""
    try:
        named = decode(_named, request)
    except WearlineError:
        return error.about(None)
    known = named.asset_id is not None and 0 < len(str(named.asset_id)) <= MAX_ID
    return error.about(str(named.asset_id) if known else None, recorded=named.record is not False)


def _columns(raw: Raw) -> list[str]:
    try:
        if len(raw) <= MOST_COLUMNS_BYTES:
            return msgspec.json.decode(raw, type=list[str])
    except (msgspec.DecodeError, UnicodeDecodeError):
        pass
    raise BadInput("invalid_field", "columns must be a list of channel names.", field="columns")


def _usual_request(content: bytes | bytearray) -> Parts | None:
    """A valid request whose rows are equal lists of numbers, parsed straight into an array. Else None."""
    if len(content) > MOST_AT_ONCE or content.rfind(b"{") > content.find(b"["):
        return None
    try:
        document, nulls = numbers.parse(content)
        fields = {name: document[name] for name in document.keys()}  # noqa: SIM118 (it is not a dict)
        rows = fields.pop("window")
        values = numbers.flattened(rows, nulls)
        # The buffer flattens ragged and nested rows without a word, so the shape is checked apart.
        (width,) = set(map(len, rows))
        lists = np.count_nonzero(np.frombuffer(content, np.uint8) == OPENING)
        if len(document) != len(fields) + 1 or lists != 1 + len(rows) + ("columns" in fields):
            return None
        columns = msgspec.convert(fields.pop("columns").as_list(), list[str]) if "columns" in fields else None
        return values.reshape(len(rows), width), columns, msgspec.convert(fields, Options)
    except numbers.UNUSUAL:
        return None


def _any_request(spec: Spec, content: bytes | bytearray | Raw) -> Parts:
    """The window stays bytes until its size has been checked."""
    fields = msgspec.structs.asdict(decode(_request, content))
    text, named = bytes(fields.pop("window")), fields.pop("columns")
    options = make_options({name: _option(name, raw) for name, raw in fields.items() if raw != NULL})
    if len(text) > 2 * MAX_NUMBERS:
        check_size(text.count(b",") + 1)
    if named == NULL:
        with suppress(*numbers.UNUSUAL):
            return *numbers.from_like_objects(text), options
    return *_any_rows(spec, text, None if named == NULL else _columns(named)), options


def _option(name: str, raw: Raw) -> object:
    if len(raw) > MOST_OPTION_BYTES:
        raise BadInput("invalid_field", f"{name} is too long.", field=name)
    try:
        return decode(_anything, raw)
    except BadInput:
        raise BadInput("invalid_field", f"{name} is out of range.", field=name) from None


def _any_rows(spec: Spec, text: bytes, columns: list[str] | None) -> tuple[Any, list[str] | None]:
    """Rows with nulls or text, rows as objects, and the exact cause when the window is none of those."""
    has_text = False
    try:
        try:
            rows: list[Any] = _rows.decode(text)
        except msgspec.ValidationError:
            rows, has_text = _rows_with_text.decode(text), True
    except (msgspec.ValidationError, UnicodeDecodeError) as error:
        raise _invalid_cell(spec, error, columns) from None
    for number, row in enumerate(rows, 1):
        if type(row) is not type(rows[0]) or (isinstance(row, list) and len(row) != len(rows[0])):
            message = f"Row {number} differs from row 1 in length or kind. Send null for a missing reading."
            raise BadInput("ragged_rows", message, field="window", row=number)
    if rows and isinstance(rows[0], dict):
        # A repeated key is lost in decoding, but its colon is not.
        surplus = text.count(b":") - sum(map(len, rows))
        texts = (part for row in rows for part in (*row, *row.values()) if isinstance(part, str))
        if surplus > 0 and surplus > sum(part.count(":") for part in texts):
            raise BadInput("doubled_column", "A row names a channel twice. Send each once.", field="window")
        rows, columns = from_objects(rows, columns, len(spec.layout.channels))
    if has_text and columns and is_dated(spec.layout, tuple(columns)):
        return rows, columns
    if has_text:
        if columns:
            match_columns(spec.layout, tuple(columns))
        try:
            rows = msgspec.convert(with_codes(spec.layout, rows, columns), list[list[float | None]])
        except msgspec.ValidationError as error:
            raise _invalid_cell(spec, error, columns) from None
    return _as_array(rows), columns


def _as_array(rows: list[list[float | None]]) -> Floats:
    width = len(rows[0]) if rows else 0
    return np.fromiter(chain.from_iterable(rows), np.float64, len(rows) * width).reshape(len(rows), width)


def _invalid_cell(spec: Spec, error: Exception, columns: list[str] | None) -> BadInput:
    cause, _, path = str(error).partition(" - at `$")
    place = [int(index) for index in re.findall(r"\[(\d+)\]", path)]
    names = columns or [channel.name for channel in spec.layout.channels]
    row = place[0] + 1 if place else None
    channel = names[place[1]][:40] if len(place) > 1 and place[1] < len(names) else None
    where = "window" + (f", row {row}" if row else "") + (f", {channel}" if channel else "")
    message = f"{where}: {cause[:100]}. A window is a list of rows, which hold numbers or null."
    return BadInput("invalid_window", message, field="window", row=row, channel=channel)
