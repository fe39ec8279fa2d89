"""Working out a fleet's layout from its tables: what names and orders the rows, and what the inputs are."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec.structs import replace as changed

from wearline.errors import BadInput, shorten
from wearline.files.cells import as_text, read_numbers
from wearline.files.columns import (
    ASSET_NAMES,
    CYCLE_NAMES,
    TIME_NAMES,
    find_column,
    match_table,
    require_column,
)
from wearline.files.table import Table
from wearline.model.spec import Channel, Layout, fold_name
from wearline_train.data import cmapss, leaks
from wearline_train.data.attributes import reason_against
from wearline_train.data.fleet import Asset, Fleet
from wearline_train.data.kinds import with_kind
from wearline_train.data.reading import Reading, parse_period
from wearline_train.data.tables import read_fleet

MOST_VALUES = 50  # of a category
NUMBER = r"(?=.*[1-9])\d*\.?\d+"
USE_NAMES = ["hours", "operatinghours", "runhours", "runninghours", "runtime", "time"]


def discover_fleet(name: str, tables: Sequence[Table], reading: Reading) -> Fleet:
    """The tables are read twice, since how a period's readings are combined depends on their kinds."""
    first = tables[0]
    if not first.cells.height:
        raise BadInput("empty_file", f"{first.source} has no rows of readings.")
    if first.header is None:
        if match_table(first, cmapss.LAYOUT).cycle is None:
            raise BadInput("missing_header", f"{first.source} needs a header that names its columns.")
        return read_fleet(name, tables, cmapss.LAYOUT, reading)
    layout, unit = _placing(tables, reading)
    channels, dropped = _candidates(tables, layout, reading)
    # C-MAPSS under any of its usual spellings keeps its own names, units and settings.
    known = [cmapss.LAYOUT.positions.get(fold_name(c.name), -1) for c in channels if not c.values]
    if not reading.settings and sorted(known) == list(range(len(cmapss.CHANNELS))):
        dropped |= {channel.name: "text" for channel in channels if channel.values}
        channels = list(cmapss.CHANNELS)
    else:
        # Each period's last reading stands for it meanwhile, as it does for an attribute.
        unmixed = [changed(channel, kind="fixed") for channel in channels]
        assets = read_fleet(name, tables, _with_channels(layout, unmixed, dropped), reading).assets
        channels = _sift(channels, assets, layout.has_age, dropped)
    fleet = read_fleet(name, tables, _with_channels(layout, channels, dropped), reading)
    return replace(fleet, rul_unit=unit, dropped=dropped)


def _placing(tables: Sequence[Table], reading: Reading) -> tuple[Layout, str]:
    """A layout with no channels yet, and the unit of RUL."""
    first, header = tables[0], tables[0].header or []

    def named(given: str | None, usual: list[str]) -> int | None:
        return require_column(first, given) if given else find_column(first, usual)

    width = float(number[0]) if (number := re.fullmatch(NUMBER, reading.period or "")) else None
    seconds, unit = parse_period(reading.period) if reading.period and not width else (None, "cycle")
    asset = named(reading.asset_column, ASSET_NAMES)
    cycle = named(reading.cycle_column, TIME_NAMES if seconds else [*CYCLE_NAMES, *USE_NAMES])
    if cycle is None and (asset is not None or reading.period or named(None, TIME_NAMES) is not None):
        raise BadInput(
            "missing_column",
            f"Which column of {first.source} orders the rows? Name it with --cycle-column. If it holds "
            "timestamps, also say how long a cycle is, as in --period 1d.",
        )
    if asset is None and len(tables) == 1:
        raise BadInput(
            "missing_column", f"Which column of {first.source} names the asset? Give --asset-column."
        )
    if cycle is not None and not seconds:
        numbers = next(read_numbers(first, [cycle]))[0]
        width = width or (1 if np.mean(numbers % 1 > 0) > 0.2 else None)
        unit = unit if width in (None, 1) else f"{width:g}-unit period"
    named_by, ordered_by = (None if column is None else header[column] for column in (asset, cycle))
    return Layout((), named_by, ordered_by, seconds, width), unit


def _candidates(
    tables: Sequence[Table], layout: Layout, reading: Reading
) -> tuple[list[Channel], dict[str, str]]:
    """The columns that may be inputs, by their names and cells, and why each of the others is not."""
    places: dict[str, list[tuple[Table, int]]] = {}
    spelling: dict[str, str] = {}
    for table in tables:
        for column, title in enumerate(table.header or ()):
            if title or table.cells.to_series(column).null_count() < table.cells.height:
                places.setdefault(fold_name(title), []).append((table, column))
                spelling.setdefault(fold_name(title), title)
    for given in (*reading.ignore, *reading.settings):
        if fold_name(given) not in places:
            raise BadInput("missing_column", f"No file has a column {shorten(given)}.")
    said = {fold_name(title): "ignored, as asked" for title in reading.ignore}
    said |= {fold_name(reading.failed_column): "marks failures"} if reading.failed_column else {}
    settings = set(map(fold_name, reading.settings))

    channels, dropped = [], {}
    for folded, title in spelling.items():
        if title in (layout.asset_column, layout.cycle_column):
            continue
        named = folded in settings
        reason = said.get(folded) or (not named and leaks.reason_by_name(title))
        reason = reason or leaks.reason_by_cells(places[folded])
        if reason == "text" and not named and (values := _values(places[folded])):
            channels.append(Channel(title, kind="category", values=values))
        elif reason:
            dropped[title or "(no name)"] = reason
        else:
            channels.append(Channel(title, "setting" if named else "sensor"))
    return channels, dropped


def _values(places: Sequence[tuple[Table, int]]) -> tuple[str, ...]:
    """Each in one spelling, or none if there are too many for a category."""
    found: dict[str, str] = {}
    for table, column in places:
        values = as_text(table.cells.to_series(column)).drop_nulls().unique().sort()
        found |= {fold_name(value): value for value in values[: 10 * MOST_VALUES]}
    return tuple(found[key] for key in sorted(found)) if 1 < len(found) <= MOST_VALUES else ()


def _sift(
    channels: list[Channel], assets: list[Asset], has_age: bool, dropped: dict[str, str]
) -> list[Channel]:
    """The channels that are kept, each with its kind. Adds the others to `dropped`."""
    channels = [with_kind(channel, assets, i) for i, channel in enumerate(channels)]
    reasons = [leaks.reason_by_values(assets, i, channel, has_age) for i, channel in enumerate(channels)]
    sensors = [
        i for i, c in enumerate(channels) if c.role == "sensor" and c.kind == "smooth" and not reasons[i]
    ]
    for i, channel in enumerate(channels):
        if not reasons[i] and channel.role == "sensor" and channel.kind in ("fixed", "category"):
            reasons[i] = reason_against(assets, i, channel.kind == "category", sensors)
    dropped |= {channel.name: reason for channel, reason in zip(channels, reasons, strict=True) if reason}
    return [channel for channel, reason in zip(channels, reasons, strict=True) if not reason]


def _with_channels(layout: Layout, channels: Sequence[Channel], dropped: dict[str, str]) -> Layout:
    if not any(channel.role == "sensor" for channel in channels):
        reasons = ", ".join(f"{name} ({reason})" for name, reason in dropped.items()) or "nothing"
        raise BadInput("no_sensors", f"No column is left to use as a sensor. Dropped: {reasons}.")
    return Layout(
        tuple(channels), layout.asset_column, layout.cycle_column, layout.period_seconds, layout.cycle_width
    )
