"""A user's own fleet, from tables whose layout is known: each asset's history, cut into lives."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from wearline.errors import BadInput, WearlineError, shorten
from wearline.files.columns import match_table, usage
from wearline.files.events import Events, read_crossings, read_log, read_marks
from wearline.files.histories import History, histories
from wearline.files.joining import join_tables
from wearline.files.table import Table
from wearline.limits import MAX_SPAN
from wearline.model.spec import Layout
from wearline_train.data.fleet import Asset, Fleet
from wearline_train.data.reading import Reading
from wearline_train.data.strays import find_strays

SOURCE = "the user's own fleet"


def read_fleet(name: str, tables: Sequence[Table], layout: Layout, reading: Reading) -> Fleet:
    """The assets that can be read, an error for each that cannot, and notes on what was left out."""
    if not reading.tells_failures:
        raise BadInput(
            "failures_unknown",
            "The data does not say which assets failed. Give a log with --failures, a threshold with "
            "--failed-when, or the column that marks a failure with --failed-column, or pass --all-failed if "
            "every asset ran to failure.",
        )
    logs = [read_log(paths, layout, reading.hints) for paths in (reading.failures, reading.overhauls)]
    joined, seen = join_tables([match_table(table, layout) for table in tables]), set[str]()
    used = usage(joined[0][0], layout, joined[0][1], reading.failed_column)
    failures = reading.failed_column, reading.failed_when, bool(reading.failures)
    fleet = Fleet(name, layout, [], SOURCE, *failures, usage=used)
    for table, columns in joined:
        if columns.cycle is None and layout.cycle_column:
            message = f"{table.source} has no column {layout.cycle_column!r} to order its rows."
            raise BadInput("missing_column", message)
        marked = read_marks(table, reading.failed_column) if reading.failed_column else None
        crossed = read_crossings(table, reading.failed_when) if reading.failed_when else None
        events = Events(logs[0], logs[1], marked, crossed)
        for history in histories(table, layout, columns, "never" if any(logs) else "on the first"):
            if history.asset_id in seen:
                message = f"Asset {shorten(history.asset_id or '')} is in {table.source} and in another file."
                raise BadInput(
                    "doubled_asset", f"{message} Give each asset its own id, or its rows a cycle column."
                )
            seen.add(history.asset_id or "")
            try:
                if isinstance(history, WearlineError):
                    raise history
                fleet.assets.extend([*_lives(table, history, events, reading.all_failed, fleet)])
            except BadInput as error:
                fleet.unread.append(error.about(history.asset_id))
    if not fleet.assets:
        hint = "" if layout.period_seconds else " For timestamps, give --period."
        raise BadInput("unreadable_file", f"No asset could be read. {next(iter(fleet.unread), '')}{hint}")
    if unknown := sorted({*logs[0], *logs[1]} - seen):
        fleet.notes.append(
            f"The logs name {len(unknown)} assets with no readings, such as {shorten(unknown[0])}."
        )
    return fleet


def _lives(table: Table, history: History, events: Events, all_failed: bool, fleet: Fleet) -> Iterator[Asset]:
    failed = np.zeros(len(history.readings), bool) if events.marked is None else history.any_of(events.marked)
    failed[-1] |= all_failed
    body, doubtful = find_strays(history, failed)
    if body != slice(0, len(failed)):
        index = int(history.first_rows[0 if body.start else -1])
        cause = "the cycle or date is far from those of the asset's other rows"
        if doubtful:
            raise table.error(index, "position_doubted", f"{cause}, so when it failed is in doubt. Check it")
        fleet.notes.append(str(table.error(index, "", f"{cause}, and may be mistyped. The row was left out")))
    failed_last = failed[-1] or failed[: body.start].any() or failed[body.stop :].any()
    history = history.part(body)
    lives, cycles = list(events.lives(history, fleet.layout)), history.numbers()
    if failed_last and lives[-1].end is None:
        lives[-1] = replace(lives[-1], end=int(cycles[-1]), failed=True)
    for number, life in enumerate(lives, 1):
        own = cycles[life.rows]
        if own[-1] - own[0] >= MAX_SPAN:
            message = f"{table.source}: the asset spans over {MAX_SPAN:,} cycles. Use a longer cycle."
            raise BadInput("window_too_long", message)
        start = (own[0] - 1) * bool(fleet.layout.period_seconds) if life.after is None else life.after
        remaining = int((life.end or 0) - own[-1]) if life.failed else None
        name = history.asset_id + f" (life {number})" * (len(lives) > 1)
        readings, renewed = history.readings[life.rows], life.after is not None
        yield Asset(name, readings, own - start, remaining, machine=history.asset_id, renewed=renewed)
