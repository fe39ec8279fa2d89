from dataclasses import replace

import numpy as np
import torch

from wearline_train.learn import folds as module
from wearline_train.learn.ensemble import Recipe
from wearline_train.learn.folds import FOLDS, Folds
from wearline_train.learn.network import Heads


def test_folds_share_out_the_failures(prepared):
    failed = [life.asset.remaining is not None for life in prepared.lives]
    for seed in range(5):
        assert np.bincount(Folds(prepared, seed).fold[failed]).tolist() == [3] * FOLDS


def test_a_member_learns_from_no_asset_of_its_fold_and_none_that_recovered(prepared, monkeypatch):
    lives = [replace(life, repaired=number == 2) for number, life in enumerate(prepared.lives)]
    folds = Folds(replace(prepared, lives=lives), 0)
    monkeypatch.setattr(module, "train_member", lambda samples, rows, *_: set(samples.life[rows].tolist()))
    for fold, seen in enumerate(folds.train(Recipe().plan(prepared))):
        assert seen == set(np.flatnonzero(folds.fold.numpy() != fold)) - {2}


def test_the_lives_of_one_machine_stay_in_one_fold(prepared):
    lives = [replace(x, asset=replace(x.asset, machine=str(i % 8))) for i, x in enumerate(prepared.lives)]
    fold = Folds(replace(prepared, lives=lives), 0).fold.numpy()
    assert fold.tolist() == np.tile(fold[:8], 3).tolist()


def test_each_asset_is_judged_by_the_member_that_did_not_see_it(prepared, folds):
    def member(fold):
        def answer(binned):
            facts = torch.stack([torch.full_like(binned.age, fold), binned.age, binned.span], 1)[None]
            return Heads(facts, torch.zeros(1, len(binned.age), 101), facts[..., 0])

        return answer

    members, whole = [member(fold) for fold in range(FOLDS)], folds.windows()
    assets = [life.asset for life in prepared.lives]
    known = np.concatenate([(asset.remaining == 0) | (asset.rul > 100) for asset in assets])
    ages = np.concatenate([asset.cycles for asset in assets])[known]
    assert whole.rul.tolist() == np.concatenate([asset.rul for asset in assets])[known].tolist()
    said, cut = (folds.heads(members, windows).state[0] for windows in (whole, folds.windows(30)))
    assert said.T.tolist() == [folds.fold[whole.life].tolist(), ages.tolist(), ages.tolist()]
    assert cut[:, 1].isnan().all()
    assert cut[:, 2].tolist() == np.minimum(ages, 30).tolist()


def test_a_recipe_balances_the_states_and_trains_longer_on_more_rows(prepared):
    plan = Recipe().plan(replace(prepared, state_counts=[200, 100, 100], lives=prepared.lives * 10))
    assert plan.loss.weights == (2 / 3, 4 / 3, 4 / 3)
    assert plan.steps == sum(min(201, len(life.scaled)) for life in prepared.lives[:18]) * 10 // 20
