"""A fleet's predictions as JSON, as CSV, and as a table for the terminal."""

import csv
import io
import re
from collections.abc import Sequence

import msgspec

from wearline.errors import WearlineError, printable
from wearline.model.spec import STATES
from wearline.scoring.prediction import Outcome, Prediction
from wearline.window import Options

SPARKS = "▁▂▃▄▅▆▇█"
# A spreadsheet runs a cell that starts like a formula. One that splits at semicolons or tabs starts a new
# cell after each of those.
FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[-=+@\uff0d\uff1d\uff0b\uff20])")
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def escape_controls(text: str) -> str:
    """Those that would act on a terminal, as JSON spells them."""
    return CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", text)


def inert(text: str) -> str:
    """As a cell that stays text."""
    return FORMULA.sub(r"\1'", escape_controls(text))


def as_json(outcomes: Sequence[Outcome]) -> bytes:
    return msgspec.json.encode([o.failure() if isinstance(o, WearlineError) else o for o in outcomes])


def as_csv(outcomes: Sequence[Outcome], options: Options, **constants: object) -> str:
    """`constants` are further columns, with one value for every row."""
    names = ["asset_id", "cycle", "state", *(f"p_{state}" for state in STATES), "rul", "rul_low", "rul_high"]
    asked = {
        "failure_probability": options.horizon is not None,
        "drivers": options.explain,
        "trend": options.trend,
    }
    names += [*filter(asked.get, asked), *constants, "warnings", "error"]
    text = io.StringIO()
    writer = csv.DictWriter(text, names, lineterminator="\n")
    writer.writeheader()
    for fields in map(_fields, outcomes):
        texts = {name: inert(value) for name, value in fields.items() if isinstance(value, str)}
        writer.writerow(fields | texts | constants)
    return text.getvalue()


def _fields(outcome: Outcome) -> dict[str, object]:
    if isinstance(outcome, WearlineError):
        return {"asset_id": outcome.asset_id, "state": "error", "error": str(outcome)}
    fields: dict[str, object] = {
        "asset_id": outcome.asset_id,
        "cycle": outcome.cycle,
        "state": outcome.state,
        **{f"p_{state}": getattr(outcome.probabilities, state) for state in STATES},
        "rul": outcome.rul,
        "rul_low": outcome.rul_band.low,
        "rul_high": outcome.rul_band.high,
        "warnings": _warnings(outcome),
    }
    if outcome.failure_probability is not msgspec.UNSET:
        fields["failure_probability"] = outcome.failure_probability
    if outcome.drivers is not msgspec.UNSET:
        fields["drivers"] = ", ".join(f"{d.channel} {d.rul_effect:+}" for d in outcome.drivers)
    if outcome.trend is not msgspec.UNSET:
        fields["trend"] = " ".join(f"{point.cycle}:{point.rul}" for point in outcome.trend)
    return fields


def _warnings(prediction: Prediction) -> str:
    return ", ".join(f"{n.code} ({n.channel})" if n.channel else n.code for n in prediction.warnings)


def as_table(outcomes: Sequence[Outcome], options: Options, healthy: int) -> str:
    from tabulate import tabulate  # the service has no use for it

    extras = {
        f"P(fail in {options.horizon})": options.horizon is not None,
        "RUL so far": options.trend,
        "drivers (effect on RUL)": options.explain,
    }
    band = f"{options.confidence:.0%} band"
    rows = [["asset", "cycle", "state", "P(critical)", "RUL", band, *filter(extras.get, extras), "notes"]]
    for outcome in outcomes:
        if isinstance(outcome, WearlineError):
            rows.append([outcome.asset_id or "", "", "error", *[""] * (len(rows[0]) - 4), str(outcome)])
        else:
            rows.append(_table_row(outcome, healthy))
    return tabulate([list(map(printable, row)) for row in rows], tablefmt="plain", disable_numparse=True)


def _table_row(prediction: Prediction, healthy: int) -> list[str]:
    band = prediction.rul_band
    row = [
        prediction.asset_id or "",
        "" if prediction.cycle is None else str(prediction.cycle),
        prediction.state,
        f"{prediction.probabilities.critical:.3f}",
        f"{prediction.rul:.1f}",
        f"{band.low} or more" if band.high is None else f"{band.low} to {band.high}",
    ]
    if prediction.failure_probability is not msgspec.UNSET:
        row.append(f"{prediction.failure_probability:.3f}")
    if prediction.trend is not msgspec.UNSET:
        points = prediction.trend[:: -(len(prediction.trend) // 20 + 1)][::-1]
        row.append("".join(SPARKS[round(point.rul / healthy * (len(SPARKS) - 1))] for point in points))
    if prediction.drivers is not msgspec.UNSET:
        row.append(", ".join(f"{d.channel} {d.rul_effect:+}" for d in prediction.drivers[:3]))
    return [*row, _warnings(prediction)]
