"""Whatever the screen lets by, the checks would have let by too."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wearline.checks.draft import Draft
from wearline.checks.faults import Fault, notices
from wearline.checks.stack import Stack
from wearline.model.simulate import simulate_life
from wearline.window import Options, Window


def spoil(kind, rows, size, cleaner, rng):
    """From no harm at all, at a `size` of 0, to well past the limit at 1."""
    scaler, slope, count = cleaner.scaler, cleaner.checks.wear.slope, len(rows)
    sensor = rng.choice(len(slope), p=np.abs(slope) / np.abs(slope).sum(dtype=float))
    one, column, at = np.arange(len(slope)) == sensor, scaler.sensors[sensor], rng.integers(count)
    time = np.arange(count)[:, None]
    shifts = {
        "spike": 6 * (time == at) * one,
        "jolt": 4 * (time == at) * slope / np.abs(slope).max(),
        "bias": -3 * np.sign(slope) * one + 0 * time,
        "drift": -time / count * slope * one,
        "fall": 0.4 * (time < count // 2) * slope,
        "far": 12 * slope + 0 * time,
    }
    if kind in shifts:
        return scaler.shifted(rows, size * shifts[kind])
    if kind == "frozen":
        rows[at : at + round(10 * size), column] = rows[at, column]
    elif kind == "copied" and size > 0.5:
        rows[at] = rows[0]
    elif kind == "rounded":
        step = 1e-3 + 2 * size * cleaner.checks.coarse[sensor]
        rows[:, column] = np.rint(rows[:, column] / step) * step
    elif kind == "regime":
        rows[at, scaler.settings[0]] += 2 * size * scaler.tolerance[:, 0].max()
    elif kind == "shuffled" and size > 0.2:
        rng.shuffle(rows)
    return rows


@np.errstate(all="ignore")
def warnings_if_only_lacking(cleaner, window):
    """What the checks themselves say, or None if they find more than missing readings."""
    found, cycles = cleaner.checks.find_faults([window], Stack.of([window])), window.numbers()
    rows, draft = found.rows.copy(), Draft(found, np.arange(len(cycles)), cycles, None, cycles[-1])
    if (found.faults > Fault.MISSING).any() or len(cleaner.course.settle(draft, numbered=False)) > 1:
        return None
    if (found.faults > Fault.MISSING).any() or draft.notices or draft.cautious:
        return None
    same = np.array_equal(rows, found.rows, equal_nan=True)
    return notices(found, np.ones((1, len(rows))), cleaner.sensor_names, []) if same else None


KINDS = ["spike", "jolt", "bias", "drift", "fall", "far", "frozen", "copied", "rounded", "regime", "shuffled"]


@pytest.mark.parametrize("lacking", [0, 1, 5])
@pytest.mark.parametrize("kind", KINDS)
def test_a_fault_of_any_size_is_never_let_by(predictor, kind, lacking):
    cleaner, rng, windows = predictor.cleaner, np.random.default_rng(0), []
    choices = [rng.choice(cleaner.scaler.sensors, lacking, replace=False) for _ in range(4)]
    for size in np.linspace(0, 1, 80):
        life = simulate_life(predictor.spec, rng).astype(np.float32)
        rows = spoil(
            kind, life[: rng.integers(60, len(life))][-rng.integers(1, 150) :].copy(), size, cleaner, rng
        )
        rows[:, choices[len(windows) % 4]] = np.nan
        windows.append(Window(rows, None, None, Options()))
    passed = {i: c.notices for i, c in enumerate(cleaner.clean(windows)) if getattr(c, "draft", 0) is None}
    said = [warnings_if_only_lacking(cleaner, window) for window in windows]
    assert passed
    assert None in said
    assert passed == {i: said[i] for i in passed}


def without_the_best(cleaner, life, count):
    rows = life[:-60].astype(np.float32)
    rows[:, cleaner.scaler.sensors[np.argsort(-cleaner.checks.wear.weight)[:count]]] = np.nan
    return rows


@pytest.mark.parametrize("lacking", [1, 6])
def test_absent_sensors_weigh_as_they_do_after_a_closer_look(predictor, life, lacking):
    rows = without_the_best(predictor.cleaner, life, lacking)
    twin = rows.copy()
    twin[0, predictor.spec.layout.with_role("unused")] = np.nan  # which only brings on the closer look
    quick, slow = predictor.cleaner.clean([Window(own, None, None, Options()) for own in (rows, twin)])
    assert (quick.draft is None, slow.draft is None) == (True, False)
    assert (quick.rows, quick.faulty) == (pytest.approx(slow.rows), slow.faulty)
    assert predictor.predict(rows) == predictor.predict(twin)


def test_too_many_absent_sensors_are_refused(predictor, life):
    (refusal,) = predictor.predict_many([without_the_best(predictor.cleaner, life, 10)])
    assert refusal.problem.code == "too_little_data"


@given(lengths=st.lists(st.integers(1, 6), min_size=1, max_size=5))
def test_no_step_is_taken_from_one_window_to_the_next(lengths):
    stack = Stack(lengths)
    values = np.array([100.0 * stack.owner + np.arange(sum(lengths))] * 2)
    assert stack.steps(values, -1).tolist() == [[step for n in lengths for step in (-1, *[1] * (n - 1))]] * 2
