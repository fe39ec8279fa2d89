"""A fleet's predictions as JSON, as CSV, and as a table for the terminal."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec

from wearline.errors import LifeEnded, WearlineError, printable
from wearline.model.spec import STATES
from wearline.scoring.prediction import Outcome, Prediction
from wearline.window import Options

Item = dict[str, Any]
DATES = ["due_by", "due_earliest", "due_latest", "critical_since", "last_seen"]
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


def _reply(outcome: Outcome) -> object:
    return outcome.failure() if isinstance(outcome, WearlineError) else outcome


def as_json(outcomes: Sequence[Outcome]) -> bytes:
    return msgspec.json.encode(list(map(_reply, outcomes)))


def as_items(outcomes: Iterable[Outcome]) -> Iterator[Item]:
    return (msgspec.to_builtins(_reply(outcome)) for outcome in outcomes)


def count_states(outcomes: Iterable[Outcome]) -> dict[str, int]:
    """An asset without a prediction is `failed` if its life has ended, and else `unscored`."""
    counts = dict.fromkeys((*STATES, "unscored", "failed"), 0)
    for outcome in outcomes:
        if isinstance(outcome, Prediction):
            counts[outcome.state] += 1
        else:
            counts["failed" if isinstance(outcome, LifeEnded) else "unscored"] += 1
    return counts


def date_columns(outcomes: Sequence[Outcome]) -> list[str]:
    return DATES if any(isinstance(outcome, Prediction) and outcome.time for outcome in outcomes) else []


def as_csv(items: Iterable[Item], options: Options, more: Sequence[str], **constants: object) -> str:
    """`items` are as JSON has them. `more` are the last columns, and `constants` the same in every row."""
    names = ["asset_id", "cycle", "state", *(f"p_{state}" for state in STATES), "rul", "rul_low", "rul_high"]
    asked = {
        "failure_probability": options.horizon is not None,
        "drivers": options.explain,
        "trend": options.trend,
    }
    names += [*filter(asked.get, asked), *constants, "warnings", "error", *more]
    text = io.StringIO()
    writer = csv.DictWriter(text, names, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    for fields in map(_fields, items):
        texts = {name: inert(value) for name, value in fields.items() if isinstance(value, str)}
        writer.writerow(fields | texts | constants)
    return text.getvalue()


def _fields(item: Item) -> Item:
    band, due = item.get("rul_band", {}), item.get("due", {})
    return item | {
        "state": item.get("state", "error"),
        **{f"p_{state}": chance for state, chance in item.get("probabilities", {}).items()},
        "rul_low": band.get("low"),
        "rul_high": band.get("high"),
        "drivers": ", ".join(f"{d['channel']} {d['rul_effect']:+}" for d in item.get("drivers", ())),
        "trend": " ".join(f"{point['cycle']}:{point['rul']}" for point in item.get("trend", ())),
        "warnings": _warnings((notice["code"], notice["channel"]) for notice in item.get("warnings", ())),
        "error": item.get("error", {}).get("message"),
        "due_by": due.get("expected"),
        "due_earliest": due.get("earliest"),
        "due_latest": due.get("latest"),
        "critical_since": item.get("critical_since", item.get("alert_since")),
        "last_seen": item.get("time", item.get("last_seen")),
    }


def _warnings(notices: Iterable[tuple[str, str | None]]) -> str:
    return ", ".join(f"{code} ({channel})" if channel else code for code, channel in notices)


def as_table(outcomes: Sequence[Outcome], options: Options, healthy: int) -> str:
    from tabulate import tabulate  # the service has no use for it

    dated = bool(date_columns(outcomes))
    extras = {
        **dict.fromkeys(("due by", "critical since", "last seen"), dated),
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
            rows.append(_table_row(outcome, healthy, dated))
    return tabulate([list(map(printable, row)) for row in rows], tablefmt="plain", disable_numparse=True)


def _table_row(prediction: Prediction, healthy: int, dated: bool) -> list[str]:
    band = prediction.rul_band
    row = [
        prediction.asset_id or "",
        "" if prediction.cycle is None else str(prediction.cycle),
        prediction.state,
        f"{prediction.probabilities.critical:.3f}",
        f"{prediction.rul:.1f}",
        f"{band.low} or more" if band.high is None else f"{band.low} to {band.high}",
    ]
    if dated:
        expected = prediction.due.expected if prediction.due else None
        row += [date or "" for date in (expected, prediction.critical_since, prediction.time)]
    if prediction.failure_probability is not msgspec.UNSET:
        row.append(f"{prediction.failure_probability:.3f}")
    if prediction.trend is not msgspec.UNSET:
        points = prediction.trend[:: -(len(prediction.trend) // 20 + 1)][::-1]
        row.append("".join(SPARKS[round(point.rul / healthy * (len(SPARKS) - 1))] for point in points))
    if prediction.drivers is not msgspec.UNSET:
        row.append(", ".join(f"{d.channel} {d.rul_effect:+}" for d in prediction.drivers[:3]))
    return [*row, _warnings((notice.code, notice.channel) for notice in prediction.warnings)]
