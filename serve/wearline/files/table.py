"""A table of cells under their header, which knows where each of its rows came from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from wearline.arrays import Ints
from wearline.errors import BadInput, listed, printable, shorten
from wearline.files.hints import Hints
from wearline.model.spec import fold_name

HEAD_ROWS = 60  # in which the header is looked for
NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?")
COLUMN_NUMBER = re.compile(r"(?:col(?:umn)?)?([0-9]{1,4})")
ANNOTATIONS = ["#group", "#datatype", "#default"]  # InfluxDB's rows above each header


@dataclass(frozen=True)
class Table:
    """`header` is None for a file without one. `lines` has the place in its file of each row of `cells`."""

    source: str
    header: list[str] | None
    cells: pl.DataFrame
    lines: Ints
    hints: Hints = field(default_factory=Hints)
    line_word: str = "row"
    commas: bool = True  # false if no cell can hold one, which spares looking for decimal commas
    guessed: bool = False  # whether the text's encoding is in doubt
    parts: tuple[tuple[int, str], ...] = ()  # of joined files: each one's first index, and its source
    cycle: int | None = None  # the column by which messages name a row

    @cached_property
    def folded(self) -> list[str]:
        return [fold_name(name) for name in self.header or ()]

    def column(self, index: int) -> pl.Series:
        return self.cells.to_series(index)

    def name(self, column: int) -> str:
        return self.header[column] if self.header else f"column {column + 1}"

    def select(self, columns: list[int]) -> "Table":
        return replace(self, header=[*map(self.name, columns)], cells=self.cells[:, columns])

    def source_of(self, index: int) -> str:
        return max((part for part in self.parts if part[0] <= index), default=(0, self.source))[1]

    def line(self, index: int) -> str:
        """Such as `line 57 (Date 2024-03-04)`."""
        line = f"{self.line_word} {self.lines[index]}"
        if self.cycle is None or (when := self.column(self.cycle)[int(index)]) is None:
            return line
        return printable(
            f"{line} ({self.name(self.cycle)[:40] if self.header else 'cycle'} {str(when)[:40]})"
        )

    def place(self, index: int) -> tuple[str, int]:
        return f"{self.source_of(index)}, {self.line(index)}", int(self.lines[index])

    def error(self, index: int, code: str, cause: str, channel: str | None = None) -> BadInput:
        place, row = self.place(index)
        return BadInput(code, f"{place}: {cause}.", row=row, channel=channel)

    def find(self, names: Sequence[str]) -> list[int]:
        """The columns that have these folded names, in the order of the names."""
        header = self.folded
        found = [name for name in dict.fromkeys(names) if name in header]
        if found and header.count(found[0]) > 1:
            message = f"{self.source} has two columns called {shorten(found[0])}. Keep one."
            raise BadInput("doubled_column", message)
        return [header.index(name) for name in found]

    def require(self, name: str) -> int:
        if not (found := self.find([fold_name(name)])):
            message = f"{self.source} has no column {shorten(name)}. It has: {listed(self.header or ())}."
            raise BadInput("missing_column", message, channel=name[:40])
        return found[0]


def under_header(table: Table) -> Table:
    """The header is the first of the fullest rows of words, if that is about as wide as the table."""
    frame = table.cells
    filled_rows = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series().arg_true()[:HEAD_ROWS]
    head = {i: [(cell or "").strip() for cell in frame.row(i)] for i in filled_rows}
    filled = {i: sum(map(bool, cells)) for i, cells in head.items() if cells[0] not in ANNOTATIONS}
    if not any(filled.values()):
        raise BadInput("empty_file", f"{table.source} has no rows.")
    full = [i for i in filled if 2 * filled[i] > max(filled.values())]
    words = [i for i in full if not any(map(NUMBER.fullmatch, head[i]))]
    top = max(words, key=filled.__getitem__, default=full[0])
    if not (words or _numbers_columns(head[top])):
        return replace(table, cells=frame[top:], lines=table.lines[top:])
    table = replace(table, header=head[top], cells=frame[top + 1 :], lines=table.lines[top + 1 :])
    if len(filled) < len(head):  # InfluxDB repeats its annotations and header for each series
        first, last = table.column(0), int(np.flatnonzero(head[top])[-1])
        kept = ~(first.is_in(ANNOTATIONS) | (table.column(last) == head[top][last])).fill_null(False)
        table = replace(table, cells=table.cells.filter(kept), lines=table.lines[kept.to_numpy()])
    return table


def column_number(name: str) -> int | None:
    """For a name such as `7` or `Column7`, which programs give to a column that has none."""
    return int(match[1]) if (match := COLUMN_NUMBER.fullmatch(fold_name(name))) and "." not in name else None


def _numbers_columns(cells: list[str]) -> bool:
    numbers = [column_number(cell) for cell in cells if NUMBER.fullmatch(cell)]
    return len(numbers) > 2 and any(numbers == list(range(i, i + len(numbers))) for i in (0, 1))
