"""Samples in each of the forms in which they are sent."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np
import polars as pl

from benchmarks.engines import CHANNELS, Sample

INFER = "/v2/models/cmapss/infer"
CSV = {"content-type": "text/csv"}


@dataclass(frozen=True)
class Post:
    path: str
    body: bytes
    headers: dict[str, str] = field(default_factory=lambda: {"content-type": "application/json"})

    def wire(self) -> bytes:
        headers = {"host": "localhost", "content-length": str(len(self.body)), **self.headers}
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        return f"POST {self.path} HTTP/1.1\r\n{lines}\r\n".encode() + self.body


def fields(sample: Sample) -> dict[str, Any]:
    return {"asset_id": sample.id, "cycle": sample.age, "window": sample.readings.tolist()}


def rows(sample: Sample, **changes: Any) -> Post:
    return Post("/predict", msgspec.json.encode(fields(sample) | changes))


def objects(sample: Sample) -> Post:
    return rows(sample, window=[dict(zip(CHANNELS, row, strict=True)) for row in sample.readings.tolist()])


def batch(samples: Sequence[Sample]) -> Post:
    return Post("/predict/batch", msgspec.json.encode({"items": [fields(sample) for sample in samples]}))


def table(samples: Sequence[Sample]) -> Post:
    frames = [
        pl.DataFrame(sample.readings, CHANNELS, orient="row").select(
            pl.lit(sample.id).alias("unit"),
            pl.int_range(sample.age - len(sample.readings) + 1, sample.age + 1).alias("cycle"),
            pl.all(),
        )
        for sample in samples
    ]
    return Post("/predict/batch", pl.concat(frames).write_csv().encode(), CSV)


def readings(samples: Sequence[Sample], rows: slice) -> Post:
    """These rows of each sample, to be stored."""
    cells = [
        {"asset_id": sample.id, "cycle": cycle, **dict(zip(CHANNELS, row, strict=True))}
        for sample in samples
        for cycle, row in [*enumerate(sample.readings.tolist(), sample.age - len(sample.readings) + 1)][rows]
    ]
    return Post("/readings", msgspec.json.encode(cells))


def tensors(samples: Sequence[Sample], *, binary: bool) -> Post:
    """Windows of one length in the Open Inference Protocol. The request's id is that of the first."""
    readings, ids = np.stack([sample.readings for sample in samples]), [sample.id for sample in samples]
    ages = np.array([sample.age for sample in samples])
    inputs: list[dict[str, Any]] = [
        {"name": "readings", "datatype": "FP32", "shape": readings.shape},
        {"name": "cycle", "datatype": "FP32", "shape": ages.shape},
        {"name": "asset_id", "datatype": "BYTES", "shape": ages.shape},
    ]
    outputs = [{"name": name, "parameters": {"binary_data": binary}} for name in ("probabilities", "rul")]
    request = {"id": ids[0], "inputs": inputs, "outputs": outputs}
    if not binary:
        for tensor, data in zip(inputs, (readings.ravel().tolist(), ages.tolist(), ids), strict=True):
            tensor["data"] = data
        return Post(INFER, msgspec.json.encode(request))
    names = b"".join(len(name).to_bytes(4, "little") + name for name in map(str.encode, ids))
    blobs = [readings.astype("<f4").tobytes(), ages.astype("<f4").tobytes(), names]
    for tensor, blob in zip(inputs, blobs, strict=True):
        tensor["parameters"] = {"binary_data_size": len(blob)}
    head = msgspec.json.encode(request)
    headers = {"content-type": "application/octet-stream", "inference-header-content-length": str(len(head))}
    return Post(INFER, b"".join([head, *blobs]), headers)
