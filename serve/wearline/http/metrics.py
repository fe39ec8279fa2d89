"""The Prometheus metrics. No label takes a caller's text, except the watchlist's asset id."""

from collections import defaultdict
from collections.abc import Iterator

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Info,
    ProcessCollector,
    disable_created_metrics,
)
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric

from wearline.checks.faults import REFUSAL_CODES, SETTLED_CODES, WARNING_CODES
from wearline.http.tallies import Tally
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
        self._requests = defaultdict[tuple[str, int], Tally](lambda: Tally(LATENCY_BUCKETS))
        self._states = dict.fromkeys(STATES, 0)
        self._rul = Tally([round(share * spec.bins.healthy, 2) for share in RUL_SHARES])
        registry.register(self)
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
                self._requests[route, status] = Tally(LATENCY_BUCKETS)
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
        self._requests[route, status].observe(seconds)

    def outcome(self, outcome: Outcome, rows: int) -> None:
        """Record what became of a window of so many rows."""
        if not isinstance(outcome, Prediction):
            self._refusals.labels(outcome.problem.code).inc()
            if outcome.asset_id:
                self.watchlist.refuse(outcome.asset_id)
            return
        self._states[outcome.state] += 1
        self._rul.observe(outcome.rul)
        if outcome.warnings:
            self._faulty.inc()
            for notice in outcome.warnings:
                self._faults.labels(notice.code, notice.channel or "").inc()
        settled = SETTLED_CODES if outcome.state == "healthy" else ()
        sound = rows >= self._enough_rows and all(notice.code in settled for notice in outcome.warnings)
        self.watchlist.record(outcome, sound and outcome.probabilities.critical < self._clears_below)

    def collect(self) -> Iterator[Metric]:
        by_route = ["route", "status"]
        requests = CounterMetricFamily("wearline_requests", "HTTP requests.", labels=by_route)
        about = "Time from a request's headers to its reply."
        latency = HistogramMetricFamily("wearline_request_duration_seconds", about, labels=by_route)
        for (route, status), tally in self._requests.copy().items():
            requests.add_metric([route, str(status)], sum(tally.counts))
            tally.add_to(latency, [route, str(status)])
        predictions = CounterMetricFamily("wearline_predictions", "Recorded predictions.", labels=["state"])
        for state, count in self._states.items():
            predictions.add_metric([state], count)
        rul = HistogramMetricFamily("wearline_rul", "RUL of recorded predictions, in the model's unit.")
        self._rul.add_to(rul)
        yield from (requests, latency, predictions, rul)
