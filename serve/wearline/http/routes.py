"""How a route is declared, and every route but the stored fleet's."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path as FilePath
from typing import Annotated, Any

import msgspec
import numpy as np
from fastapi import Body, FastAPI, HTTPException, Path, Query, Request, Response, Security
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from wearline.errors import Overloaded, StoreDown
from wearline.fleet import views
from wearline.http import oip, predict, schemas
from wearline.http.access import LINES_PATH, OPEN_PATHS
from wearline.http.alerts import AlertSeries
from wearline.http.fleet_routes import add_fleet_routes
from wearline.http.recorder import PATIENCE
from wearline.http.service import Scorer, Service
from wearline.model.simulate import sample_fleet, simulate_life

ERRORS = {
    400: "The JSON is malformed.",
    401: "The API key is missing or wrong.",
    403: "A web page of another origin tried to change alerts.",
    404: "There is no such thing.",
    413: "The request is past a limit.",
    415: "The body is compressed.",
    422: "The request is invalid, or the window is refused.",
    503: "The service is overloaded, or its store is down. Retry after the time in Retry-After.",
}
CONSOLE = FilePath(__file__).parent.parent / "console"
CONSOLE_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
}
TEXT = {"schema": {"type": "string"}}


def add_routes(app: FastAPI, service: Service) -> dict[str, Scorer]:
    """Returns the scorers by path. The middleware calls those in place of the functions declared here."""
    predictor, spec = service.predictor, service.spec
    scorers: dict[str, Scorer] = {}

    def route(
        method: str, path: str, scorer: Scorer | None = None, *, also: str | None = None, **more: Any
    ) -> Callable[[Any], Any]:
        """Declare a route with its errors and its key. It can `also` reply in another media type."""
        protocol = path.startswith("/v2")
        statuses = [503] if path in OPEN_PATHS else [401, 404, 422, 503] if method == "GET" else list(ERRORS)
        failure = (
            schemas.ProtocolFailure
            if protocol
            else schemas.InfluxFailure
            if path == LINES_PATH
            else schemas.Failure
        )
        more["responses"] = {status: {"model": failure, "description": ERRORS[status]} for status in statuses}
        more["responses"] |= {200: {"content": {also: TEXT}}} if also else {}
        if service.access.keys and path not in OPEN_PATHS:
            more["dependencies"] = [Security(HTTPBearer(scheme_name="key", auto_error=False))]
        if scorer:
            scorers[path] = scorer
        tag = "Open Inference Protocol" if protocol else "Wearline"
        return app.api_route(path, methods=[method], tags=[tag], **more)

    life = simulate_life(spec, np.random.default_rng(0))
    age = len(life) * 9 // 10 or 1
    rows = life[:age][-8:]
    window = {"asset_id": "synthetic-example", "cycle": age, "record": False, "window": rows.tolist()}
    tensor = {
        "name": "readings",
        "datatype": "FP32",
        "shape": [1, *rows.shape],
        "data": rows.ravel().tolist(),
    }
    tensors = {"inputs": [tensor], "parameters": {"record": False}}
    lines = [[c.name for c in spec.layout.channels], *rows.tolist()]
    file = {"schema": {"type": "string", "examples": ["\n".join("\t".join(map(str, x)) for x in lines)]}}
    model_name = Path(json_schema_extra={"enum": [predictor.id.name]})

    @route("POST", "/predict", predict.predict, response_model=schemas.Prediction)
    def score_one_window(request: Annotated[schemas.Request, Body(examples=[window])]) -> None:
        """The state, the probabilities and the remaining useful life of one asset."""

    @route(
        "POST",
        "/predict/batch",
        predict.predict_batch,
        response_model=schemas.BatchReply,
        also="text/csv",
        openapi_extra={"requestBody": {"content": {"text/csv": file}}},
    )
    def score_many_windows_or_a_file(
        batch: Annotated[schemas.Batch, Body(examples=[{"items": [window]}])],
        options: Annotated[schemas.FileOptions, Query()],
    ) -> None:
        """The query parameters are for a file. With JSON, each item has its own options."""

    @route("GET", "/model")
    async def model() -> schemas.ModelDescription:
        """The model's channels, thresholds and provenance, and the service's limits."""
        return schemas.ModelDescription(
            **msgspec.to_builtins(predictor.id) | msgspec.to_builtins(spec.layout),
            rul_unit=spec.rul_unit,
            thresholds=msgspec.to_builtins(spec.bins),
            critical_threshold=predictor.critical_threshold,
            provenance=spec.provenance,
        )

    @route("GET", "/healthz")
    @route("GET", "/v2/health/live")
    async def live() -> schemas.Live:
        return schemas.Live()

    @route("GET", "/readyz")
    @route("GET", "/v2/health/ready")
    async def ready() -> schemas.Ready:
        """503 once the service is stopping."""
        if service.stopping:
            raise Overloaded("stopping", "This replica is stopping.")
        return schemas.Ready()

    @route("GET", "/metrics", response_class=Response, also="text/plain")
    async def metrics() -> Response:
        """Prometheus text. The metrics-only key reads this too."""
        recorder, stored = service.recorder, None
        unwritten = recorder.unwritten()  # first, since one may be written meanwhile
        with suppress(StoreDown, TimeoutError):
            async with asyncio.timeout(2 * PATIENCE):
                stored = await recorder.read(
                    lambda: views.alerts(recorder.ledger, service.settings.max_assets)
                )
        alerts = AlertSeries(stored, unwritten, recorder.writable)
        # Thousands of assets take a while to write out, so that is kept off the event loop.
        text = await asyncio.to_thread(
            lambda: generate_latest(service.metrics.registry) + generate_latest(alerts)
        )
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    new = zip(spec.layout.channels, life[0].tolist(), strict=True)  # so that trying it pages nobody
    add_fleet_routes(route, service, {c.name: c.values[int(x)] if c.values else x for c, x in new})

    @route("GET", "/v2")
    @route("GET", "/v2/", include_in_schema=False)
    async def server_metadata() -> schemas.ServerMetadata:
        return schemas.ServerMetadata(version=app.version)

    @route("GET", "/v2/models/{name}", response_model=schemas.ModelMetadata)
    @route("GET", "/v2/models/{name}/versions/{version}", include_in_schema=False)
    async def model_metadata(request: Request, name: Annotated[str, model_name]) -> dict[str, Any]:
        oip.require_model(predictor, **request.path_params)
        return oip.model_metadata(predictor)

    @route("GET", "/v2/models/{name}/ready")
    @route("GET", "/v2/models/{name}/versions/{version}/ready", include_in_schema=False)
    async def model_ready(request: Request, name: Annotated[str, model_name]) -> schemas.ModelReady:
        oip.require_model(predictor, **request.path_params)
        return schemas.ModelReady(name=name)

    binary = "application/octet-stream"

    @route("POST", "/v2/models/{name}/infer", oip.infer, response_model=schemas.InferenceReply, also=binary)
    @route("POST", "/v2/models/{name}/versions/{version}/infer", oip.infer, include_in_schema=False)
    def score_tensors(
        name: Annotated[str, model_name],
        request: Annotated[schemas.Inference, Body(examples=[tensors])],
    ) -> None:
        """JSON tensors, or those of the binary extension."""

    sample = cache(lambda: sample_fleet(spec))

    @route("GET", "/sample.csv", response_class=Response, also="text/csv")
    async def sample_file() -> Response:
        """A synthetic fleet that suits this model."""
        return Response(await service.scheduler.run(sample), media_type="text/csv")

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        """Its URLs are relative, so that it works under a path prefix."""
        return get_swagger_ui_html(
            openapi_url="openapi.json",
            title=app.title,
            swagger_js_url="docs/static/swagger-ui-bundle.js",
            swagger_css_url="docs/static/swagger-ui.css",
            swagger_favicon_url="docs/static/favicon.png",
            swagger_ui_parameters={"validatorUrl": None},  # its default is another host
        )

    @app.get("/", include_in_schema=False)
    async def console() -> Response:
        return FileResponse(CONSOLE / "index.html", headers=CONSOLE_HEADERS)

    files = {file.name: file for file in CONSOLE.iterdir() if file.suffix in (".css", ".js", ".svg")}

    @app.get("/console/{name}", include_in_schema=False)
    async def console_file(name: str) -> Response:
        if name not in files:
            raise HTTPException(404)
        return FileResponse(files[name], headers=CONSOLE_HEADERS)

    return scorers
