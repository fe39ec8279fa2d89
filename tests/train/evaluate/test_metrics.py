import math

import numpy as np
import pytest

from wearline_train.evaluate.maintenance import compare_policies, record_life
from wearline_train.evaluate.metrics import Answers, measure
from wearline_train.prepare.lives import make_bins

BINS = make_bins(50, 125)


def test_figures_on_a_worked_example():
    answers = Answers(
        rul=np.array([200, 100, 50, 10]),
        running=np.zeros(4, bool),
        weight=np.ones(4),
        probabilities=np.array([[0.95, 0.05, 0], [0, 0.95, 0.05], [0, 0.65, 0.35], [0, 0.05, 0.95]]),
        state=np.array([0, 1, 1, 2]),
        estimate=np.array([125.0, 87, 60, 10]),
        low=np.array([120, 80, 51, 5]),
        high=np.array([126, 100, 70, 15]),
    )
    figures = measure(answers, BINS)
    assert figures.rmse == pytest.approx(math.sqrt((13**2 + 10**2) / 4))
    assert figures.rmse_uncapped == pytest.approx(math.sqrt((75**2 + 13**2 + 10**2) / 4))
    assert figures.nasa_score == pytest.approx(2 * (math.e - 1))
    assert (figures.critical_recall, figures.critical_precision) == (0.5, 1)
    assert figures.macro_f1 == pytest.approx((1 + 2 / 3 + 2 / 3) / 3)
    assert figures.calibration_error == pytest.approx((3 * 0.05 + 0.65) / 4)
    assert (figures.coverage, figures.coverage_by_state, figures.width) == (
        0.75,
        [1, 1, 0.5],
        (5 + 20 + 19 + 10) / 4,
    )


def record(life, error):
    """A life whose RUL is predicted with certainty, `error` cycles too high."""
    rul = np.arange(life)[::-1]
    predicted = np.minimum(rul + error, 126)
    answers = Answers(rul, None, None, None, np.where(predicted <= 50, 2, 0), None, None, None)
    return record_life(answers, life - rul, np.eye(127)[predicted, :51].cumsum(1), False)


def test_exact_predictions_cost_what_foresight_does():
    perfect, by_risk, by_call, by_age, unattended = compare_policies(
        [record(101, 0), record(301, 0)], BINS, 5, 10
    )
    assert perfect.cost == by_risk.cost == 2 / 400
    assert (by_call.wasted, by_call.cost) == (40, 2 / 322)
    assert (by_age.failures, by_age.cost) == (0, 2 / 200)
    assert unattended.cost == 10 / 402


def test_an_order_that_comes_too_late_is_a_failure():
    assert compare_policies([record(200, 0), record(200, 1), record(200, 60)], BINS, 5, 10)[1].failures == 2


def test_running_assets_count_by_their_weight():
    """One failure is caught. Of two healthy windows that stand for nine each, one is a false alarm."""
    chances, ends = np.array([[0.2, 0, 0.8], [0.4, 0, 0.6], [1, 0, 0]]), np.array([10, 40, 125])
    running, state = np.array([False, True, True]), np.array([2, 2, 0])
    answers = Answers(
        np.array([10, 200, 200]), running, np.array([1.0, 9, 9]), chances, state, ends, ends, ends + 1
    )
    metrics = measure(answers, BINS)
    assert (metrics.false_alarms, metrics.critical_precision) == (0.5, 0.1)
    assert metrics.critical_bias == pytest.approx(0.8 + 9 * 0.6)
    assert (metrics.rmse, metrics.coverage) == pytest.approx((85 * (9 / 19) ** 0.5, 10 / 19))
