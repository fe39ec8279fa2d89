"""A model's fleet in a store, and the transaction in which any of its assets is changed."""

import os
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec
import sqlalchemy as sa

from wearline.errors import StoreDown
from wearline.fleet.standing import Asset, Standing
from wearline.fleet.verdict import Verdicts
from wearline.scoring.dates import due_at
from wearline.scoring.predictor import Predictor
from wearline.store import assets, events, fleets
from wearline.store.assets import Listed, Saved
from wearline.store.database import Database

AT_ONCE = 500  # assets in a transaction, which others have to wait for
PROBE = 2**20  # bytes
# An asset without an answer may be in any state, so it comes right after the critical ones.
RANKS = {
    "critical": 0,
    "unscored": 1,
    "degrading": 2,
    "healthy": 3,
    "failed": 4,
    "overhauled": 4,
    "retired": 4,
}
UNWATCHED = ("failed", "overhauled", "retired")

_decode, _encode = msgspec.msgpack.Decoder(Standing).decode, msgspec.msgpack.Encoder().encode


def asset_of(row: Sequence[Any]) -> Asset:
    number, name, standing, distribution = row
    return Asset(number, name.decode(), _decode(standing) if standing else Standing(), distribution)


class Ledger:
    """`least_silence` is the fewest seconds after which an asset counts as silent.

    `alerting` names the assets in alert as of `revision`, and `unnamed_at` is when a critical window with no
    id was last written. Only the thread that writes changes them.
    """

    def __init__(
        self, database: Database, predictor: Predictor, fleet: str | None = None, least_silence: float = 900
    ) -> None:
        self.database, self.predictor, self.spec = database, predictor, predictor.spec
        self.layout, self.verdicts = predictor.spec.layout, Verdicts(predictor)
        self.model = f"{predictor.id.version} {predictor.critical_threshold}"
        self.name, self.least_silence = fleet, least_silence
        self._id: int | None = None
        self.alerting: set[str] = set()
        self.revision, self.unnamed_at = -1, 0.0

    @property
    def attached(self) -> bool:
        return self._id is not None

    @property
    def id(self) -> int:
        if self._id is None:
            raise StoreDown
        return self._id

    def attach(self) -> dict[str, object]:
        """Take up the model's fleet. Returns what the log is to say of it."""
        with self.database.setting_up() as connection:
            fleet = fleets.take_up(connection, self.layout, self.model, self.name, self.predictor.id.name)
            count = sum(assets.count_states(connection, fleet.id).values())
        self._id, self.name = fleet.id, fleet.name
        self.find_alerting()
        return {"store": self.database.name, "fleet": fleet.name, "assets": count}

    def stored_revision(self) -> int:
        with self.database.reading() as connection:
            return int(fleets.get_fleet(connection, self.id).revision)

    def find_alerting(self) -> None:
        with self.database.reading() as connection:
            if (revision := fleets.get_fleet(connection, self.id).revision) != self.revision:
                self.alerting = {row[0].decode() for row in assets.critical_assets(connection, self.id)}
                self.revision = revision

    def probe(self) -> None:
        """Write as much as a batch of readings does, since a full disk may still take a little."""
        for content in (os.urandom(PROBE), None):
            with self.database.writing() as connection:
                fleets.update_fleet(connection, self.id, probe=content)

    @contextmanager
    def editing(
        self, names: Collection[str], *, create: bool = True
    ) -> Iterator[tuple[sa.Connection, dict[str, Asset]]]:
        """These assets, locked. What the block changes in them is saved as it ends."""
        fleet_id = self.id
        with self.database.writing() as connection:
            rows = assets.lock_assets(self.database, connection, fleet_id, names, create)
            held = list(map(asset_of, rows))
            alerting = {asset.name for asset in held if asset.standing.alert}
            yield connection, {asset.name: asset for asset in held}

            saved = [
                Saved(asset.id, asset.name, self._listed(asset), asset.distribution, standing)
                for asset, (_, _, before, _) in zip(held, rows, strict=True)
                if (standing := _encode(asset.as_kept())) != before
            ]
            assets.save_assets(self.database, connection, fleet_id, saved)
            self.save_closed(connection, held)
            now = {asset.name for asset in held if asset.standing.alert}
            revision = None if now == alerting else fleets.next_revision(connection, fleet_id)
        self.alerting |= now
        self.alerting -= {asset.name for asset in held} - now
        if revision == self.revision + 1:
            self.revision += 1

    def save_closed(self, connection: sa.Connection, held: Collection[Asset]) -> None:
        rows = [
            {"fleet_id": self.id, "asset_id": asset.id, "ended": time.time(), "cause": cause}
            | {"event_id": event_id, "notice": notice, "alert": _encode(alert)}
            for asset in held
            for alert, cause, event_id, notice in asset.closed
        ]
        events.put_episodes(connection, rows)
        for asset in held:
            asset.closed.clear()

    def deadlines(self, standing: Standing) -> tuple[float | None, float | None]:
        if standing.state in UNWATCHED:
            return None, None
        return standing.rhythm.deadlines(standing.position.at, self.least_silence)

    def _listed(self, asset: Asset) -> Listed:
        standing = asset.standing
        state, alert, prediction = standing.state, standing.alert, standing.prediction
        silent_at, overdue_at = self.deadlines(standing)
        watched = state not in UNWATCHED
        ruls = [known.rul for known in (alert, prediction) if known and watched]
        period, healthy = self.layout.period_seconds, self.spec.bins.healthy
        due = (
            due_at(prediction, standing.newest, period, healthy)
            if period and prediction and watched
            else None
        )
        return Listed(
            state=state,
            rank=0 if alert else RANKS[state],
            rul=ruls[-1] if ruls and state == "critical" else min(ruls, default=0),
            critical_at=alert.confirmed if alert else None,
            critical_rul=alert.rul if alert else None,
            refused_at=standing.refused_at if watched else None,
            silent_at=silent_at,
            overdue_at=overdue_at,
            newest=standing.position.at if period else None,
            seen=standing.newest if period else standing.rhythm.last,
            since=standing.critical_since if period else alert.since if alert else None,
            due=due,
            scored_by=standing.scored_by,
        )
