"""The routes."""

from collections.abc import Awaitable, Callable
from functools import cache, partial
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.exceptions import HTTPException
from starlette.routing import Route

from gapcast.bundle.card import Limits, ServedCard
from gapcast.bundle.signature import Task
from gapcast.errors import UnavailableError
from gapcast.inference.predictor import Predictor
from gapcast.service.answering import Answerer
from gapcast.service.lifetime import Lifetime
from gapcast.service.metrics import Metrics
from gapcast.service.middleware import Gate, error_response
from gapcast.service.open_inference.routes import add_open_inference
from gapcast.service.openapi import describe, errors, task_operation
from gapcast.service.playground import add_playground
from gapcast.service.registry import Registry
from gapcast.service.schemas import ClassifyAnswer, ForecastAnswer, Health, ImputeAnswer, Models
from gapcast.service.settings import Settings
from gapcast.version import VERSION

Endpoint = Callable[[Request], Awaitable[Response]]


def create_app(settings: Settings, registry: Registry) -> FastAPI:
    limits = Limits(body_bytes=settings.max_body_bytes, cells=settings.max_cells, cell_passes=settings.max_cell_passes)
    metrics = Metrics(registry)
    answerer = Answerer(settings, registry, metrics)
    lifetime = Lifetime(settings, registry, answerer.batcher)
    app = FastAPIOffline(
        title="gapcast",
        summary="Imputes, classifies and forecasts time series with gaps.",
        version=VERSION,
        lifespan=lifetime,
        redoc_url=None,
        static_url="/static/docs",
        generate_unique_id_function=lambda route: route.name,
    )
    app.openapi = cache(partial(describe, app))  # type: ignore[method-assign]
    key = settings.api_key.get_secret_value() if settings.api_key else None
    direct: list[Route] = []
    app.add_middleware(Gate, metrics=metrics, api_key=key, direct=direct)

    def route(task: Task, answer: type) -> Callable[[Endpoint], Endpoint]:
        described: dict[str, Any] = {
            "response_model": answer,
            "responses": errors(),
            "openapi_extra": task_operation(task),
        }
        return app.post(f"/{task}", **described)

    @route("impute", ImputeAnswer)
    async def impute(request: Request) -> Response:
        """Fills the gaps, with an uncertainty map and calibrated intervals."""
        return await answerer.answer("impute", request)

    @route("classify", ClassifyAnswer)
    async def classify(request: Request) -> Response:
        """Gives calibrated class probabilities, window by window for a long series."""
        return await answerer.answer("classify", request)

    @route("forecast", ForecastAnswer)
    async def forecast(request: Request) -> Response:
        """Forecasts values with intervals, and the probability that each reading will arrive."""
        return await answerer.answer("forecast", request)

    def card(predictor: Predictor) -> ServedCard:
        return ServedCard(**dict(predictor.card), limits=limits)

    @app.get("/models", responses=errors(401))
    async def models() -> Models:
        return Models(models=[card(predictor) for predictor in registry])

    @app.get("/models/{name}", responses=errors(401, 404, 422))
    async def model(name: str) -> ServedCard:
        return card(registry.named(name))

    @app.get("/health/live", responses=errors(503))
    async def live() -> Health:
        """Fails when only a restart will help."""
        if not answerer.batcher.is_alive:
            raise UnavailableError("the batcher has stopped")
        if any(predictor.is_broken for predictor in registry):
            raise UnavailableError("the GPU has stopped answering")
        return Health(status="ok")

    @app.get("/health/ready", responses=errors(503))
    async def ready() -> Health:
        """Also fails with no model, and from SIGTERM on. The port opens only once the models are loaded and warm."""
        if lifetime.is_draining:
            raise UnavailableError("the server is draining")
        if not any(registry):
            raise UnavailableError("the server has no model")
        return await live()

    @app.get(
        "/metrics",
        name="metrics",
        response_class=Response,
        responses={200: {"content": {"text/plain": {}}}, **errors(401)},
    )
    def scrape() -> Response:
        """For Prometheus."""
        return Response(metrics.render(), media_type=CONTENT_TYPE_LATEST)

    direct += [Route(f"/{each.__name__}", each) for each in (impute, classify, forecast)]
    direct += add_open_inference(app, registry, answerer, live, ready)
    add_playground(app, registry, answerer, settings)

    @app.exception_handler(HTTPException)
    async def no_such_route(request: Request, error: HTTPException) -> Response:
        return error_response(
            request.scope["path"],
            error.status_code,
            error.detail.lower().replace(" ", "_"),
            error.detail,
            dict(error.headers or {}),
        )

    return app
