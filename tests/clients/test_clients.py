"""The unmodified tritonclient and kserve clients against a real server."""

import json
from importlib.metadata import version
from urllib.parse import quote

import numpy as np
import pytest

from tests.clients.calling import ClientError

OUTPUTS = ["probabilities", "state", "rul", "rul_band", "warnings"]


def predict(server, window, **options):
    rows = np.where(np.isnan(window), None, window).tolist()
    return server.client.post("/predict", json={"window": rows, **options}).raise_for_status().json()


def assert_same(outputs, replies):
    """To within one step of the rounding, which float32 readings or a batch may tip."""
    bands = np.array([[r["rul_band"]["low"], r["rul_band"]["high"]] for r in replies], float)
    assert outputs["state"] == [r["state"] for r in replies]
    assert list(map(json.loads, outputs["warnings"])) == [r["warnings"] for r in replies]
    np.testing.assert_allclose(outputs["rul"], [r["rul"] for r in replies], atol=0.11)
    ends = np.array(outputs["rul_band"])  # an open one is NaN in binary, and 3.4e38 in JSON
    np.testing.assert_allclose(np.where(ends > 3e38, np.nan, ends), bands, atol=1)
    chances = [list(r["probabilities"].values()) for r in replies]
    np.testing.assert_allclose(outputs["probabilities"], chances, atol=2e-4)


def test_health(client, server):
    assert client.call(server, "is_server_live") is True
    assert client.call(server, "is_server_ready") is True
    assert client.call(server, "is_model_ready", model_name="cmapss") is True
    assert client.call(server, "is_model_ready", model_name="other") is False


# kserve's client has no calls for metadata, and none for a model's version.
def test_server_metadata(triton, server):
    metadata = triton.call(server, "get_server_metadata")
    assert (metadata["name"], metadata["version"]) == ("wearline", version("wearline"))
    assert "binary_tensor_data" in metadata["extensions"]


def test_model_metadata_describes_what_infer_takes_and_gives(triton, server, life):
    metadata = triton.call(server, "get_model_metadata", model_name="cmapss")
    assert {t["name"]: (t["datatype"], t["shape"]) for t in metadata["inputs"]} == {
        "readings": ("FP32", [-1, -1, life.shape[1]]),
        "cycle": ("FP32", [-1]),
        "asset_id": ("BYTES", [-1]),
    }
    outputs = triton.infer(server, [life[:40]] * 4, parameters={"horizon": 30})["outputs"]
    described = {t["name"]: (4, *t["shape"][1:]) for t in metadata["outputs"]}
    assert {name: np.shape(values) for name, values in outputs.items()} == described


def test_a_version_can_be_pinned(triton, server, predictor, life):
    served = predictor.id.version
    assert triton.call(server, "get_model_metadata", model_name="cmapss", model_version=served)[
        "versions"
    ] == [served]
    assert triton.infer(server, [life[:40]], model_version=served)["model_version"] == served
    with pytest.raises(ClientError, match=f"unknown_model.*{served}"):
        triton.infer(server, [life[:40]], model_version="1")


def test_each_clients_defaults_get_the_answer_of_predict(client, server, life):
    reply = client.infer(server, [life[:-15]], request_id="call-7")
    assert (reply["id"], reply["model_name"], list(reply["outputs"])) == ("call-7", "cmapss", OUTPUTS)
    assert reply["outputs"]["state"] == ["critical"]
    assert_same(reply["outputs"], [predict(server, life[:-15])])


@pytest.mark.parametrize("binary_out", [True, False], ids=["to-binary", "to-json"])
def test_a_padded_batch_gets_the_answers_of_predict(client, server, life, binary, binary_out):
    gapped = life[:-15].copy()
    gapped[-60:, 13] = np.nan
    windows, ages = [life[:40], gapped, life[-90:-60], life[-90:-60]], [40, len(gapped), len(life) - 60, None]
    padded = [np.pad(w, ((len(gapped) - len(w), 0), (0, 0)), constant_values=np.nan) for w in windows]
    outputs = dict.fromkeys(OUTPUTS, binary_out)
    reply = client.infer(server, padded, [age or np.nan for age in ages], binary=binary, outputs=outputs)
    expected = [predict(server, window, cycle=age) for window, age in zip(windows, ages, strict=True)]
    assert reply["binary"] is binary_out
    assert_same(reply["outputs"], expected)
    # The comparison takes in an open band, a warning, and an age that matters.
    assert expected[0]["rul_band"]["high"] is None
    assert expected[1]["warnings"]
    assert abs(expected[2]["rul"] - expected[3]["rul"]) > 0.22


@pytest.mark.parametrize("ages", ["INT32", "INT64"])
def test_numpys_own_datatypes_are_taken(client, server, life, binary, ages):
    reply = client.infer(server, [life[-90:-60]], [len(life) - 60], types=("FP64", ages), binary=binary)
    assert_same(reply["outputs"], [predict(server, life[-90:-60], cycle=len(life) - 60)])


def test_parameters_and_a_choice_of_outputs(client, server, life):
    options = {"horizon": 40, "confidence": 0.5}
    wanted = {"rul_band": True, "state": False, "failure_probability": True}
    outputs = client.infer(server, [life[:-40]], parameters=options, outputs=wanted)["outputs"]
    expected = predict(server, life[:-40], **options)
    assert list(outputs) == list(wanted)
    assert outputs["state"] == [expected["state"]]
    assert outputs["rul_band"] == [[expected["rul_band"]["low"], expected["rul_band"]["high"]]]
    assert outputs["failure_probability"] == pytest.approx([expected["failure_probability"]], abs=2e-4)


def test_a_refusal_names_the_item_and_gives_the_reason_of_predict(client, server, life, binary):
    normalised = (life - life.mean(0)) / (life.std(0) + 1e-3)
    problem = server.client.post("/predict", json={"window": normalised.tolist()}).json()["error"]
    with pytest.raises(ClientError, match="422") as raised:
        client.infer(server, [life, normalised], binary=binary)
    assert f"{problem['code']}: Item 1: {problem['message']}" in str(raised.value)


@pytest.mark.parametrize(
    ("mistake", "status", "words"),
    [
        ({"model_name": "other"}, "404", "only cmapss"),
        ({"outputs": {"logits": True}}, "422", "any of: probabilities"),
        ({"ages": [40, 41]}, "422", "one entry for each window"),
        ({"ages": [3]}, "422", "cycle"),
        ({"parameters": {"confidence": 2.0}}, "422", "confidence"),
        ({"inputs": {"readings": ["FP32", [[[1, 2, 3]]]]}}, "422", "24"),
    ],
)
def test_mistakes_are_readable(client, server, life, binary, mistake, status, words):
    with pytest.raises(ClientError, match=status) as raised:
        client.infer(server, [life[:40]], binary=binary, **mistake)
    assert words in str(raised.value).partition(" for url ")[0]


def test_the_key_is_needed_for_all_but_health(client, locked, life):
    assert client.call(locked, "is_server_live") is True
    assert client.call(locked, "is_server_ready") is True
    assert client.call(locked, "is_model_ready", model_name="cmapss") is False
    assert client.call(locked, "is_model_ready", key="secret", model_name="cmapss") is True
    for key in (None, "wrong"):
        with pytest.raises(ClientError, match="Send a valid API key"):
            client.infer(locked, [life[:-15]], key=key)
    assert client.infer(locked, [life[:-15]], key="secret")["outputs"]["state"] == ["critical"]


def test_predictions_reach_the_metrics_under_their_ids(client, locked, life, binary, request):
    def counts():
        calls = locked.metric("wearline_requests_total", route="/v2/models/{name}/infer", status="200")
        return np.array([calls, locked.metric("wearline_predictions_total", state="critical")])

    # The second id looks like the padding that tritonclient writes into JSON.
    worn, odd, what_if = (
        f"{name} {request.node.callspec.id}" for name in ("Müller", '"[NaN,NaN]', "what-if")
    )
    windows, before = [life[-75:-15], life[-70:-10]], counts()
    client.infer(locked, windows, ids=[worn, odd], key="secret", binary=binary)
    client.infer(
        locked, windows[:1], ids=[what_if], key="secret", binary=binary, parameters={"record": False}
    )
    assert (counts() - before).tolist() == [2, 2]
    for name, window in zip((worn, odd), windows, strict=True):
        stored = locked.client.get(f"/assets/{quote(name, safe='')}").json()
        assert stored["rul"] == pytest.approx(predict(locked, window)["rul"], abs=0.11)
    assert locked.client.get(f"/assets/{quote(what_if, safe='')}").status_code == 404
