"""What maintenance would gain: in three plain sentences, and in the tables behind them."""

from dataclasses import dataclass

import numpy as np

from wearline.model.spec import Profile
from wearline_train.evaluate.held_out import Evaluation
from wearline_train.evaluate.maintenance import NEVER, Policy, Record, compare_policies
from wearline_train.report.sections import Section


@dataclass(frozen=True)
class Gains:
    """`warnings` are how many cycles were left at each failure's first critical call."""

    summary: Section
    notice: Section
    costs: Section
    warnings: list[int]


def gains(evaluation: Evaluation, spec: Profile, cost_ratio: float, lead: int) -> Gains:
    own = evaluation.whole if evaluation.whole and evaluation.whole.records else None
    records, whose = (own or evaluation.out_of_fold).records, "in the data given" if own else "out of fold"
    source = (
        [] if own else ["These are the training assets' figures: the data given has no new life that failed."]
    )
    units, too_early = f"{spec.rul_unit}s", 2 * spec.bins.critical
    warnings = [record.first_critical for record in records if record.first_critical != NEVER]
    policies = compare_policies(records, spec.bins, cost_ratio, lead)
    false_alarms = (own.metrics if own else evaluation.out_of_fold.whole).false_alarms
    terms = f"a replacement takes {lead} {units} to come and a failure costs {cost_ratio:g} times as much"
    sentences = [
        _notice(warnings, units),
        _errors(len(records), warnings, units, too_early, false_alarms),
        _saving(policies.when_critical, policies.fixed_age, terms),
    ]
    costs = [
        [
            p.name,
            f"{1000 * p.cost:.3f}",
            f"{p.cost / policies.perfect.cost - 1:+.1%}",
            str(p.failures),
            f"{p.wasted:.1f}",
        ]
        for p in policies
    ]
    header = [
        "Policy",
        f"Cost per 1,000 {units}",
        "Over perfect",
        "Failures",
        f"{units.capitalize()} wasted, mean",
    ]
    return Gains(
        Section("In short", notes=sentences),
        Section(
            f"The first critical call: {len(records)} whole lives, {whose}",
            _notice_rows(records, warnings, units, lead, too_early),
            source,
        ),
        Section(
            f"What maintenance would cost, {whose}",
            [header, *costs],
            [f"Over the lives that ended in failure. Costs are in replacements: {terms}.", *source],
        ),
        warnings,
    )


def _notice(warnings: list[int], units: str) -> str:
    if not warnings:
        return "The model gave no notice of any failure."
    return (
        f"When the model warned of a failure, it typically gave {np.median(warnings):.0f} {units} of notice, "
        f"and at the least {min(warnings)}."
    )


def _errors(
    failures: int, warnings: list[int], units: str, too_early: int, false_alarms: float | None
) -> str:
    others = (
        ""
        if false_alarms is None
        else f"; assets that did not fail were in alarm {false_alarms:.1%} of the time"
    )
    return (
        f"It missed {failures - len(warnings):,} of {failures:,} failures, and in "
        f"{sum(left > too_early for left in warnings):,} of those lives raised a false alarm, "
        f"with over {too_early} {units} still to run{others}."
    )


def _saving(advised: Policy, fixed: Policy, terms: str) -> str:
    saved = 1 - advised.cost / fixed.cost
    outcome = f"saves {saved:.0%} against" if saved >= 0 else f"costs {-saved:.0%} more than"
    return f"Ordering at its first alarm {outcome} replacing at the best fixed age, if {terms}."


def _notice_rows(
    records: list[Record], warnings: list[int], units: str, lead: int, too_early: int
) -> list[list[str]]:
    early = [record for record in records if record.first_critical > too_early]
    spread = f"{min(warnings)} / {np.median(warnings):.0f} / {max(warnings)}" if warnings else "-"
    late = sum(record.first_critical <= lead for record in records)
    return [
        ["", "Result"],
        [f"{units.capitalize()} of warning: least / median / most", spread],
        ["Failures never called critical", str(len(records) - len(warnings))],
        [f"Failures with {lead} {units} of warning or less", str(late)],
        [
            f"First called critical over {too_early} {units} early",
            f"{len(early)} ({len(early) / len(records):.1%})",
        ],
        ["Of those, assets whose wear later fell, as after an overhaul", str(sum(r.repaired for r in early))],
    ]
