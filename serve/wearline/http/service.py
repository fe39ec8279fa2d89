"""The state of the service, and what every protocol does with windows: score them, and record them."""

from collections.abc import Awaitable, Callable, Iterable, Iterator

from msgspec import Struct

from wearline.errors import Forbidden, Overloaded, TooLarge, WearlineError
from wearline.http.access import Access, Headers
from wearline.http.decode import too_many_items
from wearline.http.metrics import Metrics
from wearline.http.scheduler import Scheduler
from wearline.http.settings import Settings
from wearline.http.watchlist import Watchlist
from wearline.limits import MAX_ITEMS, MAX_TRENDS
from wearline.scoring.prediction import Outcome
from wearline.scoring.predictor import Predictor
from wearline.window import Window

JSON = ((b"content-type", b"application/json"),)


class Call(Struct):
    """A POST with its whole body."""

    path_parameters: dict[str, str]
    query: bytes
    headers: Headers
    body: bytes | bytearray


class Reply(Struct):
    body: bytes
    headers: tuple[tuple[bytes, bytes], ...] = JSON
    status: int = 200


class Service:
    """`stopping` fails readiness. `closed`, after the last scrape, turns away what no alert would see."""

    def __init__(self, predictor: Predictor, settings: Settings) -> None:
        self.predictor, self.spec, self.settings = predictor, predictor.spec, settings
        self.access = Access(settings)
        self.scheduler = Scheduler(predictor, settings.max_waiting)
        self.watchlist = Watchlist(settings.max_assets)
        self.metrics = Metrics(predictor, self.watchlist)
        self.stopping = self.closed = False
        self.scoring = 0  # calls that have been let in and not yet answered

    def require_may_record(self, headers: Headers) -> None:
        if not self.access.may_record(headers):
            message = (
                "A web page of another origin may not change alerts. Send `record: false`, or set an API key."
            )
            raise Forbidden("cross_origin", message, field="record")

    def require_open(self) -> None:
        if self.closed:
            raise Overloaded("stopping", "This replica is stopping. Retry, and another will answer.")

    async def score_one(self, window: Window, headers: Headers) -> Outcome:
        if window.options.record:
            self.require_may_record(headers)
        outcome = await self.scheduler.score(window)
        if window.options.record:
            self.metrics.outcome(outcome, len(window.readings))
        return outcome

    async def score_many(
        self, items: Callable[[], Iterable[Window | WearlineError]], headers: Headers
    ) -> list[Outcome]:
        """Parse and score on the worker. Nothing is recorded unless the whole call is answered."""
        recorded: dict[int, int] = {}

        def admitted() -> Iterator[Window | WearlineError]:
            trends = 0
            for index, item in enumerate(items()):
                if index >= MAX_ITEMS:
                    raise too_many_items()
                if isinstance(item, Window):
                    trends += item.options.trend
                    if trends > MAX_TRENDS:
                        message = (
                            f"At most {MAX_TRENDS} items of a batch may ask for a trend. Send it in parts."
                        )
                        raise TooLarge("batch_too_large", message, field="trend")
                    if item.options.record:
                        self.require_may_record(headers)
                        recorded[index] = len(item.readings)
                yield item

        outcomes = await self.scheduler.run(lambda: list(self.predictor.stream(admitted())))
        for index, rows in recorded.items():
            self.metrics.outcome(outcomes[index], rows)
        return outcomes


Scorer = Callable[[Service, Call], Awaitable[Reply]]
