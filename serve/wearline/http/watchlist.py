"""What this replica last saw of each asset, and when.

No replica knows an asset's state, since any other may have scored it since. Each exposes the times of what
it saw, and the rules in helm/wearline/files/rules.yaml let the newest win.
"""

from collections import OrderedDict
from collections.abc import Iterator
from threading import Lock
from time import time

from msgspec import Struct
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from wearline.scoring.prediction import Prediction


class Verdict(Struct, frozen=True, gc=False):
    """Found critical with this RUL, or cleared if there is none."""

    at: float
    rul: float | None = None


class Sighting(Struct, frozen=True, gc=False):
    """An asset's last event, and its last verdict, which an inconclusive event leaves as it was."""

    at: float
    state: str
    rul: float | None
    verdict: Verdict | None


class Watchlist:
    """Holds `max_assets` assets. Past that it drops the one seen longest ago, and a critical one last.

    Critical assets that fill the list must not shut out the news that clears an alert, so the others always
    have room for a tenth as many. The event loop writes, and `collect` reads from another thread.
    """

    def __init__(self, max_assets: int) -> None:
        self.max_assets = max_assets
        self.unscraped = False
        self._reserve = max(max_assets // 10, 1)
        self._lock = Lock()
        self._critical: OrderedDict[str, Sighting] = OrderedDict()
        # Retirements, and clears of assets that were critical here, outrank the rest until they are scraped.
        self._released: OrderedDict[str, Sighting] = OrderedDict()
        self._rest: OrderedDict[str, Sighting] = OrderedDict()
        self._unnamed: Verdict | None = None
        self._dropped = {"critical": 0, "other": 0}

    def record(self, prediction: Prediction, conclusive: bool) -> None:
        """`conclusive` says that a prediction that is not critical is sure enough to clear an alert."""
        now, state, rul = time(), prediction.state, prediction.rul
        verdict = Verdict(now, rul) if state == "critical" else Verdict(now) if conclusive else None
        if prediction.asset_id:
            self._put(prediction.asset_id, now, state, rul, verdict)
        elif state == "critical":
            with self._lock:
                self._unnamed, self.unscraped = verdict, True

    def refuse(self, asset_id: str) -> None:
        self._put(asset_id, time(), "refused", None, None)

    def retire(self, asset_id: str) -> None:
        now = time()
        self._put(asset_id, now, "retired", None, Verdict(now))

    def _put(self, asset_id: str, now: float, state: str, rul: float | None, verdict: Verdict | None) -> None:
        critical, released, rest = self._critical, self._released, self._rest
        with self._lock:
            watched = critical.pop(asset_id, None) or released.pop(asset_id, None)
            before = watched or rest.pop(asset_id, None)
            if verdict is None and before is not None:
                verdict = before.verdict
            if verdict is not None and verdict.rul is not None:
                place = critical
            else:
                place = released if watched or state == "retired" else rest
            place[asset_id] = Sighting(now, state, rul, verdict)
            self.unscraped = True

            if len(critical) > self.max_assets:
                critical.popitem(last=False)
                self._dropped["critical"] += 1
            others = len(released) + len(rest)
            if others > self._reserve and others + len(critical) > self.max_assets:
                (rest or released).popitem(last=False)
                self._dropped["other"] += 1

    def collect(self) -> Iterator[Metric]:
        with self._lock:
            self._rest.update(self._released)
            self._released.clear()
            sightings = [*self._critical.items(), *self._rest.items()]
            unnamed, dropped = self._unnamed, dict(self._dropped)
            self.unscraped = False

        yield from _asset_families(sightings)
        if unnamed is not None:
            about = "critical prediction that had no asset_id."
            yield _gauge("unnamed_critical_timestamp_seconds", f"Time of the last {about}", unnamed.at)
            yield _gauge("unnamed_critical_rul", f"RUL of the last {about}", unnamed.rul)
        yield _gauge("watchlist_assets", "Assets that this replica holds.", len(sightings))
        yield _gauge("watchlist_max_assets", "The setting max_assets.", self.max_assets)
        drops = CounterMetricFamily("wearline_watchlist_dropped", "Assets dropped for room.", labels=["kind"])
        for kind, count in dropped.items():
            drops.add_metric([kind], count)
        yield drops


def _asset_families(sightings: list[tuple[str, Sighting]]) -> list[GaugeMetricFamily]:
    def family(name: str, about: str, *labels: str) -> GaugeMetricFamily:
        return GaugeMetricFamily(f"wearline_asset_{name}", about, labels=["asset_id", *labels])

    seen = family("seen_timestamp_seconds", "Time of the last prediction, refusal or retirement.", "state")
    rul = family("rul", "RUL, if the asset was last seen in a prediction.")
    critical = family("critical_timestamp_seconds", "Time of the last critical prediction, until cleared.")
    critical_rul = family("critical_rul", "RUL of that critical prediction.")
    cleared = family("cleared_timestamp_seconds", "Time of the last clearing prediction or retirement.")
    for asset_id, sighting in sightings:
        seen.add_metric([asset_id, sighting.state], sighting.at)
        if sighting.rul is not None:
            rul.add_metric([asset_id], sighting.rul)
        if (verdict := sighting.verdict) is None:
            continue
        if verdict.rul is None:
            cleared.add_metric([asset_id], verdict.at)
        else:
            critical.add_metric([asset_id], verdict.at)
            critical_rul.add_metric([asset_id], verdict.rul)
    return [seen, rul, critical, critical_rul, cleared]


def _gauge(name: str, about: str, value: float | None) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"wearline_{name}", about, value)
