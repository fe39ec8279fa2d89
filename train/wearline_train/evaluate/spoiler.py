"""Spoiling an asset's window in the ways that field data goes wrong."""

import numpy as np

from wearline.arrays import Floats, Ints
from wearline.model.spec import ATTRIBUTES
from wearline.scoring.predictor import Predictor
from wearline.window import Options, Window
from wearline_train.data.fleet import Asset


class Spoiler:
    """One asset's window, to be spoilt by one of the methods. Sensors that say most are hit most often."""

    def __init__(self, predictor: Predictor, asset: Asset, rng: np.random.Generator) -> None:
        self.rng, self.scaler, self.checks = rng, predictor.cleaner.scaler, predictor.cleaner.checks
        spec = predictor.spec
        self.short, self.life, self.noise = spec.short_window, spec.courses[0].life, spec.noise
        self.rows = asset.readings.copy()
        self.cycles, self.numbered = asset.cycles, True
        self.age = asset.stated_age(spec.layout)
        weight = self.checks.wear.weight.astype(np.float64) + np.where(
            spec.layout.sensors_of(*ATTRIBUTES), 0, 1e-3
        )
        self.order = rng.choice(len(weight), len(weight), False, weight / weight.sum())
        self.measured = self.scaler.sensors[~spec.layout.sensors_of(*ATTRIBUTES)]
        self.channel = self.scaler.sensors[self.order[0]]

    def window(self) -> Window:
        return Window(
            np.ascontiguousarray(self.rows), self.cycles if self.numbered else None, self.age, Options()
        )

    def put(self, rows: int | slice | Ints, value: float | Floats) -> None:
        self.rows[rows, self.channel] = value

    def some_rows(self, share: float) -> Ints:
        return self.rng.choice(len(self.rows), max(1, round(share * len(self.rows))), False)

    def later_half(self) -> slice:
        return slice(len(self.rows) // 2, None)

    def spike(self, rows: Ints | slice, least: float = 4, most: float = 10) -> None:
        """A shift of so many standard deviations, toward health."""
        sensor = self.order[0]
        shift = np.sign(self.checks.wear.gain[sensor]) * self.rng.uniform(least, most)
        self.rows[rows] = self.scaler.shifted(
            self.rows[rows], -shift * (np.arange(len(self.order)) == sensor)
        )

    def spread(self) -> Floats:
        return self.scaler.spread[self.scaler.regime_of(self.rows)]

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
        self.rows, self.numbered, self.age = rows, False, age

    def normalise(self) -> None:
        known = np.ma.masked_invalid(self.rows)
        self.rows = ((known - known.mean(0)) / (known.std(0) + 1e-3)).filled(np.nan).astype(np.float32)

    def understate_age(self) -> None:
        self.unnumbered(self.rows[-self.short :], min(self.short, len(self.rows)))

    def cut(self, most: int) -> None:
        keep = self.rng.integers(1, most + 1)
        self.rows, self.age = self.rows[-keep:], self.age if self.rng.random() < 0.5 else None
        self.cycles = self.cycles[-keep:]

    def wear_more(self) -> None:
        """Two to four times the drift that the asset really had."""
        scaled = np.nan_to_num(self.scaler.scale(self.rows)[0])
        position = np.linspace(0, 1, len(scaled))
        powers = np.vander(position, min(4, len(scaled)))
        trend = powers @ np.linalg.lstsq(powers, scaled, rcond=None)[0]
        drift = np.outer(position**3, trend[-1] - trend[0]) * self.rng.uniform(1, 3)
        self.rows = self.scaler.shifted(self.rows, drift)

    def leave_gap(self, cycles: int, most_fresh: int) -> None:
        """An outage before the newest few rows. The oldest row stays."""
        fresh = self.cycles[-min(int(self.rng.integers(1, most_fresh + 1)), len(self.cycles))]
        kept = (self.cycles >= fresh) | (self.cycles < max(fresh - cycles, self.cycles[0] + 1))
        self.rows, self.cycles = self.rows[kept], self.cycles[kept]

    def stand_idle(self, cycles: int) -> None:
        fresh = self.rng.integers(1, self.short // 3 + 2)
        self.renumber(self.cycles + cycles * (np.arange(len(self.rows)) >= len(self.rows) - fresh))

    def mistype(self, later: bool) -> None:
        """One row's position lands beyond an end of the others, by a few cycles to ten times their span."""
        cycles, row = self.cycles.copy(), self.rng.integers(len(self.cycles))
        distance = round(5 * (2 * len(cycles)) ** self.rng.random())
        cycles[row] = cycles[-1] + distance if later else cycles[0] - distance
        self.renumber(cycles - min(0, cycles.min() - 1))

    def renumber(self, cycles: Ints) -> None:
        self.rows, self.cycles = self.rows[cycles.argsort()], np.sort(cycles)
        self.age = self.age and int(self.cycles[-1])

    def overstate_age(self) -> None:
        """A meter that ran on through a third of a life to three lives."""
        self.cycles = self.cycles + round(self.life * self.rng.uniform(0.3, 3))
        self.age = int(self.cycles[-1])

    def shift(self, direction: int, sensors: int = 1, *, gradual: bool = False) -> None:
        """From some row on, by 5% to 50% of what wear does in all. `direction` is 1 for toward wear."""
        since = np.arange(len(self.rows)) - self.rng.integers(len(self.rows))
        course = (since.clip(0) / max(since[-1], 1)) if gradual else since >= 0
        for sensor in self.order[:sensors]:
            self.add_wear(sensor, direction * self.rng.uniform(0.05, 0.5) * course)

    def shift_several(self, direction: int) -> None:
        self.shift(direction, max(2, int(self.rng.integers(len(self.order) // 2 + 1))))

    def run_in(self) -> None:
        """Some sensors, or all, start with up to half of their wear, which dies away."""
        course = np.exp(-np.arange(len(self.rows)) / (self.short * self.rng.uniform(0.1, 0.35)))
        size = self.rng.uniform(0.1, 0.5)
        for sensor in self.order[: self.rng.choice([1, 2, len(self.order)])]:
            self.add_wear(sensor, size * course)

    def add_wear(self, sensor: int, wear: Floats) -> None:
        shift = np.outer(wear, self.checks.wear.slope * (np.arange(len(self.order)) == sensor))
        self.rows = self.scaler.shifted(self.rows, shift * self.scaler.spread[0] / self.spread())

    def round_off(self) -> None:
        """Every sensor, to the power of ten that is next above the noise of one of those that say most."""
        noise = np.sqrt(np.diagonal(self.noise)) * self.scaler.spread[0]
        step = 10 ** np.ceil(np.log10(noise[self.order[:3]].min()))
        self.rows[:, self.measured] = np.round(self.rows[:, self.measured] / step) * step
