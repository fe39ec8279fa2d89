"""An asset's readings as they were sent, and their combination by period."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap
from typing import Any

import msgspec
import numpy as np
import sqlalchemy as sa
from msgspec import Struct

from wearline.arrays import Floats
from wearline.chunks import chunks
from wearline.store.database import Database
from wearline.store.tables import periods, readings

PAGE = 20_000  # rows at a time
MISSING = np.array(np.nan, "<f8").tobytes()
_texts = msgspec.msgpack.Decoder(dict[int, str])


class Reading(Struct, frozen=True, gc=False):
    """One row. It is shorter than the fleet's channels if it came before the last of them did."""

    at: float
    numbers: bytes
    texts: bytes | None

    def words(self) -> dict[int, str]:
        return _texts.decode(self.texts) if self.texts else {}

    def cells(self) -> dict[int, float | str]:
        """Those that are not missing, by their place."""
        numbers = enumerate(np.frombuffer(self.numbers, "<f8").tolist())
        return {**{place: number for place, number in numbers if number == number}, **self.words()}

    @classmethod
    def of(cls, at: float, cells: dict[int, float | str]) -> "Reading":
        words = {place: cell for place, cell in cells.items() if isinstance(cell, str)}
        numbers = [
            math.nan if i in words else cells.get(i, math.nan) for i in range(max(cells, default=0) + 1)
        ]
        return cls(at, np.array(numbers, "<f8").tobytes(), msgspec.msgpack.encode(words) if words else None)


def numbers_of(rows: Sequence[Reading], width: int) -> Floats:
    """[row, place], NaN where there is none."""
    size = width * len(MISSING)
    joined = b"".join(
        [r.numbers if len(r.numbers) == size else (r.numbers + MISSING * width)[:size] for r in rows]
    )
    return np.frombuffer(joined, "<f8").reshape(len(rows), width)


_OWN = sa.select(readings.c.at, readings.c.numbers, readings.c.texts).where(
    readings.c.asset_id == sa.bindparam("asset")
)
_AT = _OWN.where(readings.c.at.in_(sa.bindparam("positions", expanding=True)))
_BETWEEN = _OWN.where(readings.c.at.between(sa.bindparam("low"), sa.bindparam("high")))
_PAGE = _BETWEEN.order_by(readings.c.at).limit(PAGE)


def readings_at(connection: sa.Connection, asset_id: int, positions: Iterable[float]) -> dict[float, Reading]:
    parts = chunks(positions, lambda _: 1, PAGE)
    found = (connection.execute(_AT, {"asset": asset_id, "positions": part}).all() for part in parts)
    return {row[0]: Reading(*row) for rows in found for row in rows}


def pages(
    connection: sa.Connection, asset_id: int, low: float = -math.inf, high: float = math.inf
) -> Iterator[list[Reading]]:
    """The rows from `low` to `high`, oldest first."""
    while rows := connection.execute(_PAGE, {"asset": asset_id, "low": low, "high": high}).all():
        yield list(starmap(Reading, rows))
        if len(rows) < PAGE:
            return
        low = math.nextafter(rows[-1][0], math.inf)


def put_readings(database: Database, connection: sa.Connection, rows: Iterable[tuple[int, Reading]]) -> None:
    for part in chunks(rows, lambda _: 1, PAGE):
        database.upsert(connection, readings, [(asset, r.at, r.numbers, r.texts) for asset, r in part])


def delete_readings(
    connection: sa.Connection, asset_id: int, low: float, high: float
) -> tuple[int, float | None]:
    """How many there were, and the last position that is left."""
    own = readings.c.asset_id == asset_id
    count = connection.execute(readings.delete().where(own, readings.c.at.between(low, high))).rowcount
    return count, connection.scalar(sa.select(sa.func.max(readings.c.at)).where(own))


_PERIODS = (
    sa.select(periods.c.number, periods.c.last, periods.c.size, periods.c.combined)
    .where(periods.c.asset_id == sa.bindparam("asset"))
    .order_by(periods.c.number)
)


def get_periods(connection: sa.Connection, asset_id: int) -> dict[int, tuple[float, int, bytes]]:
    return {
        row[0]: (row[1], row[2], row[3]) for row in connection.execute(_PERIODS, {"asset": asset_id}).all()
    }


def put_periods(
    database: Database,
    connection: sa.Connection,
    asset_id: int,
    found: dict[int, tuple[Any, ...]],
    whole: bool,
) -> None:
    """If they are the `whole`, no others stay."""
    if whole:
        connection.execute(periods.delete().where(periods.c.asset_id == asset_id))
    database.upsert(connection, periods, [(asset_id, number, *row) for number, row in found.items()])


def first_position(connection: sa.Connection, asset_id: int) -> float | None:
    first: float | None = connection.scalar(
        sa.select(sa.func.min(readings.c.at)).filter_by(asset_id=asset_id)
    )
    return first
