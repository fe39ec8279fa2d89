"""Putting a historian's exports into the usual shape: a row for each time, and a column for each channel."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from wearline.files.cells import as_text
from wearline.files.table import Table
from wearline.files.tags import with_tags_as_columns
from wearline.files.times import looks_dated
from wearline.model.spec import Layout

BOOKKEEPING = ["result", "table", "_start", "_stop"]  # InfluxDB's, beside its `_time`


def reshape(table: Table, layout: Layout) -> Table:
    """`layout` has no channels when a fleet is first read, and then the columns' names have to tell."""
    if not table.header:
        return table
    if "_time" in table.header:
        table = table.select([i for i, name in enumerate(table.header) if name not in BOOKKEEPING])
    if pairs := _timed_columns(table):
        table = _stacked(table, pairs)
    table = _with_clock(table)
    return with_tags_as_columns(table, layout)


def _with_clock(table: Table) -> Table:
    """A date and a time of day in two columns become one."""
    names = table.folded
    if "date" not in names or "time" not in names:
        return table
    date, time = (table.column(names.index(name)) for name in ("date", "time"))
    clock = as_text(time).str.extract(r"^(?:(?:1899|1900)-\d\d-\d\d )?(\d\d?:\d\d.*)")
    if 2 * clock.null_count() > len(clock):
        return table
    both = (as_text(date).str.strip_suffix(" 00:00:00") + (" " + clock).fill_null("")).alias(date.name)
    kept = [i for i, name in enumerate(names) if name != "time"]
    return replace(table, cells=table.cells.with_columns(both)).select(kept)


def _timed_columns(table: Table) -> list[int]:
    """The columns of times, if each tag has its own just before it."""
    names = table.folded
    times = [i for i, name in enumerate(names) if re.search("time|date", name)]
    if len(times) < 2 or any(names[times[0] + 2 * len(times) :]) or set(np.diff(times)) != {2}:
        return []
    alike = len({names[i].rstrip("0123456789") for i in times}) == 1
    dated = alike or all(looks_dated(table.column(i)) for i in times)
    return times if dated and times[-1] + 1 < len(names) and names[times[-1] + 1] else []


def _stacked(table: Table, times: list[int]) -> Table:
    """As a row for each tag and time."""
    shared = [i for i in range(times[0]) if table.name(i)]
    frames = [
        table.cells.select(
            *map(table.column, shared),
            _time=table.column(i),
            _tag=pl.lit(re.sub(r" (Value ?Y?)$", "", table.name(i + 1))),
            _value=table.column(i + 1),
        )
        for i in times
    ]
    header = [*map(table.name, shared), "Timestamp", "_field", "_value"]
    cells = pl.concat(frames, how="vertical_relaxed")
    return replace(table, header=header, cells=cells, lines=np.tile(table.lines, len(times)))
