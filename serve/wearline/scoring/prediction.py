"""What a prediction holds. These types are also the JSON replies and their schemas."""

import re
from typing import TYPE_CHECKING, Annotated

from msgspec import UNSET, Meta, Struct, UnsetType, field

from wearline.arrays import Floats
from wearline.checks.faults import Notice
from wearline.errors import WearlineError
from wearline.model.spec import State
from wearline.window import Place

LEFT_OUT = "With `explain` and `trend`: other sensors of which readings were left out."
DATED = "For a file with dates, and a stored fleet with dates."


class Probabilities(Struct):
    healthy: float
    degrading: float
    critical: float


class Band(Struct):
    """The RUL is from `low` to `high` with this confidence. `high` is null past the healthy threshold."""

    low: int
    high: int | None
    confidence: float


class ModelId(Struct, frozen=True):
    name: str
    version: str


class Trace(Struct):
    """A channel's readings with the regime taken out, as drift from its early ones. Null is missing."""

    cycles: list[int]
    drift: list[float | None]
    left_out: list[bool]


class Driver(Struct):
    """A channel that moves the prediction.

    `drift` is its change since the window's early rows, in its own unit. `rul_effect` is the RUL less what
    the RUL would be without that drift, so wear gives a negative one. `trace` comes with `trend`.
    """

    channel: str
    description: str | None
    unit: str | None
    drift: float
    rul_effect: float
    trace: Trace | UnsetType = UNSET


class TrendPoint(Struct):
    """The prediction from the rows up to `cycle`."""

    cycle: int
    state: State
    rul: float
    rul_band: Band
    time: str | UnsetType = UNSET


class Due(Struct):
    """When failure is expected, and the ends of its band. Each is null past the healthy threshold."""

    expected: str | None
    earliest: str | None
    latest: str | None


class Prediction(Struct, dict=True):
    """`rul` is the expected number of cycles left, capped at the model's healthy threshold."""

    asset_id: str | None
    cycle: int | None
    state: State
    probabilities: Probabilities
    rul: float
    rul_band: Band
    warnings: list[Notice]
    model: ModelId
    failure_probability: float | UnsetType = UNSET
    drivers: list[Driver] | UnsetType = UNSET
    trend: list[TrendPoint] | UnsetType = UNSET
    left_out: Annotated[list[Driver], Meta(description=LEFT_OUT)] | UnsetType = UNSET
    time: Annotated[str, Meta(description=f"Of the newest reading. {DATED}")] | UnsetType = UNSET
    due: Due | UnsetType = UNSET
    critical_since: Annotated[str, Meta(description=DATED)] | UnsetType = UNSET
    recorded: Annotated[bool, Meta(description="There, and false, if the store is down.")] | UnsetType = UNSET
    if TYPE_CHECKING:
        distribution: Floats = field(default_factory=lambda: Floats(0))  # over the RUL bins; in no reply


Outcome = Prediction | WearlineError


def name_lines(outcome: Outcome, origin: Place) -> None:
    """Where an answer names a row of the window, have it name that row's line in the file."""

    def line(named: re.Match[str]) -> str:
        words = origin(int(named[2]) - 1)[0]
        return words[0].upper() + words[1:] if named[1] == "R" else words

    for said in [outcome.problem] if isinstance(outcome, WearlineError) else outcome.warnings:
        said.message = re.sub(r"\b([Rr])ow (\d+)", line, said.message)
        if said.row:
            words, said.row = origin(said.row - 1)
            said.message += f" See {words}." * (words[1:] not in said.message)
