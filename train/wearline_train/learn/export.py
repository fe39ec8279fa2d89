"""Writing the model file, once onnxruntime is seen to agree with torch."""

import logging
import os
import warnings
from pathlib import Path

import msgspec
import numpy as np
import onnx
import torch
from onnx.external_data_helper import set_external_data

from wearline.arrays import Floats
from wearline.errors import WearlineError
from wearline.model import file as modelfile
from wearline.model.graph import NETWORK_INPUTS, OUTPUTS, run_graph
from wearline.model.network import INPUTS, StoredNetwork
from wearline.model.spec import Spec
from wearline.window import Options, Window
from wearline_train.learn.graph import Served
from wearline_train.learn.tree_nodes import fill_in

TOLERANCE = 2e-3  # in any probability: a reading such as 2388.06 has few float32 digits left for its wear
TREE_TOLERANCE = 0.1
LEAST_SHARED = 1024  # bytes: a smaller tensor may be a shape, which has to be in the graph itself


def export(served: Served, spec: Spec, extra: dict[str, str], probe: Floats) -> bytes:
    """The sealed model file. `probe` [row, channel] is a real history on which the graph is checked."""
    example = (torch.tensor(np.stack([np.resize(probe, (7, probe.shape[1]))] * 3)), torch.full((3,), 9.0))
    batch, time = torch.export.Dim("batch"), torch.export.Dim("time")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            served.eval(),
            example,
            input_names=["readings", "cycle"],
            output_names=OUTPUTS + ([] if served.trees else INPUTS),
            dynamic_shapes=({0: batch, 1: time}, {0: batch}),
            opset_version=20,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    # The exporter notes source paths on everything. They are private, and would differ between machines.
    graph = model.graph
    fill_in(graph, [trees.trees for trees in served.trees])
    for part in (model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")  # type: ignore[attr-defined]
    del graph.value_info[:]
    if not served.trees:
        apart = onnx.utils.Extractor(model).extract_model(NETWORK_INPUTS, OUTPUTS)
        del graph.output[len(OUTPUTS) :]
        extra = extra | {modelfile.NETWORK_KEY: _stored(served, without_weights(apart, model))}
    metadata = {
        modelfile.FORMAT_KEY: str(modelfile.FORMAT),
        modelfile.CHECKSUM_KEY: modelfile.UNSEALED,
        modelfile.SPEC_KEY: msgspec.json.encode(spec).decode(),
    }
    onnx.helper.set_model_props(model, metadata | extra)
    onnx.checker.check_model(model, full_check=True)
    content = modelfile.seal(model.SerializeToString())
    require_agreement(served, modelfile.load_model(content, "The exported graph"), probe)
    return content


def without_weights(part: onnx.ModelProto, whole: onnx.ModelProto) -> bytes:
    """It names their places in the file of the `whole`, whose graph comes before its metadata."""
    content = whole.SerializeToString()
    for tensor in part.graph.initializer:
        if len(weights := tensor.raw_data) >= LEAST_SHARED:
            set_external_data(tensor, modelfile.ITSELF, content.index(weights), len(weights))
            tensor.ClearField("raw_data")
    stripped: bytes = part.SerializeToString()
    return stripped


def _stored(served: Served, graph: bytes) -> str:
    fusion = served.fusion
    stored = StoredNetwork(
        graph,
        fusion.weights.tolist(),
        fusion.offsets.tolist(),
        fusion.needs.tolist(),
        served.scaling.furthest,
        list(served.network.shape.look_back),
        served.network.shape.baseline_rows,
    )
    return msgspec.json.encode(stored).decode()


@torch.no_grad()
def require_agreement(served: Served, model: modelfile.Model, probe: Floats) -> None:
    rng = np.random.default_rng(0)
    shapes = [(1, 1), (1, 30), (2, 2), (5, 1), (16, 31), (3, len(probe)), (2, model.spec.reach + 9)]
    for batch, length in shapes:
        ends = rng.integers(1, len(probe) + 1, batch)
        padded = np.vstack([np.full((length, probe.shape[1]), np.nan, np.float32), probe])
        readings = np.stack([padded[end : end + length] for end in ends])
        readings[1:][rng.random(readings[1:].shape) < 0.02] = np.nan
        cycle = np.where(np.arange(batch) % 2, np.nan, ends).astype(np.float32)
        theirs = model.session.run(OUTPUTS, {"readings": readings, "cycle": cycle})
        ages = [None if np.isnan(age) else int(age) for age in cycle]
        windows = [Window(rows, None, age, Options()) for rows, age in zip(readings, ages, strict=True)]
        outputs = served(torch.tensor(readings), torch.tensor(cycle))[: len(OUTPUTS)]
        for name, found, wanted in zip(
            OUTPUTS * 2, theirs + run_graph(model, windows), outputs * 2, strict=True
        ):
            # A feature that rounds the other way can send one tree down another branch.
            tolerance = TREE_TOLERANCE if served.trees else TOLERANCE
            if found.shape != wanted.shape or not np.allclose(found, wanted.numpy(), 0, tolerance):
                message = f"onnxruntime and torch disagree on {name} for {batch} windows of {length} rows."
                raise WearlineError("export_failed", f"{message} Nothing was written.")


def write_atomically(path: Path, content: bytes) -> None:
    """A reader of `path` sees the old file or the new one, and never a part."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise WearlineError("unwritable_file", f"Cannot write {path}: {error.strerror}.") from None
    finally:
        partial.unlink(missing_ok=True)
