"""A large answer goes out a piece at a time, and counts toward the limits until it is gone."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import Executor
from contextlib import ExitStack
from typing import Any

from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from gapcast.service.asked import Reply

_PIECE_BYTES = 256_000


def respond(reply: Reply, claims: ExitStack, pool: Executor) -> Response:
    """A large answer takes the `claims` over. `pool` writes one that is written as it is sent."""
    body, headers = reply.body, dict(reply.headers)
    if isinstance(body, Iterator):
        return _Streamed(_written(body, pool), headers, reply.media_type, claims.pop_all())
    if len(body) <= _PIECE_BYTES:
        return Response(body, headers=headers, media_type=reply.media_type)
    headers["Content-Length"] = str(len(body))
    return _Streamed(_cut(body), headers, reply.media_type, claims.pop_all())


class _Streamed(StreamingResponse):
    def __init__(
        self, pieces: AsyncIterator[bytes], headers: dict[str, str], media_type: str, claims: ExitStack
    ) -> None:
        super().__init__(pieces, headers=headers, media_type=media_type)
        self._claims = claims

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._claims:
            await super().__call__(scope, receive, send)


async def _cut(body: bytes | memoryview) -> AsyncIterator[bytes]:
    for start in range(0, len(body), _PIECE_BYTES):
        yield bytes(body[start : start + _PIECE_BYTES])
        await asyncio.sleep(0)


async def _written(parts: Iterator[bytes], pool: Executor) -> AsyncIterator[bytes]:
    def gather() -> bytes:
        piece = bytearray()
        while len(piece) < _PIECE_BYTES and (part := next(parts, None)) is not None:
            piece += part
        return bytes(piece)

    while written := await asyncio.get_running_loop().run_in_executor(pool, gather):
        async for piece in _cut(written):
            yield piece


class Impatient(HttpToolsProtocol):
    """Drops a connection whose client leaves what was sent unread. uvicorn would wait for ever, and so never stop."""

    def __init__(self, *, seconds: float, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._seconds = seconds
        self._deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        transport.set_write_buffer_limits(0)

    def pause_writing(self) -> None:
        super().pause_writing()
        self._deadline = self.loop.call_later(self._seconds, self.transport.abort)

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._deadline:
            self._deadline.cancel()
