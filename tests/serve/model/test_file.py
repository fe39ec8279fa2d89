import subprocess

import onnx
import pytest

from tests.serving import WEARLINE, environment
from wearline import BadModel, Predictor
from wearline.model.file import FORMAT, FORMAT_KEY, shipped_model

CONTENT = shipped_model().read_bytes()


def with_format(version):
    model = onnx.load_from_string(CONTENT)
    onnx.helper.set_model_props(model, {FORMAT_KEY: version} if version else {})
    return model.SerializeToString()


def flipped(position):
    return CONTENT[:position] + bytes([CONTENT[position] ^ 1]) + CONTENT[position + 1 :]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "damaged"),
        (CONTENT[:100_000], "damaged"),
        (flipped(len(CONTENT) // 2), "damaged"),
        (with_format(None), "not a Wearline model"),
        (with_format(str(FORMAT + 1)), "Upgrade Wearline"),
    ],
    ids=["missing", "empty", "cut", "one bit", "foreign", "newer"],
)
def test_a_bad_model_stops_the_start_with_one_line(tmp_path, content, cause):
    path = tmp_path / "model.onnx"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(BadModel, match=cause):
        Predictor(path)
    result = subprocess.run(
        [WEARLINE, "serve"], env=environment(model=path, port=0), capture_output=True, text=True, timeout=60
    )
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr
    assert result.stderr.count("\n") == 1


def test_the_shipped_model_is_small_and_keeps_the_public_names():
    graph = onnx.load_from_string(CONTENT).graph
    assert len(CONTENT) <= 2**20  # so that one like it fits a ConfigMap
    assert [tensor.name for tensor in graph.input] == ["readings", "cycle"]
    assert graph.output[0].name == "probabilities"
    assert b".py" not in CONTENT.partition(b"wearline.format")[0].replace(b"pytorch", b"")
