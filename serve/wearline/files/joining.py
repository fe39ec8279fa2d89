"""One table of several, so that an asset whose rows are in several files is read whole."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import PurePath

import numpy as np
import polars as pl

from wearline.files.columns import Columns, Matched
from wearline.model.spec import fold_name


def stem_of(source: str) -> str:
    """Which names the one asset of a file with no column for that."""
    return PurePath(source.removesuffix(".gz")).stem


def join_tables(matched: Sequence[Matched]) -> list[Matched]:
    """Those that may share an asset become one. Rows with no cycle cannot be placed among another file's."""
    groups: dict[int | str | None, list[Matched]] = {}
    for place, (table, columns) in enumerate(matched):
        named = stem_of(table.source) if columns.asset is None else None
        groups.setdefault(place if columns.cycle is None else named, []).append((table, columns))
    return [group[0] if len(group) == 1 else _joined(group) for group in groups.values()]


def _joined(matched: Sequence[Matched]) -> Matched:
    """A column that some tables lack is empty there."""
    frames, names = [], dict[str, str]()
    for table, columns in matched:
        roles = {columns.asset: "asset", columns.cycle: "cycle"}
        roles |= {column: f"channel{place}" for place, column in enumerate(columns.channels)}
        keys: list[str] = []
        for column in range(table.cells.width):
            name = table.name(column) if table.header or column in roles else ""
            alike = sum(key.startswith(f"{fold_name(name)} ") for key in keys)
            keys.append(roles.get(column, f"{fold_name(name)} {alike}"))
            names.setdefault(keys[-1], name)
        frames.append(table.cells.rename(dict(zip(table.cells.columns, keys, strict=True))))
    cells = pl.concat(frames, how="diagonal_relaxed", rechunk=True)
    # The spare columns, in which a row with too many cells shows, stay last.
    order = sorted(names, key=lambda key: not names[key] and cells[key].null_count() * 2 > cells.height)
    places, tables = {key: i for i, key in enumerate(order)}, [table for table, _ in matched]
    starts = accumulate((table.cells.height for table in tables), initial=0)
    joined = replace(
        tables[0],
        source=f"{tables[0].source} and {len(tables) - 1} more" if "asset" in places else tables[0].source,
        header=[names[key] for key in order],
        cells=cells[order],
        lines=np.concatenate([table.lines for table in tables]),
        commas=any(table.commas for table in tables),
        guessed=any(table.guessed for table in tables),
        cycle=places["cycle"],
        parts=tuple((start, t.source) for start, t in zip(starts, tables, strict=False) if t.cells.height),
    )
    channels = [places.get(f"channel{place}") for place in range(len(matched[0][1].channels))]
    return joined, Columns(places.get("asset"), places["cycle"], channels)
