"""The protocol's routes. They are described by its own specification, and so are not in the OpenAPI document."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from starlette.routing import Route

from gapcast.bundle.card import Card
from gapcast.bundle.storage import GENERAL
from gapcast.errors import UnknownModelError, UnsupportedTypeError, quote
from gapcast.inference.options import Options
from gapcast.inference.predictor import Predictor
from gapcast.service.answering import Answerer
from gapcast.service.open_inference.messages import HEADER_LENGTH
from gapcast.service.open_inference.tensors import OUTPUTS, TYPES, read_tensors
from gapcast.service.registry import Registry
from gapcast.version import VERSION

Check = Callable[[], Awaitable[object]]
"""Raises if the server is not well."""


def add_open_inference(app: FastAPI, registry: Registry, answerer: Answerer, live: Check, ready: Check) -> list[Route]:
    """Gives the routes that run a model."""
    routes = APIRouter(prefix="/v2", include_in_schema=False)

    def model_of(request: Request) -> Predictor:
        name, version = request.path_params["name"], request.path_params.get("version")
        predictor = registry.choose(name, "impute") if name == GENERAL else registry.named(name)
        if version not in (None, predictor.version):
            raise UnknownModelError(f"version: expected {quote(predictor.version)}, found {quote(version)}")
        return predictor

    @routes.get("")
    async def server() -> dict[str, Any]:
        return {"name": "gapcast", "version": VERSION, "extensions": ["binary_tensor_data"]}

    @routes.get("/health/live")
    async def is_live() -> dict[str, bool]:
        return {"live": bool(await live())}

    @routes.get("/health/ready")
    async def is_ready() -> dict[str, bool]:
        return {"ready": bool(await ready())}

    async def metadata(request: Request) -> dict[str, Any]:
        predictor = model_of(request)
        return _describe(predictor.card, OUTPUTS[predictor.manifest.task])

    async def model_is_ready(request: Request) -> dict[str, Any]:
        return {"name": model_of(request).name, "ready": bool(await ready())}

    async def infer(request: Request) -> Response:
        if encoding := request.headers.get("content-encoding"):
            raise UnsupportedTypeError(f"Content-Encoding: expected none, found {quote(encoding)}")
        task, length = model_of(request).manifest.task, request.headers.get(HEADER_LENGTH)
        return await answerer.answer_with(partial(read_tensors, request.path_params["name"], task, length), request)

    paths = "/models/{name}", "/models/{name}/versions/{version}"
    for path in paths:
        routes.add_api_route(path, metadata)
        routes.add_api_route(f"{path}/ready", model_is_ready)
        routes.add_api_route(f"{path}/infer", infer, methods=["POST"])
    app.include_router(routes)
    return [Route(f"{routes.prefix}{path}/infer", infer) for path in paths]


def _describe(card: Card, outputs: dict[str, str]) -> dict[str, Any]:
    """With the outputs of the model's own task that need no parameter."""
    sizes = {"channels": len(card.channels) or -1, "classes": len(card.classes)}
    usual = {name: axes for name, axes in outputs.items() if Options().wants(name.partition(".")[0])}
    return {
        "name": card.name,
        "versions": [card.version],
        "platform": "gapcast",
        "inputs": [
            {"name": "values", "datatype": "FP32", "shape": [-1, -1, sizes["channels"]]},
            {"name": "mask", "datatype": "BOOL", "shape": [-1, -1, sizes["channels"]], "optional": True},
        ],
        "outputs": [
            {
                "name": name,
                "datatype": TYPES.get(name, "FP32"),
                "shape": [-1, *(sizes.get(each, -1) for each in axes.split())],
            }
            for name, axes in usual.items()
        ],
    }
