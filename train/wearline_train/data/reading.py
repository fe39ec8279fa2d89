"""What the user says about the tables."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wearline.errors import BadInput, shorten
from wearline.files.hints import Hints

UNITS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}


@dataclass(frozen=True)
class Reading:
    hints: Hints = field(default_factory=Hints)
    failed_column: str | None = None
    all_failed: bool = False
    failed_when: str | None = None
    failures: Sequence[Path] = ()
    overhauls: Sequence[Path] = ()
    period: str | None = None
    settings: Sequence[str] = ()
    ignore: Sequence[str] = ()

    @property
    def tells_failures(self) -> bool:
        return bool(self.failed_column or self.all_failed or self.failed_when or self.failures)


def parse_period(text: str) -> tuple[float, str]:
    """`1d`, `8 hours` or `day`, as seconds and as the name of the unit of RUL."""
    if match := re.fullmatch(
        r"(\d+(?:\.\d+)?)?\s*(s|sec|min|h|hr|d|w|second|minute|hour|day|week)s?", text.strip().lower()
    ):
        count, unit = float(match[1] or 1), next(name for name in UNITS if name[0] == match[2][0])
        if count > 0 and text.strip().lower()[-2:] != "ss":
            return count * UNITS[unit], unit if count == 1 else f"{count:g}-{unit} period"
    message = f"{shorten(text)} is not a period. Write it as 30s, 10min, 8h, 1d or 1w"
    raise BadInput("invalid_period", f"{message}, or as a number if the cycle column holds numbers.")
