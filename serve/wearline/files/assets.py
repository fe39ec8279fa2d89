"""From a table to each asset's history. One asset's bad row does not cost the others theirs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import replace

from wearline.arrays import Floats, Ints, Mask
from wearline.errors import BadInput, WearlineError, shorten
from wearline.files.cells import as_text, read_numbers, read_seconds
from wearline.files.columns import Columns, match_table
from wearline.files.table import Table
from wearline.limits import MAX_ID
from wearline.model.spec import Layout, Spec
from wearline.model.validation import FLOAT32_MAX, finish_window, make_window
from wearline.window import Options, Window, check_size, in_order

SUMMARY_ROWS = {"total", "totals", "grand total", "sum", "average", "mean"}  # as a spreadsheet adds them


@dataclass(frozen=True)
class History:
    """An asset's readings [row, channel], oldest first. `rows` are their indices in the table."""

    asset_id: str
    readings: Floats
    cycles: Ints | None
    rows: Ints


def histories(table: Table, layout: Layout, columns: Columns) -> Iterator[History | WearlineError]:
    """Each asset in order of first appearance. A table with no asset column is one, named for its file."""
    readings, unreadable = _readings(table, columns)
    numbers = None
    if columns.cycle is not None and layout.period_seconds:
        numbers = read_seconds(table, columns.cycle)
    elif columns.cycle is not None:
        numbers = next(read_numbers(table, [columns.cycle]))[0]
    # Empty rows, units, repeated headers and notes hold neither a reading nor a cycle.
    content: Mask = np.any(~np.isnan(readings), axis=1)
    if numbers is not None:
        content |= ~np.isnan(numbers)
    if not content.any():
        raise BadInput("empty_file", f"{table.source} has no rows of readings.")
    spilled, spoilt = _spilled(table, columns), np.any(unreadable, axis=1)

    for asset_id, rows in _group(table, columns.asset, content):
        if asset_id.casefold() in SUMMARY_ROWS and len(rows) == 1:
            continue
        try:
            if len(asset_id) > MAX_ID:
                raise _at(table, rows[0], "invalid_field", f"an asset id has at most {MAX_ID} characters")
            if spilled[rows].any():
                raise _at(table, rows[spilled[rows].argmax()], "malformed_row", "there are too many cells")
            if spoilt[rows].any():
                row, channel = np.argwhere(unreadable[rows])[0]
                name = layout.channels[channel].name
                cause = (
                    f"{name} is not a number that fits a 32-bit float. Leave the cell empty if it is missing"
                )
                raise _at(table, rows[row], "invalid_number", cause, name)
            yield _ordered(
                table, layout, History(asset_id, np.ascontiguousarray(readings[rows]), None, rows), numbers
            )
        except BadInput as error:
            yield error.about(asset_id[:MAX_ID])


def _at(table: Table, index: int, code: str, cause: str, channel: str | None = None) -> BadInput:
    row = table.first_row + int(index)
    return BadInput(code, f"{table.source}, row {row}: {cause}.", row=row, channel=channel)


def _readings(table: Table, columns: Columns) -> tuple[Floats, Mask]:
    present = {place: column for place, column in enumerate(columns.channels) if column is not None}
    readings = np.full((len(columns.channels), table.cells.height), np.nan, np.float32)
    unreadable = np.zeros(readings.shape, bool)
    for place, (numbers, text) in zip(present, read_numbers(table, list(present.values())), strict=True):
        unreadable[place] = text | (np.abs(numbers) > FLOAT32_MAX)
        readings[place] = np.where(unreadable[place], np.nan, numbers)
    return readings.T, unreadable.T


def _spilled(table: Table, columns: Columns) -> Mask:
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
        yield PurePath(table.source.removesuffix(".gz")).stem, np.flatnonzero(content)
        return
    cells = table.cells.to_series(column)
    ids = as_text(cells).str.strip_suffix(".0") if cells.dtype.is_float() else as_text(cells)
    if (nameless := ids.is_null().to_numpy() & content).any():
        raise _at(
            table, int(nameless.argmax()), "missing_asset", "the asset's id is empty. Fill it in every row"
        )
    frame = pl.DataFrame({"id": ids}).with_row_index("row").filter(pl.Series(content))
    groups = frame.group_by("id", maintain_order=True).agg("row")
    for asset_id, rows in zip(groups["id"], groups["row"], strict=True):
        yield asset_id, rows.to_numpy().astype(np.int64)


def _ordered(table: Table, layout: Layout, history: History, numbers: Floats | None) -> History:
    if numbers is None:
        return history
    rows, numbers = history.rows, numbers[history.rows]
    if layout.period_seconds:
        if np.isnan(numbers).any():
            raise _at(
                table, rows[np.isnan(numbers).argmax()], "invalid_time", "no date. Write YYYY-MM-DD hh:mm"
            )
        numbers = _periods(numbers, layout.period_seconds)
    try:
        kept, cycles = in_order(history.readings, numbers, rows + table.first_row)
    except BadInput as error:
        problem = error.problem
        raise BadInput(problem.code, f"{table.source}: {problem.message}", row=problem.row) from None
    return History(history.asset_id, history.readings[kept], cycles, rows[kept])


def _periods(seconds: Floats, period: float) -> Floats:
    """Number times from 1: by the nearest whole period, or by the calendar if that keeps more rows apart."""
    nearest = np.rint((seconds - seconds.min()) / period)
    calendar = seconds // period - seconds.min() // period
    periods: Floats = calendar if len(np.unique(calendar)) > len(np.unique(nearest)) else nearest
    return periods + 1


def table_windows(
    spec: Spec, table: Table, options: Options, columns: Columns | None = None
) -> Iterator[Window | WearlineError]:
    """A window for each asset of the table, or only for `options.asset_id`."""
    columns = columns or match_table(table, spec.layout)
    found = False
    for history in histories(table, spec.layout, columns):
        if columns.asset is not None and options.asset_id not in (None, history.asset_id):
            continue
        found = True
        if isinstance(history, WearlineError):
            yield history
            continue
        asset = replace(options, asset_id=options.asset_id or history.asset_id)
        # Timestamps do not say how old an asset was at its first row.
        numbered = history.cycles is not None and not spec.layout.period_seconds
        age = int(history.cycles[-1]) if numbered and history.cycles is not None else options.cycle
        cycles = history.cycles
        if cycles is not None and age is not None:
            cycles = cycles + max(0, age - cycles[-1])
        try:
            check_size(history.readings.size)
            yield finish_window(spec, history.readings, cycles, age, asset)
        except BadInput as error:
            yield error.about(asset.asset_id)
    if not found:
        message = f"{table.source} has no asset {shorten(options.asset_id or '')}."
        raise BadInput("unknown_asset", message, field="asset_id")


def frame_window(spec: Spec, frame: Any, columns: Sequence[str] | None, options: Options) -> Window:
    """The window in a pandas or polars frame of one asset. Columns are matched as a file's are."""
    if columns is not None or not any(isinstance(name, str) for name in frame.columns):
        return make_window(spec, np.asarray(frame.to_numpy(), np.float64), columns, options)
    header = [str(name) for name in frame.columns]
    if not isinstance(frame, pl.DataFrame):
        arrays = [cells.to_numpy() for _, cells in frame.items()]
        arrays = [a if a.dtype.kind in "fiubM" else a.astype(str) for a in arrays]
        frame = pl.DataFrame({str(i): array for i, array in enumerate(arrays)})
    table = Table("The frame", header, frame)
    matched = match_table(table, spec.layout)
    window, *others = table_windows(spec, table, replace(options, asset_id=None), matched)
    if others:
        raise BadInput("several_assets", "The frame holds several assets. Group it, and use predict_many.")
    if isinstance(window, WearlineError):
        raise window
    if options.cycle not in (None, window.age):
        raise BadInput(
            "cycle_conflict", "`cycle` is not the newest row's number. Leave it out.", field="cycle"
        )
    named = options.asset_id or (None if matched.asset is None else window.options.asset_id)
    return replace(window, options=replace(options, asset_id=named))
