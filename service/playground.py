"""The playground's routes. They serve its page and are no part of the contract."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from gapcast.errors import InputError, TooLargeError
from gapcast.service.answering import Answerer
from gapcast.service.asked import Asked, Choose
from gapcast.service.bodies import JSON
from gapcast.service.json_pieces import dump
from gapcast.service.made_up import made_up_series
from gapcast.service.registry import Registry
from gapcast.service.settings import Settings
from gapcast.tables.media import Format

_STATIC = Path(__file__).parent / "static"
_ANY_FILE = "application/octet-stream"
_POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; frame-ancestors 'none'"


def add_playground(app: FastAPI, registry: Registry, answerer: Answerer, settings: Settings) -> None:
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
        from gapcast.service.table_bodies import as_csv

        channels, series = made_up_series(registry.named(model).manifest)
        return Response(as_csv(series, channels), media_type=Format.CSV.value)

    @routes.post("/playground/series")
    async def one_series(request: Request) -> Response:
        """A refusal comes with as much of the table as was read, since its columns are where it is settled."""
        table: dict[str, Any] = {}

        def read(body: bytes, choose: Choose) -> Asked:
            from gapcast.service.one_series import OneSeries  # on a worker thread, since it loads Polars

            return OneSeries(request.query_params, settings, table).read(body, choose)

        try:
            return await answerer.answer_with(read, request, _ANY_FILE, _ANY_FILE)
        except (InputError, TooLargeError) as refusal:
            if not table:
                raise
            body = {"code": refusal.code, "detail": refusal.detail, "table": table}
            return Response(dump(body), refusal.status, media_type=JSON)

    app.include_router(routes)
    app.mount("/static", StaticFiles(directory=_STATIC))
