"""One request to `/impute`, `/classify` or `/forecast`: read, prepare, queue, finish, write."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from gapcast.data.tables.media import Format
from gapcast.errors import InputError, TooLargeError, UnsupportedTypeError, listing, quote
from gapcast.inference.card import Limits
from gapcast.inference.engine import Arrays
from gapcast.inference.manifest import Task
from gapcast.inference.predictor import Predictor, Prepared
from gapcast.inference.query import Query
from gapcast.service.batcher import Batcher
from gapcast.service.json_in import parse_request, to_query
from gapcast.service.json_out import encode_answer
from gapcast.service.registry import Registry

if TYPE_CHECKING:
    from gapcast.data.tables.table import Table

JSON = "application/json"
MEDIA_TYPES = [JSON, *(format.value for format in Format)]

# Below these sizes, work on the event loop costs less than the trip to a thread.
_INLINE_BYTES = 100_000
_INLINE_CELLS = 30_000

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class _Read:
    predictor: Predictor
    query: Query
    flat: list[bool]
    table: "Table | None" = None


class Answerer:
    def __init__(self, registry: Registry, batcher: Batcher, limits: Limits) -> None:
        self._registry, self._batcher, self._limits = registry, batcher, limits

    async def answer(self, task: Task, request: Request) -> Response:
        sent, wanted = _media_types(request)
        body = await self._body(request)
        read = await _do(sent == JSON and len(body) < _INLINE_BYTES, lambda: self._read(task, request, sent, body))
        is_small = self._count_cells(read) < _INLINE_CELLS
        prepared = await _do(is_small, lambda: read.predictor.prepare(read.query))
        outputs = await self._batcher.run(read.predictor, prepared.job.batches)
        return await _do(is_small and wanted == JSON, lambda: _write(read, prepared, outputs, wanted))

    async def _body(self, request: Request) -> bytes:
        most = self._limits.body_bytes
        chunks, size = [], int(request.headers.get("content-length", 0))
        if size <= most:
            size = 0
            async for chunk in request.stream():
                if (size := size + len(chunk)) > most:
                    break
                chunks.append(chunk)
        if size > most:
            raise TooLargeError(f"the body is larger than the limit of {most:,} bytes", "body_too_large")
        return b"".join(chunks)

    def _read(self, task: Task, request: Request, media_type: str, body: bytes) -> _Read:
        if media_type == JSON:
            if request.scope["query_string"]:
                raise InputError("with a JSON body, fields go in the body and not in the query string")
            fields = parse_request(body)
            predictor = self._choose(request, fields.model, task)
            query = to_query(fields, task, predictor.card, self._limits.cells)
            return _Read(predictor, query, [type(series.values[0]) is not list for series in fields.series])

        from gapcast.service.table_bodies import parse_parameters, read_body

        options, table_options = parse_parameters(request.query_params)
        predictor = self._choose(request, options.model, task)
        table = read_body(body, media_type, predictor.card, task, table_options, options.now, self._limits.cells)
        query = Query(task, table.dataset.series, table.dataset.channels, options, table.notes)
        return _Read(predictor, query, [False] * len(query.series), table)

    def _choose(self, request: Request, name: str | None, task: Task) -> Predictor:
        predictor = self._registry.choose(name, task)
        request.scope["model"] = predictor.name
        return predictor

    def _count_cells(self, read: _Read) -> int:
        """On the grid, padding included; refuses what is past a limit before any window is built."""
        manifest, query = read.predictor.manifest, read.query
        lengths = [len(series) for series in query.series]
        steps = sum(
            max(each, manifest.window if query.task == "forecast" else manifest.padded(each)) for each in lengths
        )
        cells = steps * len(manifest.channels)
        passes = query.options.passes * (manifest.architecture == "uasa")
        for found, limit, what in (
            (cells, self._limits.cells, "cells"),
            (cells * passes, self._limits.cell_passes, "cells × passes"),
        ):
            if found > limit:
                raise TooLargeError(
                    f"the request has {found:,} {what}, padding included, and the limit is {limit:,}",
                    "too_many_cells",
                )
        return cells


def _write(read: _Read, prepared: Prepared, outputs: list[Arrays], media_type: str) -> Response:
    answer = read.predictor.finish(prepared, outputs)
    if media_type == JSON:
        return Response(encode_answer(answer, read.predictor.card.classes, read.flat), media_type=JSON)
    from gapcast.service.table_bodies import table_response

    return table_response(read.table, read.predictor.card, read.query, answer, media_type)


async def _do(inline: bool, work: Callable[[], Outcome]) -> Outcome:
    return work() if inline else await run_in_threadpool(work)


def _media_types(request: Request) -> tuple[str, str]:
    """The body's type, and the answer's: the same, unless `Accept` prefers another that is known."""
    sent = request.headers.get("content-type", JSON).partition(";")[0].strip().lower()
    if sent not in MEDIA_TYPES:
        raise UnsupportedTypeError(f"Content-Type: expected one of {listing(MEDIA_TYPES)}, found {quote(sent)}")
    qualities: dict[str, str] = {}
    for item in request.headers.get("accept", "").lower().replace(" ", "").split(","):
        name, _, quality = item.partition(";q=")
        if (name := sent if name == "*/*" else name.partition(";")[0]) in MEDIA_TYPES:
            qualities.setdefault(name, quality.rstrip("0.") if quality else "1")  # from 0 to 1, so ordered as text
    return sent, max(qualities, key=qualities.__getitem__, default=sent)
