"""Failures, overhauls and replaced sensors, and the alerts that have ended."""

from typing import Any

import sqlalchemy as sa
from msgspec import Struct
from msgspec.structs import asdict

from wearline.store.tables import episodes, events

Episode = tuple[str, bytes | None, bytes]  # what ended an alert, the id of that event, and the alert


class Event(Struct, frozen=True):
    """A row of the table `events`."""

    fleet_id: int
    id: bytes
    asset_id: int
    kind: str
    channel: str | None
    at: float
    sent: float | None
    restart: bool
    watched: bool
    recorded: float


def find_events(connection: sa.Connection, **equal: object) -> list[Event]:
    """Those whose columns have these values, the earliest first."""
    query = sa.select(events).filter_by(**equal).order_by(events.c.at, events.c.recorded)
    return [Event(*row) for row in connection.execute(query)]


def put_event(connection: sa.Connection, event: Event) -> None:
    connection.execute(events.insert(), asdict(event))


def delete_event(connection: sa.Connection, event: Event) -> bytes | None:
    """Returns the alert that it had ended."""
    connection.execute(events.delete().filter_by(fleet_id=event.fleet_id, id=event.id))
    ended = episodes.delete().filter_by(asset_id=event.asset_id, event_id=event.id)
    alert: bytes | None = connection.scalar(ended.returning(episodes.c.alert))
    return alert


def put_episodes(connection: sa.Connection, rows: list[dict[str, Any]]) -> None:
    if rows:
        connection.execute(episodes.insert(), rows)


def episodes_of(connection: sa.Connection, asset_id: int) -> list[Episode]:
    query = sa.select(episodes.c.cause, episodes.c.event_id, episodes.c.alert).filter_by(asset_id=asset_id)
    return [
        (cause, event, alert) for cause, event, alert in connection.execute(query.order_by(episodes.c.id))
    ]


def ended_with_a_life(connection: sa.Connection, asset_id: int) -> list[bytes]:
    query = sa.select(episodes.c.alert).where(
        episodes.c.asset_id == asset_id, episodes.c.event_id.is_not(None)
    )
    return list(connection.scalars(query.order_by(episodes.c.id)))


def outcomes(connection: sa.Connection, fleet_id: int) -> tuple[list[tuple[str, float | None]], int]:
    """What ended each alert and with how much notice, and how many watched failures ended none."""
    ended = connection.execute(sa.select(episodes.c.cause, episodes.c.notice).filter_by(fleet_id=fleet_id))
    warned = sa.exists().where(episodes.c.asset_id == events.c.asset_id, episodes.c.event_id == events.c.id)
    failures = sa.select(sa.func.count()).select_from(events).filter_by(fleet_id=fleet_id, kind="failure")
    missed = connection.execute(failures.where(events.c.watched, ~warned)).scalar_one()
    return [(cause, notice) for cause, notice in ended], missed
