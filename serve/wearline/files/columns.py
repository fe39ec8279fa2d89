"""Matching a table's columns to a model's asset, cycle and channels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from wearline.errors import BadInput, shorten
from wearline.files.table import Table
from wearline.model.spec import Layout, fold_name

# Usual spellings, folded, the likeliest first.
NOUNS = ("asset", "unit", "engine", "machine", "equipment", "device", "pump", "cell", "battery", "serial")
SUFFIXES = ("id", "", "nr", "no", "number", "num", "name")
ASSET_NAMES = [*(noun + suffix for noun in NOUNS for suffix in SUFFIXES), "esn", "id"]
CYCLE_NAMES = ["cycle", "cycles", "timecycles", "timeincycles"]
CYCLE_NAMES += ["cycle" + suffix for suffix in ("index", "number", "no", "nr")]
TIME_NAMES = ["timestamp", "datetime", "date", "time", "day"]


@dataclass(frozen=True)
class Columns:
    """Positions in a table. `channels` has an entry for each of the model's, None if the table lacks it."""

    asset: int | None
    cycle: int | None
    channels: list[int | None]


def find_column(table: Table, names: Sequence[str]) -> int | None:
    """The column that has the earliest of these folded names."""
    header = [fold_name(name) for name in table.header or ()]
    for name in names:
        if header.count(name) > 1:
            raise BadInput(
                "doubled_column", f"{table.source} has two columns called {shorten(name)}. Keep one."
            )
        if name in header:
            return header.index(name)
    return None


def require_column(table: Table, name: str) -> int:
    column = find_column(table, [fold_name(name)])
    if column is None:
        raise BadInput("missing_column", f"{table.source} has no column {shorten(name)}.", channel=name[:40])
    return column


def match_table(table: Table, layout: Layout, asset: str | None = None, cycle: str | None = None) -> Columns:
    """`asset` and `cycle` name those columns, where the model's names and the usual ones do not."""
    if table.header is None:
        return _by_position(table, layout)
    channels: list[int | None] = [None] * len(layout.channels)
    exact = [layout.positions.get(fold_name(name)) for name in table.header]
    for column, (name, place) in enumerate(zip(table.header, exact, strict=True)):
        if place is None and _with_unit(layout, name) not in exact:
            place = _with_unit(layout, name)
        if place is not None and (other := channels[place]) is not None:
            channel = layout.channels[place].name
            message = (
                f"{table.source}: {shorten(table.header[other])} and {shorten(name)} are both {channel}."
            )
            raise BadInput("doubled_column", message + " Keep one.", channel=channel)
        if place is not None:
            channels[place] = column
    if all(column is None for column in channels):
        expected = ", ".join(channel.name for channel in layout.channels[:4])
        message = f"{table.source} has none of the model's channels ({expected}, ...). Check its header."
        raise BadInput("missing_column", message)

    found = find_place(table, layout, asset or layout.asset_column, cycle or layout.cycle_column)
    return Columns(
        require_column(table, asset) if asset else found[0],
        require_column(table, cycle) if cycle else found[1],
        channels,
    )


def find_place(table: Table, layout: Layout, asset: str | None, cycle: str | None) -> list[int | None]:
    """The columns of the asset and of the cycle, under these names or else under usual ones."""
    usual = TIME_NAMES if layout.period_seconds else [*CYCLE_NAMES, "time"]
    return [
        find_column(
            table, [n for n in (*map(fold_name, filter(None, [known])), *names) if n not in layout.positions]
        )
        for known, names in ((asset, ASSET_NAMES), (cycle, usual))
    ]


def _with_unit(layout: Layout, name: str) -> int | None:
    """The channel that a name such as `Ps30 (psia)` stands for."""
    return layout.positions.get(fold_name(re.sub(r"[(\[][^()\[\]]*[)\]]$", "", name)))


def _by_position(table: Table, layout: Layout) -> Columns:
    count = len(layout.channels)
    width = 1 + max(i for i, cells in enumerate(table.cells) if cells.null_count() < len(cells))
    if width == count:
        return Columns(None, None, list(range(count)))
    if width == count + 2 or (width > count + 2 and _mostly_empty(table, count + 2)):
        return Columns(0, 1, list(range(2, count + 2)))
    raise BadInput(
        "missing_header",
        f"{table.source} has {width} columns and no header. Add one, or give the asset, the cycle and the "
        f"model's {count} channels, in that order.",
    )


def _mostly_empty(table: Table, column: int) -> bool:
    return 2 * table.cells.to_series(column).null_count() > table.cells.height
