"""The pydantic models of requests and replies, from which FastAPI makes `/docs`."""

import operator
from functools import cache, reduce
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec
from pydantic import BaseModel, ConfigDict, Field, create_model

from wearline import errors, limits, window
from wearline.files.hints import HINTS, Hints, Usage
from wearline.fleet import forecast, items, views
from wearline.http import parameters, tensors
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
    counts=(dict[str, int], Field(default_factory=lambda: None, description="For a file: assets by state.")),
    expected_failures=(
        model_of(forecast.ExpectedFailures),
        Field(default_factory=lambda: None, description="For a file, with `horizon`."),
    ),
)
_hints: dict[str, Any] = {
    name: (f.annotation, f) for name, f in model_of(Hints).model_fields.items() if name in HINTS
}
_shared: dict[str, Any] = {
    name: (f.annotation, f) for name, f in Options.model_fields.items() if name != "cycle"
} | _hints


class FileOptions(create_model("Shared", **_shared)):  # type: ignore[misc]
    record: bool = Field(False, description="True counts the file in alerts.")
    failed_column: str | None = Field(None, description="Default: the one used in training. Or `none`.")
    format: Literal["json", "csv"] = Field("json", description="Of the reply.")


class ReadingsOptions(create_model("Readings", __base__=model_of(parameters.ReadingsOptions), **_hints)):  # type: ignore[misc]
    pass


class EventsOptions(create_model("Events", __base__=model_of(parameters.EventsOptions), **_hints)):  # type: ignore[misc]
    pass


LinesOptions, Event = model_of(parameters.LinesOptions), model_of(parameters.SentEvent)
StoredEvent, Overview, Status = map(model_of, (items.EventItem, views.Overview, items.Status))
Item: Any = create_model("ScoredAsset", __base__=(Status, Prediction)) | create_model(
    "UnscoredAsset", __base__=(Status, model_of(items.Unscored))
)
Ranking = create_model("Ranking", total=int, items=list[Item])
EventsReply = create_model("EventsReply", items=list[StoredEvent | Failure])  # type: ignore[valid-type]
Receipt = create_model(
    "Receipt",
    stored=(int, Field(description="Rows that were new, or changed one.")),
    items=list[Item | Failure],  # type: ignore[valid-type]
    refused=int,
    errors=(list[Failure], Field(description="Of the first rows that were refused.")),  # type: ignore[valid-type]
    columns=(model_of(Usage), Field(default_factory=lambda: None)),
)


class Row(BaseModel, extra="allow"):
    """Any other name is a channel's. The model's own names for the asset and the cycle or time do too."""

    asset_id: str | int
    cycle: float | None = None
    time: str | float | None = None


class Removal(BaseModel):
    removed: int


class InfluxFailure(BaseModel):
    code: str
    message: str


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
    parameters: dict[str, bool] = Field(
        {}, description="`recorded` is there, and false, if the store is down."
    )
    outputs: list[model_of(tensors.Output)]  # type: ignore[valid-type]
