"""What callers may say to the routes that store."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from wearline.fleet.logbook import Kind
from wearline.limits import MAX_ID
from wearline.window import AssetId

EventId = Annotated[
    str, Meta(min_length=1, max_length=MAX_ID, description="Yours, which makes a retry safe.")
]


class ReadingsOptions(Struct, forbid_unknown_fields=True):
    replace: Annotated[bool, Meta(description="True lets a value take the place of a stored one.")] = False
    asset_id: Annotated[AssetId, Meta(description="For rows that do not name their asset.")] | None = None


class LinesOptions(Struct):
    """Others, such as `org` and `bucket`, are ignored."""

    precision: Literal["ns", "us", "ms", "s"] = "ns"


class EventsOptions(Struct, forbid_unknown_fields=True):
    kind: Annotated[Kind, Meta(description="Of every event in a log that has no column `kind`.")] | None = (
        None
    )


class SentEvent(Struct, forbid_unknown_fields=True):
    """Without a `cycle` or `time`, it comes just after the asset's newest data."""

    asset_id: AssetId | int
    kind: Kind
    channel: Annotated[str, Meta(description="Whose sensor was replaced.")] | None = None
    cycle: float | None = None
    time: str | float | None = None
    restart: Annotated[bool, Meta(description="True if cycles count from 1 again after it.")] | None = None
    id: EventId | int | None = None
