"""Opening a model file: one ONNX graph, with its spec, format version and checksum in the metadata."""

import hashlib
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import msgspec
import onnxruntime

from wearline.errors import BadModel
from wearline.model.migration import from_format_1
from wearline.model.network import Network, StoredNetwork
from wearline.model.spec import Spec

FORMAT = 2
FORMAT_KEY, SPEC_KEY, CHECKSUM_KEY = "wearline.format", "wearline.spec", "wearline.sha256"
NETWORK_KEY, ITSELF = "wearline.network", "model.onnx"  # the second names the file where its weights are
# The checksum is that of the whole file with this in its place.
UNSEALED = "#" * 64


@dataclass(frozen=True)
class Model:
    """One with trees has no `network` apart from its graph, and nor has one from an earlier release."""

    session: onnxruntime.InferenceSession
    spec: Spec
    version: str
    network: Network | None = None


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
    try:
        session = _session(content)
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
    spec, network = msgspec.convert(spec, Spec), None
    if NETWORK_KEY in metadata:
        stored = msgspec.json.decode(metadata[NETWORK_KEY], type=StoredNetwork)
        network = Network(_session(stored.graph, content), stored, spec)
    return Model(session, spec, checksum[:8], network)


def _session(graph: bytes, file: bytes | None = None) -> onnxruntime.InferenceSession:
    """The `file` is given for the network apart, which shares its weights with the whole graph."""
    options = onnxruntime.SessionOptions()
    # The default pool is sized from the host's cores and spins, which a container's CPU limit punishes.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    # Memory patterns are kept for each shape of input, and the whole graph takes windows of every length.
    options.enable_mem_pattern = file is not None
    if file:
        options.add_external_initializers_from_files_in_memory([ITSELF], [file], [len(file)])
    return onnxruntime.InferenceSession(
        graph, options, providers=["CPUExecutionProvider"], enable_fallback=False
    )
