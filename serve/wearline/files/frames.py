"""The window in a pandas or polars frame of one asset, or in rows that carry their dates."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import replace

from wearline.errors import BadInput, WearlineError
from wearline.files.assets import matched, table_windows
from wearline.files.columns import usage
from wearline.files.hints import Hints
from wearline.files.table import Table
from wearline.model.spec import Spec
from wearline.window import Options, Window

log = logging.getLogger("wearline.columns")


def frame_window(
    spec: Spec, frame: Any, columns: Sequence[str] | None, options: Options, hints: Hints
) -> Window:
    """Columns are matched as a file's are. An index that has a name, or holds times, is one of them."""
    header = [str(name) for name in (frame.columns if columns is None else columns)]
    if len(header) != len(frame.columns):
        raise BadInput("wrong_width", f"The frame has {len(frame.columns)} columns.", field="columns")
    if not isinstance(frame, pl.DataFrame):
        arrays = [cells for _, cells in frame.items()]
        for level in map(frame.index.get_level_values, range(frame.index.nlevels)):
            level = level.to_timestamp() if hasattr(level, "to_timestamp") else level
            if (level.name is not None or level.dtype.kind == "M") and str(level.name) not in header:
                header, arrays = [*header, str(level.name or "timestamp")], [*arrays, level]
        frame = pl.DataFrame({str(i): _plain(cells.to_numpy()) for i, cells in enumerate(arrays)})
    return _only_window(spec, Table("The frame", header, frame, np.arange(frame.height) + 1, hints), options)


def rows_window(spec: Spec, rows: Any, columns: Sequence[str], options: Options, hints: Hints) -> Window:
    if set(map(len, rows)) != {len(columns)}:
        raise BadInput("wrong_width", f"Each row needs {len(columns)} values, one a column.", field="window")
    cells = [[None if x is None else str(x) for x in column] for column in zip(*rows, strict=True)]
    frame = pl.DataFrame(cells, dict.fromkeys(map(str, range(len(cells))), pl.String), orient="col")
    return _only_window(
        spec, Table("The window", [*columns], frame, np.arange(frame.height) + 1, hints), options
    )


def _plain(array: Any) -> Any:
    """As a kind that polars takes."""
    if array.dtype.kind == "M":
        return array.astype("datetime64[ms]")
    return array if array.dtype.kind in "fiub" else array.astype(str)


def _only_window(spec: Spec, table: Table, options: Options) -> Window:
    table, columns = matched(table, spec.layout)
    if log.isEnabledFor(logging.INFO) and table.hints.caller == "python":
        log.info("%s", usage(table, spec.layout, columns))
    window, *others = table_windows(spec, table, columns, replace(options, asset_id=None))
    if others:
        message = f"{table.source} holds several assets. Group its rows, and score each group."
        raise BadInput("several_assets", message, field="window")
    if isinstance(window, WearlineError):
        raise window.about(None)
    if options.cycle not in (None, window.age):
        raise BadInput(
            "cycle_conflict", "`cycle` is not the newest row's number. Leave it out.", field="cycle"
        )
    named = options.asset_id or (None if columns.asset is None else window.options.asset_id)
    return replace(window, options=replace(options, asset_id=named))
