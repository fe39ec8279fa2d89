"""Working out a fleet's layout from its tables: what names and orders the rows, and what the inputs are."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec.structs import replace as changed

from wearline.errors import BadInput, shorten
from wearline.files.cells import as_text, read_numbers
from wearline.files.columns import match_table
from wearline.files.hints import NO_COLUMN, TIME_NAMES
from wearline.files.placing import CYCLE_NAMES, find_place
from wearline.files.shapes import reshape
from wearline.files.table import Table, column_number
from wearline.files.times import looks_dated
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
    layout, unit = _timing(reading)
    tables = [reshape(table, layout) for table in tables]
    first = tables[0]
    if not first.cells.height:
        raise BadInput("empty_file", f"{first.source} has no rows of readings.")
    if not any(name and column_number(name) is None for name in first.header or ()):
        if match_table(first, cmapss.LAYOUT)[1].cycle is None:
            raise BadInput("missing_header", f"{first.source} needs a header that names its columns.")
        return read_fleet(name, tables, cmapss.LAYOUT, reading)
    layout = _placing(tables, layout, reading)
    unit = unit if layout.cycle_width in (None, 1) else f"{layout.cycle_width:g}-unit period"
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


def _timing(reading: Reading) -> tuple[Layout, str]:
    """A layout with nothing but its period yet, and the unit of RUL."""
    width = float(number[0]) if (number := re.fullmatch(NUMBER, reading.period or "")) else None
    seconds, unit = parse_period(reading.period) if reading.period and not width else (None, "cycle")
    return Layout((), None, None, seconds, width), unit


def _placing(tables: Sequence[Table], layout: Layout, reading: Reading) -> Layout:
    """Adds the columns of the asset and of the cycle. Any column of numbers may yet be a channel."""
    first, seconds, width = tables[0], layout.period_seconds, layout.cycle_width
    texts = [i for i in range(first.cells.width) if leaks.reason_by_cells([(first, i)]) in ("text", "a time")]
    dates = [i for i in texts if looks_dated(first.column(i))]
    usual = [] if seconds else first.find([*CYCLE_NAMES, *USE_NAMES])
    layout = changed(layout, cycle_column=first.name(usual[0]) if usual else None)
    asset, cycle = find_place(first, layout, texts if seconds else [i for i in texts if i not in dates])
    undated = asset is None and not (reading.period or dates or first.find(TIME_NAMES))
    if cycle is None and not undated and reading.hints.cycle_column != NO_COLUMN:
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
    named_by, ordered_by = (None if column is None else first.name(column) for column in (asset, cycle))
    return Layout((), named_by, ordered_by, seconds, width)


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
