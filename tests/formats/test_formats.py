"""A file of each released format, fitted to a synthetic fleet, keeps its answers. Never refit one."""

import json
from pathlib import Path

import pytest

from wearline import Predictor
from wearline.model.file import FORMAT
from wearline_train.evaluate.out_of_fold import unpack


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_released_format_opens_whole(number):
    path = Path(__file__).with_name(f"format-{number}.onnx")
    predictor, recorded = Predictor(path), json.loads(path.with_suffix(".json").read_text())
    prediction = predictor.predict(recorded["window"])
    assert prediction.state == recorded["state"]
    assert prediction.rul == pytest.approx(recorded["rul"], abs=0.11)
    assert [notice.code for notice in prediction.warnings] == recorded["warnings"]
    assert unpack(predictor.model).whole.rmse == recorded["cross_validated_rmse"]
