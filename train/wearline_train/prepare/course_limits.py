"""Learning what the course of a sound window looks like, from windows cut all through the fleet's lives."""

from collections.abc import Iterable, Sequence

import numpy as np
from msgspec.structs import replace

from wearline.arrays import Floats, Ints, Mask
from wearline.checks.order import WearCourse, disorder
from wearline.checks.shifts import Contrasts, Shifts
from wearline.checks.wear import WearIndex
from wearline.model.spec import NEVER, CourseLimits, Layout, RulBins, SensorLimits, Shift, ShiftKind
from wearline_train.prepare.clean import Life
from wearline_train.prepare.limits import covariance_of

MOST_LIVES, ENDS = 1_000, 10  # windows end at so many rows of each life
# Standard deviations that Gaussian noise seldom reaches. A fleet's own tails can only raise a limit.
LEAST_SHIFT: dict[ShiftKind, float] = {"run_in": 4, "drift": 4, "bias": 6}
LEAST_UNISON = 3.5
MARGIN = 1.15
DOUBTED_SHARE = 0.04  # of long healthy windows, at most, whose order is doubted if they come unnumbered


def learn_course_limits(
    lives: Sequence[Life],
    layout: Layout,
    limits: SensorLimits,
    noise: Floats,
    newest: int,
    baseline_rows: int,
    bins: RulBins,
) -> CourseLimits:
    """`newest` is the width of the first look-back bin."""
    lives = [life for life in lives if len(life.scaled) > 1]
    lives, rng = lives[:: 1 + len(lives) // MOST_LIVES], np.random.default_rng(0)
    wear = WearIndex(limits.wear_offset, limits.wear_slope, limits.wear_weight)
    ends = [np.ceil(np.linspace(0, len(life.scaled), ENDS + 1)[1:]).astype(int) for life in lives]
    whole = [[np.arange(end) for end in own] for own in ends]
    cuts = [[*own, *(rows[-rng.integers(1, 2 * baseline_rows) :] for rows in own)] for own in whole]

    windows = (life.scaled[rows] for life, own in zip(lives, whole, strict=True) for rows in own)
    shifts = _measure_shifts(windows, layout.sensors_of("smooth"), limits, newest, baseline_rows)
    scorer = Shifts(shifts, baseline_rows, noise, wear.slope)

    def scores(life: Life, rows: Ints) -> tuple[float, float]:
        course = WearCourse(wear, life.scaled[rows])
        restless = limits.recovery and course.restless(noise, baseline_rows)
        return disorder(course, life.regime[rows], noise) if restless else (0, 0)

    shares, unison, sound, shuffled = [], [], [0.0], []
    for life, own, histories in zip(lives, cuts, whole, strict=True):
        shares.append(np.max([scorer.of_one(life.scaled[rows]).shares for rows in own], 0))
        unison.append(max(scores(life, rows)[0] for rows in own))
        rul = life.asset.rul
        sound += [
            scores(life, r)[1] for r in histories if len(r) > baseline_rows and rul[r[-1]] > bins.healthy
        ]
        if life.asset.remaining == 0:
            shuffled.append(scores(life, rng.permutation(1 + (rul <= bins.critical).argmax()))[1])

    usual_gap = max(newest, 2 * round(np.quantile([np.diff(x.asset.cycles).max() - 1 for x in lives], 0.95)))
    return CourseLimits(
        stale=usual_gap,
        recent=baseline_rows,
        usual_gap=usual_gap,
        longest_gap=max(usual_gap, bins.healthy),
        unison=max(LEAST_UNISON if limits.recovery else NEVER, float(_highest(unison))),
        scatter=max(
            0.1 if limits.recovery else NEVER,
            float(np.quantile(sound, 1 - DOUBTED_SHARE)),
            min(shuffled, default=0) / 2,
        ),
        shifts=[
            replace(shift, limit=(np.maximum(times, 1) * shift.limit).round(3).tolist())
            for shift, times in zip(shifts, _highest(shares), strict=True)
        ],
    )


def _measure_shifts(
    windows: Iterable[Floats], smooth: Mask, limits: SensorLimits, newest: int, baseline_rows: int
) -> list[Shift]:
    """Each kind of shift with how it varies in sound windows, and the least limit."""
    half, sensors = baseline_rows // 2, len(limits.mean)
    kinds: list[tuple[ShiftKind, int]] = [("run_in", baseline_rows), ("drift", newest), ("drift", half)]
    measure = Contrasts(kinds, baseline_rows).measure
    measured = [measure(z) for z in windows]
    shifts = []
    for i, (kind, rows) in enumerate(kinds):
        covariance = covariance_of(
            np.array([contrasts[i] for contrasts, _ in measured], float), smooth
        ).round(6)
        noise = float(np.nanmean(np.concatenate([variances[i] for _, variances in measured])))
        least = np.where(smooth, LEAST_SHIFT[kind], NEVER).tolist()
        shifts.append(Shift(kind, rows, 2, [0] * sensors, covariance.tolist(), noise, least))
    return [
        *shifts,
        Shift("bias", half, 3, limits.mean, limits.covariance, 1, [LEAST_SHIFT["bias"]] * sensors),
    ]


def _highest(by_life: Sequence[Floats | float]) -> Floats:
    """A little over what all but a few lives stay under. Those may have had faults of their own."""
    highest: Floats = MARGIN * np.quantile(np.array(by_life), min(0.995, 1 - 1 / len(by_life)), 0)
    return highest
