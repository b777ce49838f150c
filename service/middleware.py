"""Around every request: the API key, the latency histogram, and errors in the contract's shape."""

import hmac
import logging
import time

import orjson
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gapcast.errors import AuthError, GapcastError
from gapcast.service.metrics import Metrics

_OPEN_PATHS = {"/health/live", "/health/ready", "/docs", "/openapi.json"}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}
_ERROR_BYTES = 2000

logger = logging.getLogger("uvicorn.error")


def error_response(status: int, code: str, detail: str, headers: dict[str, str] | None = None) -> Response:
    detail = detail[:_ERROR_BYTES].encode(errors="replace").decode()
    while len(body := orjson.dumps({"code": code, "detail": detail})) > _ERROR_BYTES:
        detail = detail[: len(detail) * 3 // 4] + "…"
    return Response(body, status, headers or _HEADERS.get(status), "application/json")


class Gate:
    def __init__(self, app: ASGIApp, metrics: Metrics, api_key: str | None) -> None:
        self._app, self._metrics, self._key = app, metrics, api_key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began, status = time.perf_counter(), 499  # as nginx counts a client that left

        async def watched(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            self._authorise(scope)
            await self._app(scope, receive, watched)
        except ClientDisconnect:
            pass
        except Exception as error:
            known = error if isinstance(error, GapcastError) else GapcastError("the server failed; its log says why")
            if known.status == GapcastError.status:
                logger.exception("request failed")
            await error_response(known.status, known.code, known.detail)(scope, receive, watched)
        endpoint = getattr(scope.get("route"), "path", "other")
        self._metrics.duration.labels(endpoint, scope.get("model", ""), status).observe(time.perf_counter() - began)

    def _authorise(self, scope: Scope) -> None:
        if self._key and scope["path"] not in _OPEN_PATHS:
            scheme, _, key = Headers(scope=scope).get("authorization", "").partition(" ")
            if not (hmac.compare_digest(key.encode("latin-1"), self._key.encode()) and scheme.lower() == "bearer"):
                raise AuthError("expected the header 'Authorization: Bearer KEY' with this server's key")
