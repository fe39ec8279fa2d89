"""The pydantic models of requests and replies, from which FastAPI makes `/docs`."""

import operator
from functools import cache, reduce
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec
from pydantic import BaseModel, ConfigDict, Field, create_model

from wearline import errors, limits, window
from wearline.files.hints import HINTS, Hints, Usage
from wearline.http import tensors
from wearline.model.spec import Channel
from wearline.scoring import prediction

CONSTRAINTS = ("ge", "le", "min_length", "max_length", "description")


@cache
def model_of(struct: type[msgspec.Struct]) -> Any:
    """Scoring decodes and encodes msgspec's structs. Their models are derived, so the two cannot differ."""
    fields: dict[str, Any] = {
        f.name: (_translate(f.type), Field() if f.required else Field(default_factory=lambda: None))
        if f.default in (msgspec.NODEFAULT, msgspec.UNSET)
        else (_translate(f.type), f.default)
        for f in msgspec.structs.fields(struct)
    }
    return create_model(struct.__name__, __doc__=struct.__doc__, **fields)


def _translate(kind: Any) -> Any:
    origin, parts = get_origin(kind), [part for part in get_args(kind) if part is not msgspec.UnsetType]
    if isinstance(kind, msgspec.Meta):
        return Field(**{name: getattr(kind, name) for name in CONSTRAINTS})
    if origin in (Union, UnionType):
        return reduce(operator.or_, map(_translate, parts))
    if origin is not None and origin is not Literal:
        return origin[tuple(map(_translate, parts))]
    if kind is msgspec.Raw:  # a tensor's data, which is parsed apart
        return Annotated[list[Any], Field(description="Row-major, flat or nested.")]
    return (
        model_of(kind) if isinstance(kind, msgspec.StructMeta) and issubclass(kind, msgspec.Struct) else kind
    )


Prediction, Failure = model_of(prediction.Prediction), model_of(errors.Failure)
Options, Inference = model_of(window.Options), model_of(tensors.Inference)


_nullable: dict[str, Any] = {name: (f.annotation | None, f) for name, f in Options.model_fields.items()}
_nullable["asset_id"] = (_translate(window.AssetId) | int | None, None)


class Request(create_model("Nullable", **_nullable)):  # type: ignore[misc]
    """One asset's window, and what is asked about it."""

    model_config = ConfigDict(extra="forbid")
    window: list[list[float | str | None] | dict[str, float | str | None]] = Field(
        description="Raw readings, a row a cycle, oldest first. Null is missing. Text is a category or date.",
        min_length=1,
        max_length=limits.MAX_SPAN,
    )
    columns: list[str] | None = Field(
        None, description="Names for array rows, in any order. One named `cycle` numbers the rows."
    )


class Batch(BaseModel, extra="forbid"):
    items: list[Request | Any] = Field(
        description="One that is not a Request gets an error in its place.", max_length=limits.MAX_ITEMS
    )


BatchReply = create_model(
    "BatchReply",
    items=list[Prediction | Failure],  # type: ignore[valid-type]
    columns=(model_of(Usage), Field(default_factory=lambda: None, description="For a file.")),
)
_shared: dict[str, Any] = {
    name: (f.annotation, f) for name, f in Options.model_fields.items() if name != "cycle"
} | {name: (f.annotation, f) for name, f in model_of(Hints).model_fields.items() if name in HINTS}


class FileOptions(create_model("Shared", **_shared)):  # type: ignore[misc]
    record: bool = Field(False, description="True counts the file in alerts.")
    format: Literal["json", "csv"] = Field("json", description="Of the reply.")


class Thresholds(BaseModel):
    """An asset is critical at a RUL of `critical` or less, and healthy above `healthy`."""

    critical: int
    healthy: int


class Limits(BaseModel):
    body_bytes: int = limits.MAX_BODY
    batch_items: int = limits.MAX_ITEMS
    window_cycles: int = limits.MAX_SPAN
    window_numbers: int = limits.MAX_NUMBERS
    id_characters: int = limits.MAX_ID


class ModelDescription(BaseModel):
    """`channels` are in the order that rows have by default."""

    name: str
    version: str
    channels: list[model_of(Channel)]  # type: ignore[valid-type]
    asset_column: str | None
    cycle_column: str | None
    period_seconds: float | None
    rul_unit: str
    thresholds: Thresholds
    critical_threshold: float
    limits: Limits = Limits()
    provenance: dict[str, Any]


class Live(BaseModel):
    live: bool = True


class Ready(BaseModel):
    ready: bool = True


class Retirement(BaseModel):
    retired: str


class ProtocolFailure(BaseModel):
    error: str


class ServerMetadata(BaseModel):
    name: str = "wearline"
    version: str
    extensions: list[str] = ["binary_tensor_data"]


class TensorMetadata(BaseModel, extra="allow"):
    name: str
    datatype: str
    shape: list[int]


class ModelMetadata(BaseModel):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class ModelReady(Ready):
    name: str


class InferenceReply(BaseModel):
    model_name: str
    model_version: str
    id: str
    outputs: list[model_of(tensors.Output)]  # type: ignore[valid-type]
