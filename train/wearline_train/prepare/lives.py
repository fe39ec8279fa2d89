"""From a fleet to what training needs: its profile, and clean, scaled lives."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from tqdm import tqdm

from wearline.checks.sensors import SensorChecks
from wearline.errors import BadInput
from wearline.model.fusion import Fusion
from wearline.model.scaling import Scaler
from wearline.model.spec import STATES, Profile, RulBins
from wearline_train.data.fleet import Asset, Fleet
from wearline_train.prepare.clean import Life, clean
from wearline_train.prepare.course_limits import learn_course_limits
from wearline_train.prepare.courses import learn_courses
from wearline_train.prepare.fusion import learn_fusion
from wearline_train.prepare.limits import learn_limits
from wearline_train.prepare.regimes import find_regimes
from wearline_train.prepare.tails import find_wild

FEWEST_FAILURES = 6  # one for each fold
# Look-back bins widen with distance. These edges suit a life of 200 cycles, and stretch with the fleet's.
LOOK_BACK = np.array([0, 3, 6, 10, 15, 20, 25, 30, 40, 50, 65, 80, 100, 130, 170, 230, 320])
BASELINE_ROWS = 40
CRITICAL_BINS, DEGRADING_BINS = 51, 75  # at most: a bin a cycle at the default thresholds


@dataclass(frozen=True)
class Prepared:
    profile: Profile
    look_back: tuple[int, ...]
    lives: list[Life]
    state_counts: list[int]
    fusion: Fusion


def prepare(fleet: Fleet, critical: int, healthy: int) -> Prepared:
    bins = make_bins(critical, healthy)
    assets = sorted(fleet.assets, key=lambda asset: (len(asset.id), asset.id))
    failed = [asset for asset in assets if asset.remaining is not None]
    _require_failures(len(failed), len(assets))
    counts = _state_counts(assets, bins)

    life = float(np.median([asset.cycles[0] + asset.rul[0] for asset in failed]))
    stretch = min(round(life / 200, 1) or 0.1, 4 * healthy / 125)
    look_back = (
        np.maximum(np.rint(LOOK_BACK * stretch), np.r_[0, 3 : len(LOOK_BACK) + 2]).astype(int).tolist()
    )
    baseline_rows = max(5, round(BASELINE_ROWS * stretch))

    rows = np.concatenate([asset.readings for asset in assets])
    layout, setting_scale, regimes = find_regimes(fleet.layout, rows)
    if (tamed := find_wild(layout, Scaler(layout, setting_scale, regimes), assets, critical)) != layout:
        layout, setting_scale, regimes = find_regimes(tamed, rows)
    del rows
    scaler = Scaler(layout, setting_scale, regimes)
    limits = learn_limits(assets, layout, scaler, healthy, baseline_rows)
    checks = SensorChecks(scaler, limits, critical)
    lives = [
        clean(checks, asset, baseline_rows)
        for asset in tqdm(assets, "Checking sensors", unit="asset", delay=2)
    ]
    sound = [life for life in lives if not life.repaired]
    _require_failures(sum(life.asset.remaining is not None for life in sound), len(sound))
    courses, noise = learn_courses([life.asset for life in sound], [life.scaled for life in sound])
    fusion = learn_fusion([(life.scaled, life.regime) for life in sound], limits, len(regimes), baseline_rows)
    course_limits = learn_course_limits(
        sound, layout, limits, np.array(noise), look_back[1], baseline_rows, bins
    )
    profile = Profile(
        name=fleet.name,
        layout=layout,
        rul_unit=fleet.rul_unit,
        bins=bins,
        reach=look_back[-1],
        baseline_rows=baseline_rows,
        setting_scale=setting_scale,
        regimes=regimes,
        limits=limits,
        course_limits=course_limits,
        courses=courses,
        noise=noise,
    )
    return Prepared(profile, tuple(look_back), lives, counts, fusion)


def make_bins(critical: int, healthy: int) -> RulBins:
    if not 0 <= critical < healthy:
        raise BadInput("invalid_thresholds", "--healthy must be above --critical, which must be 0 or more.")
    edges = [
        np.linspace(start, stop, min(most, stop - start), endpoint=False).round().astype(int).tolist()
        for (start, stop), most in zip(
            pairwise([0, critical + 1, healthy + 1]), (CRITICAL_BINS, DEGRADING_BINS), strict=True
        )
    ]
    return RulBins(critical, healthy, (*edges[0], *edges[1], healthy + 1))


def _require_failures(failures: int, assets: int) -> None:
    if failures < FEWEST_FAILURES:
        raise BadInput(
            "too_few_failures",
            f"{failures} of the {assets} usable assets ran to failure. It takes at least {FEWEST_FAILURES} "
            "to learn from some and check on the others.",
        )


def _state_counts(assets: list[Asset], bins: RulBins) -> list[int]:
    """Rows in each state, among the rows whose state is known."""
    rul = np.concatenate([a.rul[(a.rul > bins.healthy) | (a.remaining is not None)] for a in assets])
    counts: list[int] = np.bincount(bins.state_of(rul), minlength=3).tolist()
    if 0 in counts:
        raise BadInput(
            "empty_state",
            f"With --critical {bins.critical} and --healthy {bins.healthy}, no row is "
            f"{STATES[counts.index(0)]}. RUL runs from {rul.min()} to {rul.max()} in this fleet: choose "
            "thresholds well inside that.",
        )
    return counts
