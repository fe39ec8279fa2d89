"""Gaps, mistyped positions, falling wear and shifting sensors, on a pump and on an engine."""

import numpy as np
import pytest
from msgspec.structs import replace

from wearline import Predictor
from wearline.model.file import Model
from wearline.window import Options, Window

VIBRATION, TEMPERATURE, FLOW = 1, 2, 3


@pytest.fixture(scope="module")
def pumps(pump_model):
    return Predictor(pump_model)


@pytest.fixture(params=["pump", "engine"])
def asset(request):
    """A predictor, and a life for it."""
    names = ("pumps", "pump") if request.param == "pump" else ("predictor", "life")
    return tuple(map(request.getfixturevalue, names))


def numbered(predictor, rows, cycles=None, **options):
    cycles = np.arange(1, len(rows) + 1) if cycles is None else cycles
    columns = ["cycle", *(channel.name for channel in predictor.spec.layout.channels)]
    return predictor.predict(np.column_stack([cycles, rows]), columns=columns, **options)


def told(prediction):
    return [(notice.code, notice.row) for notice in prediction.warnings if notice.code != "age_contradicted"]


@pytest.mark.parametrize(("absent", "fresh"), [(14, 1), (45, 3), (60, 1), (90, 10)])
def test_wear_goes_on_through_an_outage(asset, absent, fresh):
    predictor, life = asset
    kept = np.r_[: len(life) - 20 - absent - fresh, len(life) - 20 - fresh : len(life) - 20]
    prediction = numbered(predictor, life[kept], kept + 1)
    assert (prediction.state, prediction.cycle) == ("critical", len(life) - 20)
    assert told(prediction) == [("rows_absent", len(kept) - fresh + 1)]


@pytest.mark.parametrize("idle", [30, 400, 50_000])
@pytest.mark.parametrize("fresh", [1, 5])
def test_standing_idle_neither_heals_nor_wears(asset, idle, fresh):
    predictor, life = asset
    for rows, state in ((life[:-20], "critical"), (life[:50], "healthy")):
        cycles = np.arange(1, len(rows) + 1)
        cycles[-fresh:] += idle
        assert numbered(predictor, rows, cycles).state == state


def test_an_old_gap_and_a_steady_rhythm_bring_no_warning(pumps, pump):
    for kept in (np.r_[:50, 80 : len(pump) - 10], np.arange(0, len(pump), 10)):
        prediction = numbered(pumps, pump[kept], kept + 1)
        assert (prediction.state, told(prediction)) == ("critical", [])


@pytest.mark.parametrize("beyond", [20, 1000, 10**8])
def test_a_row_with_a_mistyped_cycle_is_left_out_and_named(asset, beyond):
    predictor, life = asset
    rows, cycles = life[:-20], np.arange(1, len(life) - 19)
    cycles[70] = len(rows) + beyond
    prediction = numbered(predictor, rows, cycles)
    assert (prediction.cycle, told(prediction)) == (len(rows), [("position_doubted", len(rows))])
    assert prediction.rul == pytest.approx(numbered(predictor, rows).rul, abs=0.5)


def test_a_worn_row_that_is_dated_first_is_no_baseline(asset):
    predictor, life = asset
    cycles = np.arange(1000, 980 + len(life))
    clean = numbered(predictor, life[:-20], cycles)
    cycles[-3] = 1
    assert numbered(predictor, life[:-20], cycles).rul == pytest.approx(clean.rul, abs=2)


def test_a_garbled_row_after_a_gap_is_not_the_assets_state(pumps, pump):
    rows = np.vstack([pump[:60], [1450, -1e4, -1e4, -1e4, -1e4]])
    prediction = numbered(pumps, rows, np.r_[1:61, 120])
    assert (prediction.state, prediction.cycle) == ("degrading", 60)


@pytest.mark.parametrize("extra", [150, 600, 20_000])
def test_an_age_that_is_too_high_changes_no_state(asset, extra):
    predictor, life = asset
    for rows, state in ((life[:-25], "critical"), (life[:50], "healthy")):
        assert predictor.predict(rows, cycle=len(rows) + extra).state == state


def test_an_age_beyond_any_life_is_named(predictor, life):
    warnings = predictor.predict(life[:-25], cycle=20_000).warnings
    assert [notice.code for notice in warnings] == ["age_contradicted"]


def test_rows_that_come_newest_first_are_turned_round(asset):
    predictor, life = asset
    prediction = predictor.predict(life[:-25][::-1])
    assert (told(prediction), prediction.rul) == (
        [("rows_out_of_order", 1)],
        predictor.predict(life[:-25]).rul,
    )


def test_shuffled_rows_are_put_in_order_of_wear(asset):
    predictor, life = asset
    prediction = predictor.predict(np.random.default_rng(0).permutation(life[:-25]))
    assert (prediction.state, [n.code for n in prediction.warnings][-1]) == ("critical", "rows_out_of_order")


def test_rows_that_may_be_shuffled_are_not_called_healthy_unless_numbered(predictor, life):
    scaler, wear, rows = predictor.cleaner.scaler, predictor.cleaner.checks.wear, life[:60].copy()
    scatter = np.random.default_rng(0).normal(0, 0.1, (60, 1)) * wear.slope
    rows[:, scaler.sensors] += scatter * scaler.spread[scaler.regime_of(rows)]
    doubted = predictor.predict(rows, cycle=60)
    assert (doubted.state, [n.code for n in doubted.warnings]) == ("degrading", ["rows_out_of_order"])
    assert (numbered(predictor, rows).state, doubted.rul) == ("healthy", numbered(predictor, rows).rul)


@pytest.mark.parametrize(
    ("since", "state"), [(3, "critical"), (20, "degrading"), (60, "healthy"), (-15, "critical")]
)
def test_after_an_overhaul_the_rows_since_then_are_scored_on_the_safe_side(asset, since, state):
    predictor, life = asset
    rows = np.vstack([life[:-10] * 1.000001, life[:since]])
    prediction = numbered(predictor, rows)
    assert (prediction.state, prediction.cycle) == (state, len(rows))
    assert ("wear_fell", len(life) - 9) in told(prediction)


@pytest.mark.parametrize("sensors", [[VIBRATION], [VIBRATION, TEMPERATURE], [1, 2, 3, 4]], ids=str)
def test_a_run_in_is_no_fault(pumps, pump, sensors):
    rows = pump.copy()
    run_in = np.outer(np.exp(-np.arange(len(rows)) / 10), [0, 1.3, 6, -4, 1])
    rows[:, sensors] += run_in[:, sensors]
    for end in (70, 200, -25):
        prediction, clean = numbered(pumps, rows[:end]), numbered(pumps, pump[:end])
        assert (prediction.warnings, prediction.rul) == ([], pytest.approx(clean.rul, abs=4))


@pytest.mark.parametrize(
    "steps", [{VIBRATION: -0.6}, {VIBRATION: 1.2}, {VIBRATION: 1.2, TEMPERATURE: 6}], ids=str
)
@pytest.mark.parametrize("end", [150, -30])
def test_a_step_in_a_sensor_is_named_and_taken_out(pumps, pump, steps, end):
    rows = pump[:end].copy()
    rows[-40:, list(steps)] += list(steps.values())
    prediction, clean = pumps.predict(rows), pumps.predict(pump[:end])
    assert (prediction.state, prediction.rul) == (clean.state, pytest.approx(clean.rul, abs=6))
    assert [notice.code for notice in prediction.warnings] == ["sensor_stepped"] * len(steps)
    assert prediction.warnings[0].row == pytest.approx(len(rows) - 39, abs=2)


def test_a_drifting_sensor_is_named_and_left_out(pumps, pump):
    rows = pump[:-25].copy()
    rows[:, VIBRATION] -= np.linspace(0, 1.5, len(rows))
    prediction = pumps.predict(rows)
    assert prediction.state == "critical"
    assert [(n.code, n.channel) for n in prediction.warnings] == [("sensor_drifting", "Vibration (mm/s)")]


@pytest.mark.parametrize("course", [np.linspace(0, 1, 30) ** 2, np.ones(30)], ids=["gradually", "at once"])
def test_one_sensor_that_alone_reaches_failure_is_not_called_healthy(pumps, pump, course):
    rows = pump[:100].copy()
    rows[-30:, VIBRATION] += 3.5 * course
    assert pumps.predict(rows).state == "degrading"


def test_sudden_damage_in_every_sensor_is_critical(pumps, pump):
    rows = pump[:100].copy()
    rows[-8:] += [0, 2.8, 20, -9, 3.2]
    assert pumps.predict(rows).state == "critical"


@pytest.mark.parametrize(("fault", "code"), [("drift", "sensor_drifting"), ("fall", "wear_fell")])
def test_a_fault_just_short_of_its_limit_is_heard_as_a_rival(pumps, pump, fault, code):
    cleaner, rows, heard = pumps.cleaner, np.float32(pump[:120]), []
    slope, since = cleaner.checks.wear.slope, np.arange(120)[:, None]
    shape = -since / 120 * slope * (slope == slope.max()) if fault == "drift" else (since < 70) * slope
    for size in np.linspace(0, 0.4, 81):
        window = Window(cleaner.scaler.shifted(rows, size * shape), since[:, 0] + 1, None, Options())
        (cleaned,) = cleaner.clean([window])
        if not cleaner.warnings(window, cleaned):
            heard.append([n.code for rival in cleaned.rivals for n in cleaner.warnings(window, rival)])
    assert (heard[0], code in heard[-1]) == ([], True)


def test_just_after_a_gap_half_the_threshold_is_enough(predictor, life):
    def ask(end, fresh, threshold=0.5):
        kept = np.r_[: end - 20 - fresh, end - fresh : end]
        return numbered(Predictor(predictor.model, critical_threshold=threshold), life[kept], kept + 1)

    for fresh, state in ((1, "critical"), (8, "degrading")):
        chances = {end: ask(end, fresh).probabilities.critical for end in range(len(life) - 90, len(life))}
        end = next(end for end, chance in chances.items() if 0.01 < chance < 0.3)
        assert ask(end, fresh, 1.9 * chances[end]).state == state


def test_calibration_on_sound_windows_does_not_narrow_a_faulty_ones_band(predictor, life):
    def band(rows, level):
        spec = replace(predictor.spec, band_levels=[(0.9, level, level)])
        return Predictor(Model(predictor.model.session, spec, "")).predict(rows).rul_band

    sound, faulty = life[:-60], np.where(np.arange(24) % 3 == 1, np.nan, life[:-60])
    assert band(sound, 0.3) != band(sound, 0.9)
    assert band(faulty, 0.3) == band(faulty, 0.9) != band(faulty, 0.999)
