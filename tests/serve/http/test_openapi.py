import subprocess
import sys
from pathlib import Path

import jsonschema_rs
import pytest

from tests.serving import running


@pytest.mark.parametrize("own_model", [False, True])
def test_every_example_works_and_matches_its_schemas(request, own_model):
    with running(*(["--model", request.getfixturevalue("pump_model")] if own_model else [])) as server:
        document = server.client.get("/openapi.json").json()
        name = server.client.get("/model").json()["name"]
        posts = {path: item["post"] for path, item in document["paths"].items() if "post" in item}
        assert len(posts) == 6

        def validate(instance, media):
            jsonschema_rs.validate(media["schema"] | {"components": document["components"]}, instance)

        for path, operation in posts.items():
            for kind, media in operation["requestBody"]["content"].items():
                (example,) = media["schema"]["examples"]
                validate(example, media)
                sent = {"json" if kind.endswith("json") else "content": example}
                response = server.client.post(path.format(name=name), **sent, headers={"content-type": kind})
                assert (response.is_success, '"error"' in response.text) == (True, False), response.text
                if content := operation["responses"][str(response.status_code)].get("content"):
                    validate(response.json(), content["application/json"])


def test_schemathesis_finds_nothing(tmp_path):
    with running(api_key="a-key") as server:
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
        command += ["--header", "Authorization: Bearer a-key", "--seed", "0", "--max-examples", "25"]
        command += ["--phases", "examples,coverage,fuzzing", "--suppress-health-check", "all"]
        # Readings that fit the schema may still be impossible, and refusing those is the service's job.
        command += ["--exclude-checks", "positive_data_acceptance"]
        result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 0, result.stdout
