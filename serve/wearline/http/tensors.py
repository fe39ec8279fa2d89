"""The wire format of the Open Inference Protocol: JSON tensors, and the binary tensor extension."""

import math
import re
import struct
from contextlib import suppress
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, Raw, Struct, field

from wearline.arrays import Floats
from wearline.errors import BadInput, TooLarge
from wearline.http import numbers
from wearline.http.decode import decode
from wearline.http.service import Call, Reply
from wearline.limits import MAX_CELLS, MAX_ITEMS

HEADER_LENGTH = b"inference-header-content-length"
NUMERIC = {"FP32": "<f4", "FP64": "<f8", "INT32": "<i4", "INT64": "<i8"}
MOST_OBJECTS = 200  # `{` in a request, not counting those in asset ids
OPEN_END = 3.4e38  # for a band's NaN, which JSON lacks: nearly the largest FP32
PIECE = 2**20  # bytes of JSON numbers parsed at a time
STRING_OR_REST = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|[^"]++', re.DOTALL)

Size = Annotated[int, Meta(ge=0, le=2**31)]


class TensorParameters(Struct):
    binary_data_size: Size | None = None
    binary_data: bool | None = None


class Input(Struct):
    name: Literal["readings", "cycle", "asset_id"]
    shape: tuple[Size, ...]
    datatype: Literal["FP32", "FP64", "INT32", "INT64", "BYTES"]
    data: Raw = field(default_factory=Raw)
    parameters: TensorParameters | None = None


class Wanted(Struct):
    name: str
    parameters: TensorParameters | None = None


class Parameters(Struct):
    record: bool = True
    confidence: float = 0.9
    horizon: int | None = None
    binary_data_output: bool = False


class Inference(Struct):
    """Other fields are ignored: kserve's client, for one, adds `model_name`."""

    inputs: list[Input]
    id: str | None = None
    outputs: list[Wanted] | None = None
    parameters: Parameters | None = None


class Output(Struct):
    name: str
    datatype: Literal["FP32", "BYTES"]
    shape: list[int]
    data: list[Any]


_inference = msgspec.json.Decoder(Inference)
_numbers = msgspec.json.Decoder(list[float | None])


def read_inference(call: Call) -> tuple[Inference, dict[str, Floats], list[str] | None]:
    """The request, its numeric tensors by name, and its asset ids."""
    length = call.headers.get(HEADER_LENGTH)
    if length is not None and not (length.isdigit() and len(length) < 10 and int(length) <= len(call.body)):
        raise _invalid(
            "Inference-Header-Content-Length must be the size of the JSON at the start of the body"
        )
    position = len(call.body) if length is None else int(length)
    head = call.body[:position] if position < len(call.body) else call.body
    if len(head) > PIECE and (head.count(b"{") > MOST_OBJECTS + MAX_ITEMS or head.count(b",") > MAX_CELLS):
        raise TooLarge("batch_too_large", f"A request has at most {MAX_CELLS:,} numbers. Send it in parts.")
    request = decode(_inference, _nan_as_null(head) if b"N" in head and b"NaN" in head else head)
    numeric: dict[str, Floats] = {}
    ids = None
    for tensor in request.inputs:
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        binary = None if size is None else memoryview(call.body)[position : position + size]
        position += size or 0
        if (tensor.datatype == "BYTES") != (tensor.name == "asset_id") or len(tensor.shape) > 3:
            raise _invalid(f"{tensor.name} has the wrong datatype or shape. See the model's metadata")
        if tensor.name in numeric or (tensor.name == "asset_id" and ids is not None):
            raise _invalid(f"{tensor.name} is there twice")
        try:
            if tensor.name == "asset_id":
                ids = _json_strings(tensor.data) if binary is None else _binary_strings(binary)
            elif binary is None:
                numeric[tensor.name] = _json_numbers(tensor.data, math.prod(tensor.shape)).reshape(
                    tensor.shape
                )
            else:
                values = np.frombuffer(binary, NUMERIC[tensor.datatype]).reshape(tensor.shape)
                numeric[tensor.name] = values if values.dtype.kind == "f" else values.astype(np.float64)
        except (ValueError, msgspec.DecodeError):
            raise _invalid(f"The data of {tensor.name} does not match its shape and datatype") from None
    if position != len(call.body):
        raise _invalid("The sizes of the binary tensors do not add up to the body")
    return request, numeric, ids


def _nan_as_null(text: bytes | bytearray) -> bytes:
    """tritonclient writes padding as a bare NaN, which JSON lacks. Strings are left as they are."""
    pieces = 4 * MAX_ITEMS  # twice what the ids of a full batch make, so that a body of quotes costs little
    return STRING_OR_REST.sub(lambda piece: piece[1] or piece[0].replace(b"NaN", b"null"), text, pieces)


def _json_numbers(data: Raw, count: int) -> Floats:
    """The protocol allows flat and nested data, both in row-major order. The shape is what counts."""
    text = bytes(data)
    if len(text) <= PIECE:
        with suppress(*numbers.UNUSUAL):
            return numbers.flattened(*numbers.parse(text))
    if not text.startswith(b"[") or text.count(b",") + 1 != count:
        raise ValueError
    text = text.translate(None, b"[]")
    values, filled, start = np.empty(count), 0, 0
    while start < len(text):
        end = text.find(b",", start + PIECE)
        end = len(text) if end < 0 else end
        piece = _numbers.decode(b"[%b]" % text[start:end])
        values[filled : filled + len(piece)] = piece
        filled, start = filled + len(piece), end + 1
    if filled != count:
        raise ValueError
    return values


def _json_strings(data: Raw) -> list[str]:
    if len(data) > 8 * PIECE:
        raise ValueError
    nested = msgspec.json.decode(data, type=list[str | tuple[str]])
    return [entry if isinstance(entry, str) else entry[0] for entry in nested]


def _binary_strings(data: memoryview) -> list[str]:
    """Each is UTF-8 behind a four-byte length."""
    strings: list[str] = []
    while data and len(strings) <= MAX_ITEMS:
        end = 4 + int.from_bytes(data[:4], "little")
        if end > len(data):
            raise ValueError
        strings.append(str(data[4:end], "utf-8"))
        data = data[end:]
    return strings


def write_inference(request: Inference, model: dict[str, object], outputs: dict[str, Output]) -> Reply:
    """The outputs that were asked for, or all, each as JSON or binary as asked."""
    default = bool(request.parameters and request.parameters.binary_data_output)
    tensors: list[object] = []
    blobs = []
    for wanted in request.outputs or map(Wanted, outputs):
        output = outputs[wanted.name]
        binary = wanted.parameters.binary_data if wanted.parameters else None
        if not (default if binary is None else binary):
            data = [OPEN_END if value != value else value for value in output.data]
            tensors.append(msgspec.structs.replace(output, data=data))
            continue
        if output.datatype == "BYTES":
            blobs.append(
                b"".join(len(raw).to_bytes(4, "little") + raw for raw in map(str.encode, output.data))
            )
        else:
            blobs.append(struct.pack(f"<{len(output.data)}f", *output.data))
        size = {"binary_data_size": len(blobs[-1])}
        tensors.append(
            {"name": output.name, "datatype": output.datatype, "shape": output.shape, "parameters": size}
        )
    head = msgspec.json.encode({**model, "id": request.id or "", "outputs": tensors})
    if not blobs:
        return Reply(head)
    headers = ((b"content-type", b"application/octet-stream"), (HEADER_LENGTH, b"%d" % len(head)))
    return Reply(b"".join([head, *blobs]), headers)


def _invalid(cause: str) -> BadInput:
    return BadInput("invalid_tensor", f"{cause}.", field="inputs")
