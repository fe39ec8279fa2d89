"""Results as tables and sentences, the same in the terminal and in the report."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from tabulate import tabulate

from wearline.errors import listed, printable
from wearline.model.spec import Profile
from wearline_train.data.fleet import Fleet
from wearline_train.evaluate import losses
from wearline_train.evaluate.faults import FaultResult
from wearline_train.evaluate.held_out import Evaluation, Scored
from wearline_train.evaluate.metrics import Metrics, calibration_error
from wearline_train.evaluate.out_of_fold import OutOfFold
from wearline_train.learn.folds import FOLDS
from wearline_train.prepare.lives import Prepared

NO_BETTER = 0.95  # of the age-only error
KINDS = {
    "wild": "with heavy tails or telling spikes",
    "count": "counts of events",
    "counter": "counters",
    "meter": "meters of use",
    "fixed": "fixed for each asset",
    "category": "categories",
}
METRICS: dict[str, Callable[[Metrics], str]] = {
    "Windows": lambda m: f"{m.windows:,}",
    "RMSE, capped labels": lambda m: f"{m.rmse:.2f}",
    "RMSE, uncapped labels": lambda m: f"{m.rmse_uncapped:.2f}",
    "Critical recall": lambda m: share(m.critical_recall),
    "Critical precision": lambda m: share(m.critical_precision),
    "Critical called healthy": lambda m: str(m.confusion[2][0]),
    "False alarms, assets that did not fail": lambda m: share(m.false_alarms),
    "Mean P(critical) over the true rate": lambda m: (
        "-" if m.critical_bias is None else f"{m.critical_bias:.2f}"
    ),
    "Macro F1": lambda m: f"{m.macro_f1:.3f}",
    "Calibration error": lambda m: f"{m.calibration_error:.3f}",
    "90% band: coverage": lambda m: share(m.coverage),
    "90% band: when degrading": lambda m: share(m.coverage_by_state[1]),
    "90% band: when critical": lambda m: share(m.coverage_by_state[2]),
    "90% band: mean width": lambda m: f"{m.width:.1f}",
}


@dataclass(frozen=True)
class Section:
    """`rows` is a table whose first row is its header."""

    title: str
    rows: Sequence[Sequence[str]] = ()
    notes: Sequence[str] = ()

    def __str__(self) -> str:
        table = [self.table("github", printable)] if self.rows else []
        return "\n".join([printable(self.title), *table, *map(printable, self.notes), ""])

    def table(self, style: str, escape: Callable[[str], str] = str) -> str:
        """In one of tabulate's styles, of which `html` does its own escaping."""
        rows = [list(map(escape, row)) for row in self.rows]
        return tabulate(rows, "firstrow", style, disable_numparse=True)


def share(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"


def understood(fleet: Fleet, prepared: Prepared) -> Section:
    spec, layout = prepared.profile, prepared.profile.layout
    failed = sum(asset.remaining is not None for asset in fleet.assets)
    machines = len({asset.machine or asset.id for asset in fleet.assets})
    names = {
        role: [c.name for c in layout.channels if c.role == role] for role in ("sensor", "setting", "unused")
    }
    notes = [
        f"Assets: {machines}{f', with {len(fleet.assets)} lives' * (machines < len(fleet.assets))} "
        f"({failed} failed, {len(fleet.assets) - failed} still running), "
        f"{sum(len(asset.cycles) for asset in fleet.assets):,} rows",
        f"Named by: {layout.asset_column or 'file name'}. "
        f"Ordered by: {layout.cycle_column or 'the order of the rows, each being one cycle'}. "
        f"Unit of RUL: {spec.rul_unit}",
        f"States: critical at {spec.bins.critical} or less, healthy above {spec.bins.healthy}",
        f"Sensors: {', '.join(names['sensor'])}",
        *(
            f"Of those, {about}: {', '.join(own)}"
            for kind, about in KINDS.items()
            if (own := [c.name for c in layout.channels if c.kind == kind and c.role == "sensor"])
        ),
        f"Settings: {', '.join(names['setting']) or 'none'}. Regimes: {len(spec.regimes)}",
        *(f"Dropped {name}: {reason}" for name, reason in fleet.dropped.items()),
        *(f"Dropped {name}: constant within each regime" for name in names["unused"]),
    ]
    if repaired := [life.asset.id for life in prepared.lives if life.repaired]:
        notes.append(f"Not learnt from, since wear falls part-way as after an overhaul: {listed(repaired)}")
    return Section("What was understood", notes=list(map(printable, notes)))


def _metric_rows(columns: dict[str, Metrics]) -> list[list[str]]:
    return [["", *columns], *([name, *map(cell, columns.values())] for name, cell in METRICS.items())]


def cross_validated(spec: Profile, out_of_fold: OutOfFold) -> Section:
    whole, short = out_of_fold.whole, spec.short_window
    if whole.rmse > NO_BETTER * out_of_fold.age_only_rmse:
        verdict = "The sensors add nothing: age alone predicts this fleet about as well, or better."
    else:
        verdict = f"The sensors cut that by {1 - whole.rmse / out_of_fold.age_only_rmse:.0%}."
    notes = [f"Age alone gives an RMSE of {out_of_fold.age_only_rmse:.2f}. {verdict}"]
    if learners := out_of_fold.learners:
        tried = ", ".join(f"{name} {rmse:.2f}" for name, (rmse, _) in learners.items())
        taken = ", ".join(f"{name} {weight:.0%}" for name, (_, weight) in learners.items() if weight)
        notes.append(f"RMSE of each learner: {tried}. The model is: {taken}.")
    notes.append(f"An asset is critical from a P(critical) of {out_of_fold.critical_threshold:g}.")
    if out_of_fold.raw_reliability:
        raw = calibration_error(out_of_fold.raw_reliability)
        notes.append(f"The network's calibration error before the correction for the loss: {raw:.3f}.")
    running = f" and {out_of_fold.running} that did not fail" if out_of_fold.running else ""
    return Section(
        f"Cross-validated: {out_of_fold.assets} failed assets{running}, all through their lives",
        _metric_rows({"Whole history": whole, f"Last {short}, no age": out_of_fold.by_length[short]}),
        notes,
    )


def tested(spec: Profile, evaluation: Evaluation) -> list[Section]:
    title = f"Held out: {evaluation.assets} assets with rows that the model did not train on"
    notes = []
    if evaluation.trained_on:
        notes.append(
            f"{evaluation.trained_on} assets given were trained on, and count only where cross-validated."
        )
    if evaluation.continued:
        notes.append(
            f"{evaluation.continued} of these assets were trained on earlier. Only their new rows count."
        )
    if evaluation.running:
        notes.append(
            f"{evaluation.running} did not fail. They count where they outlived the healthy threshold."
        )
    both = {"Whole history": evaluation.whole, f"Last {spec.short_window}, no age": evaluation.short}
    scored: dict[str, Scored] = {name: result for name, result in both.items() if result}
    if not scored:
        return [
            Section(
                title,
                notes=[*notes, *(["No window of a known state was answered."] if evaluation.assets else [])],
            )
        ]
    rows = _metric_rows({name: result.metrics for name, result in scored.items()})
    rows.append(["Windows with a warning", *(str(result.warned) for result in scored.values())])
    rows.append(["Windows refused", *(str(len(result.refused)) for result in scored.values())])
    if refused := sorted({asset for result in scored.values() for asset in result.refused}):
        notes.append(f"Refused windows are not in the figures. They are of: {listed(refused)}.")
    sections = [Section(title, rows, notes)]
    if subsets := list(next(iter(scored.values())).by_subset):
        rows = [["", *subsets, "All"]]
        for name, result in scored.items():
            if list(result.by_subset) == subsets:
                every = (*result.by_subset.values(), result.metrics)
                rows.append([name, *(f"{m.rmse:.2f} ({m.nasa_score:,.0f})" for m in every)])
        sections.append(Section("RMSE (NASA score) by subset", rows))
    return sections


def fault_section(results: Sequence[FaultResult], held_out: bool, unit: str) -> Section:
    if not results:
        return Section("Sensor faults", notes=["No asset given reaches the critical state."])
    whose = "held-out assets" if held_out else "assets that were trained on, so not held out"
    called = ("critical", "degrading", "healthy", "refused")
    header = [
        "Fault",
        *map(str.title, called),
        "Stays critical or says why",
        "90% band covers",
        "False alarms",
    ]
    rows = [
        [
            r.name.replace(" cycles", f" {unit}s"),
            *(str(r.called[state]) for state in called),
            *map(share, (r.safe, r.coverage, r.false_alarms)),
        ]
        for r in results
    ]
    notes = [
        "Stays critical or says why: of the windows that are critical when clean, those that still are, "
        "or whose warning or refusal names a fault that can hide wear.",
        "False alarms: healthy windows that are called critical with the same fault.",
    ]
    return Section(f"Sensor faults: {results[0].windows} critical windows of {whose}", [header, *rows], notes)


def compared(results: losses.Results) -> Section:
    rows = [["Loss", *losses.COLUMNS]]
    for name, by_fold in results.items():
        values = np.array(by_fold, float)
        cells = zip(np.nanmean(values, 0), np.nanstd(values, 0, ddof=1), losses.COLUMNS, strict=True)
        rows.append([name, *(f"{m:.{2 + (c != 'RMSE')}f} ± {s:.{2 + (c != 'RMSE')}f}" for m, s, c in cells)])
    return Section(f"Losses: mean ± standard deviation over {FOLDS} folds", rows)
