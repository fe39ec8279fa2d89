"""Scoring every asset in fleet files, the most urgent first."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wearline.errors import WearlineError
from wearline.files.assets import table_windows
from wearline.files.columns import find_column, match_table
from wearline.files.events import Events, read_log, read_marks
from wearline.files.table import read_table
from wearline.model.spec import STATES, fold_name
from wearline.model.validation import check_horizon
from wearline.scoring.prediction import Outcome
from wearline.scoring.predictor import Predictor
from wearline.window import Options


@dataclass(frozen=True)
class Files:
    """Readings, the logs of what ended their lives, and the names of columns where the user gave them."""

    readings: Sequence[Path]
    failures: Sequence[Path] = ()
    overhauls: Sequence[Path] = ()
    asset_column: str | None = None
    cycle_column: str | None = None
    failed_column: str | None = None


def score_files(predictor: Predictor, files: Files, options: Options) -> list[Outcome]:
    """A file that has the column that marked failures in training is cut into lives by it."""
    spec, names = predictor.spec, (files.asset_column, files.cycle_column)
    check_horizon(spec, options)
    failures, overhauls = (read_log(log, spec.layout, *names) for log in (files.failures, files.overhauls))
    outcomes: list[Outcome] = []
    for table in map(read_table, files.readings):
        marks = files.failed_column or spec.provenance.get("failed_column")
        marked = files.failed_column or (marks and find_column(table, [fold_name(marks)]) is not None)
        events = Events(failures, overhauls, read_marks(table, marks) if marks and marked else None)
        columns = match_table(table, spec.layout, *names)
        cut = events if failures or overhauls or marked else None
        outcomes += predictor.stream(table_windows(spec, table, options, columns, cut))
    return sorted(outcomes, key=urgency)


def urgency(outcome: Outcome) -> tuple[float, float, str]:
    """An asset without an answer may be in any state, so it comes right after the critical ones."""
    if isinstance(outcome, WearlineError):
        return -1.5, 0, outcome.asset_id or ""
    return -STATES.index(outcome.state), outcome.rul, outcome.asset_id or ""
