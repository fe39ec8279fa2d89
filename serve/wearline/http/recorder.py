"""Between the event loop and the store: its threads, its health, and the verdicts that wait for it."""

import asyncio
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from wearline.checks.faults import OLDER_DATA
from wearline.chunks import chunks
from wearline.errors import StoreDown, WearlineError
from wearline.fleet.intake import Intake
from wearline.fleet.judging import Judge
from wearline.fleet.ledger import Ledger
from wearline.fleet.logbook import Logbook
from wearline.fleet.recording import UNNAMED, record
from wearline.fleet.verdict import Verdict
from wearline.http.logs import log, log_fault
from wearline.scoring.prediction import Outcome
from wearline.window import Window

T = TypeVar("T")
TICK = 0.4  # seconds between writes of the verdicts that no reply waits for
PATIENCE = 3  # seconds that a prediction or a scrape waits for the store
LOST_AFTER = 5  # seconds without an answer, after which the store counts as down
RESCORE_EVERY = 5  # seconds
RESCORED_AT_ONCE = 100
BACKLOG = 20_000  # verdicts waiting, from which every reply waits too
UNNAMED_HOLDS = 3600  # seconds for which an alert with no id is sure to stand
MOST_WAITING = 8  # verdicts of one asset, while the store is down


class Recorder:
    """One thread writes, in the order of asking. Only the event loop touches the rest."""

    def __init__(self, ledger: Ledger, most_assets: int) -> None:
        self.ledger, self.most_assets, judge = ledger, most_assets, Judge(ledger)
        self.intake, self.logbook = Intake(ledger, judge), Logbook(ledger, judge)
        self.readable = self.writable = ledger.attached
        self._writer, self._watcher = (
            ThreadPoolExecutor(1, f"wearline-{name}") for name in ("writer", "watcher")
        )
        self._readers = ThreadPoolExecutor(3, "wearline-reader")
        self._waiting: dict[str, list[Verdict]] = {}
        self._being_written: dict[str, list[Verdict]] = {}
        self._flushing = asyncio.Lock()
        self._flushes: set[asyncio.Task[None]] = set()
        self._next_flush: asyncio.Task[None] | None = None
        self._pending: set[asyncio.Future[Any]] = set()
        self._queued = 0
        self._revision = ledger.revision

    def judge(self, window: Window | None, outcome: Outcome) -> Verdict:
        """Any thread may call this."""
        return self.ledger.verdicts.of(window, outcome, time.time(), outcome.asset_id in self.ledger.alerting)

    def note(self, asset_id: str | None, verdict: Verdict) -> bool:
        """Queue it. Returns whether the reply has to `settle` it first."""
        ledger, name = self.ledger, asset_id or UNNAMED
        alerting = name in ledger.alerting if name else verdict.arrived - ledger.unnamed_at < UNNAMED_HOLDS
        if not (name or verdict.critical):
            return False
        if (own := self._waiting.get(name)) is not None:
            own.append(verdict)
            if not self.writable:
                _thin(own)
        elif self.writable or len(self._waiting) < self.most_assets * (1 + verdict.critical):
            self._waiting[name] = [verdict]
        self._queued += 1
        # Another replica may have ended the alert a moment ago.
        urgent = alerting != verdict.critical or (verdict.critical and ledger.database.shared)
        return urgent or not self.writable or self._queued > BACKLOG

    async def settle(self, verdicts: Sequence[Verdict]) -> None:
        """Wait a while for these to be written, and have their predictions say how that went."""
        if self.writable:
            await self.catch_up()
        for verdict in verdicts:
            verdict.late = not verdict.written
            if (prediction := verdict.prediction) and verdict.late:
                prediction.recorded = False
            elif prediction and verdict.older:
                prediction.warnings = [*prediction.warnings, OLDER_DATA]

    async def catch_up(self) -> None:
        """Wait a while for all verdicts so far to be written. All who wait share the next write."""
        if self.readable and (self._waiting or self._being_written):
            if self._next_flush is None:
                self._next_flush = asyncio.create_task(self._flush_for_all())
                self._flushes.add(self._next_flush)
                self._next_flush.add_done_callback(self._flushes.discard)
            await asyncio.wait([self._next_flush], timeout=PATIENCE)

    def unwritten(self) -> dict[str, Verdict]:
        """The critical verdicts whose replies could not wait for the store."""
        batches = (*self._being_written.items(), *self._waiting.items())
        return {name: v for name, own in batches for v in own if v.critical and v.late and not v.written}

    async def write(self, job: Callable[[], T]) -> T:
        """After the verdicts so far, so that nothing overtakes them."""
        await self._flush()
        return await self._write(job)

    async def read(self, job: Callable[[], T]) -> T:
        await self.catch_up()
        return await self._run(self._readers, job)

    async def keep_up(self) -> None:
        """For as long as the service runs."""
        await asyncio.gather(
            _repeat(self._watch, TICK), _repeat(self._save, TICK), _repeat(self._rescore, RESCORE_EVERY)
        )

    async def _watch(self) -> None:
        """See that the store is still there, and whether another replica has changed an alert."""

        def look() -> int:
            if not self.ledger.attached:
                log.info("store", extra={"fields": self.ledger.attach()})
            return self.ledger.stored_revision()

        looking = asyncio.get_running_loop().run_in_executor(self._watcher, look)
        await asyncio.wait([looking], timeout=LOST_AFTER)
        if not looking.done() or looking.exception():
            self.readable = self.writable = False
            for future in self._pending:
                future.cancel()
        self._revision, self.readable = await looking, True

    async def _save(self) -> None:
        if self.readable and self._revision != self.ledger.revision:
            await self._run(self._writer, self.ledger.find_alerting)
        if self.readable and not self.writable:
            await self._write(self.ledger.probe)
            await self._flush()
            self.writable = True
            log.info("the store works")
        await self._flush()

    async def _rescore(self) -> None:
        while self.writable and (names := await self._run(self._readers, self.intake.outdated)):
            for part in chunks(names, lambda _: 1, RESCORED_AT_ONCE):
                await self._write(partial(self.intake.rescore, part))

    async def _flush_for_all(self) -> None:
        async with self._flushing:
            self._next_flush = None
            with suppress(StoreDown):
                await self._write_waiting()

    async def _flush(self) -> None:
        async with self._flushing:
            await self._write_waiting()

    async def _write_waiting(self) -> None:
        if not self._waiting:
            return
        batch = self._being_written = self._waiting
        self._waiting, self._queued = {}, 0
        try:
            await self._write(partial(record, self.ledger, batch))
        except StoreDown:
            unwritten = {
                name: kept for name, own in batch.items() if (kept := [v for v in own if not v.written])
            }
            for name, own in self._waiting.items():
                unwritten[name] = unwritten.get(name, []) + own
            self._waiting = unwritten
            raise
        finally:
            self._being_written = {}

    async def _write(self, job: Callable[[], T]) -> T:
        try:
            return await self._run(self._writer, job)
        except StoreDown:
            self.writable = False
            raise

    async def _run(self, threads: Executor, job: Callable[[], T]) -> T:
        """A job that hangs with the store is given up, though it may yet take effect."""
        if not self.readable:
            raise StoreDown
        future = asyncio.get_running_loop().run_in_executor(threads, job)
        self._pending.add(future)
        try:
            await asyncio.wait([future])
        finally:
            self._pending.discard(future)
            future.cancel()
        if future.cancelled():
            raise StoreDown
        return future.result()


def _thin(own: list[Verdict]) -> None:
    """The oldest that is not critical gives way, or else the oldest but one."""
    while len(own) > MOST_WAITING:
        del own[next((i for i, other in enumerate(own[:-1]) if not other.critical), 1)]


async def _repeat(step: Callable[[], Any], seconds: float) -> None:
    said = None
    while True:
        try:
            await step()
        except StoreDown:
            pass  # the store has logged why
        except WearlineError as error:
            if str(error) != said:
                log.error(said := str(error))
        except Exception as error:
            log_fault("store", error)
        await asyncio.sleep(seconds)
