import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wearline import Predictor, Refused
from wearline.checks import series
from wearline.checks.faults import Fault, Findings
from wearline.checks.stack import Stack
from wearline.model.simulate import simulate_life
from wearline.window import Options, Window

T50, PS30, NC = 6, 13, 11  # the positions of sensor_4, sensor_11 and sensor_9


def put(rows, column, value):
    def spoil(window):
        window[rows, column] = value(window[rows, column]) if callable(value) else value
        return window

    return spoil


LEFT_OUT = {
    "zero in the last row": (put(-1, T50, 0), "sensor_impossible", "sensor_4"),
    "sentinel": (put(-20, T50, -9999), "sensor_impossible", "sensor_4"),
    "largest float": (put(-5, T50, 3.4e38), "sensor_impossible", "sensor_4"),
    "spike in the last row": (put(-1, T50, lambda v: v - 70), "sensor_spike", "sensor_4"),
    "burst in the last rows": (
        put(slice(-6, None), T50, lambda v: v - 70),
        "sensor_inconsistent",
        "sensor_4",
    ),
    "scattered": (put(slice(None, None, 3), PS30, np.nan), "sensor_missing", "sensor_11"),
    "whole channel": (put(slice(None), PS30, np.nan), "sensor_missing", "sensor_11"),
    "dies": (put(slice(100, None), PS30, np.nan), "sensor_missing", "sensor_11"),
    "starts late": (put(slice(100), PS30, np.nan), "sensor_missing", "sensor_11"),
    "setting lost": (put(slice(None), 0, np.nan), "sensor_missing", "setting_1"),
    "frozen": (put(slice(100, None), PS30, lambda v: v[0]), "sensor_frozen", "sensor_11"),
    "kelvin": (put(slice(None), T50, lambda v: v * 5 / 9), "sensor_implausible", "sensor_4"),
    "swapped": (put(slice(None), [T50, NC], lambda v: v[:, ::-1]), "sensor_implausible", "sensor_9"),
    "swapped with its twin": (
        put(slice(None), [NC, 16], lambda v: v[:, ::-1]),
        "sensor_implausible",
        "sensor_9",
    ),
    "bias toward health": (
        put(slice(None), PS30, lambda v: v - 0.45),
        "sensor_implausible",
        "sensor_11",
    ),
    "rounded": (lambda window: window.round(1), "sensor_coarse", "sensor_15"),
    "rows twice": (lambda window: window.repeat(2, 0), "rows_repeated", None),
    "new regime": (put(slice(-40, -20), 0, 70), "regime_unknown", None),
}
REFUSED = {
    "nothing": (lambda window: window * np.nan, "too_little_data"),
    "zeros": (lambda window: window * 0, "too_little_data"),
    "three sensors": (put(slice(None), slice(7, None), np.nan), "too_little_data"),
    "feed died": (put(slice(-5, None), slice(None), np.nan), "newest_rows_unusable"),
    "logger stuck": (put(slice(-20, None), slice(None), lambda v: v[0]), "newest_rows_unusable"),
    "z-scores": (lambda window: (window - window.mean(0)) / (window.std(0) + 1e-3), "window_normalised"),
    "zero to one": (
        lambda window: (window - window.min(0)) / (np.ptp(window, 0) + 1e-3),
        "window_normalised",
    ),
}


@pytest.mark.parametrize(("spoil", "code", "channel"), LEFT_OUT.values(), ids=LEFT_OUT)
def test_a_fault_is_named_and_the_engine_stays_critical(predictor, life, spoil, code, channel):
    prediction = predictor.predict(spoil(life[:-25].copy()))
    assert (code, channel) in [(notice.code, notice.channel) for notice in prediction.warnings]
    assert prediction.state == "critical"
    assert prediction.rul == pytest.approx(predictor.predict(life[:-25]).rul, abs=10)


@pytest.mark.parametrize(("spoil", "code"), REFUSED.values(), ids=REFUSED)
def test_a_window_that_cannot_be_right_is_refused(predictor, life, spoil, code):
    with pytest.raises(Refused) as refusal:
        predictor.predict(spoil(life[:-25].copy()))
    assert refusal.value.problem.code == code


def test_the_band_widens_as_channels_are_lost(predictor, life):
    def width(lost):
        windows = [put(slice(None), lost, np.nan)(life[:-end].copy()) for end in range(20, 60, 4)]
        return sum(p.rul_band.high - p.rul_band.low for p in predictor.predict_many(windows))

    assert width([]) < width([T50, PS30, NC, 14, 16, 17])


@pytest.mark.parametrize(("left", "states"), [(15, ["critical"]), (30, ["critical", "degrading"])])
def test_a_low_age_does_not_make_a_worn_engine_young(predictor, life, left, states):
    window = life[:-left][-30:]
    prediction = predictor.predict(window, cycle=30)
    assert [notice.code for notice in prediction.warnings] == ["age_contradicted"]
    assert prediction.probabilities == predictor.predict(window).probabilities
    assert prediction.state in states


@pytest.mark.parametrize("factor", [1.5, 3, 6, 12])
def test_wear_beyond_all_training_stays_critical(predictor, life, factor):
    scaler, window = predictor.cleaner.scaler, life.copy()
    scaled = scaler.scale(life.astype(np.float32))[0]
    drift = np.outer(np.linspace(0, 1, len(life)) ** 4, scaled[-5:].mean(0) - scaled[:30].mean(0))
    window[:, scaler.sensors] += (factor - 1) * drift * scaler.spread[scaler.regime_of(life)]
    prediction = predictor.predict(window)
    assert prediction.state == "critical"
    assert "sensor_impossible" not in codes(prediction)


def test_a_sudden_failure_is_not_taken_for_a_spike(predictor, life):
    prediction = predictor.predict(np.vstack([life[:60], life[-2:]]))
    assert prediction.state != "healthy"


@pytest.mark.parametrize(("jump", "spike"), [([0, 2.8, 0, 0, 0], True), ([0, 2.8, 20, -9, 3.2], False)])
def test_sensors_that_jump_together_in_the_last_row_are_no_spike(pump_model, pump, jump, spike):
    prediction = Predictor(pump_model).predict(np.vstack([pump[:100], pump[100] + jump]))
    assert ("sensor_spike" in codes(prediction)) == spike


@given(
    seed=st.integers(0, 10_000), rows=st.integers(1, 120), size=st.floats(-12, 12), count=st.integers(1, 60)
)
def test_what_is_found_does_not_depend_on_the_windows_stacked_around(predictor, seed, rows, size, count):
    cleaner, rng = predictor.cleaner, np.random.default_rng(seed)
    life = simulate_life(predictor.spec, rng).astype(np.float32)
    readings = life[: rng.integers(1, len(life))][-rows:].copy()
    sensor, at = rng.integers(len(cleaner.scaler.sensors)), rng.integers(len(readings))
    readings[at : at + count, cleaner.scaler.sensors[sensor]] += size * cleaner.scaler.spread[0, sensor]
    around = [life, life[::-1], readings[:1], readings, readings[-1:].repeat(2, 0), life[:50]]
    windows = [Window(rows, None, None, Options()) for rows in around]

    def found(window, result):
        return result.problem if isinstance(result, Refused) else cleaner.warnings(window, result)

    assert list(map(found, windows, cleaner.clean(windows))) == [
        found(w, *cleaner.clean([w])) for w in windows
    ]


@given(seed=st.integers(0, 10_000), value=st.floats(width=32, allow_infinity=False), share=st.floats(0, 1))
def test_no_value_in_any_channel_makes_a_failing_engine_healthy(predictor, life, seed, value, share):
    rng, window = np.random.default_rng(seed), life[:-20].copy()
    window[rng.random(len(window)) <= share, rng.integers(24)] = value
    (outcome,) = predictor.predict_many([window])
    assert isinstance(outcome, Refused) or outcome.state == "critical"


@given(seed=st.integers(0, 10_000), rows=st.integers(5, 20))
def test_running_median_agrees_with_numpy(seed, rows):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((rows, 4)) < 0.25, np.nan, rng.normal(size=(rows, 4)))
    median, middle = series.running_median(values)
    for (row, sensor), found in np.ndenumerate(median):
        near = values[middle[row] - 2 : middle[row] + 3, sensor]
        wanted = np.nanmedian(near) if (~np.isnan(near)).sum() >= 3 else np.nan
        assert found == pytest.approx(wanted, nan_ok=True)


def codes(prediction):
    return {notice.code for notice in prediction.warnings}


def test_rows_that_are_mostly_empty_may_be_alike(predictor, life):
    window = put([-9, -8], slice(6, None), np.nan)(life.copy())
    window[-8] = window[-9]
    assert codes(predictor.predict(window)) == {"sensor_missing"}


def test_the_sensors_that_are_left_must_say_enough_about_wear(predictor, life):
    cleaner = predictor.cleaner
    best = cleaner.scaler.sensors[np.argsort(cleaner.checks.wear.weight)[7:]]
    with pytest.raises(Refused, match="Too little is left"):
        predictor.predict(put(slice(None), best, np.nan)(life[-60:].copy()))


def test_sensors_need_not_agree_once_wear_is_past_failure(predictor):
    checks = predictor.cleaner.checks
    scaled = np.float32([checks.wear.offset + wear * checks.wear.slope for wear in (0.5, 1.5)])
    scaled[:, checks.wear.weight.argmax()] += 8
    found = Findings(scaled, scaled > 99, scaled, np.zeros(scaled.shape, np.uint8))
    checks.agreement.mark_inconsistent(Stack([2]), found)
    assert (found.faults == Fault.INCONSISTENT).any(1).tolist() == [True, False]


@pytest.mark.parametrize("value", [-9999, np.nan, 1300])
def test_an_old_fault_that_no_longer_bears_on_the_answer_is_not_named(predictor, life, value):
    clean, spoilt = (predictor.predict(rows) for rows in (life[:-25], put(3, T50, value)(life[:-25].copy())))
    assert (spoilt.warnings, spoilt.rul) == ([], pytest.approx(clean.rul, abs=0.5))


def test_when_every_sensor_is_coarse_they_are_used_but_nothing_is_called_healthy(pump_model, pump):
    predictor = Predictor(pump_model)
    for end, state in ((100, "degrading"), (-10, "critical")):
        prediction = predictor.predict((pump[:end] / [1, 1, 5, 5, 1]).round() * [1, 1, 5, 5, 1])
        assert (codes(prediction), prediction.state) == ({"sensor_coarse"}, state)
