from dataclasses import replace

import numpy as np
import pytest
from msgspec.structs import replace as changed

from wearline_train.learn import learners
from wearline_train.learn.folds import Folds
from wearline_train.learn.trees import KINDS


def examples_by_fold(prepared, monkeypatch):
    monkeypatch.setattr(learners, "fit_trees", lambda kinds, examples, *_: [examples] * len(KINDS))
    return learners.learn_trees(prepared, Folds(prepared, 0))["forest"]


def test_trees_learn_from_no_asset_of_their_fold(prepared, monkeypatch):
    """Each asset's RULs are in a thousand of their own."""
    lives = [
        replace(x, asset=replace(x.asset, remaining=1000 * i)) for i, x in enumerate(prepared.lives[:18])
    ]
    learner = examples_by_fold(replace(prepared, lives=lives), monkeypatch)
    for fold, examples in enumerate(learner.by_fold):
        assert set(examples.rul // 1000) == set(np.flatnonzero(learner.fold.numpy() != fold))


@pytest.mark.parametrize("renewed", [False, True])
def test_a_dated_life_has_an_age_only_if_an_event_began_it(prepared, monkeypatch, renewed):
    profile = changed(prepared.profile, layout=changed(prepared.profile.layout, period_seconds=86_400))
    lives = [replace(x, asset=replace(x.asset, renewed=renewed)) for x in prepared.lives]
    dated = replace(prepared, profile=profile, lives=lives)
    assert set(np.isnan(Folds(dated, 0).windows().told)) == {not renewed}
    ageless = examples_by_fold(dated, monkeypatch).by_fold[0].features[:, -3]
    assert (ageless.mean() < 0.5) == renewed
