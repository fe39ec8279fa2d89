"""Models that were fitted just now, under every kind of bad data, on assets that they have never seen."""

import numpy as np
import polars as pl
import pytest

from examples.make_pumps import HEADER, pump_rows
from tests.fleets import CRITICAL, HEALTHY, make_fleet
from tests.promises import hold_promises
from wearline import Predictor
from wearline.model.file import load_model
from wearline_train.data.reading import Reading
from wearline_train.data.sources import evaluation_fleet
from wearline_train.fit import fit_model
from wearline_train.learn.ensemble import Recipe
from wearline_train.prepare.lives import prepare


@pytest.fixture(scope="module")
def pumps(pump_model, tmp_path_factory):
    path, predictor = tmp_path_factory.mktemp("bad-data") / "new.csv", Predictor(pump_model)
    pl.DataFrame(list(pump_rows(45, seed=7)), HEADER, orient="row").write_csv(path)
    return predictor, evaluation_fleet(predictor.spec, [path], Reading()).assets


@pytest.fixture(scope="module")
def three_sensors():
    fleet = make_fleet(40, sensors=3)
    content, _ = fit_model(fleet, prepare(fleet, CRITICAL, HEALTHY), Recipe())
    return Predictor(load_model(content, "fitted")), make_fleet(30, seed=1, sensors=3).assets


@pytest.mark.parametrize("fleet", ["pumps", "three_sensors"])
def test_no_kind_of_bad_data_gets_a_confident_wrong_answer(request, fleet):
    hold_promises(*request.getfixturevalue(fleet))


@pytest.fixture(scope="module")
def one_leading_sensor():
    """Trees, for a fleet in which the first sensor is far less noisy than the other three."""

    def made(count, seed):
        fleet, rng = make_fleet(count, seed, sensors=4), np.random.default_rng(seed)
        for asset in fleet.assets:
            asset.readings[:, 1:] += rng.normal(size=(len(asset.cycles), 3)) * [2, 2.5, 1]
        return fleet

    fleet = made(30, 0)
    content, _ = fit_model(fleet, prepare(fleet, CRITICAL, HEALTHY), Recipe(learner="trees"))
    return Predictor(load_model(content, "fitted")), [asset.readings[:-10] for asset in made(20, 1).assets]


def test_a_leading_sensor_that_outruns_the_rest_is_kept_while_they_show_wear_too(one_leading_sensor):
    predictor, worn = one_leading_sensor
    ahead = [rows + np.outer(np.linspace(0, 1, len(rows)) ** 4, [5, 0, 0, 0]) for rows in worn]
    warnings = [notice for answer in predictor.predict_many(ahead) for notice in answer.warnings]
    assert sum("It was kept" in notice.message for notice in warnings) >= 10


def test_a_fleets_trees_stand_in_for_its_leading_sensor(one_leading_sensor):
    predictor, worn = one_leading_sensor
    without = np.array([rows[-100:] for rows in worn]) * np.float32([np.nan, 1, 1, 1])
    inputs = {"readings": without, "cycle": np.float32([np.nan] * len(worn))}
    assert predictor.model.session.run(["probabilities"], inputs)[0][:, 2].min() > 0.7
