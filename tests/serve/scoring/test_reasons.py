import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wearline.scoring.reasons import turned_critical
from wearline.window import Options, Window


def test_nothing_is_added_unless_asked(predictor, life):
    prediction = predictor.predict(life[:50])
    assert prediction.drivers is prediction.trend is prediction.failure_probability is msgspec.UNSET


def test_drivers_are_ranked_described_and_in_their_own_units(predictor, life):
    scaler = predictor.cleaner.scaler
    scaled = scaler.scale(life.astype(np.float32))[0]
    drivers = predictor.predict(life[:-30], explain=True).drivers
    effects = [abs(driver.rul_effect) for driver in drivers]
    assert effects == sorted(effects, reverse=True)
    assert drivers[0].rul_effect < 0
    assert drivers[0].description
    sensor = predictor.cleaner.sensor_names.index(drivers[0].channel)
    usual = np.bincount(scaler.regime_of(life[:-30])).argmax()
    drift = (scaled[-36:-30, sensor].mean() - scaled[:40, sensor].mean()) * scaler.spread[usual, sensor]
    assert drivers[0].drift == pytest.approx(drift, rel=0.02)


def test_each_trend_point_is_the_prediction_from_the_rows_known_then(predictor, life):
    trend = predictor.predict(life, cycle=len(life), trend=True).trend
    assert len(trend) == min(200, len(life))
    assert trend[-1].cycle == len(life)
    for point in trend[::23]:
        then = predictor.predict(life[: point.cycle], cycle=point.cycle)
        assert (point.state, point.rul) == (then.state, pytest.approx(then.rul, abs=0.11))


def test_a_trace_marks_the_readings_that_were_left_out(predictor, life):
    window = life[:-30].copy()
    top = predictor.predict(window, explain=True).drivers[0].channel
    window[70, predictor.spec.layout.positions[top.replace("_", "")]] = -9999
    (trace,) = [
        d.trace for d in predictor.predict(window, explain=True, trend=True).drivers if d.channel == top
    ]
    assert [cycle for cycle, left_out in zip(trace.cycles, trace.left_out, strict=True) if left_out] == [71]


def test_one_row_can_be_explained(predictor, life):
    prediction = predictor.predict(life[-1:], explain=True, trend=True)
    assert {driver.drift for driver in prediction.drivers} == {0}
    assert len(prediction.trend) == 1


@given(rows=st.integers(1, 5_000), share=st.floats(0, 1))
def test_the_turn_to_critical_is_found_exactly_with_few_predictions(predictor, life, rows, share):
    turn, asked = max(1, round(share * rows)), []
    sound, critical = predictor.predict(life[:40]), predictor.predict(life[:-3])

    def score(windows):
        for window in windows:
            asked.append(len(window.readings))
            yield critical if asked[-1] >= turn else sound

    assert turned_critical(Window(np.zeros((rows, 1)), None, None, Options()), score) == turn
    assert len(asked) < 300
