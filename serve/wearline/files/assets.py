"""From a table to a window for each asset's present life."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import replace

from wearline.errors import BadInput, LifeEnded, WearlineError, shorten
from wearline.files.columns import Columns, match_table
from wearline.files.events import Events
from wearline.files.histories import History, histories
from wearline.files.table import Table
from wearline.model.spec import Spec
from wearline.model.validation import finish_window, make_window
from wearline.window import Options, Window, check_size


def table_windows(
    spec: Spec, table: Table, options: Options, columns: Columns | None = None, events: Events | None = None
) -> Iterator[Window | WearlineError]:
    """A window for each asset of the table, or only for `options.asset_id`."""
    columns = columns or match_table(table, spec.layout)
    found = False
    for history in histories(table, spec.layout, columns):
        if columns.asset is not None and options.asset_id not in (None, history.asset_id):
            continue
        found = True
        if isinstance(history, WearlineError):
            yield history
            continue
        asset = replace(options, asset_id=options.asset_id or history.asset_id)
        try:
            yield _present_life(spec, history, asset, events)
        except (BadInput, LifeEnded) as error:
            yield error.about(asset.asset_id)
    if not found:
        message = f"{table.source} has no asset {shorten(options.asset_id or '')}."
        raise BadInput("unknown_asset", message, field="asset_id")


def _present_life(spec: Spec, history: History, options: Options, events: Events | None) -> Window:
    readings, cycles = history.readings, history.cycles
    # Timestamps do not say how old an asset was at its first row, unless an event began its life.
    age = options.cycle if cycles is None or spec.layout.period_seconds else int(cycles[-1])
    if events is not None:
        *_, life = events.lives(history, spec.layout)
        logged = (events.failures.keys() | events.overhauls.keys()) >= {history.asset_id}
        marked = events.marked is not None and history.any_of(events.marked)[-1]
        # A mark on the last row is how a file for training ends, and the life before it is what to score.
        if life.end is not None and logged and not marked:
            raise LifeEnded(
                "life_ended", f"It {'failed' if life.failed else 'was overhauled'}, with no readings since."
            )
        if life.after is not None:
            readings, cycles = readings[life.rows], history.numbers()[life.rows] - life.after
            age = int(cycles[-1])
    if cycles is not None and age is not None:
        cycles = cycles + max(0, age - cycles[-1])
    check_size(readings.size)
    return finish_window(spec, readings, cycles, age, options)


def frame_window(spec: Spec, frame: Any, columns: Sequence[str] | None, options: Options) -> Window:
    """The window in a pandas or polars frame of one asset. Columns are matched as a file's are."""
    if columns is not None or not any(isinstance(name, str) for name in frame.columns):
        return make_window(spec, np.asarray(frame.to_numpy(), np.float64), columns, options)
    header = [str(name) for name in frame.columns]
    if not isinstance(frame, pl.DataFrame):
        arrays = [cells.to_numpy() for _, cells in frame.items()]
        arrays = [a if a.dtype.kind in "fiubM" else a.astype(str) for a in arrays]
        frame = pl.DataFrame({str(i): array for i, array in enumerate(arrays)})
    table = Table("The frame", header, frame)
    matched = match_table(table, spec.layout)
    window, *others = table_windows(spec, table, replace(options, asset_id=None), matched)
    if others:
        raise BadInput("several_assets", "The frame holds several assets. Group it, and use predict_many.")
    if isinstance(window, WearlineError):
        raise window
    if options.cycle not in (None, window.age):
        raise BadInput(
            "cycle_conflict", "`cycle` is not the newest row's number. Leave it out.", field="cycle"
        )
    named = options.asset_id or (None if matched.asset is None else window.options.asset_id)
    return replace(window, options=replace(options, asset_id=named))
