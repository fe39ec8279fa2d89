"""From a table to a window for each asset's present life."""

from collections.abc import Iterator

from msgspec.structs import replace

from wearline.errors import BadInput, LifeEnded, WearlineError, shorten
from wearline.files.columns import Columns, Matched, match_table, usage
from wearline.files.events import Events, Log, read_marks
from wearline.files.hints import NO_COLUMN, Usage
from wearline.files.histories import Apart, History, histories
from wearline.files.shapes import reshape
from wearline.files.table import Table
from wearline.model.spec import Layout, Spec, fold_name
from wearline.model.validation import finish_window
from wearline.window import Options, Window, check_size


def table_windows(
    spec: Spec, table: Table, columns: Columns, options: Options, events: Events | None = None
) -> Iterator[Window | WearlineError]:
    """A window for each asset of the table, or only for `options.asset_id`."""
    found = False
    # A log could not say which of two assets with one id it means.
    apart: Apart = "never" if events and (events.failures or events.overhauls) else "on any"
    for history in histories(table, spec.layout, columns, apart):
        name = history.asset_id or ""
        own = name.rpartition(" (")[0] if table.parts else name
        if columns.asset is not None and options.asset_id not in (None, name, own):
            continue
        found = True
        if isinstance(history, WearlineError):
            yield history.about(
                name if columns.asset is not None else options.asset_id or name, recorded=options.record
            )
            continue
        asset = replace(options, asset_id=name if columns.asset is not None else options.asset_id or name)
        try:
            yield _present_life(spec, table, history, asset, events)
        except (BadInput, LifeEnded) as error:
            yield error.about(asset.asset_id, recorded=options.record and isinstance(error, BadInput))
    if not found:
        message = f"{table.source} has no asset {shorten(options.asset_id or '')}."
        raise BadInput("unknown_asset", message, field="asset_id")


def _present_life(
    spec: Spec, table: Table, history: History, options: Options, events: Events | None
) -> Window:
    readings, cycles, rows = history.readings, history.cycles, history.first_rows
    times = history.times if spec.layout.period_seconds else None
    # Timestamps do not say how old an asset was at its first row, unless an event began its life.
    age = options.cycle if cycles is None or spec.layout.period_seconds else int(cycles[-1])
    if events is not None:
        *_, life = events.lives(history, spec.layout)
        if life.end is not None:
            raise LifeEnded(
                "life_ended", f"It {'failed' if life.failed else 'was overhauled'}, with no readings since."
            )
        if life.after is not None:
            readings, cycles = readings[life.rows], history.numbers()[life.rows] - life.after
            age, rows, times = int(cycles[-1]), rows[life.rows], None if times is None else times[life.rows]
    if cycles is not None and age is not None:
        cycles = cycles + max(0, age - cycles[-1])
    check_size(readings.size)
    window = finish_window(spec, readings, cycles, age, options)

    def origin(row: int) -> tuple[str, int]:
        file = f" of {table.source_of(rows[row])}" * bool(table.parts)
        return table.line(rows[row]) + file, int(table.lines[rows[row]])

    return replace(window, origin=origin, times=times)


def read_fleet(
    spec: Spec, table: Table, columns: Columns, options: Options, failed_column: str | None, *logs: Log
) -> tuple[Usage, Iterator[Window | WearlineError]]:
    """How the table is read, and its windows. `logs` are of failures and of overhauls, if there are any.

    Unless a `failed_column` is named, that which marked failures in training does so, if the table has it.
    """
    marks = None if failed_column == NO_COLUMN else failed_column
    if not failed_column and (trained := spec.provenance.get("failed_column")):
        marks = trained if table.find([fold_name(trained)]) else None
    used, (failures, overhauls) = usage(table, spec.layout, columns, marks), logs or ({}, {})
    events = Events(failures, overhauls, read_marks(table, marks) if marks else None)
    return used, table_windows(spec, table, columns, options, events if marks or any(logs) else None)


def matched(table: Table, layout: Layout) -> Matched:
    return match_table(reshape(table, layout), layout)
