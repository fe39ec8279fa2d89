"""Matching a table's columns to a model's asset, cycle and channels."""

from dataclasses import dataclass, replace

from wearline.errors import BadInput, listed, shorten
from wearline.files.hints import Usage
from wearline.files.placing import find_place, named_columns
from wearline.files.table import Table, column_number
from wearline.limits import LEAST_SENSORS
from wearline.model.spec import Layout


@dataclass(frozen=True)
class Columns:
    """Positions in a table. `channels` has an entry for each of the model's, None if the table lacks it."""

    asset: int | None
    cycle: int | None
    channels: list[int | None]


Matched = tuple[Table, Columns]


def usage(table: Table, layout: Layout, columns: Columns, marks: str | None = None) -> Usage:
    asset, cycle = (None if i is None else table.name(i) for i in (columns.asset, columns.cycle))
    used = [i for i in columns.channels if i is not None]
    spare = _spare(table, [*used, columns.asset, columns.cycle, table.require(marks) if marks else None])
    unused = (table.name(i) or f"column {i + 1}" for i in spare)
    missing = (c.name for c, i in zip(layout.channels, columns.channels, strict=True) if i is None)
    return Usage(asset, cycle, tuple(map(table.name, used)), tuple(unused), tuple(missing))


def match_table(table: Table, layout: Layout, *, partial: bool = False) -> Matched:
    """The table then names its rows by their cycle too. A `partial` one may have any of the channels."""
    columns = _find_columns(table, layout, partial)
    return replace(table, cycle=columns.cycle), columns


def _find_columns(table: Table, layout: Layout, partial: bool) -> Columns:
    if table.header is None:
        return _by_position(table, layout, list(range(1 + max(_spare(table, [])))))
    channels = _by_name(table, layout)
    if not any(column is not None for column in channels):
        numbered = [i for i, name in enumerate(table.header) if column_number(name) is not None]
        if len(numbered) == len(layout.channels):
            channels = [*numbered]
        elif len(numbered) > 2:
            return _by_position(table, layout, numbered)
    spare, sensors = _spare(table, channels), [channels[i] is not None for i in layout.with_role("sensor")]
    if not partial and sum(sensors) < LEAST_SENSORS * len(sensors):
        placing = [i for own in named_columns(table, layout) for i in own]
        unknown = [table.name(i) for i in spare if i not in placing]
        expected = [c.name for c, column in zip(layout.channels, channels, strict=True) if column is None]
        encoding = table.hints.spelt("encoding", "NAME")
        advice = f" The file is not in UTF-8, so it may need {encoding}." if table.guessed else ""
        if not any(sensors) or len(unknown) >= sensors.count(False):
            raise BadInput(
                "missing_column",
                f"{table.source} has {sum(sensors) or 'none'} of the model's sensors. These columns match no "
                f"channel: {listed(unknown)}. These names were expected: {listed(expected)}.{advice}",
            )
    return Columns(*find_place(table, layout, spare), channels)


def _by_name(table: Table, layout: Layout) -> list[int | None]:
    channels: list[int | None] = [None] * len(layout.channels)
    exact = [layout.positions.get(name) for name in table.folded]
    for column, (name, place) in enumerate(zip(table.header or (), exact, strict=True)):
        if place is None and (with_unit := layout.place_of(name)) not in exact:
            place = with_unit
        if place is not None and (other := channels[place]) is not None:
            channel = layout.channels[place].name
            message = f"{table.source}: {shorten(table.name(other))} and {shorten(name)} are both {channel}."
            raise BadInput("doubled_column", message + " Keep one.", channel=channel)
        if place is not None:
            channels[place] = column
    return channels


def _spare(table: Table, taken: list[int | None]) -> list[int]:
    """The other columns that hold anything."""
    return [i for i, cells in enumerate(table.cells) if i not in taken and cells.null_count() < len(cells)]


def _by_position(table: Table, layout: Layout, columns: list[int]) -> Columns:
    count = len(layout.channels)
    if len(columns) == count:
        return Columns(None, None, [*columns])
    surplus = columns[count + 2 :]
    if len(columns) == count + 2 or (
        surplus and 2 * table.column(surplus[0]).null_count() > table.cells.height
    ):
        return Columns(columns[0], columns[1], [*columns[2 : count + 2]])
    raise BadInput(
        "missing_header",
        f"{table.source} has {len(columns)} columns and no header that names them. Add one, or give the "
        f"asset, the cycle and the model's {count} channels, in that order.",
    )
