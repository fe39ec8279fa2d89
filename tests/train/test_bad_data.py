"""Models that were fitted just now, under every kind of bad data, on assets that they have never seen."""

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
