"""From cells as people type them to numbers and times."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from wearline.arrays import Floats, Mask
from wearline.errors import shorten
from wearline.files.table import Table

DASHES = ["-", "--", "\N{EN DASH}", "\N{EM DASH}"]
BLANKS = ["", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n", *DASHES]
# Numbers that can only be read with this decimal mark. `1,234` and `1.234` could be either.
_CERTAIN = r"^[-+]?((\d*D(\d{1,2}|\d{4,})|(0?|\d{4,})D\d+)([eE][-+]?\d+)?|\d{1,3}(T\d{3})+(D\d+|T\d{3}))$"
DECIMAL_MARKS = {
    decimal: _CERTAIN.replace("D", f"[{decimal}]").replace("T", f"[{thousands}]")
    for decimal, thousands in [(",", "."), (".", ",")]
}
DATES = {
    "year first": ["%Y-%m-%d", "%Y%m%d", "%d-%b-%y", "%d-%b-%Y", "%d %B %Y", "%B %d %Y"],
    "day first": ["%d-%m-%y", "%d-%m-%Y"],
    "month first": ["%m-%d-%y", "%m-%d-%Y"],
}
CLOCKS = ["", " %H:%M:%S%.f", " %H:%M", " %H:%M:%S%.f%#z", " %H:%M%#z", " %I:%M:%S %p", " %I:%M %p"]


def as_text(cells: pl.Series) -> pl.Series:
    """Cells without their padding, and null where there is nothing in them."""
    text = cells.cast(pl.String).str.strip_chars()
    return text.set((text == "").fill_null(False), None)


def _written(cells: pl.Series) -> pl.Series:
    text = as_text(cells).str.normalize("NFKC")
    return text.set(text.str.to_lowercase().is_in(BLANKS).fill_null(False), None)


def read_numbers(table: Table, columns: Sequence[int]) -> Iterator[tuple[Floats, Mask]]:
    """Each column as floats, NaN where there is no number, and which of its cells hold something else."""
    series = [table.cells.to_series(column) for column in columns]
    commas = table.commas and any(cells.dtype == pl.String and _has_comma(cells) for cells in series)
    marks = [_decimal_marks(_digits(c)) if commas and c.dtype == pl.String else set() for c in series]
    for cells, own in zip(series, marks, strict=True):
        numbers, unreadable = _to_float(cells), np.zeros(len(cells), bool)
        if numbers.null_count() > cells.null_count() or (commas and cells.dtype == pl.String):
            text = _digits(cells)
            if commas:
                text = _plain_notation(table, text, own or set().union(*marks), mixed=len(own) == 2)
            numbers = _to_float(text)
            unreadable = (numbers.is_null() & text.is_not_null()).to_numpy()
        yield numbers.to_numpy(), unreadable


def _has_comma(cells: pl.Series) -> bool:
    return bool(cells.str.contains(",", literal=True).any() and cells.str.contains(r"\d,\d").any())


def _digits(cells: pl.Series) -> pl.Series:
    return _written(cells).str.replace_all(r"[\s'\u2019]", "").str.replace_all("\N{MINUS SIGN}", "-")


def _to_float(cells: pl.Series) -> pl.Series:
    numeric = cells.dtype.is_numeric() or cells.dtype in (pl.String, pl.Boolean)
    return (cells if numeric else cells.cast(pl.String)).cast(pl.Float64, strict=False)


def _decimal_marks(text: pl.Series) -> set[str]:
    return {mark for mark, pattern in DECIMAL_MARKS.items() if text.str.contains(pattern).any()}


def _plain_notation(table: Table, text: pl.Series, marks: set[str], *, mixed: bool) -> pl.Series:
    """Drop the marks between thousands, and write the decimal mark as a point."""
    either = text.str.contains(r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$" if mixed else r"^[-+]?[1-9]\d{0,2},\d{3}$")
    if len(marks) != 1 and either.any():
        index = int(either.arg_true()[0])
        cause = f"{shorten(text[index])} may hold a decimal mark or a thousands mark"
        advice = "Write numbers with a decimal point and without thousands marks"
        raise table.error(index, "ambiguous_number", f"{cause}. {advice}")
    comma = text.str.contains(DECIMAL_MARKS[","]) | (marks == {","})
    with_comma = text.str.replace_all(".", "", literal=True).str.replace(",", ".")
    return with_comma.zip_with(comma.fill_null(False), text.str.replace_all(r",(\d{3})", "$1"))


def read_seconds(table: Table, column: int) -> Floats:
    """A column of dates or times as seconds since 1970, NaN where there is none. No offset means UTC."""
    cells = table.cells.to_series(column)
    if cells.dtype.is_temporal():
        return _seconds(cells)
    text = (
        _written(cells)
        .str.replace(r"^(\d+)[/.](\d+)[/.](\d+)", "$1-$2-$3")
        .str.replace(r"(\d)T(\d)", "$1 $2")
        .str.replace(r" ?(Z|UTC)$", "")
        .str.replace_all(",", "")
    )
    if text.drop_nulls().str.contains(r"^\d{9,10}(\.\d+)?$").all():
        return text.cast(pl.Float64).to_numpy()
    certain = _parse_dates(
        text.set(~text.str.contains(r"^\d{4}|[A-Za-z]{3}").fill_null(False), None), "year first"
    )
    rest = text.set(pl.Series(~np.isnan(certain)), None)
    day, month = _parse_dates(rest, "day first"), _parse_dates(rest, "month first")
    unread_by_day, unread_by_month = np.isnan(day).sum(), np.isnan(month).sum()
    if unread_by_day == unread_by_month and not np.array_equal(day, month, equal_nan=True):
        index = int(((day != month) & ~(np.isnan(day) & np.isnan(month))).argmax())
        cause = f"{shorten(str(cells[index]))} may be day or month first. Write YYYY-MM-DD"
        raise table.error(index, "ambiguous_date", cause)
    return np.where(np.isnan(certain), day if unread_by_day <= unread_by_month else month, certain)


def _parse_dates(text: pl.Series, order: str) -> Floats:
    seconds = np.full(len(text), np.nan)
    written = text.is_not_null().to_numpy()
    for pattern in (date + clock for date in DATES[order] for clock in CLOCKS):
        waiting = np.flatnonzero(np.isnan(seconds) & written)
        if not len(waiting):
            break
        seconds[waiting] = _seconds(text.gather(waiting).str.to_datetime(pattern, strict=False))
    return seconds


def _seconds(times: pl.Series) -> Floats:
    seconds: Floats = (times.dt.epoch("ms").cast(pl.Float64) / 1000).to_numpy()
    return seconds
