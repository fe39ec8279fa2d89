"""Adding and taking back failures, overhauls and replaced sensors, and retiring assets."""

import time
import uuid
from collections.abc import Sequence
from typing import Literal

import msgspec
import numpy as np
import sqlalchemy as sa
from msgspec import Struct

from wearline.errors import BadInput, NotFound, WearlineError, shorten
from wearline.files.periods import calendar_periods
from wearline.fleet.items import EventItem, Items
from wearline.fleet.judging import Change, Judge
from wearline.fleet.ledger import Ledger
from wearline.fleet.standing import ENDED, Alert, Asset, Lives
from wearline.store import assets, events
from wearline.store.events import Event

Kind = Literal["failure", "overhaul", "sensor_replaced"]
MOST_MARKS = 512
_alert = msgspec.msgpack.Decoder(Alert).decode


class Entry(Struct, frozen=True):
    """An event as a caller sent it. Without `at`, it comes just after the asset's newest data."""

    asset_id: str
    kind: Kind
    at: float | None = None
    channel: str | None = None
    restart: bool = False
    id: str | None = None


class Logbook:
    def __init__(self, ledger: Ledger, judge: Judge) -> None:
        self.ledger, self.judge, self.layout = ledger, judge, ledger.layout

    def add(self, entries: Sequence[Entry]) -> list[EventItem | WearlineError]:
        """Each is answered with itself, or with the stored event of which it is a copy."""
        answers: list[EventItem | WearlineError] = []
        with self.ledger.editing({entry.asset_id for entry in entries}) as (connection, held):
            for entry in entries:
                asset = held[entry.asset_id]
                try:
                    event = self._stored(connection, asset, entry) or self._add(connection, asset, entry)
                    answers.append(Items(self.ledger, 0).event(asset.name, event))
                except BadInput as error:
                    answers.append(error.about(asset.name))
        return answers

    def delete(self, event_id: str) -> EventItem:
        ledger, key = self.ledger, {"fleet_id": self.ledger.id, "id": event_id.encode()}
        with ledger.database.reading() as connection:
            names = [assets.name_of(connection, e.asset_id) for e in events.find_events(connection, **key)]
        with ledger.editing(names, create=False) as (connection, held):
            if not (held and (found := events.find_events(connection, **key))):
                raise NotFound("unknown_event", f"There is no event {shorten(event_id)}.")
            (asset,), event = held.values(), found[0]
            standing, ended = asset.standing, events.delete_event(connection, event)
            cleared = standing.last is None and standing.clear and not standing.ended
            if ended and not (standing.alert or standing.retired or cleared):
                standing.alert = _alert(ended)
            if event.kind in ENDED:
                standing.ended = None
                # Another event may end the life, and its alert, in this one's place.
                for other in events.find_events(connection, asset_id=asset.id):
                    if other.kind in ENDED and (
                        other.sent is not None or other.recorded > standing.rhythm.last
                    ):
                        self._end_life(asset, other)
            self._recompute(connection, asset)
        return Items(ledger, 0).event(asset.name, event)

    def retire(self, name: str) -> None:
        with self.ledger.editing([name], create=False) as (_, held):
            for asset in held.values():
                asset.end_alert("retired")
                asset.standing.retired = True

    def _stored(self, connection: sa.Connection, asset: Asset, entry: Entry) -> Event | None:
        standing = asset.standing
        for event in (
            events.find_events(connection, fleet_id=self.ledger.id, id=entry.id.encode()) if entry.id else ()
        ):
            if (event.asset_id, event.kind, event.channel, event.sent) != (
                asset.id,
                entry.kind,
                entry.channel,
                entry.at,
            ):
                message = (
                    f"The id {shorten(entry.id or '')} is another event's. Delete that one, or use a new id."
                )
                raise BadInput("event_conflict", message, field="id")
            return event
        at = self._position(asset, entry)
        # After a restart, a cycle may be an earlier life's, unless it is where this one has got to.
        reached = abs(at - (standing.position.at or 0)) <= self.ledger.spec.course_limits.usual_gap * (
            self.layout.cycle_width or 1
        )
        for event in events.find_events(
            connection, asset_id=asset.id, kind=entry.kind, channel=entry.channel
        ):
            if entry.at is None:
                copy = (
                    event.at == at
                    if standing.last is not None
                    else event.recorded >= standing.rhythm.last and (event.sent is None or event.at == at)
                )
            else:
                copy = event.at == at or (
                    entry.at in (event.sent, event.at) and not (reached and not standing.ended)
                )
            if copy:
                return event
        return None

    def _position(self, asset: Asset, entry: Entry) -> float:
        standing = asset.standing
        if entry.at is not None:
            return entry.at + standing.lives.offset
        if standing.position.at is not None:
            return standing.position.at
        return round(time.time(), 3) if self.layout.period_seconds else standing.lives.offset

    def _add(self, connection: sa.Connection, asset: Asset, entry: Entry) -> Event:
        at, since = self._position(asset, entry), asset.standing.watched_from
        watched = since is not None and (
            entry.at is None if since.at is None else not self._is_after(since.at, at)
        )
        event_id = (entry.id or uuid.uuid4().hex).encode()
        event = Event(
            self.ledger.id,
            event_id,
            asset.id,
            entry.kind,
            entry.channel,
            at,
            entry.at,
            entry.restart,
            watched,
            time.time(),
        )
        events.put_event(connection, event)
        if event.kind in ENDED:
            self._end_life(asset, event)
        self._recompute(connection, asset)
        return event

    def _end_life(self, asset: Asset, event: Event) -> None:
        """It ends the alert if it follows the data that raised that, and the life if it follows all data."""
        standing = asset.standing

        def follows(at: float | None, arrived: float) -> bool:
            at = arrived if at is None and self.layout.period_seconds else at
            return event.sent is None or (at is not None and not self._is_after(at, event.at))

        # Stored readings are scored again, and raise a new alert if the life since is critical too.
        if (alert := standing.alert) and follows(
            alert.first if alert.stored else alert.position.at, alert.confirmed
        ):
            size = self.layout.period_seconds or self.layout.cycle_width or 1
            first = alert.since if alert.first is None and self.layout.period_seconds else alert.first
            asset.end_alert(
                event.kind, event.id, None if first is None else max(0, (event.at - first) / size)
            )
        if standing.watched_from is None or follows(standing.position.at, standing.rhythm.last):
            standing.ended = (
                "failure" if standing.ended == "failure" and event.sent is not None else event.kind
            )

    def _is_after(self, at: float, event: float) -> bool:
        """A reading in the period of an event is of the life that it ends."""
        own, events_own = calendar_periods(np.array([at, event]), self.layout)
        return bool(own > events_own)

    def _recompute(self, connection: sa.Connection, asset: Asset) -> None:
        self.ledger.save_closed(connection, [asset])
        every = events.find_events(connection, asset_id=asset.id)
        ends = [event for event in every if event.kind in ENDED]
        marks = [
            mark for alert in events.ended_with_a_life(connection, asset.id) for mark in _alert(alert).marks
        ]
        asset.standing.lives = Lives(
            ends[-1].at if ends else None,
            ends[-1].kind if ends else None,
            tuple(event.at for event in ends if event.restart),
            tuple((event.channel, event.at) for event in every if event.channel),
            tuple(marks[-MOST_MARKS:]),
        )
        if asset.standing.last is not None:
            self.judge.rescore(connection, [Change(asset, corrected=True)])
