"""Turning what a Python caller holds, an array, a list of rows or a data frame, into a window."""

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from wearline.errors import BadInput
from wearline.files import load_polars
from wearline.files.hints import TIME_NAMES, Hints
from wearline.model.spec import Layout, Spec, fold_name
from wearline.model.validation import make_window
from wearline.window import Options, Window, check_size


def to_window(spec: Spec, data: Any, columns: Sequence[str] | None, options: Options, hints: Hints) -> Window:
    if hasattr(data, "columns"):
        return _frames().frame_window(spec, data, columns, options, hints)  # type: ignore[no-any-return]
    if isinstance(data, list | tuple) and data and all(isinstance(row, Mapping) for row in data):
        data, columns = from_objects(data, columns, len(spec.layout.channels))
    if columns is not None and is_dated(spec.layout, tuple(columns)):
        rows = [row.tolist() if isinstance(row, np.ma.MaskedArray) else row for row in data]
        return dated_window(spec, rows, columns, options, hints)
    try:
        if any(map(np.ma.isMaskedArray, data if isinstance(data, list | tuple) else [data])):
            data = np.ma.masked_array(data, dtype=np.float64).filled(np.nan)
        values = np.asarray(with_codes(spec.layout, data, columns))
        if values.dtype.kind not in "fiuO":
            raise ValueError
        values = values if values.dtype.kind == "f" else values.astype(np.float64)
    except (ValueError, TypeError, OverflowError):
        message = "The window must be rows of equal length that hold numbers, with None or NaN for missing."
        raise BadInput("invalid_window", message, field="window") from None
    return make_window(spec, values, columns, options)


@lru_cache(16)
def is_dated(layout: Layout, columns: tuple[str, ...]) -> bool:
    """Whether rows carry a time or the asset's id, as a file's do, and nothing else but readings."""
    others = {name for name in map(fold_name, columns) if name not in layout.positions} - layout.numbering
    own = map(fold_name, filter(None, (layout.asset_column, layout.cycle_column)))
    return bool(others) and others <= {*TIME_NAMES, *own}


def dated_window(spec: Spec, rows: Any, columns: Sequence[str], options: Options, hints: Hints) -> Window:
    check_size(len(rows) * len(columns))
    window: Window = _frames().rows_window(spec, rows, columns, options, hints)
    return window


def _frames() -> ModuleType:
    load_polars()
    return import_module("wearline.files.frames")


def with_codes(layout: Layout, rows: Any, columns: Sequence[str] | None) -> Any:
    """Rows with each category's text replaced by its number."""
    if not any(channel.values for channel in layout.channels):
        return rows
    places = (
        range(len(layout.channels))
        if columns is None
        else [layout.positions.get(fold_name(c)) for c in columns]
    )
    coded = {
        column: cache(layout.channels[place].code)
        for column, place in enumerate(places)
        if place is not None and layout.channels[place].values
    }
    if isinstance(rows, np.ndarray) and rows.dtype.kind != "O":
        return rows
    return [
        [coded[i](x) if i in coded and isinstance(x, str) else x for i, x in enumerate(row)] for row in rows
    ]


def from_objects(
    rows: Sequence[Mapping[str, Any]], columns: Sequence[str] | None, channels: int
) -> tuple[list[list[Any]], list[str]]:
    """Rows keyed by channel name, as lists and their columns. A key that a row lacks is a missing reading."""
    if columns is not None:
        raise BadInput("invalid_field", "Rows that are objects name their own columns.", field="columns")
    names = list(rows[0])
    if all(list(row) == names for row in rows):
        return [list(row.values()) for row in rows], names
    # Beside a cycle, a time and an id, one name too many is enough to be refused as unknown or doubled.
    names = list(dict.fromkeys(name for row in rows for name in row))[: channels + 4]
    check_size(len(rows) * len(names))
    return [list(map(row.get, names)) for row in rows], names
