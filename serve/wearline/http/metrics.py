"""The Prometheus metrics. No label takes a caller's text, except the watchlist's asset id."""

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    Info,
    ProcessCollector,
    disable_created_metrics,
)

from wearline.checks.faults import REFUSAL_CODES, SETTLED_CODES, WARNING_CODES
from wearline.http.watchlist import Watchlist
from wearline.model.spec import STATES
from wearline.scoring.distribution import NEVER_HEALTHY
from wearline.scoring.prediction import Outcome, Prediction
from wearline.scoring.predictor import Predictor

LATENCY_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
RUL_SHARES = (0.04, 0.08, 0.16, 0.24, 0.4, 0.6, 0.8, 1)  # of the healthy threshold
SCORING_ROUTES = ("/predict", "/predict/batch", "/v2/models/{name}/infer")


class Metrics:
    def __init__(self, predictor: Predictor, watchlist: Watchlist) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.watchlist = watchlist
        self.registry = registry = CollectorRegistry()
        registry.register(watchlist)
        ProcessCollector(registry=registry)
        spec = predictor.spec
        Info("wearline_model", "The model being served.", registry=registry).info(
            {"name": predictor.id.name, "version": predictor.id.version, "rul_unit": spec.rul_unit}
        )
        by_route = ["route", "status"]
        self._requests = Counter("wearline_requests", "HTTP requests.", by_route, registry=registry)
        self._latency = Histogram(
            "wearline_request_duration_seconds",
            "Time from a request's headers to its reply.",
            by_route,
            buckets=LATENCY_BUCKETS,
            registry=registry,
        )
        self._routes: dict[tuple[str, int], tuple[Counter, Histogram]] = {}
        predictions = Counter("wearline_predictions", "Recorded predictions.", ["state"], registry=registry)
        self._states = {state: predictions.labels(state) for state in STATES}
        self._rul = Histogram(
            "wearline_rul",
            "RUL of recorded predictions, in the model's unit.",
            buckets=[round(share * spec.bins.healthy, 2) for share in RUL_SHARES],
            registry=registry,
        )
        self._refusals = Counter(
            "wearline_refusals", "Recorded windows refused.", ["code"], registry=registry
        )
        self._faulty = Counter(
            "wearline_faulty_windows", "Recorded predictions with warnings.", registry=registry
        )
        self._faults = Counter(
            "wearline_sensor_faults",
            "Warnings on recorded predictions.",
            ["code", "channel"],
            registry=registry,
        )
        self._enough_rows = spec.baseline_rows // 2
        # Far below where an alert starts, so that an asset that hovers there pages once.
        self._clears_below = min(NEVER_HEALTHY, predictor.critical_threshold / 10)

        # A series that first appears at 1 shows no increase, so those that alerts read start at 0.
        for route in SCORING_ROUTES:
            for status in (200, 500, 503):
                self._series(route, status)
        for code in REFUSAL_CODES:
            self._refusals.labels(code)
        for code in WARNING_CODES:
            for channel in (
                [c.name for c in spec.layout.channels if c.role != "unused"]
                if code.startswith("sensor")
                else [""]
            ):
                self._faults.labels(code, channel)

    def request(self, route: str, status: int, seconds: float) -> None:
        count, latency = self._routes.get((route, status)) or self._series(route, status)
        count.inc()
        latency.observe(seconds)

    def outcome(self, outcome: Outcome, rows: int) -> None:
        """Record what became of a window of so many rows."""
        if not isinstance(outcome, Prediction):
            self._refusals.labels(outcome.problem.code).inc()
            if outcome.asset_id:
                self.watchlist.refuse(outcome.asset_id)
            return
        self._states[outcome.state].inc()
        self._rul.observe(outcome.rul)
        if outcome.warnings:
            self._faulty.inc()
            for notice in outcome.warnings:
                self._faults.labels(notice.code, notice.channel or "").inc()
        settled = SETTLED_CODES if outcome.state == "healthy" else ()
        sound = rows >= self._enough_rows and all(notice.code in settled for notice in outcome.warnings)
        self.watchlist.record(outcome, sound and outcome.probabilities.critical < self._clears_below)

    def _series(self, route: str, status: int) -> tuple[Counter, Histogram]:
        self._routes[route, status] = (
            self._requests.labels(route, status),
            self._latency.labels(route, status),
        )
        return self._routes[route, status]
