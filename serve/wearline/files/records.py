"""From rows that name their own cells, in JSON or in InfluxDB's line protocol, to a table."""

import io
import time
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import chain, repeat
from typing import Any

import msgspec
import numpy as np
import polars as pl
from line_protocol_parser import LineFormatError, parse_line

from wearline.chunks import chunks
from wearline.errors import BadInput, TooLarge, WearlineError
from wearline.files.hints import Hints
from wearline.files.placing import ASSET_NAMES
from wearline.files.table import Table
from wearline.limits import MAX_CELLS, MAX_CHANNELS
from wearline.model.spec import Layout, fold_name

AT_ONCE = 10_000  # rows that are held as Python objects
PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
LAST_SECOND = 2**37  # in the year 6325

Record = tuple[int, dict[str, Any]]  # a row's number, and its cells
Refuse = Callable[[WearlineError], None]
_object = msgspec.json.Decoder(dict[str, Any])


def json_records(rows: Iterable[msgspec.Raw], refuse: Refuse) -> Iterator[Record]:
    """`refuse` is told of each that is no row."""
    for number, row in enumerate(rows, 1):
        try:
            yield number, _object.decode(row)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            message = f"Row {number} must be an object of names and finite numbers or text."
            refuse(BadInput("malformed_row", message, row=number))


def line_records(text: str, layout: Layout, precision: str, refuse: Refuse) -> Iterator[Record]:
    """Tags and fields are cells alike. `refuse` is told of each line that cannot be read."""
    known = [*filter(None, [fold_name(layout.asset_column or "")]), *ASSET_NAMES]

    @lru_cache(64)
    def asset_tag(*tags: str) -> str | None:
        folded = {fold_name(tag): tag for tag in tags if layout.place_of(tag) is None} | {"cycle": ""}
        others = [tag for tag in folded.values() if tag]
        return next(
            (folded[name] for name in known if name in folded), others[0] if len(others) == 1 else None
        )

    now = time.time_ns() // 10**6
    for number, line in enumerate(io.StringIO(text, "\n"), 1):
        try:
            if not (line := line.strip()) or (point := parse_line(line)) is None:
                continue
            if (tag := asset_tag(*point["tags"])) is None:
                raise ValueError("no tag names the asset. Add one called asset_id")
            cells = {"asset_id": point["tags"].pop(tag)}
            stamp = now if point["time"] is None else point["time"] * 1000 // PER_SECOND[precision]
            if layout.period_seconds and not 10**11 <= stamp < 1000 * LAST_SECOND:
                raise ValueError(f"the timestamp is not a likely one in {precision}. Check `precision`")
            yield (
                number,
                point["tags"] | point["fields"] | cells | ({"time": stamp} if layout.period_seconds else {}),
            )
        except (LineFormatError, ValueError) as error:
            refuse(BadInput("malformed_row", f"Line {number}: {str(error).rstrip('.')}.", row=number))


def records_table(records: Iterable[Record], hints: Hints, line_word: str) -> Table | None:
    """None if there are none. Names that differ only in spelling are one column."""
    frames, lines, names = [], list[int](), dict[str, str]()
    for part in chunks(records, lambda _: 1, AT_ONCE):
        numbers, rows = zip(*part, strict=True)
        spellings: dict[str, list[str]] = {}
        for name in dict.fromkeys(chain.from_iterable(dict.fromkeys(map(tuple, rows)))):
            spellings.setdefault(names.setdefault(fold_name(name), name), []).append(name)
        lines += numbers
        if len(names) > MAX_CHANNELS or len(names) * len(lines) > MAX_CELLS:
            message = f"Rows have at most {MAX_CHANNELS:,} names and {MAX_CELLS:,} cells. Send them in parts."
            raise TooLarge("batch_too_large", message)
        columns = {
            name: list(map(dict.get, rows, repeat(first)))
            if not others
            else [next((cells[key] for key in (first, *others) if key in cells), None) for cells in rows]
            for name, (first, *others) in spellings.items()
        }
        series = [_column(f"_{name}", cells) for name, cells in columns.items()]
        frames.append(pl.DataFrame(series or [pl.Series("_", [None] * len(part), pl.String)]))
    if not frames:
        return None
    cells = frames[0] if len(frames) == 1 else pl.concat(frames, how="diagonal_relaxed", rechunk=True)
    header = [name[1:] for name in cells.columns]
    cells.columns = [str(number) for number in range(cells.width)]
    return Table("The request", header, cells, np.array(lines), hints, line_word)


def _column(name: str, cells: list[Any]) -> pl.Series:
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {float} or (kinds == {float, int} and max(map(abs, filter(None, cells)), default=0) < 2**53):
        return pl.Series(name, cells, dtype=pl.Float64, strict=False)
    if not kinds <= {str}:  # a whole number may be an id, which must keep every digit
        cells = [
            cell if cell is None else str(int(cell) if isinstance(cell, bool) else cell) for cell in cells
        ]
    return pl.Series(name, cells, dtype=pl.String)
