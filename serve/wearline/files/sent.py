"""From a table to rows that are to be stored, by asset. A bad row costs only itself."""

import time
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from wearline.arrays import Floats, Ints, Mask
from wearline.errors import BadInput, TooLarge, WearlineError, shorten
from wearline.files.cells import as_text, read_ids, read_numbers
from wearline.files.columns import Columns, match_table, usage
from wearline.files.hints import Hints, Usage
from wearline.files.histories import SUMMARY_ROWS, read_times, spilled_rows
from wearline.files.placing import INDEX_NAME
from wearline.files.shapes import reshape
from wearline.files.table import Table
from wearline.limits import MAX_AHEAD, MAX_ASSETS, MAX_CYCLE, MAX_ID, MAX_TEXT
from wearline.model.spec import Layout
from wearline.model.validation import FLOAT32_MAX


@dataclass(frozen=True)
class Sent:
    """A table's rows: `at` [row] and `numbers` [row, name], with `texts` by place in `names`.

    `assets` gives each one's rows, oldest first. `faults` has an entry for each row: 0, or its place from 1
    in `causes`, which are a code, a cause and a column.
    """

    table: Table
    usage: Usage
    names: list[str]
    at: Floats
    numbers: Floats
    texts: dict[int, pl.Series]
    assets: list[tuple[str, Ints]]
    nameless: Ints
    faults: Ints
    causes: list[tuple[str, str, int | None]]

    def error(self, row: int, asset_id: str | None) -> WearlineError:
        code, cause, column = self.causes[self.faults[row] - 1]
        if column is None:
            return self.table.error(row, code, cause).about(asset_id)
        name, cell = self.table.name(column)[:40], self.table.column(column)[row]
        said = "empty" if cell is None else shorten(str(cell))
        return self.table.error(row, code, f"{name} is {said}, {cause}", name).about(asset_id)


def read_sent(table: Table, layout: Layout, asset_id: str | None = None, *, is_file: bool = False) -> Sent:
    """`asset_id` names the one asset of a table that has no column for that."""
    table, columns = match_table(reshape(table, layout), layout, partial=True)
    if columns.cycle is None or (columns.asset is None) == (asset_id is None):
        when = "time" if layout.period_seconds else "cycle"
        message = f"Each row needs a `{when}`, and either an `asset_id` or the parameter asset_id, not both."
        raise BadInput("missing_column", f"{table.source}: {message}")
    at = read_times(table, layout, columns.cycle)
    at = at.round(3) if layout.period_seconds else at
    names, numbers, texts, bad_cells = _cells(table, layout, columns)
    ids = [asset_id] * len(at) if columns.asset is None else read_ids(table, columns.asset).to_list()
    # In Python, since each call to polars costs more than a few rows do.
    known = {name: number for number, name in enumerate(dict.fromkeys(ids))}
    if len(known.keys() - {None}) > MAX_ASSETS:
        raise TooLarge("batch_too_large", f"One call has at most {MAX_ASSETS:,} assets. Send it in parts.")
    owner = np.fromiter(map(known.__getitem__, ids), np.intp, len(ids))
    facts = [(n is None, len(n or "") > MAX_ID, (n or "").lower() in SUMMARY_ROWS) for n in known]
    empty, long, summary = np.array(facts, bool).reshape(-1, 3)[owner].T

    checks: list[tuple[Mask, str, str, int | None]] = [
        (empty, "missing_asset", "the asset's id is empty", None),
        (long, "invalid_field", f"an asset id has at most {MAX_ID} characters", None),
        (spilled_rows(table, columns), "malformed_row", "there are too many cells", None),
        *((bad, code, cause, columns.cycle) for bad, code, cause in bad_positions(at, layout)),
        *bad_cells,
    ]
    faults = np.zeros(len(at), np.int64)
    for number, (bad, *_) in reversed([*enumerate(checks, 1)]):
        faults[bad] = number
    # Empty rows, units, repeated headers, notes and totals hold no cycle, and no asset's reading.
    content = ~np.isnan(at) | (np.any(~np.isnan(numbers), axis=1) & ~summary)
    if is_file and columns.asset is not None:  # where a spreadsheet may have summed the cycles too
        content &= ~(summary & (np.bincount(owner)[owner] == 1))
    named = content & ~empty & ~long
    rows = np.flatnonzero(named)
    rows = rows[np.lexsort((at[rows], owner[rows]))]
    ends = pairwise([0, *np.bincount(owner[rows], minlength=len(known)).cumsum().tolist()])
    assets: list[tuple[str, Ints]] = [
        (name, rows[a:b]) for name, (a, b) in zip(known, ends, strict=True) if name and a < b
    ]
    causes = [(code, cause, column) for _, code, cause, column in checks]
    used, nameless = usage(table, layout, columns), np.flatnonzero(content & ~named)
    return Sent(table, used, names, at, numbers, texts, assets, nameless, faults, causes)


def bad_positions(at: Floats, layout: Layout) -> list[tuple[Mask, str, str]]:
    """Those that cannot be stored, with a code and a cause."""
    if layout.period_seconds:
        return [
            (np.isnan(at), "invalid_time", "which is no date. Write YYYY-MM-DD hh:mm"),
            (at > time.time() + MAX_AHEAD, "future_time", "which is over a day ahead. Check the clock"),
        ]
    sound = (at >= 0) & (at <= MAX_CYCLE) & (bool(layout.cycle_width) | (at == np.rint(at)))
    kind = "number" if layout.cycle_width else "whole number"
    return [(~sound, "invalid_cycle", f"which is not a {kind} from 0 to {MAX_CYCLE:,}")]


def read_positions(cells: list[str], layout: Layout, hints: Hints) -> Floats:
    """Cycles or times that were sent on their own."""
    frame = pl.DataFrame({"time": cells}, {"time": pl.String})
    at = read_times(Table("The request", ["time"], frame, np.arange(len(cells)) + 1, hints), layout, 0)
    return at.round(3) if layout.period_seconds else at


def _longer(text: pl.Series, most: int) -> Mask:
    return (text.str.len_chars() > most).fill_null(False).to_numpy()


def _cells(
    table: Table, layout: Layout, columns: Columns
) -> tuple[list[str], Floats, dict[int, pl.Series], list[tuple[Mask, str, str, int | None]]]:
    """The model's channels under its own names, and every other column that has a name, as it is."""
    known = {
        column: c for c, column in zip(layout.channels, columns.channels, strict=True) if column is not None
    }
    numeric = [column for column, channel in known.items() if not channel.values]
    others = {
        name: column
        for column, name in reversed(list(enumerate(table.folded)))
        if column not in (columns.asset, columns.cycle, *known)
        and not INDEX_NAME.fullmatch(name)
        and layout.place_of(table.name(column)) is None
        and len(name) <= MAX_TEXT
        and table.column(column).null_count() < table.cells.height
    }
    order = [*numeric, *(column for column in known if column not in numeric), *sorted(others.values())]
    numbers, texts = np.full((table.cells.height, len(order)), np.nan), {}
    checks: list[tuple[Mask, str, str, int | None]] = []
    for place, (values, words) in enumerate(read_numbers(table, numeric)):
        large = np.abs(values) > FLOAT32_MAX
        numbers[:, place] = np.where(large, np.nan, values)
        if (bad := words | (large & np.isfinite(values))).any():
            checks.append((bad, "invalid_number", "not a number that fits a 32-bit float", order[place]))
    for place, column in enumerate(order[len(numeric) :], len(numeric)):
        text = as_text(table.column(column))
        if column not in known:
            values = text.cast(pl.Float64, strict=False).to_numpy()
            numbers[:, place] = np.where(np.isfinite(values), values, np.nan)
            text = text.set(text.cast(pl.Float64, strict=False).is_not_null(), None)
        if text.null_count() < len(text):
            texts[place] = text
            checks.append((_longer(text, MAX_TEXT), "invalid_field", f"over {MAX_TEXT:,} characters", column))
    return [known[c].name if c in known else table.name(c) for c in order], numbers, texts, checks
