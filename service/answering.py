"""One request to `/impute`, `/classify` or `/forecast`: read, prepare, queue, finish, write."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from gapcast.bundle.signature import Task
from gapcast.engines.engine import usable_cores
from gapcast.errors import InputError, TooLargeError
from gapcast.inference.answers import Answer, SeriesAnswer, whole_series
from gapcast.inference.batches import Batch
from gapcast.inference.job import Job
from gapcast.inference.predictor import Predictor
from gapcast.inference.query import Query
from gapcast.service.admission import Admission, Claim
from gapcast.service.batcher import Batcher, Ran
from gapcast.service.bodies import JSON, media_types, read_body
from gapcast.service.json_in import parse_request, to_query
from gapcast.service.json_out import Shapes, encode_answer, encode_series
from gapcast.service.metrics import Metrics
from gapcast.service.registry import Registry
from gapcast.service.settings import Settings
from gapcast.tables.media import Format

if TYPE_CHECKING:
    from gapcast.tables.table import Table

# Below these sizes, work on the event loop costs less than the trip to a thread, and holds it for a few ms at most.
_INLINE_BYTES = 100_000
_INLINE_CELLS = 30_000
_INLINE_CSV_BYTES = 25_000
_INLINE_CSV_CELLS = 3000
_INLINE_SERIES = 32
_INLINE_WORK = 20_000

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class _Read:
    predictor: Predictor
    query: Query
    shapes: Shapes
    table: "Table | None" = None


class _Phases:
    """A request's time in each phase, summed over its pieces."""

    def __init__(self) -> None:
        self.seconds = {"prepare": 0.0, "queue": 0.0, "inference": 0.0, "finish": 0.0}
        self._since = time.perf_counter()

    def end(self, phase: str, queued: float = 0) -> None:
        began, self._since = self._since, time.perf_counter()
        self.seconds[phase] += self._since - began - queued
        self.seconds["queue"] += queued


class Answerer:
    def __init__(self, settings: Settings, registry: Registry, metrics: Metrics) -> None:
        self._settings, self._registry, self._metrics = settings, registry, metrics
        threads = settings.threads or max(usable_cores() // settings.workers, 1)
        self.batcher = Batcher(threads, lambda model, windows: metrics.batch(model).observe(windows))
        self._last_client = object()
        self._has_read_csv = False
        self._pool = ThreadPoolExecutor(threads + 2, "answerer")
        self._admission = Admission(
            requests=settings.max_queued_requests,
            bytes=4 * settings.max_body_bytes,
            cells=3 * settings.max_cells,
            work=settings.max_queued_cell_passes,
        )

    async def answer(self, task: Task, request: Request) -> Response:
        types = media_types(request)
        with self._admission.claim() as claim:
            body = await read_body(request, self._settings, claim)
            claim.take("requests", 1)
            with self._metrics.queue_depth.track_inprogress():
                await asyncio.sleep(0)  # requests that arrived together are all admitted before any runs
                return await self._answer(task, request, body, *types, claim)

    async def read(self, request: Request) -> Response:
        """A table's series on the grid, as JSON. The playground reads files with this, so it needs no reader."""
        sent, _ = media_types(request)
        task = self._registry.named(request.query_params.get("model", "")).manifest.task

        def encoded() -> bytes:
            query = self._read(task, request, sent, body).query
            return encode_series(query.channels or [], query.series, query.notes)

        with self._admission.claim() as claim:
            body = await read_body(request, self._settings, claim)
            claim.take("requests", 1)
            return Response(await self._do(False, encoded), media_type=JSON)

    async def _answer(
        self, task: Task, request: Request, body: bytes, sent: str, wanted: str, claim: Claim
    ) -> Response:
        phases = _Phases()
        is_short = len(body) < _INLINE_BYTES if sent == JSON else self._is_warm(sent) and len(body) < _INLINE_CSV_BYTES
        read = await self._do(is_short, lambda: self._read(task, request, sent, body))
        job = read.predictor.start(read.query)
        cells, work = self._size(read)
        claim.take("cells", cells)
        claim.take("work", work)
        is_small = cells < _INLINE_CELLS and len(read.query.series) <= _INLINE_SERIES
        answers = []
        # Other clients may be waiting to be accepted, where they cannot be counted, unless the last was this one too.
        is_alone = self._admission.held["requests"] == 1 and request.scope.get("client") == self._last_client
        self._last_client = request.scope.get("client") or object()
        for piece in job.pieces():
            batches = await self._do(is_small, partial(job.prepare, piece))
            phases.end("prepare")
            if is_alone and work <= _INLINE_WORK:
                ran = self.batcher.run_here(read.predictor, batches)
            else:
                ran = await self._queue(request, read.predictor, batches)
            phases.end("inference", ran.queued)
            answers += await self._do(is_small, partial(job.finish, ran.outputs))
            phases.end("finish")
        is_quick = is_small if wanted == JSON else self._is_warm(wanted) and cells < _INLINE_CSV_CELLS and is_short
        response = await self._do(is_quick, lambda: self._write(read, job, answers, wanted))
        self._has_read_csv |= sent == Format.CSV.value
        phases.end("finish")
        for phase, seconds in phases.seconds.items():
            self._metrics.phase(read.predictor.name, phase).observe(seconds)
        return response

    def _is_warm(self, media_type: str) -> bool:
        """The first CSV body imports its libraries, which would hold up the event loop."""
        return self._has_read_csv and media_type == Format.CSV.value

    async def _do(self, inline: bool, work: Callable[[], Outcome]) -> Outcome:
        return work() if inline else await asyncio.get_running_loop().run_in_executor(self._pool, work)

    async def _queue(self, request: Request, predictor: Predictor, batches: list[Batch]) -> Ran:
        """Drops the work if the client leaves, which is all that can be received once the body has been."""
        running = asyncio.create_task(self.batcher.run(predictor, batches))
        left = asyncio.ensure_future(request.receive())
        left.add_done_callback(running.cancel)
        try:
            return await running
        except asyncio.CancelledError:
            if left.done():
                raise ClientDisconnect from None
            raise
        finally:
            left.cancel()

    def _read(self, task: Task, request: Request, media_type: str, body: bytes) -> _Read:
        most_cells = self._settings.max_cells
        if media_type == JSON:
            if request.scope["query_string"]:
                raise InputError("with a JSON body, fields go in the body and not in the query string")
            fields = parse_request(body, most_cells)
            predictor = self._choose(request, fields.model, task)
            query, flags = to_query(fields, task, predictor.card, most_cells)
            return _Read(
                predictor,
                query,
                Shapes([type(series.values[0]) is not list for series in fields.series], flags),
            )

        from gapcast.service.table_bodies import parse_parameters, read_table_body
        from gapcast.tables.queries import query_of

        options, table_options = parse_parameters(request.query_params)
        predictor = self._choose(request, options.model, task)
        table = read_table_body(body, media_type, predictor.card, task, table_options, options, self._settings)
        flags = {channel for channel, name in enumerate(table.dataset.channels) if name in table.records.states}
        return _Read(
            predictor,
            query_of(table, task, options),
            Shapes([False] * len(table.dataset.series), flags),
            table,
        )

    def _choose(self, request: Request, name: str | None, task: Task) -> Predictor:
        predictor = self._registry.choose(name, task)
        request.scope["model"] = predictor.name
        return predictor

    def _size(self, read: _Read) -> tuple[int, int]:
        """Cells on the grid, padding included, and their work. Refuses what is past a limit before it is built."""
        cells, passes = read.predictor.size(read.query)
        for found, limit, what in (
            (cells, self._settings.max_cells, "cells"),
            (cells * passes, self._settings.max_cell_passes, "cells × passes"),
        ):
            if found > limit:
                detail = f"the request has {found:,} {what}, padding included, and the limit is {limit:,}"
                raise TooLargeError(detail, "too_many_cells")
        return cells, cells * (1 + passes)

    def _write(self, read: _Read, job: Job, answers: list[SeriesAnswer], media_type: str) -> Response:
        predictor, series = read.predictor, whole_series(read.query, answers)
        answer = Answer(predictor.name, predictor.version, job.setup.names, series, job.notes.sentences())
        self._metrics.add_drift(answer.model, job.drift)
        if media_type == JSON:
            return Response(
                encode_answer(answer, read.query.options, predictor.card.classes, read.shapes), media_type=JSON
            )
        from gapcast.service.table_bodies import table_response

        return table_response(read.table, read.predictor.card, read.query, answer, media_type)
