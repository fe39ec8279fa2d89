"""Finding the columns that place a row: its asset, and its cycle or time. A doubt is refused, not guessed."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from wearline.errors import BadInput, shorten
from wearline.files.cells import as_text
from wearline.files.hints import NO_COLUMN, TIME_NAMES
from wearline.files.table import Table
from wearline.files.times import looks_dated, read_seconds
from wearline.model.spec import Layout, fold_name

# Usual spellings, folded, the likeliest first.
NOUNS = ("asset", "engine", "machine", "equipment", "device", "pump", "unit", "cell", "battery", "serial")
SUFFIXES = ("id", "nr", "no", "number", "num", "", "name")
ASSET_NAMES = [*(noun + suffix for noun in NOUNS for suffix in SUFFIXES), "esn", "id"]
CYCLE_NAMES = ["cycle", "cycles", "timecycles", "timeincycles"]
CYCLE_NAMES += ["cycle" + suffix for suffix in ("index", "number", "no", "nr")]
INDEX_NAME = re.compile(r"|index|idx|row|row(id|no|nr|num|number)|unnamed:\d+|level0|#|no|nr")
# Columns that place no row, however their values run.
OTHER_NAME = re.compile(
    r".*(status|state|mode|shift|operator|notes?|comments?|remarks?|quality|label|class|phase|regime|alarm)"
    r"|(rul|ttf|remaining|target|fail).*|year|quarter|month|week|weekday"
)
FLAGS = ["0", "1", "0.0", "1.0", "true", "false", "yes", "no", "y", "n", "ok", "x", "-"]
MOST_JUDGED = 50_000  # rows


def named_columns(table: Table, layout: Layout) -> tuple[list[int], list[int]]:
    """Those whose names are of an asset, and of a cycle or time. The model's own come first."""
    times = TIME_NAMES if layout.period_seconds else [*CYCLE_NAMES, "time"]
    asset, cycle = (
        table.find([n for n in (*map(fold_name, filter(None, [own])), *usual) if n not in layout.positions])
        for own, usual in ((layout.asset_column, ASSET_NAMES), (layout.cycle_column, times))
    )
    return asset, cycle


def find_place(table: Table, layout: Layout, spare: Sequence[int]) -> tuple[int | None, int | None]:
    """The columns of the asset and of the cycle. `spare` are those that could be either under any name."""
    hints, (assets, cycles) = table.hints, named_columns(table, layout)
    if not layout.period_seconds:
        cycles = [i for i in cycles if fold_name(table.name(i)) != "time" or not looks_dated(table.column(i))]
    cycle = _stated(table, hints.cycle_column) if hints.cycle_column else next(iter(cycles), None)
    spare = [i for i in spare if not OTHER_NAME.fullmatch(fold_name(table.name(i))) and i != cycle]
    in_doubt = cycle is None and not hints.cycle_column
    dates = [i for i in spare if in_doubt and looks_dated(table.column(i)) and table.column(i).n_unique() > 1]
    if layout.period_seconds and len(dates) == 1:
        cycle, in_doubt = dates[0], False

    if hints.asset_column:
        asset = _stated(table, hints.asset_column)
    elif (asset := _best_named(table, layout, assets, next(iter(dates), cycle))) is None:
        _require_one_asset(table, [i for i in spare if i not in (*assets, *dates)], next(iter(dates), cycle))
    if in_doubt:
        _require_file_order(table, layout, [i for i in spare if i not in (*assets, asset)], dates, asset)
    return asset, cycle


def _stated(table: Table, name: str) -> int | None:
    return None if fold_name(name) == NO_COLUMN and not table.find([NO_COLUMN]) else table.require(name)


def _doubt(table: Table, cause: str, hint: str, column: int, otherwise: str = NO_COLUMN) -> BadInput:
    either = " or ".join(table.hints.spelt(hint, name) for name in (table.name(column), otherwise))
    message = f"{table.source}: {shorten(table.name(column))} {cause}. Settle it with {either}."
    return BadInput("ambiguous_column", message, field=hint, channel=table.name(column)[:40])


def _rows(table: Table, *columns: int | None) -> pl.DataFrame:
    """Those columns as text, in the rows that have them all and are no header."""
    cells = {str(i): as_text(table.column(c)) for i, c in enumerate(columns) if c is not None}
    frame = pl.DataFrame(cells).drop_nulls()
    return frame.filter(frame[:, 0] != table.name(next(c for c in columns if c is not None)))


def _best_named(table: Table, layout: Layout, named: list[int], cycle: int | None) -> int | None:
    """`unit` may be a unit of measure or of a plant, and `id` a row's."""
    names = [fold_name(table.name(column)) for column in named]
    if names == ["id"]:
        return None if _numbers_rows(table, named[0], cycle) else named[0]
    named = [column for column, name in zip(named, names, strict=True) if name != "id"]
    own = names[:1] == [fold_name(layout.asset_column or "")] and names[0] not in ("unit", "id")
    if len(named) < 2 or own:
        return next(iter(named), None)
    named.sort(key=lambda column: fold_name(table.name(column)) == "unit")
    counts = {column: _rows(table, column).n_unique() for column in named}
    finest = max(named, key=counts.__getitem__)
    placed = {column: _rows(table, column, cycle).n_unique() for column in named}
    for other in named:
        alike = _rows(table, finest, other).n_unique() <= counts[other]
        mixes = cycle is not None and placed[other] < placed[finest]
        if not (alike or mixes or counts[other] < 2 or fold_name(table.name(other)) == "unit"):
            cause = f"and {shorten(table.name(other))} could both name the asset"
            raise _doubt(table, cause, "asset_column", finest, table.name(other))
    return finest


def _numbers_rows(table: Table, column: int, cycle: int | None) -> bool:
    """Whether an `id` is of one asset's rows. One row of each of many assets looks much the same."""
    rows = _rows(table, column, cycle)
    if rows.height < 2 or rows[:, 0].n_unique() < rows.height:
        return False
    numbers, times = rows[:, 0].cast(pl.Float64, strict=False), 0 if cycle is None else rows[:, 1].n_unique()
    if times == 1 or (numbers.has_nulls() and times < rows.height):
        return False
    if times == rows.height and not numbers.has_nulls() and rows.height > 5:
        steps = rows[:, 1].cast(pl.Float64, strict=False).sort().diff()
        if steps.null_count() == len(steps) or steps.median() == 1:
            return True
    raise _doubt(table, "differs in every row, so it may name rows and not assets", "asset_column", column)


def _require_one_asset(table: Table, spare: list[int], cycle: int | None) -> None:
    """A column names assets if it tells rows of one time apart, or is text or a run of whole numbers."""
    for column in spare:
        rows = _rows(table, column, cycle)
        values, count = rows[:, 0], rows[:, 0].n_unique()
        if count < 2 or 2 * rows.height < _rows(table, cycle or column).height:
            continue
        numbers = values.str.replace(",", ".").cast(pl.Float64, strict=False).drop_nulls()
        text, whole = 2 * len(numbers) < len(values), bool((numbers % 1 == 0).all())
        tells_apart = cycle is not None and 1.2 * rows[:, 1].n_unique() < rows.n_unique()
        groups = 2 * count <= rows.height and not values.str.to_lowercase().is_in(FLAGS).all()
        index = INDEX_NAME.fullmatch(fold_name(table.name(column))) and not groups
        in_runs = groups and (values != values.shift()).sum() == count - 1
        names = (groups or cycle is None or tells_apart) if text else whole and (in_runs or tells_apart)
        if names and not index and not looks_dated(values):
            raise _doubt(table, f"has {count:,} values, which may name assets", "asset_column", column)


def _require_file_order(
    table: Table, layout: Layout, spare: list[int], dates: list[int], asset: int | None
) -> None:
    """A column orders rows if it steps evenly within an asset, or only ever rises."""
    ids = np.zeros(table.cells.height) if asset is None else as_text(table.column(asset)).hash().to_numpy()
    order = ids[:MOST_JUDGED].argsort(kind="stable")
    for column in spare:
        if INDEX_NAME.fullmatch(fold_name(table.name(column))) or not (
            layout.cycle_column or column in dates
        ):
            continue
        cells = table.column(column)
        values = (
            read_seconds(table, column)
            if column in dates
            else as_text(cells).cast(pl.Float64, strict=False).to_numpy()
        )
        rows = order[~np.isnan(values[order])]
        same = ids[rows][1:] == ids[rows][:-1]
        steps, gaps = (
            np.diff(values[own])[same] for own in (rows, rows[np.lexsort((values[rows], ids[rows]))])
        )
        if column in dates and not layout.period_seconds:
            if (steps < 0).any():
                cause = "the rows are not in the order of this column, and the model counts cycles, not dates"
                advice = "Sort them oldest first, or add a column `cycle`"
                message = f"{table.source}, {shorten(table.name(column))}: {cause}. {advice}."
                raise BadInput("rows_out_of_order", message, channel=table.name(column)[:40])
        elif column in dates or (
            len(gaps) > 3
            and gaps.min() > 0
            and (np.mean(gaps < 1.01 * gaps.min()) > 0.6 or (len(gaps) > 8 and len(set(np.sign(steps))) == 1))
            and not (layout.period_seconds and (steps == 1).all() and values[rows].max() < 10_000)
        ):
            raise _doubt(table, "may order the rows", "cycle_column", column)
