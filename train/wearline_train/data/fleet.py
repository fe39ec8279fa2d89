"""A fleet: the histories that a model is fitted to or judged on, wherever they came from."""

import hashlib
from dataclasses import dataclass, field, replace

import numpy as np

from wearline.arrays import Floats, Ints
from wearline.errors import WearlineError
from wearline.files.hints import Usage
from wearline.model.spec import Layout


@dataclass(frozen=True)
class Asset:
    """`readings` is float32 [row, channel], and `cycles` the age at each row.

    `remaining` is the RUL at the last row: 0 for an asset that failed there, and None for one that is still
    running, whose RUL at any row is only known to exceed the cycles that followed it. The lives of one
    `machine` are an asset each, and one that a failure or overhaul began is `renewed`.
    """

    id: str
    readings: Floats
    cycles: Ints
    remaining: int | None
    subset: str = ""
    machine: str = ""
    renewed: bool = False

    @property
    def rul(self) -> Ints:
        """At each row. For an asset that is still running, the least that it can be."""
        rul: Ints = self.cycles[-1] - self.cycles + (1 if self.remaining is None else self.remaining)
        return rul

    def until(self, row: int) -> "Asset":
        """The asset as it was at that row."""
        remaining = None if self.remaining is None else int(self.rul[row])
        readings, cycles = self.readings[: row + 1], self.cycles[: row + 1]
        return replace(self, readings=readings, cycles=cycles, remaining=remaining)

    def stated_age(self, layout: Layout, row: int = -1) -> int | None:
        """The age at that row, if the fleet's files and logs say it."""
        return int(self.cycles[row]) if layout.has_age or self.renewed else None

    @property
    def cut_short(self) -> bool:
        """Whether it is one of NASA's test engines, which are judged at their last row alone."""
        return bool(self.subset and self.remaining)

    def fingerprint(self, layout: Layout, rows: int = 5) -> str:
        """Recognises the asset by its first readings, under any id and with any length of history."""
        first = np.nan_to_num(self.readings[:rows, layout.with_role("sensor")])
        return hashlib.sha256(first.tobytes()).hexdigest()[:12]


@dataclass(frozen=True)
class Fleet:
    """`dropped` maps each column that is not an input to the reason. `unread` are assets with bad rows."""

    name: str
    layout: Layout
    assets: list[Asset]
    source: str
    failed_column: str | None = None
    failed_when: str | None = None
    failure_log: bool = False
    rul_unit: str = "cycle"
    dropped: dict[str, str] = field(default_factory=dict)
    unread: list[WearlineError] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    usage: Usage | None = None
