"""Everything that a model file says about itself, apart from its graph."""

import re
import unicodedata
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np
from msgspec import Struct, field

from wearline.arrays import Floats, Ints, Mask

State = Literal["healthy", "degrading", "critical"]
STATES: tuple[State, ...] = ("healthy", "degrading", "critical")
Kind = Literal["smooth", "wild", "count", "counter", "meter", "fixed", "category"]
ATTRIBUTES = ("meter", "fixed", "category")  # which describe an asset, and are no evidence of its wear
NEVER = 1e9  # a limit that nothing reaches
ShiftKind = Literal["run_in", "drift", "bias"]
HEALTHY, DEGRADING, CRITICAL = range(3)


def fold_name(name: str) -> str:
    """The form in which names are compared: `Sensor 11`, `sensor_11` and `SENSOR11` are one."""
    return _fold_short(name) if len(name) <= 100 else _fold(name)


def _fold(name: str) -> str:
    return re.sub(r"[\s_.\-]+", "", unicodedata.normalize("NFKC", name).casefold())


_fold_short = lru_cache(4096)(_fold)


class Channel(Struct, frozen=True):
    """A column of readings. An `unused` one was constant in training: it is accepted and ignored.

    Its `kind` decides how it is checked. A `smooth` one has noise around a level that wear moves. A `wild`
    one has heavy tails, or spikes that are the signal. A `count` is of events in each cycle. A `counter`
    holds its value and then jumps, and a `meter` rises with use. A `fixed` one is an attribute of the asset,
    and so is a `category`, which is one of `values`, or its place among them from 0.

    A sensor with a `width` is read as asinh((reading - centre) / width), which tames its tails. Readings of
    a setting are taken for one regime within its `width`.
    """

    name: str
    role: Literal["setting", "sensor", "unused"] = "sensor"
    aliases: tuple[str, ...] = ()
    description: str | None = None
    unit: str | None = None
    kind: Kind = "smooth"
    values: tuple[str, ...] = ()
    centre: float = 0
    width: float = 0

    def code(self, text: str) -> float:
        """A category's place, or NaN for a value that training never saw."""
        places = (float(i) for i, value in enumerate(self.values) if fold_name(value) == fold_name(text))
        return next(places, np.nan)


class Layout(Struct, frozen=True, dict=True, cache_hash=True):
    """The columns of a fleet's files.

    With `period_seconds`, the cycle column holds timestamps. With `cycle_width`, it holds a fractional
    measure of use, of which so much makes a cycle.
    """

    channels: tuple[Channel, ...]
    asset_column: str | None = None
    cycle_column: str | None = None
    period_seconds: float | None = None
    cycle_width: float | None = None

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each channel's place, by its folded name and aliases."""
        aliases = {fold_name(alias): i for i, c in enumerate(self.channels) for alias in c.aliases}
        return aliases | {fold_name(c.name): i for i, c in enumerate(self.channels)}

    @cached_property
    def numbering(self) -> set[str]:
        """The folded names of a column that numbers a window's rows."""
        own = self.cycle_column if self.has_age and not self.cycle_width else None
        return {"cycle", fold_name(own or "cycle")}

    def place_of(self, name: str) -> int | None:
        """A channel's, by its name or by one such as `Ps30 (psia)`."""
        if (place := self.positions.get(fold_name(name))) is None:
            return self.positions.get(fold_name(re.sub(r"[(\[][^()\[\]]*[)\]]$", "", name)))
        return place

    @property
    def has_age(self) -> bool:
        """Whether a file says how old an asset is. Timestamps do not, and nor does the order of rows."""
        return self.cycle_column is not None and not self.period_seconds

    def sensors_of(self, *kinds: str) -> Mask:
        return np.array([self.channels[i].kind in kinds for i in self.with_role("sensor")], bool)

    def with_role(self, role: str) -> list[int]:
        """Positions in order of name, so that the order of a file's columns does not change a fit."""
        return [i for i, channel in sorted(enumerate(self.channels), key=_by_name) if channel.role == role]


def _by_name(entry: tuple[int, Channel]) -> list[str]:
    return [part.zfill(12) for part in re.split(r"(\d+)", fold_name(entry[1].name))]


class RulBins(Struct, frozen=True, dict=True):
    """The thresholds of the states, and the bins of the graph's RUL distribution.

    Bin i holds RULs from `edges[i]` to `edges[i + 1] - 1`. The last bin starts at `healthy + 1` and is open.
    """

    critical: int
    healthy: int
    edges: tuple[int, ...]

    def state_of(self, rul: Ints) -> Ints:
        states: Ints = (rul <= self.healthy).astype(np.int64) + (rul <= self.critical)
        return states

    def bin_of(self, rul: Ints) -> Ints:
        return np.searchsorted(self.edges, rul, "right") - 1

    @cached_property
    def critical_bins(self) -> int:
        return self.edges.index(self.critical + 1)

    @cached_property
    def states(self) -> Floats:
        """[bin, 3], such that a RUL distribution times it gives healthy, degrading and critical."""
        return np.eye(3, dtype=np.float32)[self.state_of(np.array(self.edges))]

    @cached_property
    def middles(self) -> Floats:
        """Each bin's mean RUL, capped at `healthy`."""
        return np.append(np.convolve(self.edges, [0.5, 0.5], "valid") - 0.5, self.healthy)


class Regime(Struct, frozen=True):
    """An operating point: its settings, and what each sensor reads there.

    A sensor is expected at `mean + (settings - centre) @ slopes`, give or take `spread`.
    """

    centre: list[float]
    tolerance: list[float]
    mean: list[float]
    slopes: list[list[float]]
    spread: list[float]
    constants: list[float]  # what the unused channels read


class SensorLimits(Struct, frozen=True):
    """What training data showed to be normal. Lists have an entry a sensor, in scaled units."""

    low: list[float]  # with `high`, the range that wear covered
    high: list[float]
    spike: list[float]  # furthest from the running median
    frozen: list[int]  # rows of one value that make a channel frozen
    coarse: list[float]  # the step, in its own unit, from which rounding hides wear; 0 if coarse by nature
    rows_repeat: bool  # whether identical rows are natural
    mean: list[float]
    covariance: list[list[float]]
    misfit: list[float]  # furthest from what the other sensors imply, in standard deviations
    wear_offset: list[float]  # a sensor reads about `wear_offset + wear * wear_slope`
    wear_slope: list[float]
    wear_weight: list[float]  # how much the sensor counts toward the measure of wear; the sum is 1
    recovery: list[tuple[int, float]]  # (rows averaged, the most that wear may fall)


class Shift(Struct, frozen=True):
    """A way in which a sensor's level may be off, with its `mean` and `covariance` in sound windows.

    A `run_in` compares the first quarter of the oldest `rows` with their second half. A `drift` compares the
    newest `rows` with the oldest, and a `bias` takes them as they are: both against what the other sensors
    imply. `noise` is how many times the covariance holds that of one row's noise.
    """

    kind: ShiftKind
    rows: int
    fewest_sensors: int
    mean: list[float]
    covariance: list[list[float]]
    noise: float
    limit: list[float]  # in standard deviations


class CourseLimits(Struct, frozen=True):
    """What the course of a sound window looks like. Times are in cycles."""

    stale: int  # an answer rests on readings no older than this
    recent: int  # a single faulty reading bears on the answer for so long
    usual_gap: int  # absent in a row, with no warning
    longest_gap: int  # that the graph was trained on
    unison: float  # the score past which unnumbered rows are taken to be shuffled
    scatter: float  # and that past which they are not called healthy, in case they are
    shifts: list[Shift]


class Caution(Struct, frozen=True):
    """`tolerances` gives, for a number of rows, the P(critical) that so few cannot dismiss: for any window,
    and for one whose stated age is no more than the last of those numbers.
    """

    critical_threshold: float  # P(critical) from which an asset is critical, unless the user sets another
    age_doubt: float  # the chance of a stated age being wrong, from which it is set aside
    tolerances: list[tuple[int, float, float]]


class Course(Struct, frozen=True):
    """How a group of like assets wore out: their mean scaled sensors at even steps from new to failed."""

    life: int
    levels: list[list[float]]


class Profile(Struct, frozen=True, kw_only=True):
    """What is learnt of a fleet before training.

    `reach` is how many cycles the graph looks back, and `baseline_rows` how many of the oldest rows it
    compares them with.
    """

    name: str
    layout: Layout
    rul_unit: str
    bins: RulBins = field(name="horizon")
    reach: int
    baseline_rows: int
    setting_scale: list[float]
    regimes: list[Regime]
    limits: SensorLimits
    course_limits: CourseLimits
    courses: list[Course]
    noise: list[list[float]]  # covariance of the scaled sensors around their course

    @property
    def short_window(self) -> int:
        """The length of a typical short window: 30 cycles for lives of 200."""
        return self.baseline_rows * 3 // 4


class Spec(Profile, frozen=True, kw_only=True):
    """A model's metadata.

    `band_levels` gives, for a confidence, the share of the RUL distribution that it took to reach that
    coverage on held-out assets: when they were degrading, and when they were critical.
    """

    band_levels: list[tuple[float, float, float]]
    caution: Caution
    provenance: dict[str, Any]
