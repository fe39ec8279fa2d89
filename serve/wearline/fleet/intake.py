"""Storing readings: what is new is added, a copy changes nothing, and a different value is refused."""

import math
import time
from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
import sqlalchemy as sa

from wearline.arrays import Ints
from wearline.checks.faults import OLDER_DATA
from wearline.errors import NotFound, Problem, WearlineError, shorten
from wearline.fleet.delivery import Delivery
from wearline.fleet.items import Items
from wearline.fleet.judging import Change, Judge
from wearline.fleet.ledger import AT_ONCE, Ledger
from wearline.fleet.standing import Asset
from wearline.scoring.prediction import Prediction
from wearline.store import assets, fleets, readings
from wearline.store.readings import Reading

if TYPE_CHECKING:
    from wearline.files.sent import Sent  # which loads polars

Conflict = tuple[int, int, float | str]  # a row's index, a channel's place, and the value that is stored
NO_ROWS: Ints = np.array([], int)
UNJUDGED = "none"  # in the place of the model that scored an asset, which has it scored again after a crash


class Taken(msgspec.Struct, frozen=True):
    """What came of an asset's `rows` in a delivery. It is `judged` if it has to be scored now."""

    delivery: Delivery
    rows: int
    change: Change
    conflicts: list[Conflict]
    unread: Ints
    judged: bool


class Intake:
    def __init__(self, ledger: Ledger, judge: Judge) -> None:
        self.ledger, self.judge, self.layout = ledger, judge, ledger.layout
        self._channels: list[str] = []

    def prepare(self, delivery: Delivery) -> Delivery:
        """Put its rows in the stored form, for which the fleet may need new channels."""
        delivery.rows = self._readings(delivery.sent, np.concatenate([rows for _, rows in delivery.groups]))
        return delivery

    def write(self, prepared: Sequence[Delivery]) -> list[Prediction | Problem]:
        """In one transaction. Returns what was said of each asset whose readings changed."""
        ledger, groups = self.ledger, [(each, *group) for each in prepared for group in each.groups]
        with ledger.editing([name for _, name, _ in groups]) as (connection, held):
            taken = [self._take(connection, each, held[name], own) for each, name, own in groups]
            new = ((own.change.asset.id, row) for own in taken for row in own.change.rows)
            readings.put_readings(ledger.database, connection, new)
            judged = [own.change for own in taken if own.judged]
            self.judge.rescore(connection, judged)
            for own in taken:
                if len(own.unread):
                    _note_unread(own.change.asset, own.delivery.sent, own.unread, own.rows)
        items = Items(ledger, 0)
        for own in taken:
            self._acknowledge(own, items.of(own.change.asset))
        said = (change.asset.standing.prediction or change.asset.standing.problem for change in judged)
        return list(filter(None, said))

    def _take(self, connection: sa.Connection, delivery: Delivery, asset: Asset, own: Ints) -> Taken:
        sound = [(index, delivery.rows[index]) for index in own.tolist() if index in delivery.rows]
        change, conflicts = self._merge(connection, asset, sound, delivery.replace)
        unread = own[delivery.sent.faults[own] > 0] if len(sound) < len(own) else NO_ROWS
        if change.rows and not delivery.complete:
            asset.standing.scored_by, asset.standing.combined_for = UNJUDGED, None
        judged = delivery.complete and bool(change.rows or asset.standing.scored_by == UNJUDGED)
        return Taken(delivery, len(own), change, conflicts, unread, judged)

    def _acknowledge(self, taken: Taken, item: dict[str, Any]) -> None:
        """Add the asset's item and errors to its sender's receipt."""
        sent, receipt = taken.delivery.sent, taken.delivery.receipt
        name, standing = taken.change.asset.name, taken.change.asset.standing
        receipt.stored += len(taken.change.rows)
        if count := len(taken.unread) + len(taken.conflicts):
            errors = chain(
                (sent.error(int(index), name) for index in taken.unread),
                (self._conflict(sent, name, *conflict) for conflict in taken.conflicts),
            )
            first = next(errors)
            receipt.refuse_many(chain([first], errors), count)
            item = msgspec.to_builtins(first.failure()) if count == taken.rows else item
        if "warnings" in item and standing.alert and standing.clear:
            item["warnings"] += [OLDER_DATA] * (standing.position.since(standing.alert.position) <= 0)
        if taken.delivery.complete:
            receipt.items.append(msgspec.json.encode(item))

    def remove(self, name: str, low: float, high: float) -> int:
        with self.ledger.editing([name], create=False) as (connection, held):
            if (asset := held.get(name)) is None:
                raise NotFound("unknown_asset", f"There is no asset {shorten(name)}.")
            standing, offset = asset.standing, asset.standing.lives.offset
            count, standing.last = readings.delete_readings(connection, asset.id, low + offset, high + offset)
            if count:
                standing.new_version(only_added=False)
                standing.combined_for = None
                standing.strays = tuple(at for at in standing.strays if not low <= at - offset <= high)
                self.judge.rescore(connection, [Change(asset, corrected=True)])
        return count

    def outdated(self) -> list[str]:
        """The assets that another model scored last, if this one was the last to start."""
        ledger = self.ledger
        with ledger.database.reading() as connection:
            ours = fleets.get_fleet(connection, ledger.id).model == ledger.model
            return assets.scored_by_others(connection, ledger.id, ledger.model, 20 * AT_ONCE) if ours else []

    def rescore(self, names: Sequence[str]) -> None:
        with self.ledger.editing(names, create=False) as (connection, held):
            outdated = (a for a in held.values() if a.standing.scored_by not in (None, self.ledger.model))
            self.judge.rescore(connection, [Change(asset, corrected=True) for asset in outdated])

    def _readings(self, sent: "Sent", own: Ints) -> dict[int, Reading]:
        """The sound rows, by their index."""
        if None in (places := fleets.places_of(self._channels, self.layout, sent.names)):
            with self.ledger.database.writing() as connection:
                channels = fleets.add_channels(connection, self.ledger.id, self.layout, sent.names)
            self._channels, places = channels, fleets.places_of(channels, self.layout, sent.names)
        columns = [place or 0 for place in places]
        own = own[sent.faults[own] == 0]
        numbers = np.full((len(own), max(columns, default=0) + 1), np.nan, "<f8")
        numbers[:, columns] = sent.numbers[own]
        packed = numbers.view(f"V{numbers.shape[1] * 8}")[:, 0].tolist()
        texts: list[bytes | None] = [None] * len(own)
        named = [columns[place] for place in sent.texts]
        for i, cells in enumerate(zip(*(text.gather(own) for text in sent.texts.values()), strict=True)):
            words = {place: cell for place, cell in zip(named, cells, strict=True) if cell is not None}
            texts[i] = msgspec.msgpack.encode(words) if words else None
        return dict(zip(own.tolist(), map(Reading, sent.at[own].tolist(), packed, texts), strict=True))

    def _merge(
        self, connection: sa.Connection, asset: Asset, sent: list[tuple[int, Reading]], replace: bool
    ) -> tuple[Change, list[Conflict]]:
        standing, last = asset.standing, -math.inf if asset.standing.last is None else asset.standing.last
        if standing.lives.restarts:
            sent = self._running_on(connection, asset, sent)
        earlier = {row.at for _, row in sent if row.at <= last}
        known = readings.readings_at(connection, asset.id, earlier) if earlier else {}
        changed, conflicts, corrected = {}, [], False
        for index, row in sent:
            if (old := known.get(row.at)) is not None:
                if old == row or (new := row.cells()).items() <= (cells := old.cells()).items():
                    continue
                differing = [place for place, cell in new.items() if cells.get(place, cell) != cell]
                if differing and not replace:
                    conflicts.append((index, differing[0], cells[differing[0]]))
                    continue
                row, corrected = (
                    Reading.of(row.at, cells | new),
                    corrected or bool(differing) or row.at == last,
                )
            known[row.at] = changed[row.at] = row
        change = Change(asset, corrected, list(changed.values()), standing.version)
        if changed:
            standing.last = max(last, *changed)
            standing.new_version(only_added=min(changed) > last)
        return change, conflicts

    def _running_on(
        self, connection: sa.Connection, asset: Asset, sent: list[tuple[int, Reading]]
    ) -> list[tuple[int, Reading]]:
        """Rows of an asset whose cycles restarted, without the copies of earlier lives' rows.

        A row that says little may equal an old one by chance, so it is no copy if it is the one that is due.
        """
        spec, (*earlier, offset) = self.ledger.spec, (0, *asset.standing.lives.restarts)
        old = readings.readings_at(
            connection,
            asset.id,
            {row.at + start for _, row in sent for start in earlier if row.at + start <= offset},
        )
        due, kept = max(offset, asset.standing.position.at or 0) - offset, []
        reach = (spec.course_limits.usual_gap + 1) * (self.layout.cycle_width or 1)
        for index, row in sent:
            alike = [old[row.at + start].cells() for start in earlier if row.at + start in old]
            copy = [cells for cells in alike if row.cells().items() <= cells.items()]
            telling = (
                not spec.limits.rows_repeat and copy and 2 * len(row.cells()) > len(self.layout.channels)
            )
            if not copy or not (telling or row.at > due + reach):
                kept.append((index, msgspec.structs.replace(row, at=row.at + offset)))
                due = max(due, row.at)
        return kept

    def _conflict(
        self, sent: "Sent", name: str, index: int, place: int, stored: float | str
    ) -> WearlineError:
        channel, said = (
            self._channels[place][:40],
            shorten(stored) if isinstance(stored, str) else f"{stored:.15g}",
        )
        cause = f"{channel} is already stored as {said}. To change it, send replace=true"
        advice = (
            "" if self.layout.period_seconds else ". If the cycles began again, post an event with restart"
        )
        return sent.table.error(index, "reading_conflict", cause + advice, channel).about(name)


def _note_unread(asset: Asset, sent: "Sent", bad: Ints, rows: int) -> None:
    """An asset is not being watched if its newest row could not be read. `bad` are among so many `rows`."""
    standing = asset.standing
    placed = np.array([code == "invalid_number" for code, *_ in sent.causes])[sent.faults[bad] - 1]
    at, newest = sent.at[bad[placed]] + standing.lives.offset, standing.position.at
    if len(at) < len(bad) == rows or (len(at) and (newest is None or at.max() > newest)):
        standing.problem = sent.error(int(bad[-1]), asset.name).problem
        standing.refused_at = standing.refused_at or time.time()
