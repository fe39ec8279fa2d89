"""From an asset's stored readings to the window of its present life, at a cost that goes by its periods."""

import math
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import accumulate, chain, pairwise

import numpy as np
import sqlalchemy as sa
from msgspec import Struct
from msgspec.structs import replace

from wearline.arrays import Floats, Ints
from wearline.files.periods import by_period, calendar_periods, number_periods
from wearline.fleet.ledger import Ledger
from wearline.fleet.levelling import levelled
from wearline.fleet.standing import Asset
from wearline.store import fleets, readings
from wearline.store.readings import Reading

# Readings in a period, on average, from which `number_periods` is sure to go by the calendar.
DENSE = 2.3
MOST_CACHED = 96 * 2**20  # bytes
ONE = np.ones(1, int)
ENTRY = 500  # bytes that an entry takes beside its arrays
Rows = tuple[Floats, Floats]  # times, and readings [row, channel]
NO_ROWS: Rows = np.empty(0), np.empty(0)


class History(Struct, frozen=True):
    """For each period of a life: its row of channels, its cycle, its last time, and its count of readings."""

    rows: Floats
    cycles: Ints
    times: Floats
    sizes: Ints

    def __getitem__(self, kept: slice | Ints) -> "History":
        return History(self.rows[kept], self.cycles[kept], self.times[kept], self.sizes[kept])


class Histories:
    """One that `keeps` what it works out is for the thread that writes."""

    def __init__(self, ledger: Ledger, *, keeps: bool) -> None:
        self.ledger, self.layout, self.keeps = ledger, ledger.layout, keeps
        self.has_periods = bool(self.layout.period_seconds or self.layout.cycle_width)
        self.codes = {i: cache(c.code) for i, c in enumerate(self.layout.channels) if c.values}
        self.places: list[int] = []
        self._cached: OrderedDict[int, tuple[object, Floats, Floats]] = OrderedDict()
        self._bytes = 0

    def as_rows(self, connection: sa.Connection, parts: Sequence[Sequence[Reading]]) -> list[Rows]:
        """Many assets' readings are converted at once, since each may have only one."""
        if not self.places:
            stored, names = fleets.get_fleet(connection, self.ledger.id).channels, self.layout.channels
            self.places = [p or 0 for p in fleets.places_of(stored, self.layout, [c.name for c in names])]
        times, values = self._arrays([*chain.from_iterable(parts)], None)
        return [(times[a:b], values[a:b]) for a, b in pairwise(accumulate(map(len, parts), initial=0))]

    def present(
        self,
        connection: sa.Connection,
        asset: Asset,
        changed: Rows | None = None,
        version: int | None = None,
    ) -> History | None:
        """None if the life has no readings. `changed`, oldest first, are those written since `version`."""
        standing, changed = asset.standing, changed or self.as_rows(connection, [[]])[0]
        after = None if standing.lives.after is None else self._period(standing.lives.after)
        first = None if after is None else after + 1
        key = f"{self.ledger.predictor.id.version} {after}"
        history = None
        if standing.combined_for == key:
            history = self._dense(connection, asset, first, changed[0])
        elif self.keeps:
            standing.combined_for = None
        if history is None:
            most = math.inf if standing.combined_for == key or not self.has_periods else readings.PAGE
            raw = self._raw(
                connection, asset, first, changed, standing.version if version is None else version, most
            )
            if raw is not None and not len(raw[0]):
                return None
            history = None if raw is None else self._sparse(*raw)
            if history is None or (self.has_periods and history.sizes.mean() > 2 * DENSE):
                self._forget(asset.id)
                standing.combined_for = key if self.keeps else None
                history = self._dense(connection, asset, first, None) or history
                history = history or self._sparse(*self._load(connection, asset, first))
        if after is not None:
            start = self._period(history.times[0]) - after
            history = replace(history, cycles=history.cycles - history.cycles[0] + start)
        history = self._without_strays(asset, history) if standing.strays and after is not None else history
        if history is None or not standing.lives.replaced:
            return history
        rows = levelled(self.ledger.predictor, history.rows, history.times, standing.lives.replaced)
        return replace(history, rows=rows)

    def _period(self, at: float) -> int:
        return int(calendar_periods(np.array([at]), self.layout)[0])

    def _start(self, period: int | None) -> float:
        """No later than its first reading."""
        size = self.layout.period_seconds or self.layout.cycle_width or 1
        return -math.inf if period is None else (period - (not self.layout.period_seconds)) * size - 1e-6

    def _arrays(self, rows: Sequence[Reading], first: int | None) -> Rows:
        """The times and readings [row, channel] of those from the period `first` on."""
        times = np.array([row.at for row in rows])
        with np.errstate(over="ignore"):
            values = readings.numbers_of(rows, max(self.places) + 1)[:, self.places].astype(np.float32)
        for channel, code in self.codes.items():
            cells = (row.cells().get(self.places[channel], "") for row in rows)
            values[:, channel] = [code(cell if isinstance(cell, str) else f"{cell:.15g}") for cell in cells]
        return self._since((times, np.ascontiguousarray(values)), first)

    def _since(self, rows: Rows, first: int | None) -> Rows:
        if first is None:
            return rows
        start = int(calendar_periods(rows[0], self.layout).searchsorted(first))
        return rows[0][start:], rows[1][start:]

    def _load(
        self, connection: sa.Connection, asset: Asset, first: int | None, low: float | None = None
    ) -> Rows:
        pages = readings.pages(connection, asset.id, self._start(first) if low is None else low)
        return _joined(*[self._arrays(page, first) for page in pages] or [self._arrays([], None)])

    def _raw(
        self,
        connection: sa.Connection,
        asset: Asset,
        first: int | None,
        changed: Rows,
        version: int,
        most: float,
    ) -> Rows | None:
        """Every reading of the life, unless there are `most` or more."""
        stamp, times, values = self._forget(asset.id)
        if stamp == (version, first) and not (len(changed[0]) and len(times) and changed[0][0] <= times[-1]):
            times, values = _joined((times, values), self._since(changed, first))
        elif len(times) and stamp in [(earlier, first) for earlier in asset.standing.added_to]:
            after = math.nextafter(times[-1], math.inf)  # another replica has stored some of those
            times, values = _joined((times, values), self._load(connection, asset, first, after))
        else:
            page = next(readings.pages(connection, asset.id, self._start(first)), [])
            if len(page) >= most:
                return None
            whole = len(page) < readings.PAGE
            times, values = self._arrays(page, first) if whole else self._load(connection, asset, first)
        if self.keeps:
            self._cached[asset.id] = (asset.standing.version, first), times, values
            self._bytes += times.nbytes + values.nbytes + ENTRY
            while self._bytes > MOST_CACHED:
                self._forget(next(iter(self._cached)))
        return times, values

    def _forget(self, asset_id: int) -> tuple[object, Floats, Floats]:
        stamp, times, values = self._cached.pop(asset_id, (None, *NO_ROWS))
        self._bytes -= times.nbytes + values.nbytes + ENTRY * (stamp is not None)
        return stamp, times, values

    def _sparse(self, times: Floats, values: Floats) -> History:
        if not self.has_periods:
            return History(values, times.astype(np.int64), times, ONE.repeat(len(times)))
        cycles, starts, rows = by_period(values, number_periods(times, self.layout), self.layout)
        stops = np.append(starts[1:], len(times))
        return History(rows, cycles, times[stops - 1], stops - starts)

    def _dense(
        self, connection: sa.Connection, asset: Asset, first: int | None, changed: Floats | None
    ) -> History | None:
        """From stored periods, of which those with times `changed`, or all, are redone. None if sparse."""
        known = {} if changed is None else readings.get_periods(connection, asset.id)
        touched = [] if changed is None else np.unique(calendar_periods(changed, self.layout)).tolist()
        spans = (
            [(first, None)] if changed is None else [(n, n) for n in touched if first is None or n >= first]
        )
        fresh = {n: row for span in spans for n, row in self._combined(connection, asset, *span)}
        if self.keeps:
            readings.put_periods(self.ledger.database, connection, asset.id, fresh, changed is None)
        if not (found := sorted((known | fresh).items())):
            return None
        times, sizes, rows = zip(*(row for _, row in found), strict=True)
        if sum(sizes) <= DENSE * len(sizes):
            return None
        cycles = np.array([number for number, _ in found])
        cycles -= cycles[0] - 1 if self.layout.period_seconds else 0
        combined = np.frombuffer(b"".join(rows), "<f4").reshape(len(rows), -1)
        return History(combined, cycles, np.array(times), np.array(sizes))

    def _combined(
        self, connection: sa.Connection, asset: Asset, first: int | None, last: int | None
    ) -> Iterable[tuple[int, tuple[float, int, bytes]]]:
        """A page's last period waits for the next page, which may hold more of it."""
        times, values = self._arrays([], None)
        high = math.inf if last is None else self._start(last + 1) + 2e-6
        for page in chain(readings.pages(connection, asset.id, self._start(first), high), [[]]):
            times, values = _joined((times, values), self._arrays(page, first))
            numbers = calendar_periods(times, self.layout)
            if done := int(numbers.searchsorted(numbers[-1])) if page and len(times) else len(times):
                periods, starts, rows = by_period(values[:done], numbers[:done], self.layout)
                stops = [*starts[1:].tolist(), done]
                for number, start, stop, row in zip(
                    periods.tolist(), starts.tolist(), stops, rows, strict=True
                ):
                    if last is None or number <= last:
                        yield number, (float(times[stop - 1]), stop - start, row.tobytes())
                times, values = times[done:], values[done:]

    def _without_strays(self, asset: Asset, history: History) -> History | None:
        """A mistyped row of an earlier life lies in this one, which may be too short to show it up."""
        kept = np.flatnonzero(~np.isin(history.times, asset.standing.strays))
        if not len(kept):
            return None
        apart = len(kept) == kept[-1] + 1 < len(history.times) and (
            history.cycles[len(kept)] - history.cycles[kept[-1]]
            > self.ledger.spec.course_limits.usual_gap + 1
        )
        return history[kept] if apart else history


def _joined(*parts: Rows) -> Rows:
    times, values = zip(*parts, strict=True)
    return np.concatenate(times), np.concatenate(values)
