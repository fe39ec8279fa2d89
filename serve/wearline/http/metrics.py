"""The metrics that a replica counts for itself. No label takes a caller's text."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Info,
    ProcessCollector,
    disable_created_metrics,
)
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric

from wearline.checks.faults import REFUSAL_CODES, WARNING_CODES
from wearline.errors import Problem
from wearline.http.tallies import Tally
from wearline.model.spec import STATES
from wearline.scoring.prediction import Prediction
from wearline.scoring.predictor import Predictor

LATENCY_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
RUL_SHARES = (0.04, 0.08, 0.16, 0.24, 0.4, 0.6, 0.8, 1)  # of the healthy threshold
SCORING_ROUTES = ("/predict", "/predict/batch", "/v2/models/{name}/infer", "/readings", "/api/v2/write")


class Metrics:
    def __init__(self, predictor: Predictor) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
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

    def outcomes(self, outcomes: Iterable[Prediction | Problem]) -> None:
        for outcome in outcomes:
            self.outcome(outcome)

    def outcome(self, outcome: Prediction | Problem) -> None:
        if isinstance(outcome, Problem):
            if outcome.code in REFUSAL_CODES:
                self._refusals.labels(outcome.code).inc()
            return
        self._states[outcome.state] += 1
        self._rul.observe(outcome.rul)
        if outcome.warnings:
            self._faulty.inc()
            for notice in outcome.warnings:
                self._faults.labels(notice.code, notice.channel or "").inc()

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
