"""The Open Inference Protocol (KServe V2): its tensors as windows, and predictions as its tensors."""

import math
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any, Literal

import msgspec
import numpy as np

from wearline.errors import BadInput, NotFound, WearlineError
from wearline.http.decode import too_many_items
from wearline.http.scheduler import SMALL_BODY
from wearline.http.service import Call, Reply, Service
from wearline.http.tensors import Inference, Output, Parameters, read_inference, write_inference
from wearline.limits import MAX_ID, MAX_ITEMS
from wearline.model.spec import Spec
from wearline.model.validation import make_window
from wearline.scoring.prediction import ModelId, Outcome, Prediction
from wearline.scoring.predictor import Predictor
from wearline.window import Window, make_options


def _band(p: Prediction) -> tuple[float, float]:
    return p.rul_band.low, math.nan if p.rul_band.high is None else p.rul_band.high


# Each output's datatype, its shape for one window, and its values.
OUTPUTS: dict[str, tuple[Literal["FP32", "BYTES"], list[int], Callable[[Prediction], tuple[Any, ...]]]] = {
    "probabilities": ("FP32", [3], lambda p: msgspec.structs.astuple(p.probabilities)),
    "state": ("BYTES", [], lambda p: (p.state,)),
    "rul": ("FP32", [], lambda p: (p.rul,)),
    "rul_band": ("FP32", [2], _band),
    "warnings": ("BYTES", [], lambda p: (msgspec.json.encode(p.warnings).decode(),)),
    "failure_probability": ("FP32", [], lambda p: (p.failure_probability,)),
}


def require_model(predictor: Predictor, name: str, version: str | None = None) -> ModelId:
    model = predictor.id
    if name != model.name or version not in (None, model.version):
        raise NotFound("unknown_model", f"This server has only {model.name}, version {model.version}.")
    return model


def model_metadata(predictor: Predictor) -> dict[str, Any]:
    return {
        "name": predictor.id.name,
        "versions": [predictor.id.version],
        "platform": "onnx_onnxv1",
        "inputs": [
            {"name": "readings", "datatype": "FP32", "shape": [-1, -1, len(predictor.spec.layout.channels)]},
            {"name": "cycle", "datatype": "FP32", "shape": [-1], "optional": True},
            {"name": "asset_id", "datatype": "BYTES", "shape": [-1], "optional": True},
        ],
        "outputs": [
            {"name": name, "datatype": kind, "shape": [-1, *shape]}
            for name, (kind, shape, _) in OUTPUTS.items()
        ],
    }


async def infer(service: Service, call: Call) -> Reply:
    """The protocol has no error for one item, so one fails the call. The others are still recorded."""
    model = require_model(service.predictor, **call.path_parameters)
    request, outcomes = await _score(service, call)
    predictions = []
    for index, outcome in enumerate(outcomes):
        if isinstance(outcome, WearlineError):
            raise type(outcome)(outcome.problem.code, f"Item {index}: {outcome}")
        predictions.append(outcome)
    names = [wanted.name for wanted in request.outputs or ()] or list(OUTPUTS)
    if not request.outputs and (request.parameters is None or request.parameters.horizon is None):
        names.remove("failure_probability")
    outputs = {}
    for output in names:
        kind, shape, values = OUTPUTS[output]
        outputs[output] = Output(
            output, kind, [len(predictions), *shape], [value for p in predictions for value in values(p)]
        )
    about: dict[str, object] = {"model_name": model.name, "model_version": model.version}
    about |= {"parameters": {"recorded": False}} if any(p.recorded is False for p in predictions) else {}
    return write_inference(request, about, outputs)


async def _score(service: Service, call: Call) -> tuple[Inference, list[Outcome]]:
    if len(call.body) > SMALL_BODY:
        # Decoded tensors can be four times the size of their JSON, so they never wait: one job does both.
        return await service.score_many(lambda: _read(service.spec, call), call.headers)
    request, windows = _read(service.spec, call)
    first = list(islice(windows, 2))
    if len(first) > 1:
        return await service.score_many(lambda: (request, chain(first, windows)), call.headers)
    return request, [await service.score_one(first[0], call.headers)]


def _read(spec: Spec, call: Call) -> tuple[Inference, Iterator[Window | WearlineError]]:
    request, tensors, ids = read_inference(call)
    readings = tensors.get("readings")
    if readings is None or readings.ndim < 2 or not readings.size:
        raise BadInput("invalid_tensor", "Send `readings`, of shape [batch, time, channel].", field="inputs")
    batch = readings if readings.ndim == 3 else readings[None]
    if len(batch) > MAX_ITEMS:
        raise too_many_items()
    ages = tensors.get("cycle")
    if (ages is not None and ages.size != len(batch)) or (ids is not None and len(ids) != len(batch)):
        raise BadInput(
            "invalid_tensor", "`cycle` and `asset_id` need one entry for each window.", field="inputs"
        )
    wanted = [output.name for output in request.outputs or ()]
    if len(OUTPUTS.keys() & wanted) < len(wanted):
        raise BadInput("invalid_tensor", f"Ask once each for any of: {', '.join(OUTPUTS)}.", field="outputs")
    given = request.parameters or Parameters()
    if "failure_probability" in wanted and given.horizon is None:
        raise BadInput("invalid_tensor", "failure_probability needs the parameter horizon.", field="outputs")
    shared = {"record": given.record, "confidence": given.confidence, "horizon": given.horizon}

    def windows() -> Iterator[Window | WearlineError]:
        for index, rows in enumerate(batch):
            age = math.nan if ages is None else float(ages.flat[index])
            cycle = None if math.isnan(age) else age
            if math.isnan(rows[0, 0]):  # shorter windows of a batch are padded on the left
                rows = rows[np.isnan(rows).all(1).argmin() :]
            try:
                options = make_options({**shared, "cycle": cycle, "asset_id": ids and (ids[index] or None)})
                yield make_window(spec, rows, None, options)
            except BadInput as error:
                yield error.about(ids[index][:MAX_ID] if ids else None, recorded=given.record)

    return request, windows()
