"""From cells as people type them to numbers and ids."""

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
# What a historian or a spreadsheet writes in place of a reading that it does not have.
STATUS = (
    r"^#[a-z/0]+[!?]$|\b(bad|uncertain|time ?out|timed out|shut ?down|intf shut|(scan|arc) off|off-?line"
    r"|error|fail(ed|ure)?|fault|invalid|missing|unknown|configure|pt created"
    r"|no (good )?(data|result|sample|value)|(over|under|out of) ?range"
    r"|(over|under)flow|out of serv(ice)?|not? (connect(ed|ion)?|available))\b"
)
# Another script, read as Windows-1252, gives stray signs, or words of accented letters alone.
GARBLED = (
    r"[\u0192\u02c6\u02dc\u201a\u201e\u2020-\u2022\u2030\u2039\u203a"
    r"\xa1\xa2\xa4-\xa6\xa8\xac\xaf\xb1\xb6\xb8\xbf]"
    r"|(^|[^\pL])[\xa1-\xff]*[\xc0-\xff]{2}[\xa1-\xff]*($|[^\pL])"
)


def as_text(cells: pl.Series) -> pl.Series:
    """Cells without their padding, and null where there is nothing in them."""
    text = cells.cast(pl.String).str.strip_chars()
    return text.set((text == "").fill_null(False), None)


def written(cells: pl.Series) -> pl.Series:
    text = as_text(cells).str.normalize("NFKC")
    return text.set(text.str.to_lowercase().is_in(BLANKS).fill_null(False), None)


def read_numbers(table: Table, columns: Sequence[int]) -> Iterator[tuple[Floats, Mask]]:
    """Each column as floats, NaN where there is no number, and which of its cells hold something else."""
    series = [table.column(column) for column in columns]
    commas = table.commas and any(cells.dtype == pl.String and _has_comma(cells) for cells in series)
    marks = [_decimal_marks(_digits(c)) if commas and c.dtype == pl.String else set() for c in series]
    for cells, own in zip(series, marks, strict=True):
        numbers, unreadable = _to_float(cells), np.zeros(len(cells), bool)
        if numbers.null_count() > cells.null_count() or (commas and cells.dtype == pl.String):
            text = _digits(cells)
            if commas:
                text = _plain_notation(table, text, own or set().union(*marks), mixed=len(own) == 2)
            numbers = _to_float(text)
            words = cells.cast(pl.String).set(numbers.is_not_null() | text.is_null(), None)
            unreadable = (~words.str.to_lowercase().str.contains(STATUS)).fill_null(False).to_numpy()
        yield numbers.to_numpy(), unreadable


def _has_comma(cells: pl.Series) -> bool:
    return bool(cells.str.contains(",", literal=True).any() and cells.str.contains(r"\d,\d").any())


def _digits(cells: pl.Series) -> pl.Series:
    return written(cells).str.replace_all(r"[\s'\u2019]", "").str.replace_all("\N{MINUS SIGN}", "-")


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


def read_ids(table: Table, column: int) -> pl.Series:
    cells = table.column(column)
    ids = as_text(cells).str.strip_suffix(".0") if cells.dtype.is_float() else as_text(cells)
    if table.guessed and (garbled := cells.str.contains(GARBLED)).any():
        index = int(garbled.arg_true()[0])
        cause = f"the file is not in UTF-8, and the id {shorten(cells[index])} looks misread"
        advice = f"Give {table.hints.spelt('encoding', 'shift_jis')}, or cp1251, gbk, cp1252 or the like"
        raise table.error(index, "ambiguous_encoding", f"{cause}. {advice}")
    return ids
