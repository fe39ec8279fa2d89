"""What ends a life: failures and overhauls from logs, failures from a column's marks, and thresholds."""

import operator
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from wearline.arrays import Floats, Ints, Mask
from wearline.errors import BadInput, shorten
from wearline.files.cells import as_text, read_ids, read_numbers
from wearline.files.disk import read_table
from wearline.files.hints import Hints
from wearline.files.histories import SUMMARY_ROWS, History, read_times
from wearline.files.periods import number_periods
from wearline.files.placing import named_columns
from wearline.files.table import Table
from wearline.files.times import looks_dated
from wearline.lives import Life, cut_lives, marked_failures
from wearline.model.spec import Layout

FAILED = ["1", "1.0", "1,0", "true", "t", "yes", "y", "x", "failed", "failure", "fail"]
RUNNING = ["0", "0.0", "0,0", "false", "f", "no", "n", "running", "ok", "-", "na", "n/a", "nan", "null"]
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
NEVER = np.array([])

Log = dict[str, Floats]  # each asset's cycles or times


def read_log(paths: Sequence[Path], layout: Layout, hints: Hints) -> Log:
    log: dict[str, list[float]] = {}
    for path in paths:
        for _, name, time in log_entries(read_table(path, hints), layout):
            log.setdefault(name, []).append(time)
    return {name: np.array(times) for name, times in log.items()}


def log_entries(table: Table, layout: Layout) -> Iterator[tuple[int, str, float]]:
    """Each row's index, asset and cycle or time. Columns are named as the readings', or in a usual way."""
    hints = table.hints
    asset, cycle = hints.asset_column or layout.asset_column, hints.cycle_column or layout.cycle_column
    assets, cycles = named_columns(table, replace(layout, asset_column=asset, cycle_column=cycle))
    dates = [i for i, cells in enumerate(table.cells) if layout.period_seconds and looks_dated(cells)]
    columns = assets[:1] + (cycles[:1] or dates * (len(dates) == 1))
    if len(columns) < 2:
        wanted = "a date or time" if layout.period_seconds else "a cycle"
        message = f"{table.source} needs a column that names the asset, and one with {wanted}."
        raise BadInput("missing_column", f"{message} Name them as in the readings.")
    ids, times = read_ids(table, columns[0]), read_times(table, layout, columns[1])
    for index, (name, time) in enumerate(zip(ids, times.tolist(), strict=True)):
        if name is not None and not np.isnan(time):
            yield index, name, time
        elif (name is not None and name not in (table.header or ())) or not np.isnan(time):
            raise table.error(index, "invalid_event", "an event needs an asset, and a cycle or date")


def read_marks(table: Table, name: str) -> Mask:
    """Which rows the column marks as failed. A header that is repeated marks none."""
    marks = as_text(table.cells.to_series(column := table.require(name))).str.to_lowercase()
    header = (table.header or [""])[column].lower()
    unclear = ~marks.is_in([*FAILED, *RUNNING, header]).fill_null(True).to_numpy()
    for cells in table.cells.get_columns() if unclear[1:].any() else ():
        unclear &= ~as_text(cells).str.to_lowercase().is_in(SUMMARY_ROWS).fill_null(False).to_numpy()
    # A row of units sits right under the header.
    if unclear[1:].any():
        index = int(unclear[1:].argmax()) + 1
        cause = f"does {shorten(marks[index])} mean that the asset failed? Write 1 or 0"
        raise table.error(index, "ambiguous_mark", cause)
    return (marks.is_in(FAILED) & ((marks != header) | (header in FAILED))).fill_null(False).to_numpy()


def read_crossings(table: Table, rule: str) -> Mask:
    """Which rows meet a rule such as `Capacity < 0.88`."""
    if not (
        match := re.fullmatch(r"\s*(.+?)\s*([<>]=?)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*", rule)
    ):
        message = (
            f'{shorten(rule)} is not a rule. Write a column, <, <=, > or >=, and a number: "Capacity < 0.88".'
        )
        raise BadInput("invalid_option", message)
    values, _ = next(read_numbers(table, [table.require(match[1].strip("\"'`"))]))
    crossed: Mask = COMPARISONS[match[2]](values, float(match[3]))
    return crossed


@dataclass(frozen=True)
class Events:
    """`marked` and `crossed` have an entry for each row of one table."""

    failures: Log = field(default_factory=dict)
    overhauls: Log = field(default_factory=dict)
    marked: Mask | None = None
    crossed: Mask | None = None

    def lives(self, history: History, layout: Layout) -> Iterator[Life]:
        cycles = history.numbers()
        failures, overhauls = (
            _cycles_of(log.get(history.asset_id, NEVER), history, layout)
            for log in (self.failures, self.overhauls)
        )
        if self.marked is not None:
            failures = np.append(failures, marked_failures(cycles, history.any_of(self.marked)))
        return cut_lives(
            cycles, failures, overhauls, None if self.crossed is None else history.any_of(self.crossed)
        )


def _cycles_of(times: Floats, history: History, layout: Layout) -> Ints:
    if not (period := layout.period_seconds):
        return number_periods(times, layout).astype(np.int64)
    assert history.times is not None
    # An event is so many calendar periods from the last row of its own period, or of one before.
    own = history.times // period
    row = (np.searchsorted(own, times // period, "right") - 1).clip(0)
    return np.asarray(history.numbers()[row] + times // period - own[row], np.int64)
