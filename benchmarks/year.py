"""A year of a synthetic plant's pumps, through `POST /readings`, the chart's rules and a real Prometheus.

A pump that fails is replaced the next day, and half of those in alert are overhauled after 10 to 30 days.
Gateways go quiet and then send what they held, calls are repeated, and the service is killed and stays down.
"""

import argparse
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import yaml

from benchmarks import report
from examples.make_pumps import HEADER, pump_rows
from tests.deploy.chart import RULES
from tests.deploy.monitoring import METRICS_KEY, Monitoring
from tests.deploy.programs import eventually, free_address
from tests.serving import running
from wearline import Predictor

PUMPS, DAYS, START = 80, 365, date(2025, 1, 1)
QUIET, REPEATED, KILLED = 0.004, 0.1, 0.02  # chances a day: of a pump, of a call, and of the service


@dataclass
class Pump:
    """`rows` are of its present life, by day, which ends on the day `fails`."""

    name: str
    rows: dict[int, dict[str, object]] = field(default_factory=dict)
    fails: int = 0
    quiet_until: int = 0
    overhaul: int | None = None
    held: list[tuple[str, dict[str, object]]] = field(default_factory=list)
    pages: set[str] = field(default_factory=set)

    def renew(self, day: int, rng: np.random.Generator, used: float = 0) -> None:
        rows = list(pump_rows(1, int(rng.integers(1000, 2**31))))
        ages = [(row[1] - rows[0][1]).days for row in rows]
        day -= round(used * ages[-1])
        self.rows = {
            day + age: dict(zip(HEADER[3:8], row[3:8], strict=True))
            for age, row in zip(ages, rows, strict=True)
        }
        self.fails, self.overhaul, self.pages = day + ages[-1], None, set()

    def note(self, path: str, day: int, cells: dict[str, object]) -> None:
        self.held.append((path, {"asset_id": self.name, "time": str(START + timedelta(day)), **cells}))


def calls(pumps: list[Pump], day: int) -> Iterator[tuple[str, list[dict[str, object]]]]:
    for path in ("/readings", "/events"):
        heard = [
            cells for pump in pumps if pump.quiet_until <= day for own, cells in pump.held if own == path
        ]
        yield from [(path, heard)] * bool(heard)


def replay(model: Path, store: str, folder: Path, seed: int) -> list[tuple[str, object]]:
    rng, bins, count = np.random.default_rng(seed), Predictor(model).spec.bins, defaultdict(int)
    pumps = [Pump(f"P-{number:03}") for number in range(PUMPS)]
    for pump in pumps:
        pump.renew(0, rng, rng.uniform(0, 0.8))
        for day in (day for day in pump.rows if day < 0):
            pump.note("/readings", day, pump.rows[day])

    def close(pump: Pump, day: int) -> None:
        count["episodes"] += pump.fails - day <= bins.critical
        count["pages"] += len(pump.pages)

    rules = yaml.safe_load(RULES.read_text())
    with Monitoring(shutil.which, folder, rules, {}, ("100ms", "50ms")) as monitoring, ExitStack() as service:
        monitoring.start()
        settings = {"model": model, "store": store, "api_key": "plant", "metrics_key": METRICS_KEY}
        settings["port"] = free_address().partition(":")[2]
        server, down_until, firing, sent = None, 0, {}, []
        for day in range(DAYS):
            if server and day < DAYS - 10 and rng.random() < KILLED:
                service.close()
                server, down_until = None, day + rng.integers(1, 4)
                count["kills"] += 1
                eventually(lambda: not monitoring.query("wearline_store_readable"), "the series to go")
            if not server and day >= down_until:
                server = service.enter_context(running(**settings))
                monitoring.scrape(server)
            for pump in pumps:
                if day in pump.rows:
                    pump.note("/readings", day, pump.rows[day])
                if day < DAYS - 20 and pump.quiet_until <= day and rng.random() < QUIET:
                    pump.quiet_until = day + rng.integers(2, 15)
                    count["outages"] += 1
                if day in (pump.fails, pump.overhaul):
                    pump.note("/events", day, {"kind": "failure" if day == pump.fails else "overhaul"})
                    count["failures"] += day == pump.fails
                    count["lost"] += day == pump.fails and not pump.pages
                    close(pump, day)
                    pump.renew(day + 1, rng)
            if server:
                today = list(calls(pumps, day))
                sent += today
                again = [sent[i] for i in rng.integers(len(sent), size=rng.binomial(len(today), REPEATED))]
                for number, (path, body) in enumerate(today + again):
                    reply = server.client.post(path, json=body).raise_for_status().json()
                    count["readings"] += len(body) * (path == "/readings" and number < len(today))
                    count["stored"] += reply.get("stored", 0)
                count["repeats"] += len(again)
                for pump in pumps:
                    pump.held = pump.held * int(pump.quiet_until > day)
            monitoring.catch_up(*filter(None, [server]))
            alerts = monitoring.get("alerts")["alerts"]
            before, firing = (
                firing,
                {
                    a["labels"]["asset_id"]: a["activeAt"]
                    for a in alerts
                    if a["labels"]["alertname"] == "WearlineAssetCritical"
                },
            )
            count["resolved while down"] += 0 if server else len(before.keys() - firing.keys())
            for pump in pumps:
                if pump.name in firing and firing[pump.name] != before.get(pump.name):
                    pump.pages.add(firing[pump.name])
                    pump.overhaul = day + rng.integers(10, 31) if rng.random() < 0.5 else pump.overhaul
        for pump in pumps:
            close(pump, DAYS - 1)
        left = {pump.name: pump.fails - DAYS + 1 for pump in pumps}
        critical = {name for name, days in left.items() if days <= bins.critical}
        asked = {a["labels"].get("asset_id") for a in alerts} & left.keys()
    return [
        ("Readings sent; stored", f"{count['readings']:,}; {count['stored']:,}"),
        (
            "Kills; gateway outages; repeated calls",
            f"{count['kills']}; {count['outages']}; {count['repeats']}",
        ),
        ("Failures; those with no page", f"{count['failures']}; {count['lost']}"),
        ("Alerts that resolved while the service was down", count["resolved while down"]),
        ("Lives that became critical; pages", f"{count['episodes']}; {count['pages']}"),
        ("Pages for each", f"{count['pages'] / count['episodes']:.2f}"),
        (
            "At the end: critical pumps; those with no alert",
            f"{len(critical)}; {len(critical - firing.keys())}",
        ),
        ("At the end: the most days left on a pump with any alert", max(map(left.get, asked), default="-")),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.year", description=__doc__)
    parser.add_argument("model", type=Path, help="of the pumps of docs/own-fleet.md")
    parser.add_argument("--store", help="an empty one; default: a temporary file")
    parser.add_argument("--seed", type=int, default=0)
    args, started = parser.parse_args(), time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        rows = replay(args.model, args.store or f"{folder}/wearline.db", Path(folder), args.seed)
    report.table(
        f"A year of {PUMPS} synthetic pumps, in {time.monotonic() - started:.0f} s", ["", "Result"], rows
    )


if __name__ == "__main__":
    main()
