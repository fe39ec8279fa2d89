"""Counts that every request adds to. The library's own take a lock each time, which one writer can spare."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate

from prometheus_client.core import HistogramMetricFamily
from prometheus_client.utils import floatToGoString


class Tally:
    """A histogram that only the event loop writes to."""

    def __init__(self, bounds: Sequence[float]) -> None:
        self.bounds, self.counts, self.total = [*bounds, float("inf")], [0] * (len(bounds) + 1), 0.0

    def observe(self, value: float) -> None:
        self.counts[bisect_left(self.bounds, value)] += 1
        self.total += value

    def add_to(self, family: HistogramMetricFamily, labels: Sequence[str] = ()) -> None:
        names = map(floatToGoString, self.bounds)
        family.add_metric(labels, list(zip(names, accumulate(self.counts), strict=True)), self.total)
