"""Scoring every asset in fleet files, the most urgent first."""

from collections.abc import Sequence
from pathlib import Path

from wearline.errors import WearlineError
from wearline.files.assets import table_windows
from wearline.files.columns import match_table
from wearline.files.table import read_table
from wearline.model.spec import STATES
from wearline.model.validation import check_horizon
from wearline.scoring.prediction import Outcome
from wearline.scoring.predictor import Predictor
from wearline.window import Options


def score_files(
    predictor: Predictor, paths: Sequence[Path], options: Options, asset: str | None, cycle: str | None
) -> list[Outcome]:
    check_horizon(predictor.spec, options)
    outcomes: list[Outcome] = []
    for table in map(read_table, paths):
        columns = match_table(table, predictor.spec.layout, asset, cycle)
        outcomes += predictor.stream(table_windows(predictor.spec, table, options, columns))
    return sorted(outcomes, key=urgency)


def urgency(outcome: Outcome) -> tuple[float, float, str]:
    """An asset without an answer may be in any state, so it comes right after the critical ones."""
    if isinstance(outcome, WearlineError):
        return -1.5, 0, outcome.asset_id or ""
    return -STATES.index(outcome.state), outcome.rul, outcome.asset_id or ""
