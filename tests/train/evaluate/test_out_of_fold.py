import numpy as np
import pytest

from tests.fleets import HEALTHY
from wearline_train.evaluate.out_of_fold import judge_out_of_fold
from wearline_train.learn.ensemble import Recipe, train_ensemble


@pytest.fixture(scope="module")
def judged(prepared):
    failed = [life for life in prepared.lives if life.asset.remaining == 0]
    prepared = type(prepared)(**vars(prepared) | {"lives": failed})
    ensemble = train_ensemble(prepared, Recipe(steps=60, learner="network"))
    return [life.asset for life in failed], ensemble.folds.fold.numpy(), judge_out_of_fold(prepared, ensemble)


def test_every_row_of_every_failed_asset_is_judged_once(judged):
    assets, _, results = judged
    assert results.whole.windows == sum(len(asset.cycles) for asset in assets)
    assert [record.life for record in results.records] == [asset.cycles[-1] for asset in assets]
    assert results.by_length[1].rmse > results.whole.rmse


def test_age_alone_is_judged_on_the_other_folds(judged):
    assets, fold, results = judged
    ends, errors = np.array([asset.cycles[-1] for asset in assets]), []
    for asset, own in zip(assets, fold, strict=True):
        for age, rul in zip(asset.cycles, asset.rul, strict=True):
            left = np.minimum(ends[(fold != own) & (ends >= age)] - age, HEALTHY)
            errors.append((left.mean() if len(left) else 0) - min(rul, HEALTHY))
    assert results.age_only_rmse == pytest.approx(np.sqrt(np.mean(np.square(errors))))
