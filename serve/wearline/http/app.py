"""The FastAPI app, and how it renders errors."""

from importlib.metadata import version

from fastapi import Request, Response
from fastapi_offline import FastAPIOffline
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from wearline.errors import WearlineError
from wearline.http.middleware import Middleware, error_reply
from wearline.http.routes import add_routes
from wearline.http.service import Service


class AnyText(PathConvertor):
    """Starlette's `path` stops at a line break, which an asset's id may hold."""

    regex = "(?s:.*)"


def create_app(service: Service) -> ASGIApp:
    register_url_convertor("text", AnyText())
    app = FastAPIOffline(
        title="Wearline",
        summary="Health state and remaining useful life from sensor readings.",
        version=version("wearline"),
        redoc_url=None,
        static_url="/docs/static",
        redirect_slashes=False,
        docs_url=None,
        servers=[{"url": "."}],  # beside openapi.json, under whatever prefix a proxy gives
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.add_exception_handler(WearlineError, _render_error)
    app.add_exception_handler(HTTPException, _render_error)
    return Middleware(app, service, add_routes(app, service))


async def _render_error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        code = "not_found" if error.status_code == 404 else "method_not_allowed"
        problem = WearlineError(code, f"{error.detail}. /docs lists the routes.")
        reply, headers = error_reply(problem, request.url.path, error.status_code), error.headers
    else:
        assert isinstance(error, WearlineError)
        reply = error_reply(error, request.url.path)
        headers = {name.decode(): value.decode() for name, value in reply.headers}
    return Response(reply.body, reply.status, headers, "application/json")
