"""All that is known of an asset but its readings, and the rules by which its alert starts and ends.

A `Standing` is stored as MessagePack, so a new field needs a default, and none may change its meaning.
"""

import random
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec import UNSET, Struct
from msgspec.structs import replace

from wearline.errors import Problem
from wearline.fleet.rhythm import Rhythm
from wearline.fleet.verdict import MOST_MARKS, Position, Verdict
from wearline.scoring.prediction import Prediction

ENDED = {"failure": "failed", "overhaul": "overhauled"}
MOST_VERSIONS = 8  # that a replica may have missed, and still read only the rows since
NOT_KEPT: dict[str, Any] = {f.name: UNSET for f in msgspec.structs.fields(Prediction) if f.default is UNSET}


class Alert(Struct):
    """Raised at the time `since` by data at `first`, and last `confirmed` by data at `position`.

    `rows` is the longest of those windows, and it is `stored` if all were of stored readings. With dates,
    `turned` is when its readings turned critical, which in a loaded history is before `first`.
    """

    since: float
    first: float | None
    confirmed: float
    position: Position
    rul: float
    rows: int
    stored: bool
    marks: tuple[int, ...]
    turned: float | None = None


class Lives(Struct, frozen=True, omit_defaults=True):
    """What an asset's events come to. The present life follows an event of this `kind` at `after`.

    A cycle that is sent counts from the last of `restarts`. `replaced` are a channel and a position each, and
    `marks` recognise the critical windows of lives that have ended.
    """

    after: float | None = None
    kind: str | None = None
    restarts: tuple[float, ...] = ()
    replaced: tuple[tuple[str, float], ...] = ()
    marks: tuple[int, ...] = ()

    @property
    def offset(self) -> float:
        return self.restarts[-1] if self.restarts else 0.0


class Standing(Struct, omit_defaults=True):
    """`prediction` is the newest, from data at `position`. `ended` holds until newer data comes.

    `last` is the furthest position of a stored reading, and None without any. `strays` are those that the
    checks doubt. `version` changes with the readings, and `added_to` has earlier ones since which rows were
    only added at the end. `combined_for` says for which model and life their periods are stored.
    """

    prediction: Prediction | None = None
    clear: bool = False
    problem: Problem | None = None
    refused_at: float | None = None
    position: Position = Position()
    watched_from: Position | None = None
    alert: Alert | None = None
    ended: str | None = None
    retired: bool = False
    rhythm: Rhythm = msgspec.field(default_factory=Rhythm)
    lives: Lives = Lives()
    last: float | None = None
    strays: tuple[float, ...] = ()
    version: int = 0
    combined_for: str | None = None
    scored_by: str | None = None
    added_to: tuple[int, ...] = ()

    def new_version(self, *, only_added: bool) -> None:
        self.added_to = (self.version, *self.added_to)[:MOST_VERSIONS] if only_added else ()
        self.version = random.getrandbits(63)

    @property
    def newest(self) -> float:
        """In a fleet with dates: the time of the newest reading, or of its coming if it had none."""
        return self.rhythm.last if self.position.at is None else self.position.at

    @property
    def critical_since(self) -> float | None:
        """Likewise, of the reading from which it was critical when the alert began."""
        return (self.alert.turned or self.alert.first or self.alert.since) if self.alert else None

    @property
    def state(self) -> str:
        if self.retired or self.ended:
            return "retired" if self.retired else ENDED[self.ended or ""]
        return self.prediction.state if self.prediction else "unscored"


@dataclass
class Asset:
    """`closed` gathers the alerts that end, each with its cause, event and notice, until it is saved."""

    id: int
    name: str
    standing: Standing
    distribution: bytes | None
    closed: list[tuple[Alert, str, bytes | None, float | None]] = field(default_factory=list)

    def show(self, verdict: Verdict) -> None:
        """Take it as the asset's present state."""
        standing, prediction = self.standing, verdict.prediction
        standing.problem, standing.clear, self.distribution = (
            verdict.problem,
            verdict.clear,
            verdict.distribution,
        )
        standing.ended = None
        if prediction is None:
            standing.prediction, standing.refused_at = None, standing.refused_at or verdict.arrived
            return
        standing.prediction, standing.refused_at = prediction, None
        standing.position, standing.watched_from = verdict.position, standing.watched_from or verdict.position

    def as_kept(self) -> Standing:
        """Without what a caller asked for beside the prediction."""
        standing = self.standing
        standing.prediction = standing.prediction and replace(standing.prediction, **NOT_KEPT)
        return standing

    def confirm(self, verdict: Verdict, *, stored: bool) -> None:
        """Start the alert, or bring it up to date."""
        assert verdict.prediction
        now, position, rul = verdict.arrived, verdict.position, verdict.prediction.rul
        if (alert := self.standing.alert) is None:
            self.standing.alert = Alert(
                now, position.at, now, position, rul, verdict.rows, stored, verdict.marks
            )
            return
        if position.since(alert.position) >= 0 or (stored and alert.stored):
            alert.confirmed, alert.rul, alert.stored = now, rul, stored and alert.stored
            alert.position = position if position != Position() else alert.position
        alert.rows = max(alert.rows, verdict.rows)
        if verdict.marks != alert.marks[: len(verdict.marks)]:
            alert.marks = tuple(dict.fromkeys(verdict.marks + alert.marks))[: 2 * MOST_MARKS]

    def clear(self, verdict: Verdict, baseline_rows: int, *, corrected: bool = False) -> None:
        """End the alert, if the verdict can. It need not be newer if stored readings were `corrected`."""
        if (
            (alert := self.standing.alert)
            and verdict.clear
            and verdict.rows >= min(alert.rows, baseline_rows)
            and (verdict.position.since(alert.position) > 0 or (corrected and alert.stored))
        ):
            self.end_alert("cleared")

    def end_alert(self, cause: str, event_id: bytes | None = None, notice: float | None = None) -> None:
        if alert := self.standing.alert:
            self.closed.append((alert, cause, event_id, notice))
        self.standing.alert = None
