"""An asset and its events as replies show them."""

import time
from collections.abc import Sequence
from typing import Annotated, Any, Literal, cast

import msgspec
import numpy as np
from msgspec import UNSET, Meta, Struct, UnsetType

from wearline.arrays import Floats
from wearline.errors import Problem
from wearline.files.periods import DAY
from wearline.fleet.ledger import UNWATCHED, Ledger
from wearline.fleet.standing import Asset
from wearline.fleet.timeline import Timeline
from wearline.scoring.dates import due, due_at, moment, reading_time
from wearline.scoring.prediction import Due, Prediction
from wearline.store.events import Event

NO_READINGS = Problem("no_readings", "The asset has no readings.")
AssetState = Literal["healthy", "degrading", "critical", "unscored", "failed", "overhauled", "retired"]


class EventItem(Struct, omit_defaults=True):
    """`cycle` runs on across restarts."""

    id: str
    asset_id: str
    kind: str
    channel: str | None = None
    cycle: float | None = None
    time: str | None = None
    restart: bool = False


class Unscored(Struct, omit_defaults=True):
    """An asset with no prediction. If it is `unscored`, `error` says why."""

    asset_id: str
    state: Literal["unscored", "failed", "overhauled", "retired"]
    error: Problem | None = None


class Status(Struct):
    alert: bool
    alert_since: str | None
    last_seen: Annotated[str | None, Meta(description="When newer data last arrived.")]
    silent: bool
    time: Annotated[str, Meta(description="Of the newest reading.")] | UnsetType = UNSET
    due: Due | UnsetType = UNSET
    critical_since: Annotated[str, Meta(description="While it is in alert.")] | UnsetType = UNSET
    overdue: Annotated[bool, Meta(description="Its due date is before today.")] | UnsetType = UNSET
    failure_probability_from_today: float | UnsetType = UNSET
    unread: Annotated[Problem, Meta(description="Why a newer row was not stored.")] | UnsetType = UNSET
    events: list[EventItem] | UnsetType = UNSET
    timeline: Timeline | UnsetType = UNSET


class Items:
    """`clock` is the time of the fleet's newest reading."""

    def __init__(self, ledger: Ledger, clock: float, horizon: int | None = None) -> None:
        self.ledger, self.clock, self.horizon, self.now = ledger, clock, horizon, time.time()
        self.period, self.healthy = ledger.layout.period_seconds, ledger.spec.bins.healthy
        self.today = self._day_of(self.now)

    def of(self, asset: Asset, prediction: Prediction | None = None) -> dict[str, Any]:
        """A `prediction` is one with reasons, in place of the stored one."""
        standing, state = asset.standing, asset.standing.state
        prediction = None if state in UNWATCHED else prediction or standing.prediction
        silent_at, overdue_at = self.ledger.deadlines(standing)
        status = Status(
            standing.alert is not None,
            moment(standing.alert.since) if standing.alert else None,
            None if standing.rhythm.first is None else moment(standing.rhythm.last),
            (silent_at or self.now) < self.now or (overdue_at or self.clock) < self.clock,
        )
        if self.period and standing.position.at is not None:
            status.time = reading_time(standing.position.at, self.period)
        if self.period and standing.critical_since is not None:
            status.critical_since = reading_time(standing.critical_since, self.period)
        if prediction is None:
            reason = (standing.problem or NO_READINGS) if state == "unscored" else None
            unscored = Unscored(asset.name, cast(Any, state), reason)
            return {**msgspec.to_builtins(unscored), **msgspec.to_builtins(status)}
        status.unread = standing.problem or UNSET
        if self.period:
            dating = prediction, standing.newest, self.period, self.healthy
            status.due, status.overdue = due(*dating), self.is_overdue(due_at(*dating))
        item = {**msgspec.to_builtins(prediction), **msgspec.to_builtins(status)}
        if self.horizon is not None and self.is_current(stored := asset.distribution or b""):
            item["failure_probability"] = round(self.chances([stored], [self.horizon]).item(), 4)
            if self.period and not status.overdue and (waited := self.waited(standing.newest)) is not None:
                chance = self.chances([stored], [self.horizon], waited).item()
                item["failure_probability_from_today"] = round(chance, 4)
        return item

    def is_current(self, stored: bytes) -> bool:
        """Whether a distribution has this model's bins."""
        return stored.startswith(self.ledger.verdicts.bins)

    def is_overdue(self, due: float | None) -> bool:
        return due is not None and due < self.today

    def waited(self, newest: float) -> int | None:
        """The cycles from a reading until today: 0 in a fleet without dates, and None if it is too old."""
        cycles = max(0, int((self.today - self._day_of(newest)) // self.period)) if self.period else 0
        return cycles if cycles < self.healthy else None

    def _day_of(self, at: float) -> float:
        """A fleet with shorter periods goes by the moment."""
        return at - at % DAY if (self.period or 0) >= DAY else at

    def chances(self, stored: Sequence[bytes], horizons: Sequence[float], waited: int = 0) -> Floats:
        """[horizon, asset]: of failing within each, for assets that have `waited` so long and still run."""
        distribution = np.frombuffer(b"".join(stored), "<f4").reshape(len(stored), -1)[:, 2:]
        ends = [waited + horizon for horizon in (-1, *horizons)]
        by = self.ledger.predictor.estimator.failure_probability(distribution, ends).T
        gone, later = by[0], by[1:]
        left: Floats = np.divide(later - gone, 1 - gone, np.ones_like(later), where=gone < 1 - 1e-6)
        return left

    def event(self, asset_id: str, event: Event) -> EventItem:
        when = reading_time(event.at, self.period) if self.period else None
        cycle = None if self.period else int(event.at) if event.at.is_integer() else event.at
        return EventItem(event.id.decode(), asset_id, event.kind, event.channel, cycle, when, event.restart)
