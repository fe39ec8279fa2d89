import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from msgspec.structs import astuple

from tests.serving import environment
from wearline import BadInput, Prediction, Predictor
from wearline.model.graph import OUTPUTS
from wearline.model.spec import CRITICAL, DEGRADING, HEALTHY
from wearline.scoring.distribution import call_state


def names(predictor):
    return [channel.name for channel in predictor.spec.layout.channels]


@pytest.mark.parametrize(("end", "state"), [(35, "healthy"), (-80, "degrading"), (-15, "critical")])
def test_state_follows_wear(predictor, life, end, state):
    prediction = predictor.predict(life[:end], cycle=len(life[:end]))
    assert (prediction.state, prediction.warnings) == (state, [])
    assert prediction.rul == pytest.approx(min(len(life) - len(life[:end]), 125), abs=20)


@given(
    end=st.integers(1, 150),
    rows=st.integers(1, 200),
    confidence=st.floats(0.5, 0.98),
    horizon=st.integers(0, 124),
)
def test_the_parts_of_an_answer_agree(predictor, life, end, rows, confidence, horizon):
    window = life[:-end][-rows:]
    answer = predictor.predict(window, confidence=confidence, horizon=horizon)
    wider = predictor.predict(window, confidence=0.99, horizon=horizon + 1)
    chances, band = answer.probabilities, answer.rul_band
    assert chances.healthy + chances.degrading + chances.critical == pytest.approx(1, abs=1e-3)
    assert wider.rul_band.low <= band.low <= answer.rul <= (125 if band.high is None else band.high)
    assert wider.rul_band.high is None or wider.rul_band.high >= band.high
    assert answer.failure_probability <= wider.failure_probability
    assert predictor.predict(window, horizon=50).failure_probability == pytest.approx(
        chances.critical, abs=2e-4
    )


@given(st.lists(st.tuples(st.integers(1, 150), st.integers(1, 200), st.booleans()), min_size=2, max_size=12))
def test_an_answer_does_not_depend_on_its_neighbours(predictor, life, cuts):
    windows = [life[:-end][-rows:].copy() for end, rows, _ in cuts]
    for window, (_, _, spoilt) in zip(windows, cuts, strict=True):
        window[0, 6] = 3e38 if spoilt else window[0, 6]
    for window, together in zip(windows, predictor.predict_many(windows), strict=True):
        alone = predictor.predict(window)
        assert together.warnings == alone.warnings
        assert together.rul == pytest.approx(alone.rul, abs=0.11)
        assert together.probabilities.critical == pytest.approx(alone.probabilities.critical, abs=2e-4)


def test_every_form_of_a_window_gives_the_same_prediction(predictor, life):
    window, columns = life[:-60], names(predictor)
    expected = predictor.predict(window, cycle=len(window))
    numbered = np.column_stack([np.arange(1, len(window) + 1), window])
    frame = pd.DataFrame(numbered, columns=["Cycle", *columns]).assign(site="north").iloc[::-1, ::-1]
    assert predictor.predict(window.tolist(), cycle=len(window)) == expected
    assert predictor.predict(window[:, ::-1], columns=columns[::-1], cycle=len(window)) == expected
    assert predictor.predict(numbered[::-1], columns=["cycle", *columns]) == expected
    assert (
        predictor.predict([dict(zip(columns, row, strict=True)) for row in window], cycle=len(window))
        == expected
    )
    assert predictor.predict(frame) == expected
    assert predictor.predict(pd.DataFrame(window), cycle=len(window)) == expected
    assert predictor.predict(pl.DataFrame(numbered, ["cycle", *columns], orient="row")) == expected


def test_a_frame_of_several_assets_is_not_taken_for_one(predictor, life):
    frame = pd.DataFrame(life[:20], columns=names(predictor)).assign(unit=[1] * 10 + [2] * 10)
    with pytest.raises(BadInput, match="several assets"):
        predictor.predict(frame)


@pytest.mark.parametrize("gap", [2, 40, 120])
def test_gaps_are_to_the_graph_what_empty_rows_are(predictor, life, gap):
    window = life[:-60].astype(np.float32)
    cycles = np.r_[1:61, 60 + gap : gap + len(window)]
    dense = np.full((1, cycles[-1], 24), np.nan, np.float32)
    dense[0, cycles - 1] = window
    wanted = predictor.model.session.run(OUTPUTS, {"readings": dense, "cycle": np.float32([cycles[-1]])})[1]
    found = predictor.predict(np.column_stack([cycles, window]), columns=["cycle", *names(predictor)])
    assert found.rul == pytest.approx(wanted[0] @ predictor.spec.bins.middles, abs=0.06)


def test_one_bad_window_costs_the_others_nothing(predictor, life):
    first, bad, last = predictor.predict_many([life[:30], life[:30, :5], life[:-10]])
    assert isinstance(first, Prediction)
    assert (bad.problem.code, last.state) == ("wrong_width", "critical")


@pytest.mark.parametrize(
    ("chances", "threshold", "state"),
    [
        ((0.9, 0.06, 0.04), 0.5, HEALTHY),
        ((0.9, 0.05, 0.05), 0.5, DEGRADING),
        ((0.0, 0.6, 0.4), 0.5, DEGRADING),
        ((0.0, 0.7, 0.3), 0.3, CRITICAL),
        ((0.3, 0.3, 0.4), 0.5, CRITICAL),
    ],
)
def test_state_errs_on_the_safe_side(chances, threshold, state):
    assert call_state(chances, threshold) == state


def test_a_lower_threshold_calls_critical_sooner(predictor, life):
    windows = [life[:-end] for end in range(30, 90)]
    calls = [
        sum(p.state == "critical" for p in by.predict_many(windows))
        for by in (predictor, Predictor(critical_threshold=0.02))
    ]
    assert calls[0] < calls[1]


def test_serving_loads_no_trainer_and_turns_telemetry_off():
    code = (
        "import os, sys, wearline.cli, wearline.http.server;"
        "print(os.environ['ORT_DISABLE_TELEMETRY'], {'torch', 'wearline_train', 'polars'} & set(sys.modules))"
    )
    env = {name: value for name, value in environment().items() if name != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.check_output([sys.executable, "-c", code], env=env, text=True) == "1 set()\n"


@given(end=st.integers(1, 150), rows=st.integers(1, 40))
def test_no_probability_is_altered(predictor, life, end, rows):
    window = life[:end][-rows:].astype(np.float32)
    wanted = predictor.model.session.run(OUTPUTS, {"readings": window[None], "cycle": np.float32([np.nan])})[
        0
    ]
    prediction = predictor.predict(window)
    assume({notice.code for notice in prediction.warnings} <= {"too_few_rows"})
    assert astuple(prediction.probabilities) == pytest.approx(wanted[0], abs=1e-4)


def test_too_few_rows_withhold_a_healthy_call_and_say_so(predictor, life):
    answers = predictor.predict_many(life[end : end + 2] for end in range(len(life) - 2))
    withheld = [a for a in answers if [notice.code for notice in a.warnings] == ["too_few_rows"]]
    assert {a.state for a in withheld} == {"degrading"}
    assert all(a.probabilities.healthy > a.probabilities.degrading for a in withheld)
