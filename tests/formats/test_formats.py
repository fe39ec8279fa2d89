"""A file of each released format, of a synthetic fleet, keeps its answers. Never make one again."""

import json
import shutil
from pathlib import Path

import pytest

from tests.serve.fleet.calling import Fleet
from tests.serving import running
from wearline import Predictor
from wearline.cli import main as wearline
from wearline.model.file import FORMAT
from wearline_train.evaluate.out_of_fold import unpack


@pytest.mark.parametrize("kind", [*range(1, FORMAT + 1), "2-network"])
def test_a_released_format_opens_whole(kind):
    path = Path(__file__).with_name(f"format-{kind}.onnx")
    predictor, recorded = Predictor(path), json.loads(path.with_suffix(".json").read_text())
    prediction = predictor.predict(recorded["window"])
    assert bool(predictor.model.network) == (kind == "2-network")
    assert prediction.state == recorded["state"]
    assert prediction.rul == pytest.approx(recorded["rul"], abs=0.11)
    assert [notice.code for notice in prediction.warnings] == recorded["warnings"]
    assert unpack(predictor.model).whole.rmse == recorded["cross_validated_rmse"]


def test_a_released_store_opens_whole(tmp_path):
    folder = Path(__file__).parent
    store, model = shutil.copy(folder / "store-1.sqlite", tmp_path), folder / "format-2.onnx"
    recorded = json.loads((folder / "store-1.json").read_text())
    with running("--model", model, store=store) as server:
        fleet = Fleet(server)
        assert fleet.call("GET", "/assets")["total"] == len(recorded["assets"])
        for asset in recorded["assets"]:
            item = fleet.get(asset["asset_id"])
            assert {name: item.get(name) for name in asset} == asset
        assert recorded["track_record"].items() <= fleet.call("GET", "/fleet")["track_record"].items()
        assert fleet.get("worn", trend=True)["rul"] == pytest.approx(fleet.get("worn")["rul"], abs=0.11)
    assert wearline(["export", str(tmp_path / "out"), "--store", store]) == 0
    assert (tmp_path / "out/readings.csv").read_text().count("North") == recorded["rows"]
