"""A user's own fleet, from one table of many assets or a file an asset."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from wearline.errors import BadInput, WearlineError, shorten
from wearline.files.assets import History, histories
from wearline.files.cells import as_text
from wearline.files import columns as names
from wearline.files.columns import find_column, match_table, require_column
from wearline.files.table import Table
from wearline.limits import MAX_SPAN
from wearline.model.spec import Channel, Layout, fold_name
from wearline_train.data import cmapss, leaks
from wearline_train.data.fleet import Asset, Fleet
from wearline_train.data.strays import find_strays

UNITS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
FAILED = ["1", "1.0", "1,0", "true", "t", "yes", "y", "x", "failed", "failure", "fail"]
RUNNING = ["0", "0.0", "0,0", "false", "f", "no", "n", "running", "ok", "-", "na", "n/a", "nan", "null"]
SOURCE = "the user's own fleet"


@dataclass(frozen=True)
class Reading:
    """What the user says about the tables."""

    asset_column: str | None = None
    cycle_column: str | None = None
    failed_column: str | None = None
    all_failed: bool = False
    period: str | None = None
    settings: Sequence[str] = ()
    ignore: Sequence[str] = ()


def parse_period(text: str) -> tuple[float, str]:
    """`1d`, `8 hours` or `day`, as seconds and as the name of the unit of RUL."""
    if match := re.fullmatch(
        r"(\d+(?:\.\d+)?)?\s*(s|sec|min|h|hr|d|w|second|minute|hour|day|week)s?", text.strip().lower()
    ):
        count, unit = float(match[1] or 1), next(name for name in UNITS if name[0] == match[2][0])
        if count > 0 and text.strip().lower()[-2:] != "ss":
            return count * UNITS[unit], unit if count == 1 else f"{count:g}-{unit} period"
    raise BadInput(
        "invalid_period", f"{shorten(text)} is not a period. Write it as 30s, 10min, 8h, 1d or 1w."
    )


def discover_fleet(name: str, tables: Sequence[Table], reading: Reading) -> Fleet:
    """Work out the channels from the tables, and read the assets."""
    seconds, unit = parse_period(reading.period) if reading.period else (None, "cycle")
    layout, dropped = _layout(tables, reading, seconds)
    assets, unread, notes = read_assets(tables, layout, reading)
    reasons = [
        leaks.reason_by_values(assets, i) if c.role == "sensor" else None
        for i, c in enumerate(layout.channels)
    ]
    if layout.channels is not cmapss.LAYOUT.channels and any(reasons):
        dropped |= {
            channel.name: reason for channel, reason in zip(layout.channels, reasons, strict=True) if reason
        }
        kept = [i for i, reason in enumerate(reasons) if not reason]
        layout = _with_channels(layout, [layout.channels[i] for i in kept], dropped)
        assets = [replace(asset, readings=asset.readings.take(kept, 1)) for asset in assets]
    return Fleet(name, layout, assets, SOURCE, reading.failed_column, unit, dropped, unread, notes)


def _layout(
    tables: Sequence[Table], reading: Reading, seconds: float | None
) -> tuple[Layout, dict[str, str]]:
    first = tables[0]
    if not first.cells.height:
        raise BadInput("empty_file", f"{first.source} has no rows of readings.")
    if first.header is None:
        if match_table(first, cmapss.LAYOUT).cycle is None:
            raise BadInput("missing_header", f"{first.source} needs a header that names its columns.")
        return cmapss.LAYOUT, {}

    def named(given: str | None, usual: list[str]) -> str | None:
        column = require_column(first, given) if given else find_column(first, usual)
        return None if column is None or first.header is None else first.header[column]

    asset = named(reading.asset_column, names.ASSET_NAMES)
    cycle = named(reading.cycle_column, names.TIME_NAMES if seconds else names.CYCLE_NAMES)
    if cycle is None:
        raise BadInput(
            "missing_column",
            f"Which column of {first.source} orders the rows? Name it with --cycle-column. If it holds "
            "timestamps, also say how long a cycle is, as in --period 1d.",
        )
    if asset is None and len(tables) == 1:
        raise BadInput(
            "missing_column", f"Which column of {first.source} names the asset? Give --asset-column."
        )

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
        if title in (asset, cycle):
            continue
        if (
            reason := said.get(folded)
            or leaks.reason_by_name(title)
            or leaks.reason_by_cells(places[folded])
        ):
            dropped[title or "(no name)"] = reason
        else:
            channels.append(Channel(title, "setting" if folded in settings else "sensor"))
    layout = Layout((), asset, cycle, seconds)
    # C-MAPSS under any of its usual spellings keeps its own names, units and settings.
    known = [cmapss.LAYOUT.positions.get(fold_name(channel.name), -1) for channel in channels]
    if not settings and sorted(known) == list(range(len(cmapss.LAYOUT.channels))):
        return Layout(cmapss.LAYOUT.channels, asset, cycle, seconds), dropped
    return _with_channels(layout, channels, dropped), dropped


def _with_channels(layout: Layout, channels: Sequence[Channel], dropped: dict[str, str]) -> Layout:
    if not any(channel.role == "sensor" for channel in channels):
        reasons = ", ".join(f"{name} ({reason})" for name, reason in dropped.items()) or "nothing"
        raise BadInput("no_sensors", f"No column is left to use as a sensor. Dropped: {reasons}.")
    return Layout(tuple(channels), layout.asset_column, layout.cycle_column, layout.period_seconds)


def read_assets(
    tables: Sequence[Table], layout: Layout, reading: Reading
) -> tuple[list[Asset], list[WearlineError], list[str]]:
    """The assets that can be read, an error for each that cannot, and notes on rows that were left out."""
    if not (reading.failed_column or reading.all_failed):
        raise BadInput(
            "failures_unknown",
            "The data does not say which assets failed. Name the column that marks a failed asset's last row "
            "with --failed-column, or pass --all-failed if every asset ran to failure.",
        )
    assets: dict[str, Asset] = {}
    unread, notes = [], list[str]()
    for table in tables:
        columns = match_table(table, layout, reading.asset_column, reading.cycle_column)
        if columns.cycle is None:
            raise BadInput(
                "missing_column", f"{table.source} has no column {layout.cycle_column!r} to order its rows."
            )
        marks = (
            as_text(table.cells.to_series(require_column(table, reading.failed_column)))
            if reading.failed_column
            else None
        )
        for history in histories(table, layout, columns):
            if isinstance(history, WearlineError):
                unread.append(history)
                continue
            if history.asset_id in assets:
                message = f"Asset {shorten(history.asset_id)} is in {table.source} and in another file."
                raise BadInput(
                    "doubled_asset", f"{message} Put its rows in one file, or give each asset its own id."
                )
            try:
                assets[history.asset_id] = _asset(table, layout, history, marks, notes)
            except BadInput as error:
                if error.problem.code == "ambiguous_mark":
                    raise
                unread.append(error.about(history.asset_id))
    if not assets:
        hint = "" if layout.period_seconds else " For timestamps, give --period."
        raise BadInput("unreadable_file", f"No asset could be read. {next(iter(unread), '')}{hint}")
    return list(assets.values()), unread, notes


def _asset(table: Table, layout: Layout, history: History, marks: pl.Series | None, notes: list[str]) -> Asset:
    """Without `marks`, every asset failed."""
    failed = np.zeros(len(history.rows), bool)
    if marks is not None:
        failed = marks.gather(history.rows).str.to_lowercase().is_in(FAILED).fill_null(False).to_numpy(writable=True)
    failed[-1] = marks is None or _failed(table, marks, int(history.rows[-1]))
    strays, doubtful = find_strays(history, failed)
    if strays.any():
        row = table.first_row + int(history.rows[strays][-1])
        cause = f"{table.source}, row {row}: the cycle or date is far from those of the asset's other rows"
        if doubtful:
            raise BadInput("position_doubted", f"{cause}, so when it failed is in doubt. Check it.", row=row)
        notes.append(f"{cause}, and may be mistyped. The row was left out.")
    assert history.cycles is not None
    cycles = history.cycles[~strays]
    if cycles[-1] - cycles[0] >= MAX_SPAN:
        message = f"{table.source}: the asset spans over {MAX_SPAN:,} cycles. Use a longer cycle."
        raise BadInput("window_too_long", message)
    remaining = 0 if failed[~strays][-1] or failed[strays].any() else None
    cycles = cycles - cycles[0] + 1 if layout.period_seconds else cycles
    return Asset(history.asset_id, history.readings[~strays], cycles, remaining)


def _failed(table: Table, marks: pl.Series, index: int) -> bool:
    mark = (marks[index] or "0").lower()
    if mark not in FAILED + RUNNING:
        row = table.first_row + index
        message = f"{table.source}, row {row}: does {shorten(mark)} mean that the asset failed? Write 1 or 0."
        raise BadInput("ambiguous_mark", message, row=row)
    return mark in FAILED
