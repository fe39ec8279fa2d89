"""An asset's lives and alerts, placed by cycle or by time."""

from collections.abc import Sequence
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from wearline.fleet.standing import ENDED, Alert, Standing
from wearline.scoring.dates import moment, reading_time
from wearline.store.events import Episode, Event

When = Annotated[float | str | None, Meta(description="A cycle, or a time if the fleet has dates.")]


class Life(Struct):
    """The present one ends at the newest reading, and nothing has ended it."""

    start: When
    end: When
    ended_by: str | None


class Spell(Struct):
    """An alert, raised at the time `since`. It is `cleared`, `retired`, or ended by a kind of event."""

    start: When
    end: When
    since: str
    ended_by: str | None


class Timeline(Struct):
    lives: list[Life]
    alerts: list[Spell]


def timeline(
    standing: Standing,
    first: float | None,
    events: Sequence[Event],
    episodes: Sequence[Episode],
    period: float | None,
) -> Timeline:
    """`first` is the position of the oldest stored reading. The earliest come first."""

    def when(at: float | None) -> float | str | None:
        return reading_time(at, period) if period and at is not None else at

    start = standing.watched_from.at if first is None and standing.watched_from else first
    newest, lives = standing.position.at, []
    for event in (event for event in events if event.kind in ENDED):
        lives.append(Life(when(None if start is None else min(start, event.at)), when(event.at), event.kind))
        start = event.at
    if not standing.ended and start is not None and newest is not None:
        lives.append(Life(when(min(start, newest)), when(newest), None))

    def spell(alert: Alert, end: float | None, cause: str | None) -> Spell:
        return Spell(when(alert.first), when(end), moment(alert.since), cause)

    places = {event.id: event.at for event in events}
    alerts = []
    for cause, event_id, stored in episodes:
        alert = msgspec.msgpack.decode(stored, type=Alert)
        alerts.append(spell(alert, places.get(event_id or b"", alert.position.at), cause))
    return Timeline(lives, alerts + ([spell(standing.alert, newest, None)] if standing.alert else []))
