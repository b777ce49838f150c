"""Around every request: its id, the API key, the latency histogram, the log, and errors in the contract's shape."""

import hmac
import random
import re
import time
from collections.abc import Sequence
from logging import ERROR, INFO
from typing import Any

import orjson
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gapcast.errors import AuthError, GapcastError
from gapcast.service.logs import log
from gapcast.service.metrics import Metrics

_OPEN_PATH = re.compile(r"/|(/v2)?/health/(live|ready)|/docs|/openapi\.json|/static/.*")
_REQUEST_ID = re.compile(rb"[\w.-]{1,64}")
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}
_ERROR_BYTES = 2000
_NOT_BEGUN = 499  # until an answer starts, the status is nginx's for a client that left


def error_response(path: str, status: int, code: str, detail: str, headers: dict[str, str] | None = None) -> Response:
    detail = detail[:_ERROR_BYTES].encode(errors="replace").decode()
    key = "error" if path.startswith("/v2") else "detail"  # as the Open Inference Protocol has it
    while len(body := orjson.dumps({"code": code, key: detail})) > _ERROR_BYTES:
        detail = detail[: len(detail) * 3 // 4] + "…"
    return Response(body, status, headers or _HEADERS.get(status), "application/json")


class Gate:
    def __init__(self, app: ASGIApp, metrics: Metrics, api_key: str | None, direct: Sequence[Route]) -> None:
        """The `direct` routes read their own requests. The router would take a tenth of a small one's time."""
        self._app, self._metrics, self._key, self._direct = app, metrics, api_key, direct

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began, headers = time.perf_counter(), dict(scope["headers"])
        if not _REQUEST_ID.fullmatch(request_id := headers.get(b"x-request-id", b"")):
            request_id = b"%016x" % random.getrandbits(64)
        fields: dict[str, Any] = {"request_id": request_id.decode(), "status": _NOT_BEGUN}

        async def watched(message: Message) -> None:
            if "status" in message:
                fields["status"] = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id)]
            await send(message)

        try:
            self._authorise(scope["path"], headers.get(b"authorization", b""))
            await self._route(scope, receive, watched)
        except ClientDisconnect:
            pass
        except Exception as error:
            known = error if isinstance(error, GapcastError) else GapcastError("the server failed; its log says why")
            fields["code"] = known.code
            if known.status == GapcastError.status:
                log(ERROR, known.detail, error, request_id=fields["request_id"])
            else:
                self._metrics.rejections(known.code).inc()
            if fields["status"] == _NOT_BEGUN:  # or else the answer is cut short, which its client sees
                await error_response(scope["path"], known.status, known.code, known.detail)(scope, receive, watched)
        seconds = time.perf_counter() - began
        endpoint, model = getattr(scope.get("route"), "path", "other"), scope.get("model", "")
        self._metrics.duration(endpoint, model, fields["status"]).observe(seconds)
        if scope["method"] == "POST" or "code" in fields:  # probes and scrapes would drown the rest
            fields |= {"endpoint": endpoint, "model": model, "seconds": round(seconds, 6)}
            log(INFO, "request", **fields)

    async def _route(self, scope: Scope, receive: Receive, send: Send) -> None:
        for route in self._direct if scope["method"] == "POST" else ():
            if match := route.path_regex.match(scope["path"]):
                scope["route"], scope["path_params"] = route, match.groupdict()
                response = await route.endpoint(Request(scope, receive))
                await response(scope, receive, send)
                return
        await self._app(scope, receive, send)

    def _authorise(self, path: str, authorization: bytes) -> None:
        if self._key and not _OPEN_PATH.fullmatch(path):
            scheme, _, key = authorization.partition(b" ")
            if not (hmac.compare_digest(key, self._key.encode()) and scheme.lower() == b"bearer"):
                raise AuthError("expected the header 'Authorization: Bearer KEY' with this server's key")
