"""A synthetic plant of the kind that owners have: several lives a machine, counters, and attributes."""

from datetime import date, timedelta

import numpy as np
import polars as pl

MAKES = {"Acme": 1.0, "Borg: II": 3.0}  # and how much more often each begins to fail


def make_plant(machines=40, days=240, seed=0):
    """Daily readings, and a log of failures. Errors and shocks come in the six days before most failures."""
    rng, rows, failures = np.random.default_rng(seed), [], []
    for number in range(machines):
        make, site = list(MAKES)[number % 2], ["North", "South", "East"][number % 3]
        hours, sectors, left = rng.uniform(0, 9000), 0, None
        for day in range(days):
            if left is None and rng.random() < 0.006 * MAKES[make]:
                left = 6
            failing = left is not None
            hours, sectors = (
                hours + rng.uniform(20, 24),
                sectors + (rng.random() < (0.5 if failing else 0.01)),
            )
            shock = 1 + 0.1 * rng.normal() + rng.exponential(8) * (rng.random() < (0.6 if failing else 0.01))
            errors, when = rng.poisson(2 if failing else 0.05), date(2025, 1, 1) + timedelta(day)
            rows.append(
                [f"M{seed}-{number}", when, make, site, round(hours, 1), sectors, errors, round(shock, 3)]
            )
            left = left - 1 if failing else None
            if left == 0:
                failures.append([when, rows[-1][0], "worn out"])
                left, sectors = None, 0
    names = ["Machine", "Date", "Make", "Site", "Hours", "Sectors", "Errors", "Shock"]
    return pl.DataFrame(rows, names, orient="row"), pl.DataFrame(
        failures, ["date", "machine", "note"], orient="row"
    )
