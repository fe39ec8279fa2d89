import json
import subprocess

import httpx
import pytest

from tests.serving import WEARLINE, environment, running


def test_keys_guard_all_but_the_probes_and_static_pages(tmp_path, life):
    (tmp_path / "key").write_text("from-file\n")
    settings = {"api_key": "old-key,new-key", "api_key_file": tmp_path / "key", "metrics_key": "reader"}
    with running(**settings) as server, httpx.Client(base_url=server.url, trust_env=False) as client:

        def status(method, path, key=None):
            headers = {"authorization": f"Bearer {key}".encode()} if key else {}
            return client.request(
                method, path, headers=headers, json={"window": life[:9].tolist()}
            ).status_code

        for path in (
            "/",
            "/docs",
            "/openapi.json",
            "/healthz",
            "/readyz",
            "/v2/health/ready",
            "/console/main.js",
        ):
            assert status("GET", path) == 200
        guarded = [
            ("GET", path)
            for path in ("/model", "/metrics", "/sample.csv", "/assets", "/fleet", "/v2", "/v2/models/cmapss")
        ]
        for method, path in [*guarded, ("POST", "/predict"), ("DELETE", "/assets/a")]:
            assert [status(method, path, key) for key in (None, "old", "clé", "old-key,new-key")] == [401] * 4
            assert [status(method, path, key) for key in ("old-key", "new-key", "from-file")] == [200] * 3
            assert status(method, path, "reader") == (200 if path == "/metrics" else 401)
        assert status("POST", "/predict/batch") == status("POST", "/v2/models/cmapss/infer") == 401
        assert {status("POST", path) for path in ("/readings", "/events", "/api/v2/write")} == {401}
        assert status("GET", "/console/%2e%2e/model") == 404

        log = server.log.read_text()
    assert [json.loads(line)["message"] for line in log.splitlines()] == ["listening"]
    assert "-key" not in log


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"host": "0.0.0.0"}, "Set WEARLINE_API_KEY, or pass --allow-anonymous"),
        ({"host": "0.0.0.0", "api_key": " "}, "holds no key"),
        ({"metrics_key": "reader"}, "Set WEARLINE_API_KEY too"),
        ({"port": "eighty"}, "WEARLINE_PORT"),
    ],
)
def test_unsafe_or_wrong_settings_stop_the_start(settings, words):
    env = environment(**{"port": 0, **settings})
    result = subprocess.run([WEARLINE, "serve"], env=env, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert words in result.stderr


def test_anonymous_access_can_be_allowed():
    with running("--host", "0.0.0.0", "--allow-anonymous") as server:
        assert server.client.get("/model").status_code == 200


def test_a_page_of_another_origin_records_nothing(life):
    request = {"asset_id": "a", "window": life[:-10].tolist()}
    with running() as server:
        rebound = {"origin": f"http://plant.example:{server.port}", "host": f"plant.example:{server.port}"}
        for headers in (
            {"origin": "https://plant.example"},
            {"origin": "null"},
            {"origin": "http://127.0.0.1:1"},
            rebound,
        ):
            assert server.client.post("/predict", json=request, headers=headers).status_code == 403
            assert (
                server.client.post("/predict/batch", json={"items": [request]}, headers=headers).status_code
                == 403
            )
            assert server.client.delete("/assets/a", headers=headers).status_code == 403
        assert server.metric("wearline_predictions_total") == 0
        assert server.client.post("/predict", json=request, headers={"origin": server.url}).status_code == 200
