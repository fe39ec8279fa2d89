"""From the numbers that a caller sent to a window in the model's channels."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from wearline.arrays import Floats, Ints
from wearline.errors import BadInput, TooLarge, listed, shorten
from wearline.limits import MAX_SPAN, MOST_STRAYS
from wearline.model.spec import Layout, Spec, fold_name
from wearline.window import Options, Window, check_size, in_order

FLOAT32_MAX = float(np.finfo(np.float32).max)
CYCLE = -1  # the position of a column that numbers the rows


def check_horizon(spec: Spec, options: Options) -> None:
    if options.horizon is not None and options.horizon > spec.bins.healthy:
        raise BadInput(
            "invalid_field",
            f"horizon is at most {spec.bins.healthy}, this model's healthy threshold.",
            field="horizon",
        )


def make_window(spec: Spec, values: Floats, columns: Sequence[str] | None, options: Options) -> Window:
    """Validate numbers [row, column] that a caller sent, with or without names for the columns."""
    check_size(values.size)
    channels = spec.layout.channels
    if values.ndim != 2 or not values.size:
        raise BadInput("empty_window", "The window must be one or more rows of readings.", field="window")
    if values.shape[1] != len(channels if columns is None else columns):
        expected = f"{len(channels)} channels" if columns is None else f"{len(columns)} columns"
        raise BadInput(
            "wrong_width",
            f"Rows have {values.shape[1]} numbers for {expected}. "
            "Send a number or null for each, or name those that you have in `columns`.",
            field="window",
            row=1,
        )
    # One product clears the usual window.
    if not float(np.vdot(values, values)) < FLOAT32_MAX and (too_large := np.abs(values) > FLOAT32_MAX).any():
        row, column = (int(i) for i in np.argwhere(too_large)[0])
        name = channels[column].name if columns is None else columns[column][:40]
        raise BadInput(
            "number_too_large",
            f"Row {row + 1} of {name} does not fit a 32-bit float. Send null for a missing reading.",
            field="window",
            row=row + 1,
            channel=name,
        )
    if columns is None:
        return finish_window(spec, values.astype(np.float32), None, options.cycle, options)

    sources, lacking, numbering = match_columns(spec.layout, tuple(columns))
    readings = values.take(sources, 1).astype(np.float32)
    if len(lacking):
        readings[:, lacking] = np.nan
    if numbering is None:
        return finish_window(spec, readings, None, options.cycle, options)
    kept, cycles = in_order(readings, values[:, numbering])
    if options.cycle not in (None, cycles[-1]):
        raise BadInput(
            "cycle_conflict",
            f"`cycle` is not the newest row's number, {cycles[-1]}. Correct it or leave it out.",
            field="cycle",
        )
    return finish_window(spec, readings[kept], cycles, int(cycles[-1]), options)


def finish_window(
    spec: Spec, readings: Floats, cycles: Ints | None, age: int | None, options: Options
) -> Window:
    """The checks that hold for every window, from a request or from a file."""
    check_horizon(spec, options)
    strays = MOST_STRAYS * (len(readings) >= 3 * MOST_STRAYS)  # which the checks deal with
    span = len(readings) if cycles is None else cycles.item(-1 - strays) - cycles.item(strays) + 1
    if span > MAX_SPAN:
        raise TooLarge(
            "window_too_long",
            f"A window spans at most {MAX_SPAN:,} cycles, gaps included. Leave out the oldest rows.",
            field="window",
        )
    if cycles is None and age is not None and age < span:
        raise BadInput(
            "cycle_too_low",
            f"`cycle` is less than the {span} rows. Give the asset's age at the last row, or leave it out.",
            field="cycle",
        )
    return Window(readings, cycles, age, options)


@lru_cache(16)
def match_columns(layout: Layout, names: tuple[str, ...]) -> tuple[Ints, Ints, int | None]:
    """Each channel's column, the channels that have none, and any column that numbers the rows."""
    places: list[int] = []
    for name in names:
        folded = fold_name(name)
        place = layout.positions.get(folded, CYCLE if folded in layout.numbering else None)
        if place is None:
            known = listed([channel.name for channel in layout.channels])
            message = f"{shorten(name)} is not a channel of this model. They are: {known}."
            raise BadInput("unknown_column", message, field="columns", channel=name[:40])
        if place in places:
            message = f"{shorten(name)} names a column that is already there. Send each once."
            raise BadInput("doubled_column", message, field="columns", channel=name[:40])
        places.append(place)
    sources = np.array([places.index(i) if i in places else -1 for i in range(len(layout.channels))])
    return sources, np.flatnonzero(sources < 0), places.index(CYCLE) if CYCLE in places else None
