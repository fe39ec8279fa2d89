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


def test_each_failed_asset_is_judged_by_the_member_that_did_not_see_it(prepared, folds):
    def member(fold):
        def answer(binned):
            facts = torch.stack([torch.full_like(binned.age, fold), binned.age, binned.span], 1)
            return Heads(facts[None], 0, 0)

        return answer

    members = [member(fold) for fold in range(FOLDS)]
    whole, cut = folds.unseen(members), folds.unseen(members, 30)
    failed = [life.asset for life in prepared.lives if life.asset.remaining is not None]
    ages = np.concatenate([asset.cycles for asset in failed])
    assert whole.rul.tolist() == np.concatenate([asset.rul for asset in failed]).tolist()
    assert whole.heads.state[0].T.tolist() == [folds.fold[whole.life].tolist(), ages.tolist(), ages.tolist()]
    assert cut.heads.state[0, :, 1].isnan().all()
    assert cut.heads.state[0, :, 2].tolist() == np.minimum(ages, 30).tolist()


def test_a_recipe_balances_the_states_and_trains_longer_on_more_rows(prepared):
    plan = Recipe().plan(replace(prepared, state_counts=[200, 100, 100], lives=prepared.lives * 10))
    assert plan.loss.weights == (2 / 3, 4 / 3, 4 / 3)
    assert plan.steps == sum(len(life.scaled) for life in prepared.lives) * 10 // 20
