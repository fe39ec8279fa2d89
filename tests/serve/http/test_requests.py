import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.serving import ROOT, running
from wearline.limits import MAX_BODY, MAX_ITEMS

ROW = json.dumps(json.loads((ROOT / "examples/engine.json").read_text())["window"][0])


def body(cell="0", extra=""):
    """Two rows, with `cell` as the second row's last reading."""
    return f'{{"window": [{ROW}, {ROW.rpartition(",")[0]}, {cell}]]{extra}}}'


def test_the_example_is_answered_as_python_answers_it(server, predictor):
    request = json.loads((ROOT / "examples/engine.json").read_text())
    reply = server.client.post("/predict", json=request).json()
    assert reply == msgspec.to_builtins(predictor.predict(**request))
    assert (reply["state"], reply["warnings"]) == ("critical", [])
    assert list(reply) == [
        "asset_id",
        "cycle",
        "state",
        "probabilities",
        "rul",
        "rul_band",
        "warnings",
        "model",
    ]


def test_objects_columns_and_nulls(server, life):
    names = [channel["name"] for channel in server.client.get("/model").json()["channels"]]
    rows = life[:-40].tolist()
    rows[-5][6] = None
    objects = [{n: v for n, v in zip(names, row, strict=True) if v is not None} for row in rows]
    numbered = [[*row, cycle] for cycle, row in enumerate(rows, 1)][::-1]
    replies = [
        server.client.post("/predict", json=request).json()
        for request in (
            {"window": rows, "cycle": len(rows)},
            {"window": objects, "cycle": len(rows), "columns": None},
            {"window": numbered, "columns": [*(name.upper() for name in names), "cycle"]},
        )
    ]
    assert replies[0] == replies[1] == replies[2]
    assert [(w["code"], w["channel"]) for w in replies[0]["warnings"]] == [("sensor_missing", "sensor_4")]


BAD = {
    "empty": ("", 400, {"code": "invalid_json"}),
    "cut short": (body()[:-9], 400, {"code": "invalid_json"}),
    "NaN": (body("NaN"), 400, {"code": "invalid_json"}),
    "not UTF-8": (b'{"asset_id": "\xff", "window": []}', 400, {"code": "invalid_json"}),
    "deep": ('{"window": ' + "[" * 100_000 + "]" * 100_000 + "}", 400, {"code": "invalid_json"}),
    "a list": ("[]", 422, {"code": "invalid_field"}),
    "no window": ("{}", 422, {"code": "missing_field", "field": "window"}),
    "no rows": ('{"window": []}', 422, {"code": "empty_window"}),
    "empty row": ('{"window": [[]]}', 422, {"code": "empty_window"}),
    "flat": (f'{{"window": {ROW}}}', 422, {"code": "invalid_window", "row": 1}),
    "float32": (body("1e39"), 422, {"code": "number_too_large", "row": 2, "channel": "sensor_21"}),
    "float64": (body("1e999"), 422, {"row": 2, "channel": "sensor_21"}),
    "long integer": (body("9" * 50), 422, {"row": 2, "channel": "sensor_21"}),
    "boolean": (body("true"), 422, {"code": "invalid_window", "row": 2, "channel": "sensor_21"}),
    "string": (body('"secret"'), 422, {"code": "invalid_window", "row": 2, "channel": "sensor_21"}),
    "nested": (body("[1]"), 422, {"code": "invalid_window", "row": 2, "channel": "sensor_21"}),
    "ragged": (body("1, 2"), 422, {"code": "ragged_rows", "row": 2}),
    "ragged in balance": (
        '{"window": [[1], [1, 2, 3]], "columns": ["s2", "s3"]}',
        422,
        {"code": "ragged_rows"},
    ),
    "narrow": ('{"window": [[1, 2]]}', 422, {"code": "wrong_width"}),
    "unknown column": ('{"window": [{"s99": 1}]}', 422, {"code": "unknown_column", "channel": "s99"}),
    "doubled column": ('{"window": [[1, 2]], "columns": ["s11", "Ps30"]}', 422, {"code": "doubled_column"}),
    "doubled key": ('{"window": [{"s11": 1, "s11": 2}]}', 422, {"code": "doubled_column"}),
    "doubled cycle": (
        '{"window": [{"cycle": 1, "s2": 1}, {"cycle": 1, "s2": 2}]}',
        422,
        {"code": "doubled_cycle"},
    ),
    "two ages": ('{"window": [{"cycle": 4, "s2": 1}], "cycle": 9}', 422, {"code": "cycle_conflict"}),
    "misspelt": (body(extra=', "assetid": "a"'), 422, {"code": "unknown_field", "field": "assetid"}),
    "young": (body(extra=', "cycle": 1'), 422, {"code": "cycle_too_low", "field": "cycle"}),
    "confidence": (body(extra=', "confidence": 1'), 422, {"field": "confidence"}),
    "horizon": (body(extra=', "horizon": 126'), 422, {"field": "horizon"}),
    "long id": (body(extra=f', "asset_id": "{"x" * 129}"'), 422, {"field": "asset_id"}),
    "span": (
        '{"window": [{"cycle": 1, "s2": 1}, {"cycle": 100001, "s2": 1}]}',
        413,
        {"code": "window_too_long"},
    ),
    "numbers": (f'{{"window": [{",".join([ROW] * 20_834)}]}}', 413, {"code": "window_too_large"}),
}


@pytest.mark.parametrize(("content", "status", "expected"), BAD.values(), ids=BAD)
def test_bad_input_names_its_cause(server, content, status, expected):
    response = server.client.post("/predict", content=content)
    assert response.status_code == status
    assert expected.items() <= response.json()["error"].items()
    assert len(response.text) < 400
    assert "secret" not in response.text


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["cycle", "s2", "s11", "x"]), inner)
    ),
)


@given(
    st.fixed_dictionaries(
        {"window": JSON}, optional=dict.fromkeys(["columns", "cycle", "asset_id", "horizon"], JSON)
    )
)
def test_any_json_gets_the_one_error_shape(server, request):
    response = server.client.post("/predict", content=json.dumps(request))
    assert response.status_code in (400, 413, 422)
    assert {"code", "message"} <= set(response.json()["error"])


def test_a_batch_answers_each_item_in_order(server, life):
    items = [
        {"asset_id": "new", "window": life[:30].tolist()},
        {"asset_id": "bad", "window": [[1]]},
        7,
        {"asset_id": "zeros", "window": (0 * life).tolist()},
        {"asset_id": "worn", "window": life[:-10].tolist()},
    ]
    replies = server.client.post("/predict/batch", json={"items": items}).json()["items"]
    assert [(r.get("asset_id"), r.get("state") or r["error"]["code"]) for r in replies] == [
        ("new", "healthy"),
        ("bad", "wrong_width"),
        (None, "invalid_field"),
        ("zeros", "too_little_data"),
        ("worn", "critical"),
    ]


def test_limits_are_exact(server):
    def batch(count, extra=""):
        items = ",".join([f'{{"window": [{ROW}], "record": false{extra}}}'] * count)
        return server.client.post("/predict/batch", content=f'{{"items": [{items}]}}')

    assert len(batch(MAX_ITEMS).json()["items"]) == MAX_ITEMS
    assert batch(MAX_ITEMS + 1).status_code == batch(501, ', "trend": true').status_code == 413
    padded = f'{{"window": [{ROW}]}}'.ljust(MAX_BODY).encode()
    assert server.client.post("/predict", content=padded).status_code == 200
    assert server.client.post("/predict", content=padded + b" ").status_code == 413
    assert server.client.post("/predict", content=iter([padded, b" "])).status_code == 413
    assert server.client.post("/predict", content=iter([padded[:9], padded[9:999]])).status_code == 200


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "/predict", 405),
        ("POST", "/model", 405),
        ("GET", "/nowhere", 404),
        ("POST", "/predict?record=false", 422),
    ],
)
def test_other_errors_have_the_same_shape(server, method, path, status):
    response = server.client.request(method, path, content=body())
    assert (response.status_code, set(response.json()["error"])) == (status, {"code", "message"})


def test_metrics_count_what_is_recorded(life):
    worn, file = {"window": life[:-10].tolist()}, (ROOT / "examples/fleet.csv").read_bytes()
    with running() as server:
        assert [server.metric("wearline_predictions_total", state=s) for s in ("healthy", "critical")] == [
            0,
            0,
        ]
        server.client.post("/predict", json=worn)
        server.client.post("/predict", json=worn | {"record": False})
        server.client.post("/predict", json={})
        server.client.post("/predict/batch", content=file)
        server.client.get("/made/up")
        assert server.metric("wearline_predictions_total") == server.metric("wearline_rul_count") == 1
        assert server.metric("wearline_requests_total", route="/predict", status="200") == 2
        assert server.metric("wearline_request_duration_seconds_count", route="/predict", status="422") == 1
        assert server.metric("wearline_requests_total", route="other", status="404") == 1
        assert (
            server.metric("wearline_model_info", version=server.client.get("/model").json()["version"]) == 1
        )
        server.client.post("/predict/batch?record=true", content=file)
        assert server.metric("wearline_predictions_total") == 11
