"""Recording what was said of windows that callers sent whole."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from wearline.chunks import chunks
from wearline.files.periods import calendar_periods
from wearline.fleet.ledger import AT_ONCE, Ledger
from wearline.fleet.standing import Asset
from wearline.fleet.verdict import Position, Verdict
from wearline.store import fleets

UNNAMED = ""  # stands for the id of a critical window that had none


def record(ledger: Ledger, batch: Mapping[str, Sequence[Verdict]]) -> None:
    """Each asset's verdicts are in order of arrival. Those that a reply waits for go first."""
    names = sorted(batch.keys() - {UNNAMED}, key=lambda name: not any(v.critical for v in batch[name]))
    if UNNAMED in batch and (last := batch[UNNAMED][-1]).prediction:
        with ledger.database.writing() as connection:
            fleets.update_fleet(
                connection, ledger.id, unnamed_at=last.arrived, unnamed_rul=last.prediction.rul
            )
        ledger.unnamed_at = last.arrived
        _mark_written(batch[UNNAMED])
    for part in chunks(names, lambda _: 1, AT_ONCE):
        with ledger.editing(part) as (_, held):
            for name in part:
                for verdict in batch[name]:
                    if not verdict.written:
                        _apply(ledger, held[name], verdict)
        for name in part:
            _mark_written(batch[name])


def _mark_written(verdicts: Sequence[Verdict]) -> None:
    for verdict in verdicts:
        verdict.written = True


def _apply(ledger: Ledger, asset: Asset, sent: Verdict) -> None:
    standing, alert, at = asset.standing, asset.standing.alert, sent.position.at
    offset = standing.lives.offset
    verdict = replace(sent, position=Position(at + offset)) if offset and at is not None else sent
    if _is_of_an_ended_life(ledger, asset, verdict):
        sent.older = True
        return
    lead = 1 if standing.ended else verdict.position.since(standing.position)
    sent.older = bool(
        alert and not verdict.critical and (lead < 0 or verdict.position.since(alert.position) <= 0)
    )
    if verdict.critical:
        asset.confirm(verdict, stored=False)
        if standing.retired or standing.ended:  # an alert needs a prediction to show
            standing.retired = False
            asset.show(verdict)
    if standing.last is not None or lead < 0:
        return
    asset.show(verdict)
    if verdict.prediction:
        asset.clear(verdict, ledger.spec.baseline_rows)
    if lead > 0:
        standing.retired = False
        standing.rhythm.arrive(verdict.arrived, ledger.least_silence)


def _is_of_an_ended_life(ledger: Ledger, asset: Asset, verdict: Verdict) -> bool:
    """A date says so. A cycle does not, since it may be an age that has started again."""
    lives, at = asset.standing.lives, verdict.position.at
    if ledger.layout.period_seconds and at is not None and lives.after is not None:
        own, event = calendar_periods(np.array([at, lives.after]), ledger.layout)
        return bool(own <= event)
    return bool(verdict.marks) and verdict.marks[0] in lives.marks
