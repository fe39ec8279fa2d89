"""From dates and times as people and programs write them to seconds since 1970."""

import re
from typing import get_args

import numpy as np
import polars as pl

from wearline.arrays import Floats
from wearline.errors import shorten
from wearline.files.cells import written
from wearline.files.hints import DateOrder
from wearline.files.periods import DAY
from wearline.files.table import Table

STAMP = (
    r"^(?P<date>.*?\d)(?:(?P<clock>T\d{2,6}|[ ,_T]+\d\d?(?::\d\d){1,2})(?P<fraction>[.,]\d+)?"
    r" ?(?P<half>[AP]M)? ?[A-Z]{0,4}"
    r"(?: ?(?P<sign>[-+\u2212])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)?(?:Z|\[.*\])?$"
)
# Those that can be read in one way alone: ISO 8601's calendar, ordinal and week dates, and month names.
DATES = {
    r"^\d{4}-\d\d?-\d\d?$": ["%Y-%m-%d"],
    r"^\d{8}$": ["%Y%m%d"],
    r"^\d{4}-?\d{3}$": ["%Y-%j", "%Y%j"],
    r"^\d{4}-?W": ["%G-W%V-%u", "%GW%V%u"],
    r"[A-Z]{3}": ["%d-%B-%y", "%d-%B-%Y", "%B-%d-%y", "%B-%d-%Y", "%Y-%B-%d"],
}
ORDERS = {"ymd": ["%y-%m-%d"], "dmy": ["%d-%m-%y", "%d-%m-%Y"], "mdy": ["%m-%d-%y", "%m-%d-%Y"]}
EXCEL_DAYS, EXCEL_1970 = (20_000, 80_000), 25_569  # the years 1954 to 2119
PACKED = r"^((?:19|20)\d\d(?:0[1-9]|1[0-2])(?:[0-2]\d|3[01]))(\d{4}|\d{6})$"
WIDER = 5  # times as long as another reading of the same dates, at which one is ruled out


def read_seconds(table: Table, column: int, period: float = 0) -> Floats:
    """NaN where there is no time. For a `period` of a day or more it is the local clock's, and else UTC."""
    cells, local = _if_plain(table.column(column)), period >= DAY
    if cells.dtype.is_temporal():
        zoned = getattr(cells.dtype, "time_zone", None)
        clock = _seconds(cells.dt.replace_time_zone(None) if zoned else cells)
        offset = clock - (_seconds(cells) if zoned else clock)
    else:
        # The assets of a fleet share their dates.
        distinct = cells.drop_nulls().unique(maintain_order=True).extend_constant(None, 1)
        places = cells.replace_strict(distinct, np.arange(len(distinct)), return_dtype=pl.Int64).to_numpy()
        clock, offset = (values[places] for values in _parse(table, column, distinct))
    if not local:
        return clock - offset
    # The hour that comes twice in autumn is kept apart by some milliseconds.
    return np.asarray(clock + (DAY - offset) * 1e-7 * (offset != 0))


def _if_plain(cells: pl.Series) -> pl.Series:
    """Text as times, if all of it has one of the commonest forms, which are far quicker to read."""
    first = cells.drop_nulls().first() if cells.dtype == pl.String else None
    if not (form := re.fullmatch(r"\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d:\d\d(Z?))?", str(first))):
        return cells
    pattern = "%Y-%m-%d" + (f"{form[1]}%H:%M:%S{form[2]}" if form[1] else "")
    times = cells.str.to_datetime(pattern, strict=False)
    whole = times.null_count() == cells.null_count() and cells.str.len_bytes().min() == len(form[0])
    return times if whole else cells


def looks_dated(cells: pl.Series) -> bool:
    """Whether most of the first cells are dates, and not mere numbers."""
    if cells.dtype != pl.String:
        return cells.dtype in (pl.Date, pl.Datetime)
    text = written(cells.drop_nulls().head(100)).drop_nulls().str.to_uppercase()
    dates = _dates_of(text.str.extract(STAMP, 1))
    dated = dates.str.contains(r"^(\d{1,4}|[A-Z]{3,9})-(\d\d?|[A-Z]{3,9}|W\d\d)-\d{1,4}$")
    return bool(2 * (dated | text.str.contains(r"^\d{8}T\d")).sum() > len(text))


def _parse(table: Table, column: int, cells: pl.Series) -> tuple[Floats, Floats]:
    """What the clock showed, and its offset from UTC."""
    text = written(cells).str.to_uppercase().str.replace(PACKED, "${1}T$2")
    parts = text.str.extract_groups(STAMP).struct.unnest()
    digits = parts["clock"].str.replace(r"^\D+(\d):", "0$1").str.replace_all(r"\D", "")
    hour, minute, second = (_numbers(digits.str.slice(start, 2)) for start in (0, 2, 4))
    hour = np.where(
        parts["half"].is_null(), hour, hour % 12 + 12 * (parts["half"] == "PM").fill_null(False).to_numpy()
    )
    fraction = _numbers(parts["fraction"].str.replace(",", ".")) * 60 ** (
        3 - _numbers(digits.str.len_chars()) / 2
    )
    clock = np.where(
        (hour <= 24) & (minute < 60) & (second <= 60), hour * 3600 + minute * 60 + second, np.nan
    )
    clock += fraction + _days(table, column, cells, _dates_of(parts["date"]))
    sign = np.where((parts["sign"] == "+").fill_null(True), 1, -1)
    offset = sign * (3600 * _numbers(parts["hours"]) + 60 * _numbers(parts["minutes"]))

    number = _numbers(text.str.replace(",", "."))
    serial = (number >= EXCEL_DAYS[0]) & (number < EXCEL_DAYS[1])
    # Unix time from 1973 on, in seconds or in thousandths, millionths or billionths of one.
    unix = np.where(number >= 1e8, number / 1000 ** ((np.log10(number.clip(1e8)) - 8) // 3), np.nan)
    counted = np.where(serial, np.rint((number - EXCEL_1970) * DAY), unix)
    return np.where(np.isnan(clock), counted, clock).round(3), offset


def _dates_of(text: pl.Series) -> pl.Series:
    dates = text.str.replace(r"^(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,? ", "").str.replace_all(r"[ ,./]+", "-")
    return dates.str.replace(r"^(\d{4}-(?:0[1-9]|1[0-2]|W\d\d))$", "$1-1").str.replace(
        r"^(\d{4}W\d\d)$", "${1}1"
    )


def _days(table: Table, column: int, cells: pl.Series, dates: pl.Series) -> Floats:
    """The start of each date. The column as a whole has to settle the order of one such as 01-02-03."""
    days = np.full(len(dates), np.nan)
    for shape, patterns in DATES.items():
        days = np.fmin(days, _by_patterns(dates, shape, patterns))
    orders = [table.hints.date_order] if table.hints.date_order else get_args(DateOrder)
    readings = {order: _by_patterns(dates, r"^\d\d?-\d\d?-(\d\d?|\d{4})$", ORDERS[order]) for order in orders}
    unread = {order: np.isnan(own).sum() for order, own in readings.items()}
    if min(unread.values()) == len(dates):
        return days
    readings = {order: own for order, own in readings.items() if unread[order] == min(unread.values())}
    # Days that are taken for years scatter over decades.
    spans = {order: float(np.nanmax(own) - np.nanmin(own)) for order, own in readings.items()}
    longest = max(WIDER * min(spans.values()), 366 * DAY - 1)
    first, *others = (own for order, own in readings.items() if spans[order] <= longest)
    for other in others:
        if (differ := (first != other) & ~(np.isnan(first) & np.isnan(other))).any():
            cell = cells[int(differ.argmax())]
            choices = " or ".join(table.hints.spelt("date_order", order) for order in readings)
            cause = f"{shorten(cell)} in {shorten(table.name(column))} can be read in several ways"
            index = int((table.column(column) == cell).arg_true()[0])
            raise table.error(index, "ambiguous_date", f"{cause}. Give {choices}, or write YYYY-MM-DD")
    return np.asarray(np.fmin(days, first))


def _by_patterns(dates: pl.Series, shape: str, patterns: list[str]) -> Floats:
    seconds, fits = np.full(len(dates), np.nan), dates.str.contains(shape).fill_null(False).to_numpy()
    for pattern in patterns:
        if len(waiting := np.flatnonzero(np.isnan(seconds) & fits)):
            seconds[waiting] = _seconds(dates.gather(waiting).str.to_date(pattern, strict=False))
    return seconds


def _numbers(text: pl.Series) -> Floats:
    numbers: Floats = text.cast(pl.Float64, strict=False).to_numpy()
    return np.where(np.isfinite(numbers), numbers, 0)


def _seconds(times: pl.Series) -> Floats:
    seconds: Floats = times.dt.epoch("ms").to_numpy() / 1000
    return seconds
