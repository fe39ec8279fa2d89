"""What Python callers hold, and rows with dates in a request."""

from codecs import BOM_UTF8

import msgspec
import numpy as np
import pandas as pd
import pytest

from tests.serving import running
from wearline import BadInput, Predictor


@pytest.fixture(scope="module")
def dated(pump_model):
    return Predictor(pump_model)


@pytest.fixture(scope="module")
def rows(pumps):
    """One pump's, newest first, with an outage before the newest two."""
    return pumps[[39, 38, *range(20, -1, -1)]].drop("Pump")


def test_an_index_of_times_or_cycles_counts_as_a_column(dated, rows, predictor, life):
    wanted = dated.predict(rows)
    assert "before row 2 (Date " in wanted.warnings[0].message
    frame = pd.DataFrame(rows.to_dict(as_series=False)).astype({"Date": "datetime64[s]"})
    indexed = frame.set_index("Date")
    for held in (
        frame,
        indexed,
        indexed.rename_axis(None),
        indexed.tz_localize("Asia/Tokyo"),
        indexed.to_period("D"),
    ):
        assert dated.predict(held).probabilities == wanted.probabilities
    engine = pd.DataFrame(life[-40:], pd.RangeIndex(len(life) - 39, len(life) + 1, name="cycle"))
    assert predictor.predict(engine[::-1]) == predictor.predict(life[-40:], cycle=len(life))


def test_a_doubt_about_a_frame_names_the_keyword_that_settles_it(dated, rows):
    crews = rows.with_columns(Crew=np.arange(len(rows)) // 8)
    with pytest.raises(BadInput, match="asset_column='none'"):
        dated.predict(crews)
    assert dated.predict(crews, asset_column="none") == dated.predict(rows)


def test_a_masked_reading_is_missing(predictor, life):
    mask = np.random.default_rng(0).random(life.shape) < 0.2
    masked, wanted = np.ma.array(life + 3 * mask, mask=mask), predictor.predict(np.where(mask, np.nan, life))
    assert predictor.predict(masked) == predictor.predict(list(masked)) == wanted
    with pytest.raises(BadInput, match="rows of equal length"):
        predictor.predict([masked[0], masked[1, :5]])


def test_options_may_be_numpys(predictor, life):
    options = {"cycle": np.float32(300), "horizon": np.int64(9), "asset_id": np.int32(7), "explain": np.True_}
    wanted = predictor.predict(life, cycle=300, horizon=9, asset_id="7", explain=True)
    assert predictor.predict(life, **options, confidence=None) == wanted


def test_a_requests_rows_may_carry_their_dates(dated, rows, pump_model):
    wanted = msgspec.to_builtins(dated.predict(rows))
    assert msgspec.to_builtins(dated.predict(rows.to_dicts())) == wanted
    in_milliseconds = rows.with_columns(rows["Date"].dt.epoch("ms"))
    with running("--model", pump_model) as server:
        for request in (
            {"window": rows.to_dicts()},
            {"window": rows.rows(), "columns": rows.columns},
            {"window": in_milliseconds.rows(), "columns": rows.columns},
        ):
            reply = server.client.post("/predict", content=msgspec.json.encode(request)).json()
            assert (reply["probabilities"], reply["warnings"][0]["row"]) == (wanted["probabilities"], 2)


def test_json_as_other_languages_write_it(server, life):
    def post(path, request, start=b""):
        return server.client.post(path, content=start + msgspec.json.encode(request)).json()

    clean = {"window": life[:30].tolist(), "cycle": 220, "asset_id": "104", "record": False}
    loose = clean | {"cycle": 220.0, "asset_id": 104, "confidence": None, "explain": None, "columns": None}
    wanted = post("/predict", clean)
    assert post("/predict", loose) == post("/predict", clean, BOM_UTF8) == wanted
    assert post("/predict/batch", {"items": [loose]}, BOM_UTF8) == {"items": [wanted]}
    assert post("/predict", clean | {"cycle": 220.5})["error"]["field"] == "cycle"


def test_a_posted_file_is_told_its_columns_and_the_parameter_that_settles_a_doubt(server, predictor, life):
    names = [channel.name for channel in predictor.spec.layout.channels]
    file = (
        pd.DataFrame(life[:40], columns=names).assign(tail=["A", "B"] * 20, site="N").drop(columns="sensor_1")
    )
    content = file.to_csv(index=False)
    assert "the parameter asset_column=tail" in server.client.post("/predict/batch", content=content).text
    told = server.client.post("/predict/batch?asset_column=tail", content=content).json()["columns"]
    assert told == {
        "asset": "tail",
        "cycle": None,
        "channels": list(file)[:-2],
        "unused": ["site"],
        "missing": ["sensor_1"],
    }
