"""The FastAPI app: RPC, MCP, health, metrics, the API description and the dashboard."""

import asyncio
import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from importlib import resources

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from gateway.logs import log_event
from gateway.server.auth.principal import READ
from gateway.server.auth.verifier import Verifier
from gateway.server.http.endpoint import RpcEndpoint, reply_headers
from gateway.server.http.mcp import McpEndpoint
from gateway.server.http.metrics import Metrics
from gateway.server.http.protocol import closing_of
from gateway.server.rpc.context import RequestContext, Shared
from gateway.server.rpc.descriptions import openapi_document
from gateway.server.rpc.dispatch import Dispatcher
from gateway.server.timer import Monitor
from gateway.service import Service
from memory_doctor import DoctorError
from memory_doctor.commands import PROGRAM

_DASHBOARD_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


def create_app(service: Service, command_prefix: str = PROGRAM, *, is_demo: bool = False) -> FastAPI:
    """Build the app. It generates the token key if there is none, and settles interrupted repairs.

    `command_prefix` starts the commands that the dashboard copies. It is public, so it must name no path.
    """
    shared, monitor = Shared(service, command_prefix, is_demo), Monitor(service)
    metrics = Metrics(monitor)
    dispatcher = Dispatcher(shared, Verifier(service.state_dir, service.settings.auth), metrics.observe)
    for execution_id in service.recover():
        log_event("recovered", executionId=execution_id)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        monitor.start()
        counting = asyncio.create_task(shared.denials.keep_writing_counts())
        yield
        counting.cancel()
        # Twice, since a repair that never ends gets the gateway killed, and one that does may be refused.
        await shared.denials.write_counts(everything=True)
        await asyncio.gather(asyncio.to_thread(monitor.stop), asyncio.to_thread(shared.callers.close))
        await shared.denials.write_counts(everything=True)

    app = FastAPI(lifespan=lifespan, openapi_url=None, telemetry={"auto_configure": False})
    app.state.rpc = RpcEndpoint(dispatcher)
    for path in ("/rpc", "/rpc/{method}"):
        app.router.routes.append(Route(path, app.state.rpc, methods=["POST"]))
    app.router.routes.append(Route("/mcp", McpEndpoint(dispatcher, metrics.observe), methods=["POST"]))

    @app.get("/healthz")
    async def health() -> Response:
        return JSONResponse({"ok": True})

    @app.get("/openapi.json")
    async def openapi() -> Response:
        return _openapi_response()

    @app.get("/metrics")
    async def scrape(request: Request) -> Response:
        try:
            principal = await dispatcher.admit(dict(request.headers.raw).get(b"authorization"))
            principal.require(READ)
            text = await metrics.scrape(RequestContext(shared, principal, closing_of(request.scope)))
        except DoctorError as error:
            reply = dispatcher.refuse_by_status(error)
            headers = {name.decode(): value.decode() for name, value in reply_headers(reply)}
            return Response(reply.body, reply.status, headers)
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @app.get("/web/gateway.json")
    async def before_sign_in() -> Response:
        return JSONResponse({"commandPrefix": command_prefix}, headers=_DASHBOARD_HEADERS)

    _add_dashboard(app)
    return app


def with_direct_rpc(app: FastAPI) -> ASGIApp:
    """Send `POST /rpc` past FastAPI's middleware, which it does not use and which slows every status call."""
    rpc: ASGIApp = app.state.rpc

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        is_rpc = scope.get("path") == "/rpc" and scope["method"] == "POST"
        await (rpc if is_rpc else app)(scope, receive, send)

    return route


@cache
def _openapi_response() -> Response:
    """One copy for all clients, as with the dashboard's files."""
    return JSONResponse(openapi_document())


def _add_dashboard(app: FastAPI) -> None:
    """Add a route for each shipped file, so that no part of a request is ever joined into a path."""
    for file in (resources.files("gateway.server") / "web").iterdir():
        media_type = "text/javascript" if file.name.endswith(".js") else mimetypes.guess_type(file.name)[0]
        response = Response(file.read_bytes(), media_type=media_type, headers=_DASHBOARD_HEADERS)
        path = "/" if file.name == "index.html" else f"/web/{file.name}"
        app.router.routes.append(Route(path, response, methods=["GET"]))
