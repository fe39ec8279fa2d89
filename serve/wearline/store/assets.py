"""A fleet's assets: locking and saving them, listing them, and finding those that are in alert."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, Literal, NamedTuple, get_args

import sqlalchemy as sa
from msgspec import Struct

from wearline.store.database import Database
from wearline.store.tables import assets, standings

Rows = Sequence[sa.Row[*tuple[Any, ...]]]
WHOLE = sa.select(assets.c.id, assets.c.name, standings.c.standing, standings.c.distribution).outerjoin(
    standings, standings.c.asset_id == assets.c.id
)
_NAMED = (
    assets.c.fleet_id == sa.bindparam("fleet"),
    assets.c.name.in_(sa.bindparam("names", expanding=True)),
)
_LOCK = sa.select(assets.c.name).where(*_NAMED).order_by(assets.c.name).with_for_update()
_GET = WHOLE.where(*_NAMED)
Condition = sa.ColumnElement[bool]
Sort = Literal["urgency", "asset_id", "rul", "due", "critical_since", "last_seen"]
SORTS = dict(zip(get_args(Sort), ("rank", "search", "rul", "due", "since", "seen"), strict=True))


class Listed(NamedTuple):
    """The columns of `assets` that change."""

    state: str
    rank: int
    rul: float
    critical_at: float | None
    critical_rul: float | None
    refused_at: float | None
    silent_at: float | None
    overdue_at: float | None
    newest: float | None
    seen: float
    since: float | None
    due: float | None
    scored_by: str | None


class Saved(Struct, frozen=True):
    id: int
    name: str
    listed: Listed
    distribution: bytes | None
    standing: bytes


NAMING, LISTED = (
    [assets.c[name] for name in names] for names in (("fleet_id", "name", "search"), Listed._fields)
)


class Wanted(Struct, frozen=True):
    """Which assets to list, and in what order. No `states` is every state."""

    states: Sequence[str] = ()
    text: str | None = None
    silent: bool = False
    sort: Sort = "urgency"
    descending: bool = False


def _searchable(text: str) -> str:
    return text.casefold().replace("\0", "\N{REPLACEMENT CHARACTER}")


def get_assets(connection: sa.Connection, fleet_id: int, names: Collection[str]) -> Rows:
    return connection.execute(_GET, {"fleet": fleet_id, "names": [name.encode() for name in names]}).all()


def lock_assets(
    database: Database, connection: sa.Connection, fleet_id: int, names: Collection[str], create: bool
) -> Rows:
    """`names` are distinct. Replicas add and lock in one order, so that none waits in a circle.

    They are read apart from the lock, since a query that has waited sees a joined table as it was before.
    """
    if create:
        rows = get_assets(connection, fleet_id, names)
        if len(rows) < len(names):
            new = sorted({*names} - {row.name.decode() for row in rows})
            database.insert(connection, NAMING, [_naming(fleet_id, name) for name in new])
        elif not database.shared:
            return rows
    if database.shared:
        connection.execute(_LOCK, {"fleet": fleet_id, "names": [name.encode() for name in names]})
    return get_assets(connection, fleet_id, names)


def save_assets(database: Database, connection: sa.Connection, fleet_id: int, saved: Sequence[Saved]) -> None:
    rows = [(each.id, *_naming(fleet_id, each.name), *each.listed) for each in saved]
    database.insert(connection, [assets.c.id, *NAMING, *LISTED], rows, LISTED)
    database.upsert(connection, standings, [(each.id, each.distribution, each.standing) for each in saved])


def _naming(fleet_id: int, name: str) -> tuple[int, bytes, str]:
    return fleet_id, name.encode(), _searchable(name)


def name_of(connection: sa.Connection, asset_id: int) -> str:
    name: bytes = connection.execute(sa.select(assets.c.name).where(assets.c.id == asset_id)).scalar_one()
    return name.decode()


def _of(fleet_id: int, *columns: Any) -> sa.Select[*tuple[Any, ...]]:
    # The sum keeps SQLite off the index of names, through which a whole fleet is far slower to read.
    return sa.select(*columns).select_from(assets).where(assets.c.fleet_id + 0 == fleet_id)


def count_states(connection: sa.Connection, fleet_id: int) -> dict[str, int]:
    rows = connection.execute(_of(fleet_id, assets.c.state, sa.func.count()).group_by(assets.c.state))
    return {state: count for state, count in rows if state}


def _silent(connection: sa.Connection, fleet_id: int, now: float) -> tuple[Condition, Condition]:
    """Whether it is silent at all, and whether it is so beside the fleet's other readings."""
    overdue = assets.c.overdue_at < data_clock(connection, fleet_id, now)
    return (assets.c.silent_at < now) | overdue, overdue


def find_assets(
    connection: sa.Connection, fleet_id: int, wanted: Wanted, now: float
) -> sa.Select[*tuple[Any, ...]]:
    """The query for their ids. Ties go by urgency, and unscored assets lead any order by a figure."""
    query = _of(fleet_id, assets.c.id).where(
        assets.c.state.in_(wanted.states) if wanted.states else assets.c.state.is_not(None)
    )
    if wanted.text:
        query = query.where(assets.c.search.contains(_searchable(wanted.text), autoescape=True))
    if wanted.silent:
        query = query.where(_silent(connection, fleet_id, now)[0])
    column = assets.c[SORTS[wanted.sort]]
    first = [assets.c.state != "unscored"] if wanted.sort in ("rul", "due") else []
    by = (column.desc() if wanted.descending else column.asc()).nulls_last()
    return query.order_by(*first, by, assets.c.rank, assets.c.rul, assets.c.name)


def count(connection: sa.Connection, query: sa.Select[*tuple[Any, ...]]) -> int:
    return connection.execute(query.order_by(None).with_only_columns(sa.func.count())).scalar_one()


def by_ids(connection: sa.Connection, ids: Sequence[int]) -> Rows:
    rows = {row.id: row for row in connection.execute(WHOLE.where(assets.c.id.in_(ids)))}
    return [rows[number] for number in ids]


def every_asset(connection: sa.Connection, fleet_id: int) -> Rows:
    return connection.execute(_of(fleet_id, assets.c.id, assets.c.name).order_by(assets.c.name)).all()


def distributions(connection: sa.Connection, fleet_id: int, states: Sequence[str]) -> Iterator[Rows]:
    """Each with `seen` and `due`."""
    query = _of(fleet_id, standings.c.distribution, assets.c.seen, assets.c.due)
    query = query.join(standings, standings.c.asset_id == assets.c.id).where(assets.c.state.in_(states))
    return connection.execute(query).partitions(2_000)  # larger arrays would each be mapped afresh


def scored_by_others(connection: sa.Connection, fleet_id: int, model: str, limit: int) -> list[str]:
    """The most urgent first."""
    query = _of(fleet_id, assets.c.name).where(assets.c.scored_by != model)
    return [
        name.decode() for name in connection.scalars(query.order_by(assets.c.rank, assets.c.rul).limit(limit))
    ]


def data_clock(connection: sa.Connection, fleet_id: int, now: float) -> float:
    """The time of the fleet's newest reading."""
    return min(now, connection.scalar(_of(fleet_id, sa.func.max(assets.c.newest))) or 0)


def critical_assets(connection: sa.Connection, fleet_id: int, limit: int | None = None) -> Rows:
    """Name, RUL and time. Past the `limit`, the newest assets are left out, so that no alert gives way."""
    query = _of(fleet_id, assets.c.name, assets.c.critical_rul, assets.c.critical_at)
    return connection.execute(
        query.where(assets.c.critical_at.is_not(None)).order_by(assets.c.id).limit(limit)
    ).all()


def refused_assets(connection: sa.Connection, fleet_id: int, now: float, limit: int) -> Rows:
    query = _of(fleet_id, assets.c.name, assets.c.refused_at).where(assets.c.refused_at <= now)
    return connection.execute(query.order_by(assets.c.id).limit(limit)).all()


def silent_assets(connection: sa.Connection, fleet_id: int, now: float, limit: int) -> Rows:
    silent, overdue = _silent(connection, fleet_id, now)
    since = sa.case((overdue, assets.c.overdue_at), else_=assets.c.silent_at)
    query = _of(fleet_id, assets.c.name, since).where(silent)
    return connection.execute(query.order_by(assets.c.id).limit(limit)).all()
