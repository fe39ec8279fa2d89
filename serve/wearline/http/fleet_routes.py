"""The routes of the stored fleet."""

import re
from collections.abc import Callable
from datetime import date
from typing import Annotated, Any, Literal

import msgspec
from fastapi import Body, Query, Request, Response
from pydantic import BaseModel, Field

from wearline.errors import BadInput, shorten
from wearline.files import load_polars
from wearline.files.hints import NO_HINTS
from wearline.files.periods import DAY
from wearline.fleet import views
from wearline.fleet.items import AssetState
from wearline.http import schemas, writes
from wearline.http.service import Service
from wearline.limits import MAX_ID, MAX_PAGE
from wearline.model.spec import Layout
from wearline.store.assets import Sort, Wanted
from wearline.window import Options, make_options

TEXT = {"type": "string"}


def add_fleet_routes(
    route: Callable[..., Callable[[Any], Any]], service: Service, readings: dict[str, object]
) -> None:
    """`route` declares one. `readings` are an example of a row's."""
    recorder, ledger, spec = service.recorder, service.recorder.ledger, service.spec
    when: dict[str, object] = (
        {"time": date.today().isoformat()} if spec.layout.period_seconds else {"cycle": 1}
    )
    row = {"asset_id": "synthetic-example", **when, **readings}
    fields = {
        re.sub(r"([,= ])", r"\\\1", name): f'"{x}"' if isinstance(x, str) else x
        for name, x in readings.items()
    }
    line = ",".join(
        f"{name}={x}" for name, x in ({} if spec.layout.period_seconds else when).items() | fields.items()
    )

    def body(kind: str, example: str) -> dict[str, Any]:
        return {"requestBody": {"content": {kind: {"schema": TEXT | {"examples": [example]}}}}}

    def csv(cells: dict[str, object]) -> dict[str, Any]:
        return body("text/csv", "\n".join("\t".join(map(str, part)) for part in (cells, cells.values())))

    @route("POST", "/readings", writes.readings, response_model=schemas.Receipt, openapi_extra=csv(row))
    def store_readings(
        rows: Annotated[list[schemas.Row | Any], Body(examples=[[row]])],
        options: Annotated[schemas.ReadingsOptions, Query()],
    ) -> None:
        """Rows or a fleet file. Each asset is answered for from the whole of its present life."""

    lines = body("text/plain", f"readings,asset_id=synthetic-lines {line}")

    @route("POST", "/api/v2/write", writes.lines, status_code=204, openapi_extra=lines)
    def store_line_protocol(options: Annotated[schemas.LinesOptions, Query()]) -> None:
        """InfluxDB's line protocol. A tag names the asset, and fields the channels."""

    event: dict[str, object] = {"asset_id": "synthetic-example", "kind": "overhaul", **when}

    @route("POST", "/events", writes.events, response_model=schemas.EventsReply, openapi_extra=csv(event))
    def store_events(
        events: Annotated[list[schemas.Event | Any], Body(examples=[[event]])],
        options: Annotated[schemas.EventsOptions, Query()],
    ) -> None:
        """Failures, overhauls and replaced sensors, as JSON or a log."""

    @route("DELETE", "/events/{event_id:id}", response_model=schemas.StoredEvent)
    async def take_back_an_event(request: Request, event_id: str) -> Response:
        service.require_may_record(dict(request.scope["headers"]))
        return _json(await recorder.write(lambda: recorder.logbook.delete(event_id)))

    class Within(BaseModel, extra="forbid"):
        horizon: int | None = Field(
            None, ge=0, le=spec.bins.healthy, description="Cycles, for the chance of failing."
        )

    class Page(Within):
        state: list[AssetState] = Field([], description="Repeat it for several.")
        silent: bool = Field(False, description="True lists only silent assets.")
        sort: Sort = "urgency"
        descending: bool = False
        format: Literal["json", "csv"] = Field("json", description="CSV has every page.")
        q: str | None = Field(None, max_length=MAX_ID, description="Part of an id, in any letter case.")
        limit: int = Field(100, ge=0, le=MAX_PAGE)
        offset: int = Field(0, ge=0, lt=2**31)

    class Reasons(Within):
        explain: bool = False
        trend: bool = False

    @route("GET", "/assets", response_model=schemas.Ranking, also="text/csv")
    async def assets(page: Annotated[Page, Query()]) -> Response:
        """The fleet, the most urgent first."""
        wanted = Wanted(page.state, page.q, page.silent, page.sort, page.descending)
        if page.format == "csv":
            text = await recorder.read(lambda: views.ranking_csv(ledger, wanted, page.horizon))
            return Response(text, media_type="text/csv")
        part = page.limit, page.offset, page.horizon
        return _json(await recorder.read(lambda: views.ranking(ledger, wanted, *part)))

    @route("GET", "/assets/{asset_id:id}", response_model=schemas.Item)
    async def asset(asset_id: str, asked: Annotated[Reasons, Query()]) -> Response:
        """One asset, with its events, lives and alerts."""
        options = Options(asset_id=asset_id, **asked.model_dump())
        return _json(await recorder.read(lambda: views.one_asset(ledger, asset_id, options)))

    @route("GET", "/fleet", response_model=schemas.Overview)
    async def fleet(within: Annotated[Within, Query()]) -> Response:
        """Counts by state, the failures to expect, and how alerts have turned out."""
        horizon = spec.bins.critical if within.horizon is None else within.horizon
        return _json(await recorder.read(lambda: views.overview(ledger, horizon)))

    @route("DELETE", "/assets/{asset_id:id}/readings")
    async def remove_readings(
        request: Request,
        asset_id: str,
        first: Annotated[str | None, Query(alias="from", description="Required. A cycle or time.")] = None,
        last: Annotated[str | None, Query(alias="to", description="Required, and included.")] = None,
    ) -> schemas.Removal:
        """Remove an asset's readings from one cycle or time to another."""
        service.require_may_record(dict(request.scope["headers"]))
        low, high = await service.scheduler.run(lambda: _span(spec.layout, first, last))
        return schemas.Removal(
            removed=await recorder.write(lambda: recorder.intake.remove(asset_id, low, high))
        )

    @route("DELETE", "/assets/{asset_id:id}")
    async def retire(request: Request, asset_id: str) -> schemas.Retirement:
        """Retire a scrapped asset, which ends its alert and keeps its readings."""
        make_options({"asset_id": asset_id})
        service.require_may_record(dict(request.scope["headers"]))
        await recorder.write(lambda: recorder.logbook.retire(asset_id))
        return schemas.Retirement(retired=asset_id)


def _json(content: object) -> Response:
    return Response(msgspec.json.encode(content), media_type="application/json")


def _span(layout: Layout, first: str | None, last: str | None) -> tuple[float, float]:
    """A date with no time stands for all of its day."""
    load_polars()
    from wearline.files.sent import read_positions

    low, high = read_positions([first or "", last or ""], layout, NO_HINTS["query"]).tolist()
    high += (
        DAY - 1e-4 if layout.period_seconds and not high % DAY and not re.search(r":|T\d", last or "") else 0
    )
    if not low <= high:
        kind, given = (
            "time" if layout.period_seconds else "cycle",
            f"{shorten(first or '')} and {shorten(last or '')}",
        )
        raise BadInput("invalid_field", f"`from` and `to` must be a {kind} and one no earlier, not {given}.")
    return low, high
