"""An asset and its events as replies show them."""

import time
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, cast

import msgspec
import numpy as np
from msgspec import UNSET, Meta, Struct, UnsetType

from wearline.arrays import Floats
from wearline.errors import Problem
from wearline.fleet.ledger import UNWATCHED, Ledger
from wearline.fleet.standing import Asset
from wearline.scoring.prediction import Prediction
from wearline.store.events import Event

DAY = 86_400
NO_READINGS = Problem("no_readings", "The asset has no readings.")
AssetState = Literal["healthy", "degrading", "critical", "unscored", "failed", "overhauled", "retired"]


class Due(Struct):
    """When failure is expected, and the ends of its band. Each is null past the healthy threshold."""

    expected: str | None
    earliest: str | None
    latest: str | None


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
    unread: Annotated[Problem, Meta(description="Why a newer row was not stored.")] | UnsetType = UNSET
    events: list[EventItem] | UnsetType = UNSET


def moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def reading_time(seconds: float, period: float) -> str:
    """With a period of a day or more, times are those of the plant's clock, which has no zone."""
    when = datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None)
    text = when.isoformat(timespec="milliseconds" if seconds % 1 else "seconds")
    return text.removesuffix("T00:00:00") if period >= DAY else f"{text}Z"


class Items:
    """`clock` is the time of the fleet's newest reading."""

    def __init__(self, ledger: Ledger, clock: float, horizon: int | None = None) -> None:
        self.ledger, self.clock, self.horizon, self.now = ledger, clock, horizon, time.time()
        self.period, self.healthy = ledger.layout.period_seconds, ledger.spec.bins.healthy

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
        if prediction is None:
            reason = (standing.problem or NO_READINGS) if state == "unscored" else None
            unscored = Unscored(asset.name, cast(Any, state), reason)
            return {**msgspec.to_builtins(unscored), **msgspec.to_builtins(status)}
        if self.period:
            at = standing.position.at
            status.time = UNSET if at is None else reading_time(at, self.period)
            status.due = self._due(prediction, standing.rhythm.last if at is None else at, self.period)
        status.unread = standing.problem or UNSET
        item = {**msgspec.to_builtins(prediction), **msgspec.to_builtins(status)}
        if self.horizon is not None and len(chance := self.chances([asset.distribution], self.horizon)):
            item["failure_probability"] = round(float(chance[0]), 4)
        return item

    def chances(self, stored: list[bytes | None], horizon: int) -> Floats:
        """Of failing within the horizon, for each distribution that has this model's bins."""
        bins, edges = self.ledger.verdicts.bins, self.ledger.spec.bins.edges
        own = [content for content in stored if content and content.startswith(bins)]
        distribution = np.frombuffer(b"".join(own), "<f4").reshape(len(own), len(edges) + 2)[:, 2:]
        return self.ledger.predictor.estimator.failure_probability(distribution, horizon)

    def event(self, asset_id: str, event: Event) -> EventItem:
        when = reading_time(event.at, self.period) if self.period else None
        cycle = None if self.period else int(event.at) if event.at.is_integer() else event.at
        return EventItem(event.id.decode(), asset_id, event.kind, event.channel, cycle, when, event.restart)

    def _due(self, prediction: Prediction, start: float, period: float) -> Due:
        def date(cycles: float | None, past: float) -> str | None:
            if cycles is None or cycles >= past:
                return None
            when = moment(start + cycles * period)
            return when[:10] if period >= DAY else when

        band = prediction.rul_band
        expected = None if prediction.state == "healthy" else date(round(prediction.rul), self.healthy)
        return Due(expected, date(band.low, self.healthy), date(band.high, self.healthy + 1))
