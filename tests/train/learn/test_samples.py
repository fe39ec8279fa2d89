"""Samples of lives in which every sensor reads the number of its cycle, so that each mean is known."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.fleets import CRITICAL, HEALTHY
from wearline.model.fusion import Fusion
from wearline_train.learn import samples as module
from wearline_train.learn.samples import Gap, Samples

COUNT = 20_000


def counting(prepared, folds, life_spread=0.0):
    lives = [
        replace(life, scaled=np.tile(life.asset.cycles[:, None], 6).astype(np.float32))
        for life in prepared.lives
    ]
    unfused = Fusion(np.zeros((2, 6, 0), np.float32), np.zeros((2, 0), np.float32), np.ones(6, bool))
    shape = replace(folds.shape, sensors=6, look_back=(0, 3, 10, 400), baseline_rows=20)
    return Samples(replace(prepared, lives=lives), unfused, shape, life_spread, 0)


@pytest.fixture(scope="module")
def samples(prepared, folds):
    return counting(prepared, folds)


@pytest.fixture
def only(monkeypatch):
    """Turns off the faults that move ages, spans and means, but for those named."""

    def keep(*names):
        for name in {"OUTAGE", "IDLE", "SHIFTED", "AGE_TOO_HIGH"} - {*names}:
            monkeypatch.setattr(module, name, 0)

    return keep


def drawn(samples, rul):
    """Many draws of the one window of the first life that ends at this RUL, and its age."""
    row = ((samples.life == 0) & samples.original & (samples.rul == rul)).nonzero()[0]
    return samples.draw(row, COUNT, torch.Generator().manual_seed(0)), int(samples.age[row])


def share(where):
    return where.float().mean().item()


def test_bins_on_a_worked_example(samples):
    binned = samples.binned(torch.tensor([99, 99]), torch.tensor([50, 5]), torch.tensor([100.0, torch.nan]))
    assert binned.means[..., 0].tolist() == [[99, 94, 70.5, 60.5], [99, 96.5, 0, 98]]
    assert binned.fill[1, :, 0].tolist() == pytest.approx([1, 2 / 7, 0, 5 / 20])


def test_windows_are_whole_and_cut_with_and_without_an_age(samples, only):
    only()
    batch, age = drawn(samples, HEALTHY + 20)
    whole, ageless = batch.binned.span == age, batch.binned.age.isnan()
    assert share(whole) == pytest.approx(0.5, abs=0.02)
    assert set(range(1, 27)) < set(batch.binned.span.tolist())
    assert (share(ageless[whole]), share(ageless[~whole])) == pytest.approx((0.18, 0.55), abs=0.02)
    assert set(batch.binned.age[~ageless].tolist()) == {age}
    assert set(batch.rul.tolist()) == {HEALTHY + 20}


def test_some_windows_lose_sensors_and_in_some_they_die_part_way(samples):
    binned = drawn(samples, HEALTHY + 20)[0].binned
    lost = (binned.fill[:, 0] == 0) & (binned.fill[:, -1] == 0)
    died = (binned.fill[:, 0] == 0) & (binned.fill[:, -1] > 0)
    assert 0.06 < share(lost.any(1)) < 0.13
    assert 0.02 < share(died.any(1)) < 0.07
    assert not binned.means[binned.fill == 0].any()


def test_some_worn_windows_run_newest_first_and_no_healthy_ones(samples, only):
    only()
    for rul, wanted in ((CRITICAL, 0.06), (HEALTHY + 20, 0)):
        batch, age = drawn(samples, rul)
        whole = batch.binned.means[batch.binned.span == age].amax(2)
        assert share(whole[:, 0] == 2) == pytest.approx(wanted, abs=0.01)


def test_an_age_that_is_too_low_is_labelled_so(samples, only):
    only()
    batch, age = drawn(samples, CRITICAL)
    assert 0.02 < share(batch.age_wrong) < 0.1
    assert torch.equal(batch.age_wrong, batch.binned.age < age)


def test_wear_past_any_failure_is_labelled_as_failure(samples, only):
    only()
    batch, age = drawn(samples, 5)
    worse = batch.binned.means.amax((1, 2)) > age
    assert share(worse) == pytest.approx(0.1, abs=0.015)
    assert set(batch.rul[worse].tolist()) == {0}


def test_time_is_stretched_by_no_more_than_lives_differ(prepared, folds, only):
    only()
    batch, age = drawn(counting(prepared, folds, life_spread=0.1), 80)
    assert (batch.rul.min(), batch.rul.max()) == (round(80 / np.exp(0.1)), round(80 * np.exp(0.1)))
    told = ~batch.binned.age.isnan() & ~batch.age_wrong
    assert (batch.binned.age[told] / age * 80).numpy() == pytest.approx(batch.rul[told].numpy(), abs=0.51)


def test_every_tenth_life_comes_again_with_readings_missing_and_another_rounded(samples):
    again = (~samples.original & (samples.elapsed > 50)).nonzero()[:, 0]
    assert set(samples.life[again].tolist()) == {0, 10, 20, 1, 11, 21}
    again = again[samples.life[again] % 10 == 0]
    fill = samples.binned(again, torch.full_like(again, 50), again.float()).fill
    assert 0.2 < fill[:, -1].mean() < 0.95


def test_a_running_asset_has_only_a_least_rul(samples, prepared):
    last = samples.original & (samples.life == len(prepared.lives) - 1)
    assert (samples.running[last].all(), samples.rul[last][-1]) == (True, 1)
    assert not samples.running[samples.life == 0].any()


def test_a_gap_on_a_worked_example(samples):
    """Five cycles are absent before the newest two. In an outage they were 94 to 98."""
    gap = Gap(torch.tensor([2, 2]), torch.tensor([5, 5]), torch.tensor([False, True]))
    binned = samples.binned(torch.tensor([99, 99]), torch.tensor([50, 55]), torch.ones(2), gap=gap)
    assert binned.means[..., 0].tolist() == [[99.5, 92, 70.5, 60.5], [99.5, 97, 73, 60.5]]
    assert binned.fill[:, 1, 0].tolist() == pytest.approx([3 / 7, 3 / 7])


def test_some_windows_have_an_outage_and_some_stood_idle(samples, only):
    only("OUTAGE", "IDLE")
    batch, age = drawn(samples, HEALTHY + 20)
    binned = batch.binned
    rows = (binned.fill[:, :3].amax(2) * torch.tensor([3, 7, 390])).sum(1).round()
    assert share(binned.span > age) > 0.02
    assert 0.05 < share((rows < binned.span) & (binned.span <= age)) < 0.13
    assert set(batch.rul.tolist()) == {HEALTHY + 20}


def test_an_age_that_is_too_high_is_labelled_so(samples, only):
    only("AGE_TOO_HIGH")
    batch, age = drawn(samples, HEALTHY + 20)
    assert 0.02 < share(batch.age_wrong) < 0.06
    assert torch.equal(batch.age_wrong, batch.binned.age > age)


def test_in_some_windows_up_to_half_of_the_sensors_shift(samples, only):
    only("SHIFTED")
    batch, age = drawn(samples, HEALTHY + 20)
    newest = batch.binned.means[batch.binned.span == age, 0]
    moved = ((newest - (age - 1)).abs() > 1e-3) & (newest != 0)
    assert share(moved.any(1)) == pytest.approx(0.03, abs=0.005)
    assert set(moved.sum(1).tolist()) == {0, 1, 2, 3, 4}


def test_a_rounded_life_has_fewer_values_and_the_same_level(prepared, folds):
    samples = folds.samples
    clean, rounded = ((samples.life == 1) & (samples.original == kept) for kept in (True, False))

    def readings(rows):
        rows = rows.nonzero()[:, 0]
        return samples.binned(rows, torch.ones_like(rows), rows.float()).means[:, 0, :6]

    difference = readings(rounded) - readings(clean)
    assert difference.abs().mean() > 0.03 > difference.mean().abs() / 3


def test_trees_are_shown_histories_that_each_lack_one_sensor(samples):
    binned = samples.without_a_sensor(torch.full((COUNT,), 99), torch.Generator().manual_seed(0)).binned
    lost = binned.fill.amax(1) == 0
    assert set(lost.sum(1).tolist()) == {1}
    assert lost.float().mean(0) == pytest.approx(samples.weight, abs=0.01)
