"""From a table to each asset's history. One asset's bad row does not cost the others theirs."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal

import numpy as np
import polars as pl

from wearline.arrays import Floats, Ints, Mask
from wearline.errors import BadInput, WearlineError, shorten
from wearline.files.cells import as_text, read_ids, read_numbers
from wearline.files.columns import Columns
from wearline.files.joining import stem_of
from wearline.files.periods import DAY, by_period, number_periods
from wearline.files.table import Table
from wearline.files.times import read_seconds
from wearline.limits import MAX_ID
from wearline.model.spec import Layout
from wearline.model.validation import FLOAT32_MAX
from wearline.window import in_order

SUMMARY_ROWS = {"total", "totals", "grand total", "sum", "average", "mean"}  # as a spreadsheet adds them
# When an id in several files is several assets: if the files disagree on any cycle, or on their first.
Apart = Literal["never", "on any", "on the first"]


@dataclass(frozen=True)
class History:
    """An asset's readings [row, channel], oldest first, at `times` as the table gives them.

    `rows` are their indices in the table. Where periods hold several, `starts` says where each begins.
    """

    asset_id: str
    readings: Floats
    cycles: Ints | None
    rows: Ints
    times: Floats | None = None
    starts: Ints | None = None

    def numbers(self) -> Ints:
        return np.arange(1, len(self.readings) + 1) if self.cycles is None else self.cycles

    @property
    def first_rows(self) -> Ints:
        return self.rows if self.starts is None else self.rows[self.starts]

    def part(self, kept: slice) -> "History":
        bounds = (
            np.arange(len(self.rows) + 1) if self.starts is None else np.append(self.starts, len(self.rows))
        )
        cycles, times = (None if values is None else values[kept] for values in (self.cycles, self.times))
        starts = None if self.starts is None else self.starts[kept] - bounds[kept.start]
        rows = self.rows[bounds[kept.start] : bounds[kept.stop]]
        return History(self.asset_id, self.readings[kept], cycles, rows, times, starts)  # type: ignore[arg-type]

    def any_of(self, rows: Mask) -> Mask:
        """Which readings come from any of these rows of the table."""
        return (
            rows[self.rows] if self.starts is None else np.logical_or.reduceat(rows[self.rows], self.starts)
        )


def histories(
    table: Table, layout: Layout, columns: Columns, apart: Apart = "never"
) -> Iterator[History | WearlineError]:
    """Each asset in order of first appearance. A table with no asset column is one, named for its file."""
    readings, unreadable = _readings(table, layout, columns)
    numbers = None if columns.cycle is None else read_times(table, layout, columns.cycle)
    # Empty rows, units, repeated headers and notes hold neither a reading nor a cycle.
    content: Mask = np.any(~np.isnan(readings), axis=1)
    if numbers is not None:
        content |= ~np.isnan(numbers)
    if not content.any():
        raise BadInput("empty_file", f"{table.source} has no rows of readings.")
    spilled, spoilt = spilled_rows(table, columns), np.any(unreadable, axis=1)

    groups = _group(table, columns.asset, content)
    if table.parts and numbers is not None and apart != "never":
        groups = (part for group in groups for part in _by_file(table, *group, readings, numbers, apart))
    for asset_id, rows in groups:
        if asset_id.casefold() in SUMMARY_ROWS and len(rows) == 1:
            continue
        try:
            if len(asset_id) > MAX_ID:
                raise table.error(rows[0], "invalid_field", f"an asset id has at most {MAX_ID} characters")
            if spilled[rows].any():
                raise table.error(rows[spilled[rows].argmax()], "malformed_row", "there are too many cells")
            if spoilt[rows].any():
                row, channel = np.argwhere(unreadable[rows])[0]
                name = layout.channels[channel].name
                cell = shorten(str(table.column(columns.channels[channel] or 0)[int(rows[row])]))
                cause = f"{name} is {cell}, not a number that fits a 32-bit float. Leave it empty if missing"
                raise table.error(rows[row], "invalid_number", cause, name)
            own = np.ascontiguousarray(readings[rows])
            if numbers is None:
                yield History(asset_id, own, None, rows)
            else:
                yield _ordered(table, layout, asset_id, own, rows, numbers[rows])
        except BadInput as error:
            yield error.about(asset_id[:MAX_ID])


def _readings(table: Table, layout: Layout, columns: Columns) -> tuple[Floats, Mask]:
    """A ratio to nothing, which programs write as inf, is missing."""
    present = {place: column for place, column in enumerate(columns.channels) if column is not None}
    readings = np.full((len(columns.channels), table.cells.height), np.nan, np.float32)
    unreadable = np.zeros(readings.shape, bool)
    for place in [place for place in present if layout.channels[place].values]:
        text = as_text(table.cells.to_series(present.pop(place)))
        codes = {value: layout.channels[place].code(value) for value in text.drop_nulls().unique()}
        readings[place] = text.replace_strict(codes, default=np.nan, return_dtype=pl.Float32).to_numpy()
    for place, (numbers, words) in zip(present, read_numbers(table, list(present.values())), strict=True):
        large = np.abs(numbers) > FLOAT32_MAX
        unreadable[place] = words | (large & np.isfinite(numbers))
        readings[place] = np.where(words | large, np.nan, numbers)
    return readings.T, unreadable.T


def spilled_rows(table: Table, columns: Columns) -> Mask:
    """Rows with a cell past the table's last column. Their other cells may have moved along too."""
    named = [i for i, name in enumerate(table.header or ()) if name]
    last = max(named or [column or 0 for column in columns.channels])
    spilled = np.zeros(table.cells.height, bool)
    for cells in table.cells.get_columns()[last + 1 :]:
        # A column that is filled throughout merely lacks a name.
        if len(cells) < 2 * cells.null_count() < 2 * len(cells):
            spilled |= as_text(cells).is_not_null().to_numpy()
    return spilled


def _group(table: Table, column: int | None, content: Mask) -> Iterator[tuple[str, Ints]]:
    if column is None:
        yield stem_of(table.source), np.flatnonzero(content)
        return
    ids = read_ids(table, column)
    if (nameless := ids.is_null().to_numpy() & content).any():
        raise table.error(
            int(nameless.argmax()), "missing_asset", "the asset's id is empty. Fill it in every row"
        )
    frame = pl.DataFrame({"id": ids}).with_row_index("row").filter(pl.Series(content))
    groups = frame.group_by("id", maintain_order=True).agg("row")
    for asset_id, rows in zip(groups["id"], groups["row"], strict=True):
        yield asset_id, rows.to_numpy().astype(np.int64)


def _by_file(
    table: Table, asset_id: str, rows: Ints, readings: Floats, times: Floats, apart: Apart
) -> list[tuple[str, Ints]]:
    """An id whose files all overlap in time and disagree, as if numbering restarts, is an asset in each."""
    parts = [
        own for own in np.split(rows, rows.searchsorted([start for start, _ in table.parts])) if len(own)
    ]
    starts, ends = ([reduce(times[own]) for own in parts] for reduce in (np.fmin.reduce, np.fmax.reduce))
    if len(parts) < 2 or not max(starts) <= min(ends if apart == "on any" else starts):
        return [(asset_id, rows)]
    compared = rows if apart == "on any" else rows[times[rows] == starts[0]]
    distinct = np.unique(
        np.nan_to_num(np.column_stack([times[compared], readings[compared]]), nan=-np.inf), axis=0
    )
    if len(np.unique(distinct[:, 0])) == len(distinct):
        return [(asset_id, rows)]
    sources = [table.source_of(own[0]) for own in parts]
    names = [PurePath(source).name for source in sources]
    names = names if len(set(names)) == len(names) else sources
    return [(f"{asset_id} ({name[-MAX_ID // 2 :]})", own) for name, own in zip(names, parts, strict=True)]


def _repeats_an_hour(times: Floats) -> Mask:
    """Rows that show a time for the second time, early on a Sunday of a month in which clocks go back."""
    again = np.ones(len(times), bool)
    again[np.unique(times, return_index=True)[1]] = False
    month = times.astype("datetime64[s]").astype("datetime64[M]").astype(int) % 12 + 1
    early = (times // DAY % 7 == 3) & (times % DAY >= 3600) & (times % DAY < 4 * 3600)
    return np.asarray(again & early & np.isin(month, (4, 10, 11)))


def _ordered(
    table: Table, layout: Layout, asset_id: str, readings: Floats, rows: Ints, times: Floats
) -> History:
    if layout.period_seconds or layout.cycle_width:
        if np.isnan(times).any():
            cause = (
                "that is no date. Write YYYY-MM-DD hh:mm" if layout.period_seconds else "that is no number"
            )
            raise table.error(rows[np.isnan(times).argmax()], "invalid_time", cause)
        distinct, ranks = np.unique(times, return_inverse=True)
        if (
            layout.period_seconds
            and len(distinct) < len(times)
            and np.median(np.diff(distinct, append=np.inf)) <= 3600
        ):
            times = times + 1e-3 * _repeats_an_hour(times)
            ranks = np.unique(times, return_inverse=True)[1]
        numbers: Floats = ranks.astype(np.float64)
    else:
        numbers = times
    try:
        kept, cycles = in_order(readings, numbers, lambda i: table.place(rows[i]))
    except BadInput as error:
        raise BadInput(error.problem.code, error.problem.message, row=error.problem.row) from None
    readings, rows, times = readings[kept], rows[kept], times[kept]
    if layout.period_seconds or layout.cycle_width:
        cycles, starts, readings = by_period(readings, number_periods(times, layout), layout)
        if len(cycles) < len(rows):
            return History(asset_id, readings, cycles, rows, times[starts], starts)
    return History(asset_id, readings, cycles, rows, times)


def read_times(table: Table, layout: Layout, column: int) -> Floats:
    """The cycle column as it is, or as seconds."""
    if layout.period_seconds:
        return read_seconds(table, column, layout.period_seconds)
    return next(read_numbers(table, [column]))[0]
