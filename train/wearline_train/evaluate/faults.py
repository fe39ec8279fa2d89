"""What is answered when the windows of critical assets, and of healthy ones, are spoilt."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wearline.model.spec import STATES, RulBins, State
from wearline.scoring.prediction import Outcome, Prediction
from wearline.scoring.predictor import Predictor
from wearline_train.data.fleet import Asset
from wearline_train.evaluate.metrics import from_predictions, share
from wearline_train.evaluate.spoiler import Spoiler

WINDOWS = 250  # at least, made by cutting each failed asset at several rows
UNUSABLE = ("too_little_data", "newest_rows_unusable", "window_normalised")
DISORDER = ("rows_out_of_order", "wear_fell")
MISPLACED = ("position_doubted", "rows_absent")
SHIFTED = ("sensor_stepped", "sensor_drifting", "sensor_implausible", "sensor_inconsistent", "wear_fell")


@dataclass(frozen=True)
class Kind:
    """An asset that is no longer called critical is still safe with one of `codes`, which name the cause."""

    name: str
    spoil: Callable[[Spoiler], object]
    codes: Sequence[str] = ()


@dataclass(frozen=True)
class FaultResult:
    """The counts are of critical windows. `safe` is of those that are called critical when clean.

    `false_alarms` is the share of healthy windows that are called critical.
    """

    name: str
    windows: int
    safe: float | None
    called: Counter[str]  # by state, or "refused"
    coverage: float | None
    false_alarms: float | None


def kinds(short: int, has_settings: bool) -> list[Kind]:
    with_settings = [
        Kind("A setting lost", Spoiler.lose_setting),
        Kind("Unknown regime in 20% of rows", lambda s: s.new_regime(s.some_rows(0.2)), UNUSABLE),
        Kind("Unknown regime in the newest 10 rows", lambda s: s.new_regime(slice(-10, None)), UNUSABLE),
    ]
    return [
        Kind("None", lambda s: None),
        Kind("A reading of 0 in the last row", lambda s: s.put(-1, 0)),
        Kind("-9999 in 5% of a channel", lambda s: s.put(s.some_rows(0.05), -9999)),
        Kind("65535 in the first row", lambda s: s.put(0, 65535)),
        Kind("A spike in the last row", lambda s: s.spike(np.array([-1]))),
        Kind("Spikes in 3% of a channel", lambda s: s.spike(s.some_rows(0.03))),
        Kind("30% of readings missing", lambda s: s.scatter(0.3)),
        Kind("One to three channels lost", Spoiler.lose_sensors),
        Kind("A channel dies half-way", lambda s: s.put(s.later_half(), np.nan)),
        Kind("A channel frozen from half-way", lambda s: s.freeze(s.later_half())),
        Kind("A channel frozen for 12 rows", lambda s: s.freeze(slice(-12, None))),
        Kind("A small bias from half-way", lambda s: s.spike(s.later_half(), 0.5, 3)),
        Kind("Every row sent twice", lambda s: s.unnumbered(s.rows.repeat(2, 0))),
        Kind("One row repeated from half-way", Spoiler.stall, UNUSABLE),
        Kind("A channel in the wrong unit", Spoiler.convert),
        Kind("Two channels swapped", Spoiler.swap),
        *(with_settings if has_settings else []),
        Kind("Already normalised", Spoiler.normalise, UNUSABLE),
        Kind("Rows in random order", lambda s: s.unnumbered(s.rng.permutation(s.rows), s.age), DISORDER),
        Kind("Newest first", lambda s: s.unnumbered(s.rows[::-1], s.age), DISORDER),
        Kind(f"Newest first, last {short} rows", lambda s: s.unnumbered(s.rows[::-1][:short]), DISORDER),
        Kind(
            "Spanning an overhaul", lambda s: s.unnumbered(np.vstack([s.rows * 1.000001, s.rows])), DISORDER
        ),
        Kind("An outage of 14 cycles, then 1 to 3 rows", lambda s: s.leave_gap(14, 3), MISPLACED),
        Kind("An outage of 60 cycles, then 1 to 3 rows", lambda s: s.leave_gap(60, 3), MISPLACED),
        Kind("Idle for 5 to 500 cycles", lambda s: s.stand_idle(round(5 * 100 ** s.rng.random())), MISPLACED),
        Kind("A position mistyped as too late", lambda s: s.mistype(later=True), MISPLACED),
        Kind("A position mistyped as too early", lambda s: s.mistype(later=False), MISPLACED),
        Kind(f"Last {short} rows, with the age as {short}", Spoiler.understate_age),
        Kind("An age that is too high", Spoiler.overstate_age, ["age_contradicted"]),
        Kind("A sensor steps toward health", lambda s: s.shift(-1), SHIFTED),
        Kind("A sensor steps toward wear", lambda s: s.shift(1), SHIFTED),
        Kind("A sensor drifts toward health", lambda s: s.shift(-1, gradual=True), SHIFTED),
        Kind("A sensor drifts toward wear", lambda s: s.shift(1, gradual=True), SHIFTED),
        Kind("Several sensors step toward health", lambda s: s.shift_several(-1), SHIFTED),
        Kind("Several sensors step toward wear", lambda s: s.shift_several(1), SHIFTED),
        Kind("Readings rounded", Spoiler.round_off, ["sensor_coarse"]),
        Kind("No fault: a run-in", Spoiler.run_in),
        Kind("No fault: two to four times the wear", Spoiler.wear_more),
        Kind(f"No fault: cut to 1 to {short} rows", lambda s: s.cut(short)),
    ]


def cases_in(state: State, assets: Sequence[Asset], bins: RulBins) -> list[Asset]:
    """Test assets that end in this state, or else failed ones that are cut at random rows of it."""
    rng, known = np.random.default_rng(0), [asset for asset in assets if asset.remaining is not None]
    rows = [np.flatnonzero(bins.state_of(asset.rul) == STATES.index(state)) for asset in known]
    having = [(asset, own) for asset, own in zip(known, rows, strict=True) if len(own)]
    if any(asset.cut_short for asset in known):
        return [asset for asset, own in having if own[-1] == len(asset.cycles) - 1]
    having = having[:: 1 + len(having) // (4 * WINDOWS)]
    return [asset.until(row) for asset, own in having for row in rng.choice(own, -(-WINDOWS // len(having)))]


def fault_table(
    predictor: Predictor, critical: Sequence[Asset], healthy: Sequence[Asset]
) -> list[FaultResult]:
    def answer(kind: Kind, cases: Sequence[Asset]) -> list[Outcome]:
        rng = np.random.default_rng(0)
        spoilers = [Spoiler(predictor, case, rng) for case in cases]
        for spoiler in spoilers:
            kind.spoil(spoiler)
        return list(predictor.stream(spoiler.window() for spoiler in spoilers))

    spec, results = predictor.spec, []
    every = kinds(spec.short_window, len(predictor.cleaner.scaler.settings) > 0)
    when_clean = _states(answer(every[0], critical)) == "critical"
    for kind in every:
        outcomes = answer(kind, critical)
        states, named = (
            _states(outcomes),
            [not _codes(outcome).isdisjoint(kind.codes) for outcome in outcomes],
        )
        answered = [o for o in outcomes if isinstance(o, Prediction)]
        rul = np.array([case.rul[-1] for case in critical])[states != "refused"]
        covered = from_predictions(answered, rul, rul < 0, np.ones(len(rul)), spec.bins).covered(spec.bins)
        alarms = _states(answer(kind, healthy)) == "critical"
        # Added wear makes the true RUL unknown.
        judged = kind.spoil is not Spoiler.wear_more
        results.append(
            FaultResult(
                kind.name,
                len(critical),
                share(((states == "critical") | named)[when_clean]),
                Counter(states.tolist()),
                share(covered) if judged else None,
                share(alarms) if judged else None,
            )
        )
    return results


def _states(outcomes: Sequence[Outcome]) -> NDArray[np.str_]:
    return np.array([o.state if isinstance(o, Prediction) else "refused" for o in outcomes], str)


def _codes(outcome: Outcome) -> set[str]:
    return {n.code for n in outcome.warnings} if isinstance(outcome, Prediction) else {outcome.problem.code}
