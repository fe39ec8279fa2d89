"""Spoiling critical assets' windows as field data goes wrong, to see what is answered."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from wearline.arrays import Floats, Ints
from wearline.scoring.prediction import Prediction
from wearline.scoring.predictor import Predictor
from wearline.window import Options, Window
from wearline_train.data.fleet import Asset
from wearline_train.evaluate.metrics import from_predictions

WINDOWS = 250  # at least, made by cutting each failed asset at several critical rows


@dataclass(frozen=True)
class FaultResult:
    """`safe` is the share called critical or, where a refusal is right, refused."""

    name: str
    windows: int
    safe: float
    critical: int
    refused: int
    degrading: int
    healthy: int
    coverage: float | None


class Spoiler:
    """One asset's window, to be spoilt by one of the methods. Sensors that say most are hit most often."""

    def __init__(self, predictor: Predictor, asset: Asset, rng: np.random.Generator) -> None:
        self.rng, self.scaler, self.checks = rng, predictor.cleaner.scaler, predictor.cleaner.checks
        self.short = predictor.spec.short_window
        self.rows = asset.readings.copy()
        self.cycles: Ints | None = asset.cycles
        self.age = None if predictor.spec.layout.period_seconds else int(asset.cycles[-1])
        weight = self.checks.wear.weight.astype(np.float64) + 1e-3
        self.order = rng.choice(len(weight), len(weight), False, weight / weight.sum())
        self.channel = self.scaler.sensors[self.order[0]]

    def window(self) -> Window:
        return Window(np.ascontiguousarray(self.rows), self.cycles, self.age, Options())

    def put(self, rows: int | slice | Ints, value: float | Floats) -> None:
        self.rows[rows, self.channel] = value

    def some_rows(self, share: float) -> Ints:
        return self.rng.choice(len(self.rows), max(1, round(share * len(self.rows))), False)

    def later_half(self) -> slice:
        return slice(len(self.rows) // 2, None)

    def spike(self, rows: Ints | slice, least: float = 4, most: float = 10) -> None:
        """A shift of so many standard deviations, toward health."""
        sensor = self.order[0]
        spread = self.scaler.spread[self.scaler.regime_of(self.rows[rows]), sensor]
        self.rows[rows, self.channel] -= (
            np.sign(self.checks.wear.gain[sensor]) * self.rng.uniform(least, most) * spread
        )

    def scatter(self, share: float) -> None:
        self.rows[self.rng.random(self.rows.shape) < share] = np.nan

    def lose_sensors(self) -> None:
        count = self.rng.integers(1, min(3, max(1, len(self.order) // 3)) + 1)
        self.rows[:, self.scaler.sensors[self.order[:count]]] = np.nan

    def lose_setting(self) -> None:
        self.rows[:, self.rng.choice(self.scaler.settings)] = np.nan

    def freeze(self, rows: slice) -> None:
        self.put(rows, self.rows[rows, self.channel][0])

    def stall(self) -> None:
        self.rows[self.later_half()] = self.rows[len(self.rows) // 2]

    def convert(self) -> None:
        """Rankine to Fahrenheit or Kelvin, psi to kPa or bar, or a factor of a thousand."""
        factor, shift = self.rng.choice([(1, -459.67), (5 / 9, 0), (6.895, 0), (0.06895, 0), (1000, 0)])
        self.put(slice(None), self.rows[:, self.channel] * factor + shift)

    def swap(self) -> None:
        pair = self.scaler.sensors[self.order[:2]]
        self.rows[:, pair] = self.rows[:, pair[::-1]]

    def new_regime(self, rows: slice | Ints) -> None:
        self.rows[rows, self.scaler.settings[0]] = (self.scaler.centre + 3 * self.scaler.tolerance)[
            :, 0
        ].max()

    def unnumbered(self, rows: Floats, age: int | None = None) -> None:
        self.rows, self.cycles, self.age = rows, None, age

    def normalise(self) -> None:
        known = np.ma.masked_invalid(self.rows)
        self.rows = ((known - known.mean(0)) / (known.std(0) + 1e-3)).filled(np.nan).astype(np.float32)

    def understate_age(self) -> None:
        self.unnumbered(self.rows[-self.short :], min(self.short, len(self.rows)))

    def cut(self, most: int) -> None:
        keep = self.rng.integers(1, most + 1)
        self.rows, self.age = self.rows[-keep:], self.age if self.rng.random() < 0.5 else None
        self.cycles = None if self.cycles is None else self.cycles[-keep:]

    def wear_more(self) -> None:
        """Two to four times the drift that the asset really had."""
        scaled = np.nan_to_num(self.scaler.scale(self.rows)[0])
        position = np.linspace(0, 1, len(scaled))
        powers = np.vander(position, min(4, len(scaled)))
        trend = powers @ np.linalg.lstsq(powers, scaled, rcond=None)[0]
        drift = np.outer(position**3, trend[-1] - trend[0]) * self.rng.uniform(1, 3)
        self.rows[:, self.scaler.sensors] += drift * self.scaler.spread[self.scaler.regime_of(self.rows)]


def faults(short: int, has_settings: bool) -> list[tuple[str, bool, Callable[[Spoiler], object]]]:
    """Each fault's name, whether refusing it is right, and how it is made."""
    with_settings: list[tuple[str, bool, Callable[[Spoiler], object]]] = [
        ("A setting lost", False, Spoiler.lose_setting),
        ("Unknown regime in 20% of rows", True, lambda s: s.new_regime(s.some_rows(0.2))),
        ("Unknown regime in the newest 10 rows", True, lambda s: s.new_regime(slice(-10, None))),
    ]
    return [
        ("None", False, lambda s: None),
        ("A reading of 0 in the last row", False, lambda s: s.put(-1, 0)),
        ("-9999 in 5% of a channel", False, lambda s: s.put(s.some_rows(0.05), -9999)),
        ("65535 in the first row", False, lambda s: s.put(0, 65535)),
        ("A spike in the last row", False, lambda s: s.spike(np.array([-1]))),
        ("Spikes in 3% of a channel", False, lambda s: s.spike(s.some_rows(0.03))),
        ("30% of readings missing", False, lambda s: s.scatter(0.3)),
        ("One to three channels lost", False, Spoiler.lose_sensors),
        ("A channel dies half-way", False, lambda s: s.put(s.later_half(), np.nan)),
        ("A channel frozen from half-way", False, lambda s: s.freeze(s.later_half())),
        ("A channel frozen for 12 rows", False, lambda s: s.freeze(slice(-12, None))),
        ("A small bias from half-way", False, lambda s: s.spike(s.later_half(), 0.5, 3)),
        ("Every row sent twice", False, lambda s: s.unnumbered(s.rows.repeat(2, 0))),
        ("One row repeated from half-way", True, Spoiler.stall),
        ("A channel in the wrong unit", False, Spoiler.convert),
        ("Two channels swapped", False, Spoiler.swap),
        *(with_settings if has_settings else []),
        ("Already normalised", True, Spoiler.normalise),
        ("Rows in random order", True, lambda s: s.unnumbered(s.rng.permutation(s.rows), s.age)),
        ("Newest first", True, lambda s: s.unnumbered(s.rows[::-1], s.age)),
        (f"Newest first, last {short} rows", True, lambda s: s.unnumbered(s.rows[::-1][:short])),
        ("Spanning an overhaul", True, lambda s: s.unnumbered(np.vstack([s.rows + s.rows * 1e-6, s.rows]))),
        (f"Last {short} rows, with the age as {short}", False, Spoiler.understate_age),
        ("No fault: two to four times the wear", False, Spoiler.wear_more),
        (f"No fault: cut to 1 to {short} rows", False, lambda s: s.cut(short)),
    ]


def critical_cases(assets: Sequence[Asset], critical: int) -> list[Asset]:
    """Assets that end in the critical state. Failed ones are cut at random critical rows."""
    rng = np.random.default_rng(0)
    ending = [asset for asset in assets if asset.remaining is not None and asset.remaining <= critical]
    if any(asset.remaining for asset in ending):
        return ending
    cases = []
    for asset in ending[:: 1 + len(ending) // (4 * WINDOWS)]:
        for row in rng.choice(np.flatnonzero(asset.rul <= critical), -(-WINDOWS // len(ending))):
            cases.append(asset.until(row))
    return cases


def fault_table(predictor: Predictor, cases: Sequence[Asset]) -> list[FaultResult]:
    spec, results = predictor.spec, []
    for name, may_refuse, spoil in faults(spec.short_window, len(predictor.cleaner.scaler.settings) > 0):
        rng = np.random.default_rng(0)
        spoilers = [Spoiler(predictor, case, rng) for case in cases]
        for spoiler in spoilers:
            spoil(spoiler)
        outcomes = predictor.stream(spoiler.window() for spoiler in spoilers)
        answered = [
            (o, int(case.rul[-1]))
            for o, case in zip(outcomes, cases, strict=True)
            if isinstance(o, Prediction)
        ]
        answers = from_predictions([o for o, _ in answered], [rul for _, rul in answered], spec.bins)
        healthy, degrading, critical = np.bincount(answers.state.astype(int), minlength=3).tolist()
        refused = len(cases) - len(answered)
        # Added wear makes the true RUL unknown.
        judged = answered and spoil is not Spoiler.wear_more
        coverage = float(answers.covered(spec.bins).mean()) if judged else None
        safe = (critical + may_refuse * refused) / len(cases)
        results.append(FaultResult(name, len(cases), safe, critical, refused, degrading, healthy, coverage))
    return results
