"""The FastAPI app, and how it renders errors."""

from importlib.metadata import version
from urllib.parse import unquote

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from fastapi_offline import FastAPIOffline
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from wearline.errors import BadInput, WearlineError
from wearline.http.middleware import Middleware, error_reply
from wearline.http.routes import add_routes
from wearline.http.service import Service


class Id(PathConvertor):
    """It is matched as it was sent, so a slash that is percent-encoded is its own, and divides no path."""

    regex = ".*(?<!/readings)"

    def convert(self, value: str) -> str:
        return unquote(value)


def create_app(service: Service) -> ASGIApp:
    register_url_convertor("id", Id())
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
    app.add_exception_handler(RequestValidationError, _render_error)
    app.add_exception_handler(HTTPException, _render_error)
    return Middleware(app, service, add_routes(app, service))


async def _render_error(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        field, cause = str(error.errors()[0]["loc"][-1]), error.errors()[0]["msg"]
        error = BadInput("invalid_field", f"{field}: {cause}.", field=field)
    if isinstance(error, HTTPException):
        code = "not_found" if error.status_code == 404 else "method_not_allowed"
        problem = WearlineError(code, f"{error.detail}. /docs lists the routes.")
        reply, headers = error_reply(problem, request.url.path, error.status_code), error.headers
        headers = _allowed(request) or headers if error.status_code == 405 else headers
    else:
        assert isinstance(error, WearlineError)
        reply = error_reply(error, request.url.path)
        headers = {name.decode(): value.decode() for name, value in reply.headers}
    return Response(reply.body, reply.status, headers, "application/json")


def _allowed(request: Request) -> dict[str, str]:
    """Starlette names only the methods of the first route that matches."""
    routes = [route for route in request.app.routes if isinstance(route, APIRoute)]
    methods = sorted(m for r in routes if r.path_regex.match(request.scope["path"]) for m in r.methods or ())
    return {"allow": ", ".join(methods)} if methods else {}
