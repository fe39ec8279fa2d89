"""`wearline export`: a stored fleet as the files that `fit` reads."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import sqlalchemy as sa

from wearline.errors import BadInput, listed
from wearline.model.spec import Layout, fold_name
from wearline.scoring.dates import reading_time
from wearline.scoring.output import inert
from wearline.store import assets, events, fleets, readings
from wearline.store.database import Database

LOGS = {"failures.csv": "failure", "overhauls.csv": "overhaul"}
NOTHING = np.array(None)
FILES = ("readings.csv", *LOGS)


def export(
    database: Database, folder: Path, layout: Layout | None, name: str | None
) -> tuple[str, list[int]]:
    """The fleet's name, and the rows in each of FILES. All are of one moment, and none replaces a file."""
    if taken := [file for file in FILES if (folder / file).exists()]:
        raise BadInput(
            "unwritable_file", f"{folder / taken[0]} exists, and is not overwritten. Name a new folder."
        )
    with database.reading() as connection:
        fleet = _choose(
            fleets.every_fleet(connection) if database.require_known(connection) else [], layout, name
        )
        names = {row.id: inert(row.name.decode()) for row in assets.every_asset(connection, fleet.id)}

        @lru_cache(2**16)  # the assets of a fleet share their dates
        def position(at: float) -> str:
            return reading_time(at, fleet.period_seconds) if fleet.period_seconds else f"{at:.15g}"

        def rows(connection: sa.Connection) -> Iterator[list[object]]:
            for asset_id, asset in names.items():
                for page in readings.pages(connection, asset_id):
                    numbers = readings.numbers_of(page, len(fleet.channels))
                    for row, cells in zip(
                        page, np.where(np.isnan(numbers), NOTHING, numbers).tolist(), strict=True
                    ):
                        for place, word in row.words().items():
                            cells[place] = inert(word)
                        yield [asset, position(row.at), *cells]

        placing = set(map(fold_name, fleet.columns))
        channels = [f"{name} (sent)" if fold_name(name) in placing else name for name in fleet.channels]
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".partial-", dir=folder) as partial:
            counts = [_write(Path(partial, FILES[0]), [*fleet.columns, *channels], rows(connection))]
            for file, kind in LOGS.items():
                own = events.find_events(connection, fleet_id=fleet.id, kind=kind)
                counts.append(
                    _write(
                        Path(partial, file), fleet.columns, ([names[e.asset_id], position(e.at)] for e in own)
                    )
                )
            for file in FILES:
                Path(partial, file).rename(folder / file)
    return fleet.name, counts


def _choose(known: Sequence[fleets.Fleet], layout: Layout | None, name: str | None) -> fleets.Fleet:
    if name or layout:
        fleet = fleets.find_fleet(known, layout or Layout(()), name)
    else:
        fleet = known[0] if len(known) == 1 else None
    if fleet is None:
        message = "Name one of the store's fleets with --fleet, or its model with --model."
        raise BadInput("unknown_fleet", f"{message} It has: {listed([each.name for each in known])}.")
    return fleet


def _write(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> int:
    count = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(inert, header))
        for row in rows:
            writer.writerow(row)
            count += 1
    return count
