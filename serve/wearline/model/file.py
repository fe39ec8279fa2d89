"""Opening a model file: one ONNX graph, with its spec, format version and checksum in the metadata."""

import hashlib
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import msgspec
import onnxruntime

from wearline.errors import BadModel
from wearline.model.migration import from_format_1
from wearline.model.spec import Spec

FORMAT = 2
FORMAT_KEY, SPEC_KEY, CHECKSUM_KEY = "wearline.format", "wearline.spec", "wearline.sha256"
# The checksum is that of the whole file with this in its place.
UNSEALED = "#" * 64


@dataclass(frozen=True)
class Model:
    session: onnxruntime.InferenceSession
    spec: Spec
    version: str


def shipped_model() -> Path:
    return Path(str(files("wearline_models") / "cmapss.onnx"))


def seal(content: bytes) -> bytes:
    """Write a serialised model's checksum over its placeholder."""
    return content.replace(UNSEALED.encode(), hashlib.sha256(content).hexdigest().encode())


def open_model(path: Path) -> Model:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise BadModel("model_missing", f"Cannot read the model {path}: {error.strerror}.") from None
    return load_model(content, str(path))


def load_model(content: bytes, name: str) -> Model:
    damaged = BadModel("model_damaged", f"{name} is damaged or not an ONNX file. Copy or fit it again.")
    options = onnxruntime.SessionOptions()
    # The default pool is sized from the host's cores and spins, which a container's CPU limit punishes.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    # Memory patterns are kept for each input shape, and windows come in every length.
    options.enable_mem_pattern = False
    try:
        session = onnxruntime.InferenceSession(
            content, options, providers=["CPUExecutionProvider"], enable_fallback=False
        )
        metadata = session.get_modelmeta().custom_metadata_map
    except Exception:  # onnxruntime's errors share no narrower base
        raise damaged from None
    if not metadata.get(FORMAT_KEY, "").isdecimal():
        raise BadModel("model_foreign", f"{name} is not a Wearline model. Make one with wearline-train fit.")
    if int(metadata[FORMAT_KEY]) > FORMAT:
        raise BadModel(
            "model_too_new",
            f"{name} has format {metadata[FORMAT_KEY]}, and this release reads up to {FORMAT}. "
            "Upgrade Wearline.",
        )
    checksum = metadata.get(CHECKSUM_KEY, UNSEALED)
    if hashlib.sha256(content.replace(checksum.encode(), UNSEALED.encode())).hexdigest() != checksum:
        raise damaged
    spec = msgspec.json.decode(metadata[SPEC_KEY])
    spec = from_format_1(spec) if int(metadata[FORMAT_KEY]) == 1 else spec
    return Model(session, msgspec.convert(spec, Spec), checksum[:8])
