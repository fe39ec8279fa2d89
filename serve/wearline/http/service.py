"""The state of the service, and what every protocol does with windows: score them, and record them."""

import re
from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import TypeVar
from urllib.parse import parse_qsl

from msgspec import Struct

from wearline.errors import BadInput, Forbidden, TooLarge, WearlineError
from wearline.fleet.ledger import Ledger
from wearline.fleet.verdict import Verdict
from wearline.http.access import Access, Headers
from wearline.http.decode import too_many_items
from wearline.http.metrics import Metrics
from wearline.http.recorder import Recorder
from wearline.http.scheduler import Scheduler
from wearline.http.settings import Settings
from wearline.http.sharing import SharedWrites
from wearline.limits import MAX_ITEMS, MAX_TRENDS
from wearline.scoring.prediction import Outcome
from wearline.window import Window

T = TypeVar("T")
Items = Iterable[Window | WearlineError]
JSON = ((b"content-type", b"application/json"),)
_JSON_START = re.compile(rb"(\xef\xbb\xbf)?\s*(\{|\[\s*([{\[]|\]\s*$))")  # and not a title in brackets


class Call(Struct):
    """A POST with its whole body."""

    path_parameters: dict[str, str]
    query: bytes
    headers: Headers
    body: bytes | bytearray

    def parameters(self) -> dict[str, str]:
        return dict(parse_qsl(self.query.decode("latin-1"), keep_blank_values=True))

    def is_json(self) -> bool:
        """curl labels JSON and files alike as a form, so without a telling type the first byte decides."""
        kind = self.headers.get(b"content-type", b"").lower()
        if kind.startswith(b"multipart/"):
            raise BadInput(
                "unreadable_file", "Send the file itself as the body, as `curl --data-binary @FILE` does."
            )
        return b"json" in kind or bool(_JSON_START.match(self.body))


class Reply(Struct):
    body: bytes
    headers: tuple[tuple[bytes, bytes], ...] = JSON
    status: int = 200

    def all_headers(self) -> tuple[tuple[bytes, bytes], ...]:
        return (
            self.headers
            if self.status == 204
            else (*self.headers, (b"content-length", b"%d" % len(self.body)))
        )


class Service:
    """`stopping` fails readiness."""

    def __init__(self, ledger: Ledger, access: Access, settings: Settings) -> None:
        self.predictor, self.spec, self.access, self.settings = (
            ledger.predictor,
            ledger.spec,
            access,
            settings,
        )
        self.scheduler = Scheduler(self.predictor, settings.max_waiting)
        self.recorder = Recorder(ledger, settings.max_assets)
        self.shared_writes = SharedWrites(self.recorder)
        self.metrics = Metrics(self.predictor)
        self.stopping = False

    def require_may_record(self, headers: Headers) -> None:
        if not self.access.may_record(headers):
            message = (
                "A web page of another origin may not change alerts. Send `record: false`, or set an API key."
            )
            raise Forbidden("cross_origin", message, field="record")

    async def score_one(self, window: Window | WearlineError, headers: Headers) -> Outcome:
        if isinstance(window, WearlineError):
            # An asset whose request cannot be read is not being watched either.
            if _is_recorded(window) and self.access.may_record(headers):
                self._note(window, self.recorder.judge(None, window))
            return window
        if record := window.options.record:
            self.require_may_record(headers)
        outcome = await self.scheduler.score(window)
        if record and (verdict := self._note(outcome, self.recorder.judge(window, outcome))):
            await self.recorder.settle([verdict])
        return outcome

    async def score_many(
        self, read: Callable[[], tuple[T, Items]], headers: Headers, *, dated: bool = False
    ) -> tuple[T, list[Outcome]]:
        """Parse and score on the worker. Nothing is recorded unless the whole call is answered.

        What `read` gives beside the windows comes back beside their outcomes.
        """

        def admitted(items: Items) -> Iterator[Window | WearlineError]:
            trends = 0
            for index, item in enumerate(items):
                if index >= MAX_ITEMS:
                    raise too_many_items()
                trends += isinstance(item, Window) and item.options.trend
                if trends > MAX_TRENDS:
                    message = f"At most {MAX_TRENDS} items of a batch may ask for a trend. Send it in parts."
                    raise TooLarge("batch_too_large", message, field="trend")
                if _is_recorded(item):
                    self.require_may_record(headers)
                yield item

        def score() -> tuple[T, list[tuple[Outcome, Verdict | None]]]:
            beside, items = read()
            return beside, [
                (
                    outcome,
                    self.recorder.judge(item if isinstance(item, Window) else None, outcome)
                    if _is_recorded(item)
                    else None,
                )
                for item, outcome in self.predictor.pairs(admitted(items), dated=dated)
            ]

        beside, scored = await self.scheduler.run(score)
        if urgent := [verdict for outcome, verdict in scored if verdict and self._note(outcome, verdict)]:
            await self.recorder.settle(urgent)
        return beside, [outcome for outcome, _ in scored]

    def _note(self, outcome: Outcome, verdict: Verdict) -> Verdict | None:
        """The verdict, if its reply has to wait for the store."""
        self.metrics.outcome(outcome.problem if isinstance(outcome, WearlineError) else outcome)
        return verdict if self.recorder.note(outcome.asset_id, verdict) else None


def _is_recorded(item: Window | WearlineError) -> bool:
    return item.options.record if isinstance(item, Window) else item.recorded and bool(item.asset_id)


Scorer = Callable[[Service, Call], Awaitable[Reply]]
