"""Scoring stored assets on their present lives, and starting or ending their alerts by that."""

import time
from collections.abc import Sequence
from functools import partial
from statistics import median_high

import numpy as np
import sqlalchemy as sa
from msgspec import Struct
from msgspec.structs import replace

from wearline.arrays import Floats
from wearline.errors import BadInput, WearlineError
from wearline.fleet.history import Histories, History
from wearline.fleet.ledger import Ledger
from wearline.fleet.standing import Asset
from wearline.fleet.verdict import Verdict
from wearline.model.spec import Spec
from wearline.model.validation import finish_window
from wearline.scoring.dates import reading_time, undoubted
from wearline.scoring.predictor import AT_ONCE
from wearline.scoring.reasons import turned_critical
from wearline.store.readings import Reading
from wearline.window import Options, Window

USUAL_OF = 7  # periods, from which the usual number of readings in one is taken
GRACE = 3600  # seconds that a first cycle has to arrive in full, unless a period is longer


class Change(Struct, frozen=True):
    """The `rows` that were written since `version`. It is `corrected` if what was known has changed."""

    asset: Asset
    corrected: bool
    rows: Sequence[Reading] = ()
    version: int | None = None


def window_of(spec: Spec, asset: Asset, history: History, options: Options) -> Window | WearlineError:
    """Dates do not say how old an asset is, unless an event began its life."""
    ageless = spec.layout.period_seconds and asset.standing.lives.after is None
    try:
        window = finish_window(
            spec, history.rows, history.cycles, None if ageless else int(history.cycles[-1]), options
        )
    except BadInput as error:
        return error.about(asset.name)
    return replace(
        window, times=history.times, origin=partial(_place, history.times, spec.layout.period_seconds)
    )


def _place(times: Floats, period: float | None, row: int) -> tuple[str, int]:
    """Nobody can count the rows of a store, so they are named by date or cycle."""
    return reading_time(times[row], period) if period else f"cycle {times[row]:.15g}", row + 1


class Judge:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.spec, self.layout = ledger, ledger.spec, ledger.layout
        self.histories = Histories(ledger, keeps=True)
        self.averaged = self.layout.sensors_of("smooth", "wild")
        self.summed = np.array([channel.kind == "count" for channel in self.layout.channels])

    def rescore(self, connection: sa.Connection, changes: Sequence[Change]) -> None:
        now, waiting, rows = time.time(), [], 0
        written = self.histories.as_rows(connection, [change.rows for change in changes])
        for change, own in zip(changes, written, strict=True):
            change.asset.standing.scored_by = self.ledger.model
            if history := self.histories.present(connection, change.asset, own, change.version):
                waiting.append((change, history))
                rows += history.rows.size
            else:
                _without_readings(change.asset)
            if rows > AT_ONCE:
                self._judge(waiting, now)
                waiting, rows = [], 0
        self._judge(waiting, now)

    def _judge(self, cases: list[tuple[Change, History]], now: float) -> None:
        verdicts = self._verdicts([(change.asset, history) for change, history in cases], now)
        for (change, history), (verdict, kept) in zip(cases, verdicts, strict=True):
            asset, standing = change.asset, change.asset.standing
            newest = standing.position.at
            standing.strays = (
                *history.times[kept:].tolist(),
                *(at for at in standing.strays if at > history.times[-1]),
            )
            history = history[:kept] if kept < len(history.times) else history
            shown, raises, clears = verdict, verdict.critical, verdict
            if share := self._open_share(history, now):
                shown, raises, clears = self._while_open(asset, history, share, verdict)
            waits = share and len(history.times) == 1 and not shown.prediction and not standing.refused_at
            asset.show(shown)
            if waits:
                standing.refused_at = now + max(GRACE, self.layout.period_seconds or 0)
            elif standing.refused_at and not (share and len(history.times) == 1):
                standing.refused_at = min(standing.refused_at, now)
            standing.position = replace(shown.position, at=float(history.times[-1]))
            standing.rhythm.follow_dates(history.cycles, self.spec)
            if change.rows and (newest is None or history.times[-1] > newest):
                standing.retired = False
                standing.rhythm.arrive(now, self.ledger.least_silence)
            if raises and not standing.retired:
                starts = standing.alert is None
                asset.confirm(verdict, stored=True)
                if starts and standing.alert and self.layout.period_seconds:
                    standing.alert.turned = self._turned(asset, history)
            elif not verdict.critical:
                asset.clear(clears, self.spec.baseline_rows, corrected=change.corrected)

    def _turned(self, asset: Asset, history: History) -> float | None:
        if not isinstance(window := window_of(self.spec, asset, history, Options()), Window):
            return None
        return float(history.times[turned_critical(window, self.ledger.predictor.stream) - 1])

    def _verdicts(self, cases: list[tuple[Asset, History]], now: float) -> list[tuple[Verdict, int]]:
        """Each with how many of the rows are where they say."""
        windows = [window_of(self.spec, a, history, Options(asset_id=a.name)) for a, history in cases]
        outcomes = self.ledger.predictor.stream(windows)
        return [
            (
                self.ledger.verdicts.of(window, outcome, now, bool(asset.standing.alert)),
                undoubted(window, outcome),
            )
            if isinstance(window, Window)
            else (Verdict(now, problem=window.problem), len(history.times))
            for (asset, history), window, outcome in zip(cases, windows, outcomes, strict=True)
        ]

    def _open_share(self, history: History, now: float) -> float | None:
        """How much of the newest period's readings have come, or None if no more are to be expected.

        More may come if it has fewer than usual, or lacks a channel that the last had, or is under way.
        """
        *earlier, size = history.sizes[-1 - USUAL_OF :].tolist()
        if earlier and size < (usual := median_high(earlier)):
            return float(size / usual)
        lacking = np.isnan(history.rows[-2:])
        if np.count_nonzero(lacking) and (len(lacking) == 1 or (lacking[1] > lacking[0]).any()):
            return 1
        period, last = self.layout.period_seconds, history.times[-1]
        # A date with no time of day stands for its whole period.
        return 1 if period and last // period >= now // period and last % period >= 1 else None

    def _while_open(
        self, asset: Asset, history: History, share: float, verdict: Verdict
    ) -> tuple[Verdict, bool, Verdict]:
        """The verdict to show, whether it raises an alert, and the one that may end it.

        Only closed periods end an alert or cause a refusal. An open one raises it if it would do so too with
        the rest of its readings like the last period's.
        """
        now, alerting = verdict.arrived, asset.standing.alert is not None
        if len(history.times) == 1:
            return verdict, verdict.critical, Verdict(now)
        if verdict.critical and not alerting:
            completed = replace(history, rows=np.vstack([history.rows[:-1], self._completed(history, share)]))
            if self._verdicts([(asset, completed)], now)[0][0].critical:
                return verdict, True, verdict
        elif verdict.prediction and (verdict.critical or not alerting):
            return verdict, verdict.critical, Verdict(now)
        ((closed, _),) = self._verdicts([(asset, history[:-1])], now)
        return verdict if verdict.prediction else closed, closed.critical and verdict.critical, closed

    @np.errstate(all="ignore")
    def _completed(self, history: History, share: float) -> Floats:
        """The newest row [1, channel], with what it lacks taken from the one before, whatever its regime."""
        scaler, last = self.ledger.predictor.cleaner.scaler, history.rows[-2:].copy()
        last[:, scaler.settings] = scaler.guess_settings(last)
        before, partial = scaler.scale(last)[0]
        row = np.where(np.isnan(last[1:]), last[:1], last[1:])
        have = scaler.scale(row)[0][0]
        wanted = np.where(
            np.isnan(partial), before, partial + self.averaged * (1 - share) * (before - partial)
        )
        row = scaler.shifted(row, np.nan_to_num(wanted - have))
        return np.asarray(row + self.summed * (1 - share) * np.nan_to_num(last[0]), np.float32)


def _without_readings(asset: Asset) -> None:
    standing = asset.standing
    standing.prediction, standing.refused_at, asset.distribution = None, None, None
    standing.ended, standing.problem = standing.lives.kind, None
    standing.position = replace(standing.position, at=standing.lives.after, age=None)
    standing.scored_by = standing.scored_by if standing.last is not None else None
    if standing.alert and standing.alert.stored:
        asset.end_alert("withdrawn")
