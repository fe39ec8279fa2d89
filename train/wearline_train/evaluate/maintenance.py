"""What acting on the predictions would have gained, over whole lives that the model did not train on."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from wearline.arrays import Floats, Ints, Mask
from wearline.errors import BadInput
from wearline.model.spec import CRITICAL, RulBins
from wearline_train.evaluate.metrics import Answers

RISKS = (1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 1e-1)  # thresholds on failure_probability
NEVER = -1


class Record(Struct, array_like=True):
    """One life. `first_critical` is the true RUL at the first critical call.

    `alarms[r][b]` is the true RUL when the chance of failing within RUL bin b first reached RISKS[r].
    """

    life: int
    first_critical: int
    repaired: bool
    alarms: list[list[int]]


class Policy(Struct):
    """`cost` is per cycle of service, in replacements. `wasted` is the mean life left at replacement."""

    name: str
    cost: float
    failures: int
    wasted: float


class Policies(NamedTuple):
    perfect: Policy
    by_risk: Policy
    when_critical: Policy
    fixed_age: Policy
    to_failure: Policy


def record_life(answers: Answers, age: Ints, chance: Floats, repaired: bool) -> Record:
    """Each has an entry for each window of a life, oldest first. `chance` is that of failing by each bin."""

    def first(reached: Mask) -> Ints:
        return np.where(reached.any(0), answers.rul[reached.argmax(0)], NEVER)

    alarms = [first(chance >= risk).tolist() for risk in RISKS]
    return Record(int(age[0] + answers.rul[0]), int(first(answers.state == CRITICAL)), repaired, alarms)


def replacement_risk(records: list[Record], bins: RulBins, cost_ratio: float) -> float:
    """The threshold at which waiting stops paying. It comes from the costs, and is not fitted to outcomes.

    Waiting for one more RUL bin gains that share of a life, and risks the extra cost of a failure.
    """
    life = np.mean([record.life for record in records])
    break_even = bins.edges[1] / (life * (cost_ratio - 1))
    return min(RISKS, key=lambda risk: abs(np.log(risk / break_even)))


def require_costs(bins: RulBins, cost_ratio: float, lead: int) -> None:
    if not 1 < cost_ratio < float("inf"):
        raise BadInput(
            "invalid_cost", "--cost-ratio must be above 1: a failure costs more than a replacement."
        )
    if not 0 <= lead <= bins.critical:
        raise BadInput(
            "invalid_cost", f"--lead-time must be from 0 to the critical threshold, {bins.critical}."
        )


def order_horizon(bins: RulBins, lead: int) -> int:
    """Waiting one more cycle is too late if the RUL is at most lead + 1 now."""
    return min(lead + 1, bins.critical)


def compare_policies(records: list[Record], bins: RulBins, cost_ratio: float, lead: int) -> Policies:
    """A replacement comes `lead` cycles after its order, and is too late if the asset fails before then."""
    require_costs(bins, cost_ratio, lead)
    lives = np.array([record.life for record in records])

    def policy(name: str, left: Ints) -> Policy:
        """`left` is the RUL when the replacement is due: 0 or less is a failure."""
        failed = left <= 0
        service = max(1, int((lives - np.maximum(left, 0)).sum()))
        wasted = float(left[~failed].mean()) if not failed.all() else 0.0
        return Policy(name, float(np.where(failed, cost_ratio, 1).sum() / service), int(failed.sum()), wasted)

    risk = replacement_risk(records, bins, cost_ratio)
    within = order_horizon(bins, lead)
    by_bin = int(bins.bin_of(np.array(within)))
    ordered = np.array([record.alarms[RISKS.index(risk)][by_bin] for record in records])
    called = np.array([record.first_critical for record in records])
    fixed = (policy(f"Replace at the best fixed age, {age}", lives - age) for age in np.unique(lives) - 1)
    return Policies(
        policy("Perfect foresight", np.ones_like(lives)),
        policy(f"Order when failure_probability, with horizon {within}, reaches {risk:g}", ordered - lead),
        policy("Order at the first critical call", called - lead),
        min(fixed, key=lambda candidate: candidate.cost),
        policy("Run to failure", np.zeros_like(lives)),
    )
