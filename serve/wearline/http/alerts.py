"""The series that say which assets are in alert. The store decides, so every replica shows the same."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from prometheus_client.core import GaugeMetricFamily, Metric

from wearline.fleet.recording import UNNAMED
from wearline.fleet.verdict import Verdict
from wearline.fleet.views import Alerts


class AlertSeries:
    """`stored` is None if the store cannot be read. `unwritten` are critical verdicts that it lacks."""

    def __init__(self, stored: Alerts | None, unwritten: dict[str, Verdict], writable: bool) -> None:
        self.stored, self.unwritten, self.writable = stored, unwritten, writable

    def collect(self) -> Iterator[Metric]:
        stored = self.stored or Alerts([], [], [], None, False, {})
        critical = {name.decode(): (rul, at) for name, rul, at in stored.critical}
        critical |= {
            name: (v.prediction.rul, v.arrived) for name, v in self.unwritten.items() if v.prediction
        }
        unnamed = critical.pop(UNNAMED, stored.unnamed)
        for i, (name, about) in enumerate((("rul", "RUL"), ("timestamp_seconds", "Time"))):
            values = ((asset, both[i]) for asset, both in critical.items())
            yield _by_asset(
                f"critical_{name}", f"{about} of the last critical prediction.", "critical", values
            )
            if unnamed:
                about = f"{about} of the last critical prediction that had no asset_id."
                yield _gauge(f"unnamed_critical_{name}", about, ["kind"], [(["unnamed"], unnamed[i])])
        for kind, rows in (("refused", stored.refused), ("silent", stored.silent)):
            values = ((name.decode(), since) for name, since in rows)
            yield _by_asset(
                f"{kind}_timestamp_seconds", f"Since when the asset has been {kind}.", kind, values
            )
        yield _gauge(
            "assets", "Assets in the store.", ["state"], (([s], n) for s, n in stored.counts.items())
        )
        for name, about, value in (
            ("store_readable", "Whether this scrape could read the store.", self.stored is not None),
            ("store_writable", "Whether the store takes writes.", self.writable and self.stored is not None),
            ("alerts_truncated", "Whether more assets are in alert than are shown.", stored.over),
        ):
            yield GaugeMetricFamily(f"wearline_{name}", about, value)


def _by_asset(name: str, about: str, kind: str, values: Iterable[tuple[str, float]]) -> Metric:
    return _gauge(f"asset_{name}", about, ["asset_id", "kind"], (((asset, kind), v) for asset, v in values))


def _gauge(name: str, about: str, labels: list[str], samples: Iterable[tuple[Sequence[str], Any]]) -> Metric:
    family = GaugeMetricFamily(f"wearline_{name}", about, labels=labels)
    for values, value in samples:
        family.add_metric(values, value)
    return family
