"""A fleet's assets: locking and saving them, listing them, and finding those that are in alert."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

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
_SAVE = assets.update().where(assets.c.id == sa.bindparam("asset_id"))


def _searchable(text: str) -> str:
    return text.casefold().replace("\0", "\N{REPLACEMENT CHARACTER}")


def get_assets(connection: sa.Connection, fleet_id: int, names: Collection[str]) -> Rows:
    return connection.execute(_GET, {"fleet": fleet_id, "names": [name.encode() for name in names]}).all()


def lock_assets(
    database: Database, connection: sa.Connection, fleet_id: int, names: Collection[str], create: bool
) -> Rows:
    """Replicas add and lock in one order, so neither waits for the other in a circle.

    They are read apart from the lock, since a query that has waited sees a joined table as it was before.
    """
    if create:
        known = {row.name.decode() for row in get_assets(connection, fleet_id, names)}
        new = [
            {"fleet_id": fleet_id, "name": n.encode(), "search": _searchable(n)}
            for n in sorted({*names} - known)
        ]
        if new:
            connection.execute(database.insert(assets).on_conflict_do_nothing(), new)
    if database.shared:
        connection.execute(_LOCK, {"fleet": fleet_id, "names": [name.encode() for name in names]})
    return get_assets(connection, fleet_id, names)


def save_assets(
    database: Database, connection: sa.Connection, listed: list[dict[str, Any]], whole: list[dict[str, Any]]
) -> None:
    """Rows for `assets` and for `standings`, each with its `asset_id`."""
    if listed:
        connection.execute(_SAVE, listed)
        connection.execute(database.upsert(standings), whole)


def name_of(connection: sa.Connection, asset_id: int) -> str:
    name: bytes = connection.execute(sa.select(assets.c.name).where(assets.c.id == asset_id)).scalar_one()
    return name.decode()


def _of(fleet_id: int, *columns: Any) -> sa.Select[*tuple[Any, ...]]:
    # The sum keeps SQLite off the index of names, through which a whole fleet is far slower to read.
    return sa.select(*columns).select_from(assets).where(assets.c.fleet_id + 0 == fleet_id)


def count_states(connection: sa.Connection, fleet_id: int) -> dict[str, int]:
    rows = connection.execute(_of(fleet_id, assets.c.state, sa.func.count()).group_by(assets.c.state))
    return {state: count for state, count in rows if state}


def list_assets(
    connection: sa.Connection, fleet_id: int, state: str | None, text: str | None, limit: int, offset: int = 0
) -> tuple[int, Rows]:
    """How many match, and one page of them, the most urgent first."""
    wanted = [assets.c.state == state if state else assets.c.state.is_not(None)]
    wanted += [assets.c.search.contains(_searchable(text), autoescape=True)] if text else []
    order = assets.c.rank, assets.c.rul, assets.c.name
    total = connection.execute(_of(fleet_id, sa.func.count()).where(*wanted)).scalar_one()
    page = connection.scalars(
        _of(fleet_id, assets.c.id).where(*wanted).order_by(*order).limit(limit).offset(offset)
    )
    return total, connection.execute(WHOLE.where(assets.c.id.in_(page.all())).order_by(*order)).all()


def every_asset(connection: sa.Connection, fleet_id: int) -> Rows:
    return connection.execute(_of(fleet_id, assets.c.id, assets.c.name).order_by(assets.c.name)).all()


def distributions(
    connection: sa.Connection, fleet_id: int, states: Sequence[str]
) -> Iterator[Sequence[bytes]]:
    query = _of(fleet_id, standings.c.distribution).join(standings, standings.c.asset_id == assets.c.id)
    return connection.scalars(query.where(assets.c.state.in_(states))).partitions(5_000)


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
    overdue = assets.c.overdue_at < data_clock(connection, fleet_id, now)
    since = sa.case((overdue, assets.c.overdue_at), else_=assets.c.silent_at)
    query = _of(fleet_id, assets.c.name, since).where((assets.c.silent_at < now) | overdue)
    return connection.execute(query.order_by(assets.c.id).limit(limit)).all()
