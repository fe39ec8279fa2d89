"""Storing readings: what is new is added, a copy changes nothing, and a different value is refused."""

import math
import secrets
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
import sqlalchemy as sa

from wearline.arrays import Ints
from wearline.checks.faults import OLDER_DATA
from wearline.chunks import chunks
from wearline.errors import NotFound, Problem, WearlineError, shorten
from wearline.fleet.items import Items
from wearline.fleet.judging import Change, Judge
from wearline.fleet.ledger import AT_ONCE, Ledger
from wearline.fleet.standing import Asset
from wearline.limits import MAX_ERRORS
from wearline.scoring.prediction import Prediction
from wearline.store import assets, fleets, readings
from wearline.store.readings import Reading

if TYPE_CHECKING:
    from wearline.files.sent import Sent  # which loads polars

Group = tuple[str, Ints]  # an asset, and its rows in what was sent
ROWS_AT_ONCE = 25_000


@dataclass
class Receipt:
    """`items` are JSON, an entry for each asset. Of the `refused` rows, the first have their `errors`."""

    stored: int = 0
    refused: int = 0
    items: list[bytes] = field(default_factory=list)
    errors: list[WearlineError] = field(default_factory=list)

    def refuse(self, error: WearlineError) -> None:
        self.refused += 1
        self.errors += [error] * (len(self.errors) < MAX_ERRORS)


def parts(sent: "Sent") -> Iterator[list[Group]]:
    """A transaction's worth each. An asset's rows stay together, so that it is judged on them all."""
    return chunks(sent.assets, lambda group: max(len(group[1]), ROWS_AT_ONCE // AT_ONCE), ROWS_AT_ONCE)


class Intake:
    def __init__(self, ledger: Ledger, judge: Judge) -> None:
        self.ledger, self.judge, self.layout = ledger, judge, ledger.layout
        self._channels: list[str] = []

    def write(
        self, sent: "Sent", groups: Sequence[Group], replace: bool, receipt: Receipt
    ) -> list[Prediction | Problem]:
        """Returns what was said of each asset whose readings changed."""
        ledger, rows, changes, stored = self.ledger, self._readings(sent, groups), [], 0
        errors: dict[str, list[WearlineError]] = {}
        with ledger.editing([name for name, _ in groups]) as (connection, held):
            for name, own in groups:
                sound = [(index, rows[index]) for index in own.tolist() if index in rows]
                change, conflicts = self._merge(connection, held[name], sound, replace)
                changes += [change] * bool(change.rows)
                stored += len(change.rows)
                if len(sound) - len(conflicts) < len(own):
                    errors[name] = [sent.error(index, name) for index in own[sent.faults[own] > 0].tolist()]
                    errors[name] += [self._conflict(sent, held[name], *conflict) for conflict in conflicts]
            new = ((change.asset.id, row) for change in changes for row in change.rows)
            readings.put_readings(ledger.database, connection, new)
            self.judge.rescore(connection, changes)
            for name, own in groups:
                if name in errors:
                    _note_unread(held[name], sent, own, errors[name])
        items = Items(ledger, 0)
        receipt.stored += stored
        for name, own in groups:
            item: dict[str, Any] = items.of(held[name])
            standing = held[name].standing
            if len(errors.get(name, ())) == len(own):
                item = msgspec.to_builtins(errors[name][0].failure())
            elif standing.alert and standing.clear and standing.position.since(standing.alert.position) <= 0:
                item["warnings"] = [*item.get("warnings", ()), OLDER_DATA]
            receipt.items.append(msgspec.json.encode(item))
            for error in errors.get(name, ()):
                receipt.refuse(error)
        said = (change.asset.standing.prediction or change.asset.standing.problem for change in changes)
        return [outcome for outcome in said if outcome]

    def remove(self, name: str, low: float, high: float) -> int:
        with self.ledger.editing([name], create=False) as (connection, held):
            if (asset := held.get(name)) is None:
                raise NotFound("unknown_asset", f"There is no asset {shorten(name)}.")
            standing, offset = asset.standing, asset.standing.lives.offset
            count, standing.last = readings.delete_readings(connection, asset.id, low + offset, high + offset)
            if count:
                standing.version, standing.combined_for = secrets.randbits(63), None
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

    def _readings(self, sent: "Sent", groups: Sequence[Group]) -> dict[int, Reading]:
        """The sound rows, by their index."""
        if None in (places := fleets.places_of(self._channels, self.layout, sent.names)):
            with self.ledger.database.writing() as connection:
                channels = fleets.add_channels(connection, self.ledger.id, self.layout, sent.names)
            self._channels, places = channels, fleets.places_of(channels, self.layout, sent.names)
        columns = [place or 0 for place in places]
        own = np.concatenate([rows for _, rows in groups])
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
    ) -> tuple[Change, list[tuple[int, int, float | str]]]:
        """The change, and for each row that conflicts its index, the channel's place and the stored value."""
        standing, last = asset.standing, -math.inf if asset.standing.last is None else asset.standing.last
        if standing.lives.restarts:
            sent = self._running_on(connection, asset, sent)
        known = readings.readings_at(connection, asset.id, {row.at for _, row in sent if row.at <= last})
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
            standing.last, standing.version = max(last, *changed), secrets.randbits(63)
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
        self, sent: "Sent", asset: Asset, index: int, place: int, stored: float | str
    ) -> WearlineError:
        channel, said = (
            self._channels[place][:40],
            shorten(stored) if isinstance(stored, str) else f"{stored:.15g}",
        )
        cause = f"{channel} is already stored as {said}. To change it, send replace=true"
        advice = (
            "" if self.layout.period_seconds else ". If the cycles began again, post an event with restart"
        )
        return sent.table.error(index, "reading_conflict", cause + advice, channel).about(asset.name)


def _note_unread(asset: Asset, sent: "Sent", own: Ints, errors: list[WearlineError]) -> None:
    """An asset is not being watched if its newest row could not be read."""
    standing, bad = asset.standing, own[sent.faults[own] > 0]
    at, newest = sent.at[bad] + standing.lives.offset, standing.position.at
    placed = at[[error.problem.code == "invalid_number" for error in errors[: len(bad)]]]
    unplaced = len(placed) < len(bad) == len(own)
    if unplaced or (len(placed) and (newest is None or placed.max() > newest)):
        standing.problem, standing.refused_at = (
            errors[len(bad) - 1].problem,
            standing.refused_at or time.time(),
        )
