"""The playground's routes. They serve its page and are no part of the contract."""

from importlib.util import find_spec
from pathlib import Path

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from gapcast.service.answering import Answerer
from gapcast.service.bodies import JSON
from gapcast.service.examples import made_up_series
from gapcast.service.json_out import encode_series
from gapcast.service.registry import Registry

_STATIC = Path(__file__).parent / "static"
_POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; frame-ancestors 'none'"


def add_playground(app: FastAPI, registry: Registry, answerer: Answerer) -> None:
    routes = APIRouter(include_in_schema=False)

    @routes.get("/")
    async def page() -> Response:
        return FileResponse(_STATIC / "index.html", headers={"Content-Security-Policy": _POLICY})

    @routes.get("/static/plotly.min.js")
    async def plotly() -> Response:
        package = find_spec("plotly")  # found and not imported, which a server has no need of
        assert package
        return FileResponse(Path(str(package.origin)).parent / "package_data/plotly.min.js")

    @routes.get("/playground/example")
    def example(model: str = "") -> Response:
        channels, series = made_up_series(registry.named(model).manifest)
        body = encode_series(channels, [series], [])
        return Response(body if isinstance(body, bytes) else b"".join(body), media_type=JSON)

    @routes.post("/playground/read")
    async def read(request: Request) -> Response:
        return await answerer.read(request)

    app.include_router(routes)
    app.mount("/static", StaticFiles(directory=_STATIC))
