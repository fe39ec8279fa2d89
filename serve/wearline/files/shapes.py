"""Putting a historian's exports into the usual shape: a row for each time, and a column for each channel."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from wearline.errors import TooLarge
from wearline.files.cells import as_text
from wearline.files.columns import channel_of
from wearline.files.placing import ASSET_NAMES, find_place
from wearline.files.table import Table
from wearline.files.times import looks_dated
from wearline.limits import MAX_CELLS
from wearline.model.spec import Layout, fold_name

TAG_NAMES = ["field", "tagname", "varname", "tag", "variable", "channel", "sensor", "signal", "parameter"]
TAG_NAMES += ["metric", "sensorname", "attribute", "point", "pointname", "item", "measurement", "name", "key"]
VALUE_NAMES = ["value", "varvalue", "tagvalue", "val", "reading", "numericvalue", "sensorvalue", "result"]
BOOKKEEPING = ["result", "table", "_start", "_stop"]  # InfluxDB's, beside its `_time`
BAD_QUALITY = {"quality": r"(?i)^bad", "status": r"(?i)^bad", "validity": r"^0$"}
MOST_SPREAD = 30  # cells that a reading may become, where tags do not share their times


def reshape(table: Table, layout: Layout) -> Table:
    """`layout` has no channels when a fleet is first read, and then the columns' names have to tell."""
    if not table.header:
        return table
    if "_time" in table.header:
        table = _select(table, [i for i, name in enumerate(table.header) if name not in BOOKKEEPING])
    if pairs := _timed_columns(table):
        table = _stacked(table, pairs)
    table = _with_clock(table)
    found = _tag_and_value(table, layout)
    return _spread(table, layout, *found) if found else table


def _select(table: Table, columns: list[int]) -> Table:
    return replace(table, header=[*map(table.name, columns)], cells=table.cells[:, columns])


def _with_clock(table: Table) -> Table:
    """A date and a time of day in two columns become one."""
    names = table.folded
    if "date" not in names or "time" not in names:
        return table
    date, time = (table.column(names.index(name)) for name in ("date", "time"))
    clock = as_text(time).str.extract(r"^(?:(?:1899|1900)-\d\d-\d\d )?(\d\d?:\d\d.*)")
    if 2 * clock.null_count() > len(clock):
        return table
    both = (as_text(date).str.strip_suffix(" 00:00:00") + (" " + clock).fill_null("")).alias(date.name)
    kept = [i for i, name in enumerate(names) if name != "time"]
    return _select(replace(table, cells=table.cells.with_columns(both)), kept)


def _timed_columns(table: Table) -> list[int]:
    """The columns of times, if each tag has its own just before it."""
    names = table.folded
    times = [i for i, name in enumerate(names) if re.search("time|date", name)]
    if len(times) < 2 or any(names[times[0] + 2 * len(times) :]) or set(np.diff(times)) != {2}:
        return []
    alike = len({names[i].rstrip("0123456789") for i in times}) == 1
    dated = alike or all(looks_dated(table.column(i)) for i in times)
    return times if dated and times[-1] + 1 < len(names) and names[times[-1] + 1] else []


def _stacked(table: Table, times: list[int]) -> Table:
    """As a row for each tag and time."""
    shared = [i for i in range(times[0]) if table.name(i)]
    frames = [
        table.cells.select(
            *map(table.column, shared),
            _time=table.column(i),
            _tag=pl.lit(re.sub(r" (Value ?Y?)$", "", table.name(i + 1))),
            _value=table.column(i + 1),
        )
        for i in times
    ]
    header = [*map(table.name, shared), "Timestamp", "_field", "_value"]
    cells = pl.concat(frames, how="vertical_relaxed")
    return replace(table, header=header, cells=cells, lines=np.tile(table.lines, len(times)))


def _tag_and_value(table: Table, layout: Layout) -> tuple[int, int] | None:
    names = table.folded
    values = [names.index(name) for name in VALUE_NAMES if name in names and name not in layout.positions]
    if not values:
        return None
    stated = [fold_name(name or "") for name in (table.hints.asset_column, table.hints.cycle_column)]
    tags = [names.index(name) for name in TAG_NAMES if name in names and name not in stated]
    if layout.channels:
        texts = [i for i, cells in enumerate(table.cells) if cells.dtype in (pl.String, pl.Categorical)]
        tags = [i for i in dict.fromkeys(tags + texts) if _names_channels(table.column(i), layout)]
    else:
        tags = [i for i in tags if 1 < table.column(i).drop_nulls().n_unique() <= table.cells.height / 2]
    return (tags[0], values[0]) if tags else None


def _names_channels(cells: pl.Series, layout: Layout) -> bool:
    tags = as_text(cells).drop_nulls().unique(maintain_order=True).head(200)
    return any(channel_of(layout, tag[start:]) is not None for tag in tags for start in _starts(tag[:200]))


def _starts(tag: str) -> list[int]:
    """Where the channel's name may begin in a tag such as `P-7.Vibration`."""
    return [0, *(mark.end() for mark in re.finditer(r"[.:/\\_]", tag))]


def _split(tags: list[str], layout: Layout) -> dict[str, tuple[str, str]]:
    """Each tag's asset, or nothing, and its channel. With no model, all assets must have the same tags."""
    if layout.channels:
        starts = [
            next((s for s in _starts(t[:200]) if channel_of(layout, t[s:]) is not None), 0) for t in tags
        ]
        return {tag: (tag[: max(0, s - 1)], tag[s:]) for tag, s in zip(tags, starts, strict=True)}
    for mark in ".:/\\":
        for cut in (str.rpartition, str.partition):
            parts = {tag: cut(tag, mark)[::2] for tag in tags}
            assets, channels = map(set, zip(*parts.values(), strict=True))
            if len(assets) > 1 and "" not in assets | channels and len(assets) * len(channels) == len(tags):
                return {tag: (asset, channel) for tag, (asset, channel) in parts.items()}
    return {tag: ("", tag) for tag in tags}


def _spread(table: Table, layout: Layout, tag: int, value: int) -> Table:
    others = [i for i in range(table.cells.width) if i not in (tag, value) and table.name(i)]
    tags, values = as_text(table.column(tag)), table.column(value)
    for i in others:
        if bad := BAD_QUALITY.get(fold_name(table.name(i))):
            values = values.set(as_text(table.column(i)).str.contains(bad).fill_null(False), None)
    rest = _select(table, [i for i in others if fold_name(table.name(i)) not in BAD_QUALITY])
    distinct = tags.drop_nulls().unique(maintain_order=True).to_list()
    named = table.hints.asset_column or [
        i for i in rest.find(ASSET_NAMES) if rest.name(i).lower() not in ("unit", "id")
    ]
    parts = (
        _split(distinct, layout) if layout.channels or not named else {name: ("", name) for name in distinct}
    )
    if not named and any(asset for asset, _ in parts.values()):
        parts = {name: part for name, part in parts.items() if part[0]}
        ids = tags.replace_strict({name: asset for name, (asset, _) in parts.items()}, default=None)
        rest = replace(
            rest, header=[*(rest.header or ()), "asset_id"], cells=rest.cells.with_columns(_asset=ids)
        )
    tags = tags.replace_strict({name: channel for name, (_, channel) in parts.items()}, default=None)
    # What is said of a tag, such as its unit, says nothing of a row.
    about = [pl.DataFrame([tags.alias("_tag"), cells]).drop_nulls() for cells in rest.cells]
    rest = _select(
        rest,
        [i for i, x in enumerate(about) if not 1 < x[:, 1].n_unique() <= x.n_unique() == x[:, 0].n_unique()],
    )

    texts = [i for i, cells in enumerate(rest.cells) if cells.dtype.is_temporal() or _is_text(cells)]
    keys = [rest.column(i).name for i in find_place(rest, layout, texts) if i is not None]
    long = rest.cells.with_columns(_tag=tags, _value=values, _line=pl.Series(table.lines))
    long = long.filter(pl.col("_tag").is_not_null() & (pl.col("_tag") != table.name(tag)))
    if rest.header and len(keys) and find_place(rest, layout, texts)[1] is not None:
        long = long.unique([*keys, "_tag", "_value"], keep="first", maintain_order=True)
    # A second value for one tag and time makes a second row, which is refused as in any file.
    long = long.with_columns(_again=pl.int_range(pl.len()).over([*keys, "_tag"]))
    names, keys = long["_tag"].unique(maintain_order=True).to_list(), [*keys, "_again"]
    rows = long.group_by(keys, maintain_order=True).agg(
        pl.exclude("_tag", "_value", "_line").max(), pl.col("_line").min()
    )
    if rows.height * len(names) > max(MAX_CELLS, MOST_SPREAD * long.height):
        message = (
            f"{table.source} has {len(names):,} tags that share few times. Export only those of the model."
        )
        raise TooLarge("file_too_large", message)
    numbered = long.with_columns(pl.col("_tag").replace_strict({n: f"_{i}" for i, n in enumerate(names)}))
    wide = numbered.pivot("_tag", index=keys, values="_value", maintain_order=True).drop(keys)
    cells = rows.select(rest.cells.columns).hstack(wide) if rest.cells.width else wide
    return replace(rest, header=[*(rest.header or ()), *names], cells=cells, lines=rows["_line"].to_numpy())


def _is_text(cells: pl.Series) -> bool:
    return 2 * as_text(cells.head(100)).str.contains(r"^[-+\d.,eE ]*\d$").sum() < len(
        cells.head(100)
    ) or looks_dated(cells)
