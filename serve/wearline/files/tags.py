"""From a row for each tag and time to a row for each time."""

import re
from dataclasses import replace

import polars as pl

from wearline.errors import BadInput, TooLarge
from wearline.files.cells import as_text
from wearline.files.placing import ASSET_NAMES, find_place
from wearline.files.table import Table
from wearline.files.times import looks_dated
from wearline.limits import MAX_CELLS
from wearline.model.spec import Layout, fold_name

TAG_NAMES = ["field", "tagname", "varname", "tag", "variable", "channel", "sensor", "signal", "parameter"]
TAG_NAMES += ["metric", "sensorname", "attribute", "point", "pointname", "item", "measurement", "name", "key"]
VALUE_NAMES = ["value", "varvalue", "tagvalue", "val", "reading", "numericvalue", "sensorvalue", "result"]
BAD_QUALITY = {"quality": r"(?i)^bad", "status": r"(?i)^bad", "validity": r"^0$"}
MOST_SPREAD = 30  # cells that a reading may become, where tags do not share their times


def with_tags_as_columns(table: Table, layout: Layout) -> Table:
    """The table as it is, unless it has a column of tags and one of values."""
    if not (found := _tag_and_value(table, layout)):
        return table
    tags, values = as_text(table.column(found[0])), table.column(found[1])
    rest = table.select([i for i in range(table.cells.width) if i not in found and table.name(i)])
    for name, cells in zip(rest.folded, rest.cells, strict=True):
        if name in BAD_QUALITY:
            values = values.set(as_text(cells).str.contains(BAD_QUALITY[name]).fill_null(False), None)
    tags = tags.set((tags == table.name(found[0])).fill_null(False), None)
    rest, tags = _without_prefixes(rest, tags, layout)
    # What is said of a tag, such as its unit, says nothing of a row.
    about = [pl.DataFrame({"tag": tags, "said": cells}).drop_nulls() for cells in rest.cells]
    of_tags = [1 < x["said"].n_unique() <= x.n_unique() == x["tag"].n_unique() for x in about]
    kept = [i for i, drop in enumerate(of_tags) if not drop or i in _asset_columns(rest)]
    return _pivoted(rest.select(kept), tags, values, layout)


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
    return any(layout.place_of(tag[start:]) is not None for tag in tags for start in _starts(tag[:200]))


def _starts(tag: str) -> list[int]:
    """Where the channel's name may begin in a tag such as `P-7.Vibration`."""
    return [0, *(mark.end() for mark in re.finditer(r"[.:/\\_]", tag))]


def _asset_columns(table: Table) -> list[int]:
    """Beside tags, `unit` and `id` are seldom an asset's."""
    usual = [name for name in ASSET_NAMES if name not in ("unit", "id")]
    return table.find([fold_name(table.hints.asset_column)] if table.hints.asset_column else usual)


def _split(tags: list[str], layout: Layout) -> dict[str, tuple[str, str]]:
    """The prefix and the channel of each tag that has both. With no model, they must form a grid."""
    if layout.channels:
        found = {t: [s for s in _starts(t[:200]) if layout.place_of(t[s:]) is not None] for t in tags}
        starts = {tag: own[0] for tag, own in found.items() if own}
        return {} if 0 in starts.values() else {tag: (tag[: s - 1], tag[s:]) for tag, s in starts.items()}
    for mark in ".:/\\":
        for cut in (str.rpartition, str.partition):
            parts = {tag: (cut(tag, mark)[0], cut(tag, mark)[2]) for tag in tags}
            assets, channels = map(set, zip(*parts.values(), strict=True))
            if len(assets) > 1 and "" not in assets | channels and len(assets) * len(channels) == len(tags):
                return parts
    return {}


def _without_prefixes(table: Table, tags: pl.Series, layout: Layout) -> tuple[Table, pl.Series]:
    """The prefixes are of assets if they share a channel, and else of the parts of one."""
    if not (parts := _split(tags.drop_nulls().unique(maintain_order=True).to_list(), layout)):
        return table, tags
    prefixes, channels = (
        tags.replace_strict({tag: own[i] for tag, own in parts.items()}, default=None) for i in (0, 1)
    )
    if named := _asset_columns(table):
        rows = pl.DataFrame({"asset": table.column(named[0]), "channel": channels, "prefix": prefixes})
        if rows.n_unique() > rows.n_unique(["asset", "channel"]):
            cause = f"{table.source}: several tags are one channel of one {table.name(named[0])[:40]!r}"
            raise BadInput("doubled_column", f"{cause}. Remove that column if the tags name the assets.")
    elif prefixes.drop_nulls().n_unique() == 1 or channels.drop_nulls().n_unique() < len(parts):
        header, cells = [*(table.header or ()), "asset_id"], table.cells.with_columns(_asset=prefixes)
        table = replace(table, header=header, cells=cells)
    return table, channels


def _pivoted(table: Table, tags: pl.Series, values: pl.Series, layout: Layout) -> Table:
    """Rows are one if they share an asset and a time. With no time, the nth reading of each tag is row n."""
    texts = [i for i, cells in enumerate(table.cells) if looks_dated(cells) or _is_text(cells.head(100))]
    place = find_place(table, layout, texts)
    keys = [table.column(i).name for i in place if i is not None]
    long = pl.DataFrame({"_tag": tags, "_value": values, "_line": table.lines}).hstack(table.cells)
    long = long.drop_nulls("_tag")
    if place[1] is not None:
        long = long.unique([*keys, "_tag", "_value"], keep="first", maintain_order=True)
    # A second value for one tag and time makes a second row, which is refused as in any file.
    long = long.with_columns(_again=pl.int_range(pl.len()).over([*keys, "_tag"]))
    names, keys = long["_tag"].unique(maintain_order=True).to_list(), [*keys, "_again"]
    others = pl.exclude("_tag", "_value", "_line").max()
    rows = long.group_by(keys, maintain_order=True).agg(others, pl.col("_line").min())
    if rows.height * len(names) > max(MAX_CELLS, MOST_SPREAD * long.height):
        message = f"{table.source} has {len(names):,} tags that share few times. Export only the model's."
        raise TooLarge("file_too_large", message)
    numbered = long.with_columns(pl.col("_tag").replace_strict({n: f"_{i}" for i, n in enumerate(names)}))
    wide = numbered.pivot("_tag", index=keys, values="_value", maintain_order=True).drop(keys)
    cells = pl.DataFrame([*(rows[name] for name in table.cells.columns), *wide])
    return replace(table, header=[*(table.header or ()), *names], cells=cells, lines=rows["_line"].to_numpy())


def _is_text(cells: pl.Series) -> bool:
    return 2 * as_text(cells).str.contains(r"^[-+\d.,eE ]*\d$").sum() < len(cells)
