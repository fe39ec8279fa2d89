"""When and where windows are scored, and how much work may wait."""

import asyncio
from collections import deque
from collections.abc import Callable, Sized
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from wearline.errors import Overloaded, WearlineError
from wearline.limits import MAX_BODY
from wearline.scoring.prediction import Outcome
from wearline.scoring.predictor import Predictor
from wearline.window import Window

T = TypeVar("T")
SMALL_BODY = 2**18  # bytes that the event loop parses and scores itself, in about a millisecond
SMALL_NUMBERS = 2**15
MOST_JOBS = 32
QUIET_TURNS = 2  # of the event loop: a request is read in one, and reaches us in the next
TURN = 3 * SMALL_BODY  # bytes of bodies that are parsed and scored in one turn, which a probe has to wait for
LEAST_SHARE = TURN // 32  # past so many windows, sharing a call gains little


class Scheduler:
    """Small requests are scored on the event loop, together with any others that have already arrived.

    Everything else queues for one worker thread, so it delays neither them nor the probes.
    """

    def __init__(self, predictor: Predictor, max_waiting: int) -> None:
        self.predictor, self.max_waiting = predictor, max_waiting
        self._unparsed = deque[tuple[int, asyncio.Future[None]]]()
        self._waiting: list[tuple[Window, asyncio.Future[Outcome]]] = []
        self._worker = ThreadPoolExecutor(1, "wearline-worker")
        self.under_way: Sized = ()  # the requests that the server has begun
        self._jobs = self._last_count = self._coming = self._spent = 0
        self._gathering = False
        # Small and large bodies have a budget each, so a flood of large ones leaves room for the small.
        self._free = {False: MAX_BODY, True: 2 * MAX_BODY + SMALL_BODY}

    def reserve(self, held: int, wanted: int) -> None:
        """Change a body's claim on memory from `held` bytes to `wanted`."""
        self._free[held > SMALL_BODY] += held
        if wanted > self._free[wanted > SMALL_BODY]:
            self._free[held > SMALL_BODY] -= held
            raise overloaded()
        self._free[wanted > SMALL_BODY] -= wanted

    def expects(self) -> bool:
        """Called at a request's headers, to shed it cheaply. Others that came in this turn count too."""
        room = self._has_room(self._coming)
        self._coming += room and self._gathering
        return room

    async def admit(self, size: int) -> None:
        """Called before a body is parsed, which waits for a later turn if this one has enough."""
        self._coming, share = max(0, self._coming - 1), min(max(size, LEAST_SHARE), SMALL_BODY)
        if not self._has_room(0):
            raise overloaded()
        if self._spent < TURN:
            self._spent += share
        else:
            self._unparsed.append((share, turn := self._start_gathering().create_future()))
            await turn

    def _has_room(self, coming: int) -> bool:
        return len(self._unparsed) + len(self._waiting) + coming < self.max_waiting

    async def score(self, window: Window) -> Outcome:
        """A lone caller is answered at once."""
        if window.options.explain or window.options.trend or window.readings.size > SMALL_NUMBERS:
            return await self.run(lambda: self.predictor.score([window])[0])
        if len(self.under_way) == 1 == self._last_count:
            self._spent = 0
            return self.predictor.score([window])[0]
        future: asyncio.Future[Outcome] = self._start_gathering().create_future()
        self._waiting.append((window, future))
        return await future

    async def run(self, job: Callable[[], T]) -> T:
        if self._jobs >= MOST_JOBS:
            raise overloaded()
        self._jobs += 1
        try:
            outcome = await asyncio.get_running_loop().run_in_executor(self._worker, _caught, job)
        finally:
            self._jobs -= 1
        if isinstance(outcome, WearlineError):
            raise outcome.copy()
        return outcome[0]

    def _start_gathering(self) -> asyncio.AbstractEventLoop:
        loop = asyncio.get_running_loop()
        if not self._gathering:
            self._gathering = True
            loop.call_soon(self._gather, loop, 0, 0)
        return loop

    def _gather(self, loop: asyncio.AbstractEventLoop, seen: int, quiet_turns: int) -> None:
        """Let the loop turn until nothing more has arrived. It never sleeps, so nobody waits for a timer."""
        count, self._coming = len(self._waiting), 0
        quiet_turns = quiet_turns + 1 if count == seen else 0
        if quiet_turns < QUIET_TURNS and self._spent < TURN:
            loop.call_soon(self._gather, loop, count, quiet_turns)
            return
        self._last_count, self._spent, self._gathering = count, 0, False
        self._score_waiting()
        while self._unparsed and self._spent < TURN:
            share, turn = self._unparsed.popleft()
            if not turn.cancelled():
                self._spent += share
                turn.set_result(None)
        if self._spent:
            self._start_gathering()

    def _score_waiting(self) -> None:
        waiting, self._waiting = self._waiting, []
        if not waiting:
            return
        try:
            outcomes = self.predictor.score([window for window, _ in waiting])
        except Exception as error:
            for _, future in waiting:
                future.set_exception(error)
            return
        for (_, future), outcome in zip(waiting, outcomes, strict=True):
            if not future.cancelled():
                future.set_result(outcome)


def _caught(job: Callable[[], T]) -> tuple[T] | WearlineError:
    """An error raised through a future forms a cycle with its frames, which would keep the body alive."""
    try:
        return (job(),)
    except WearlineError as error:
        return error.about(None)


def overloaded() -> Overloaded:
    return Overloaded("overloaded", "Too much work is waiting. Retry after a second.")
