"""Write a synthetic export of pumps, and a log of their failures: make_pumps.py pumps.csv [failures.csv]"""

import csv
import sys
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

import numpy as np

HEADER = [
    "Pump",
    "Date",
    "Site",
    "Speed (rpm)",
    "Vibration (mm/s)",
    "Bearing temp (C)",
    "Flow (m3/h)",
    "Current (A)",
    "Failed",
]


def pump_rows(count: int = 60, seed: int = 0) -> Iterator[list[object]]:
    """A row a day for each pump, with some days missing. Every third pump is still running."""
    rng = np.random.default_rng(seed)
    for number in range(1, count + 1):
        life = int(rng.uniform(250, 600))
        running = number % 3 == 0
        days = int(life * rng.uniform(0.3, 0.97)) if running else life
        start = date(2021, 1, 1) + timedelta(int(rng.integers(700)))
        own = rng.normal(size=4) * [0.1, 1.0, 1.0, 0.2]
        for day in range(days):
            if 0 < day < days - 1 and rng.random() < 0.03:
                continue
            wear = np.expm1(4 * day / life) / np.expm1(4)
            speed = int(rng.choice([1450, 2900]))
            new = [2.0, 55, 60, 12] if speed == 1450 else [3.1, 64, 118, 31]
            readings = (
                new + own + wear * np.array([3.0, 14, -9, 2.2]) + rng.normal(size=4) * [0.2, 1.3, 1.2, 0.3]
            )
            failed = not running and day == days - 1
            site = "North" if number % 2 else "South"
            yield [
                f"P-{number:03}",
                start + timedelta(day),
                site,
                speed,
                *readings.round(2).tolist(),
                int(failed),
            ]


if __name__ == "__main__":
    rows = list(pump_rows())
    log = [HEADER[:2], *(row[:2] for row in rows if row[-1])]
    for path, table in zip(sys.argv[1:], ([HEADER, *rows], log), strict=False):
        with Path(path).open("w", newline="") as file:
            csv.writer(file).writerows(table)
