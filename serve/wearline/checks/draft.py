"""One way of reading a window: which of its rows count, in what order, and what the caller is told."""

from dataclasses import dataclass, field, replace

import numpy as np

from wearline.arrays import Floats, Ints, Mask
from wearline.checks.faults import Fault, Findings, Notice


@dataclass
class Draft:
    """`found` has a row for each that was sent. `order` lists those that count, oldest first, at `cycles`.

    The answer is for the cycle `now`, at which the asset is `age` old. `use_age` is false once that says
    nothing of its wear. A `cautious` draft is never called healthy.
    """

    found: Findings
    order: Ints
    cycles: Ints
    age: int | None
    now: int
    use_age: bool = True
    cautious: bool = False
    notices: list[Notice] = field(default_factory=list)

    @property
    def scaled(self) -> Floats:
        return self.found.scaled.take(self.order, 0)

    def copy(self) -> "Draft":
        found = self.found
        own = Findings(found.rows.copy(), found.inferred, found.scaled.copy(), found.faults.copy())
        return replace(self, found=own, order=self.order.copy(), notices=[*self.notices])

    def keep(self, rows: slice | Mask) -> "Draft":
        """Set the other rows aside."""
        aside = np.ones(len(self.found.rows), bool)
        aside[self.order[rows]] = False
        self.found.mark(aside[:, None], Fault.SET_ASIDE)
        self.order, self.cycles = self.order[rows], self.cycles[rows]
        return self

    def warn(self, code: str, at: int | None, message: str, channel: str | None = None) -> "Draft":
        """`at` is a place in `order`, and `{row}` in the message stands for that row as it was sent."""
        notice = Notice(code, channel, message)
        if at is not None:
            notice.row = int(self.order[at]) + 1
            notice.message = message.replace("{row}", str(notice.row))
        self.notices.append(notice)
        return self

    def doubt(self, at: int) -> "Draft":
        """Leave out the rows from `at` on, which a gap cuts off, and answer for the row before them."""
        absent = self.cycles[at] - self.cycles[at - 1] - 1
        message = f"Row {{row}} follows {absent:,} absent cycles. Its cycle or date may be mistyped"
        self.warn("position_doubted", at, f"{message}, so the answer is from the rows before it.").keep(
            slice(at)
        )
        self.age, self.now = self.age and self.age - self.now + int(self.cycles[-1]), int(self.cycles[-1])
        return self
