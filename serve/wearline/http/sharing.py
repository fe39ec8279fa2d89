"""Small calls that store readings, which share a transaction when they come together."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from wearline.errors import Problem, StoreDown, WearlineError
from wearline.fleet.delivery import Delivery, together
from wearline.http.recorder import Recorder
from wearline.scoring.prediction import Prediction

MOST_CALLS = 64
Outcomes = list[Prediction | Problem]


@dataclass
class _Call:
    read: Callable[[], Iterable[Delivery]]
    taken: bool = False
    error: Exception | None = None


class SharedWrites:
    """The first in line writes for all who wait. They are read there too, so that a line can form."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder, self._turn, self._waiting = recorder, asyncio.Lock(), list[_Call]()

    async def write(self, read: Callable[[], Iterable[Delivery]]) -> Outcomes:
        """Returns once these are stored. The outcomes of all go to the call that wrote them."""
        self._waiting.append(call := _Call(read))
        outcomes: Outcomes = []
        async with self._turn:
            while not call.taken:
                calls, self._waiting = self._waiting[:MOST_CALLS], self._waiting[MOST_CALLS:]
                failure: Exception | None = StoreDown()
                try:
                    outcomes += await self.recorder.write(partial(self._store, calls))
                    failure = None
                except Exception as error:
                    failure = error
                finally:
                    for each in calls:
                        each.taken, each.error = True, each.error or failure
        if call.error:
            raise call.error.copy() if isinstance(call.error, WearlineError) else call.error
        return outcomes

    def _store(self, calls: list[_Call]) -> Outcomes:
        intake, prepared = self.recorder.intake, list[Delivery]()
        for call in calls:
            try:
                prepared += [*map(intake.prepare, call.read())]
            except StoreDown:
                raise
            except Exception as error:  # which is no concern of the others
                call.error = error
        return [outcome for run in together(prepared) for outcome in intake.write(run)]
