"""Scoring every asset in fleet files, the most urgent first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wearline.errors import WearlineError
from wearline.files.assets import matched, read_fleet
from wearline.files.disk import read_table
from wearline.files.events import read_log
from wearline.files.hints import Hints, Usage
from wearline.files.joining import join_tables
from wearline.model.spec import STATES
from wearline.model.validation import check_horizon
from wearline.scoring.prediction import Outcome
from wearline.scoring.predictor import Predictor
from wearline.window import Options


@dataclass(frozen=True)
class Files:
    """Readings, the logs of what ended their lives, and what the user said of them."""

    readings: Sequence[Path]
    failures: Sequence[Path] = ()
    overhauls: Sequence[Path] = ()
    hints: Hints = field(default_factory=Hints)
    failed_column: str | None = None


def score_files(
    predictor: Predictor, files: Files, options: Options, tell: Callable[[str, Usage], None]
) -> list[Outcome]:
    """A file that has the column that marked failures in training is cut into lives by it."""
    spec, layout = predictor.spec, predictor.spec.layout
    check_horizon(spec, options)
    logs = [read_log(log, layout, files.hints) for log in (files.failures, files.overhauls)]
    outcomes: list[Outcome] = []
    tables = [matched(read_table(path, files.hints), layout) for path in files.readings]
    for table, columns in join_tables(tables):
        used, windows = read_fleet(spec, table, columns, options, files.failed_column, *logs)
        tell(table.source, used)
        outcomes += (outcome for _, outcome in predictor.pairs(windows, dated=True))
    return sorted(outcomes, key=urgency)


def urgency(outcome: Outcome) -> tuple[float, float, str]:
    """An asset without an answer may be in any state, so it comes right after the critical ones."""
    if isinstance(outcome, WearlineError):
        return -1.5, 0, outcome.asset_id or ""
    return -STATES.index(outcome.state), outcome.rul, outcome.asset_id or ""
