"""Which columns of a user's tables become inputs, and why the others do not."""

import re
from collections.abc import Sequence

import numpy as np

from wearline.arrays import Floats
from wearline.errors import BadInput
from wearline.files.cells import read_numbers
from wearline.files.placing import INDEX_NAME
from wearline.files.table import Table
from wearline.model.spec import Channel, fold_name
from wearline_train.data.fleet import Asset

# Folded names, and words within a name, of columns that give the answer away.
LABEL_NAME = re.compile(
    r"(remaining(useful)?life|(time|cycles|days|hours)tofail|(cycles|days|life)(left|remaining)).*"
)
LABEL_WORDS = {"rul", "ttf", "label", "target", "failed", "failure", "broken"}


def reason_by_name(name: str) -> str | None:
    if INDEX_NAME.fullmatch(fold_name(name)):
        return "an index"
    if LABEL_NAME.fullmatch(fold_name(name)) or LABEL_WORDS & set(re.findall(r"[a-z]+", name.casefold())):
        return "a label"
    return None


def reason_by_cells(places: Sequence[tuple[Table, int]]) -> str | None:
    """`places` are the column's table and position in each file that has it."""
    numbers = words = 0
    for table, column in places:
        if table.cells.dtypes[column].is_temporal():
            return "a time"
        cells = table.cells[:, [column]].gather_every(1 + table.cells.height // 5_000)
        try:
            values, unreadable = next(read_numbers(Table(table.source, None, cells, table.lines), [0]))
        except BadInput:  # numbers, whose notation the other columns may settle
            return None
        numbers, words = numbers + int((~np.isnan(values)).sum()), words + int(unreadable.sum())
    return "text" if words > numbers else None if numbers else "empty"


def reason_by_values(assets: Sequence[Asset], place: int, channel: Channel, has_age: bool) -> str | None:
    """Catches labels and row numbers under any name. An hour meter is neither."""
    series = [(a, a.readings[:, place].astype(np.float64)) for a in assets[:: 1 + len(assets) // 200]]
    series = [(asset, values) for asset, values in series if (~np.isnan(values)).sum() > 2]
    varying = [(asset, values) for asset, values in series if np.nanmin(values) < np.nanmax(values)]
    if not varying or channel.kind == "category":
        return None
    if np.mean([_counts(asset, values) for asset, values in varying]) > 0.9 and not (
        channel.kind == "meter" and _tells_use(assets, place, has_age)
    ):
        return "a counter: it moves in step with the cycle"
    failed = [(asset, values) for asset, values in varying if asset.remaining is not None]
    if len(failed) > 2:
        rul = np.concatenate([asset.rul for asset, _ in failed])
        pairs = np.column_stack([rul, np.concatenate([values for _, values in failed])])
        pairs = pairs[~np.isnan(pairs[:, 1])]
        ruls, values = pairs[pairs[:, 0].argsort()].T
        again = ruls[1:] == ruls[:-1]
        if (values[1:] == values[:-1])[again].all() and len(pairs) > 2 * (len(pairs) - again.sum()):
            return "a label: it follows from the RUL alone"
    return None


def _tells_use(assets: Sequence[Asset], place: int, has_age: bool) -> bool:
    """Whether a meter is more than the row's number, the cycle over again, or the share of a life."""
    values = np.concatenate([asset.readings[:, place] for asset in assets])
    first = np.array([asset.readings[0, place] for asset in assets])
    last = np.array([asset.readings[-1, place] for asset in assets if asset.remaining is not None])
    numbers_rows = len(np.unique(values)) == len(values) and np.ptp(values) < 2 * len(values)
    rise = np.nanmedian([asset.readings[-1, place] - asset.readings[0, place] for asset in assets])
    ends_alike, starts_alike = (len(x) > 1 and np.nanstd(x) < 0.01 * rise for x in (last, first))
    return not (numbers_rows or ends_alike or (has_age and starts_alike))


def _counts(asset: Asset, values: Floats) -> bool:
    keep = ~np.isnan(values)
    return any(
        abs(np.corrcoef(x[keep], values[keep])[0, 1]) > 0.99995 for x in (asset.cycles, np.arange(len(keep)))
    )
