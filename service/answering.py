"""One request to a model: read, size, prepare, queue, finish, write."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from gapcast.bundle.signature import Task
from gapcast.engines.engine import usable_cores
from gapcast.inference.answers import Answer, SeriesAnswer, whole_series
from gapcast.inference.batches import Batch
from gapcast.inference.job import Job
from gapcast.inference.predictor import Predictor
from gapcast.inference.query import Query
from gapcast.service.admission import Admission, Claim
from gapcast.service.asked import Asked, Choose, Reply
from gapcast.service.batcher import Batcher, Ran
from gapcast.service.bodies import JSON, media_types, read_body
from gapcast.service.gathering import Gatherer
from gapcast.service.metrics import Metrics
from gapcast.service.reading import read_request
from gapcast.service.registry import Registry
from gapcast.service.sending import respond
from gapcast.service.settings import Settings
from gapcast.service.sizing import WORK_A_SECOND, Cost, check_cost, estimate
from gapcast.tables.media import Format

# Below these sizes, work on the event loop costs less than the trip to a thread, and holds it for a few ms at most.
_INLINE_BYTES = 100_000
_INLINE_SERIES = 32
_INLINE_LINE_BYTES = 400
_INLINE_CELLS = 30_000
_INLINE_CSV_BYTES = 25_000
_INLINE_CSV_CELLS = 3000
_INLINE_SECONDS = 0.25  # by the estimate, which is of the costliest model and counts its graph
_INLINE_WORK = 20_000

Outcome = TypeVar("Outcome")
Reader = Callable[[bytes, Choose], Asked]


class _Started(NamedTuple):
    asked: Asked
    cost: Cost


class _Done(NamedTuple):
    job: Job
    answers: list[SeriesAnswer]
    """One for each series of the job's query."""
    phases: "_Phases"
    """Of the request that ran it."""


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
        self._gatherer = Gatherer[_Done]()
        self._last_client = object()
        self._has_read_csv = False
        self._pool = ThreadPoolExecutor(threads + 2, "answerer")
        self._admission = Admission(
            requests=settings.max_queued_requests,
            bytes=4 * settings.max_body_bytes,
            memory=2 * settings.max_memory_bytes,
            work=settings.max_queued_cell_passes,
        )

    async def answer(self, task: Task, request: Request) -> Response:
        """For a body of JSON or a table."""
        types = media_types(request)
        return await self.answer_with(partial(read_request, task, request, types, self._settings), request, *types)

    async def answer_with(self, read: Reader, request: Request, sent: str = JSON, wanted: str = JSON) -> Response:
        with ExitStack() as claims:
            claim = claims.enter_context(self._admission.claim())
            body = await read_body(request, self._settings, claim)
            claim.take("requests", 1)
            with self._metrics.queue_depth.track_inprogress():
                await asyncio.sleep(0)  # requests that arrived together are all admitted before any runs
                phases, is_short = _Phases(), self._is_short(body, sent)
                started = await self._do(is_short, partial(self._start, read, request, body))
                phases.end("prepare")
                is_quick = wanted == JSON or (
                    self._is_warm(wanted) and is_short and started.cost.cells < _INLINE_CSV_CELLS
                )
                reply = await self._answer(started, request, claim, phases, is_quick)
            self._has_read_csv |= sent == Format.CSV.value
            return respond(reply, claims, self._pool)

    def _start(self, read: Reader, request: Request, body: bytes) -> _Started:
        def choose(name: str | None, task: Task) -> Predictor:
            predictor = self._registry.choose(name, task)
            request.scope["model"] = predictor.name
            return predictor

        asked = read(body, choose)
        asked.predictor.check(asked.query)
        cost = estimate(asked.predictor, asked.query, len(body), asked.row_bytes)
        check_cost(cost, self._settings)
        return _Started(asked, cost)

    async def _answer(
        self, started: _Started, request: Request, claim: Claim, phases: _Phases, is_quick: bool
    ) -> Reply:
        """`is_quick` says whether a small answer of the kind that is wanted is also written in no time."""
        (predictor, query, write, _), cost = started
        claim.take("memory", cost.memory)
        claim.take("work", int(cost.seconds * WORK_A_SECOND))
        is_small = cost.cells < _INLINE_CELLS and cost.seconds < _INLINE_SECONDS and len(query.series) <= _INLINE_SERIES
        # Other clients may be waiting to be accepted, where they cannot be counted, unless the last was this one too.
        is_alone = self._admission.held["requests"] == 1 and request.scope.get("client") == self._last_client
        self._last_client = request.scope.get("client") or object()
        runs_here = is_alone and is_small and cost.cells * (1 + cost.passes) <= _INLINE_WORK
        run = partial(self._run, predictor, request=request, phases=phases, is_small=is_small, runs_here=runs_here)
        if is_small and not is_alone:
            done, first = await self._gatherer.run(predictor, query, cost.cells, run)
            phases.end("inference", 0 if done.phases is phases else done.phases.seconds["queue"])
        else:
            done, first = await run(query), 0
        reply = await self._do(is_small and is_quick, lambda: write(_own_answer(predictor, query, done, first)))
        phases.end("finish")
        for phase, seconds in phases.seconds.items():
            self._metrics.phase(predictor.name, phase).observe(seconds)
        return reply

    async def _run(
        self, predictor: Predictor, query: Query, *, request: Request, phases: _Phases, is_small: bool, runs_here: bool
    ) -> _Done:
        """The query may hold other requests' series too."""
        job, answers = await self._do(is_small, partial(predictor.job, query)), []
        for piece in job.pieces():
            batches = await self._do(is_small, partial(job.prepare, piece))
            phases.end("prepare")
            if runs_here:
                ran = self.batcher.run_here(predictor, batches)
            else:
                ran = await self._queue(request, predictor, batches)
            phases.end("inference", ran.queued)
            answers += await self._do(is_small, partial(job.finish, ran.outputs))
            phases.end("finish")
        self._metrics.add_drift(predictor.name, job.drift)
        return _Done(job, await self._do(is_small, partial(whole_series, query, answers)), phases)

    def _is_short(self, body: bytes, sent: str) -> bool:
        """Series and columns cost far more to read than their bytes."""
        if sent == JSON:
            return len(body) < _INLINE_BYTES and body.count(b"{") <= 2 * _INLINE_SERIES and b"holidays" not in body
        return (
            self._is_warm(sent) and len(body) < _INLINE_CSV_BYTES and len(body) < _INLINE_LINE_BYTES * body.count(b"\n")
        )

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


def _own_answer(predictor: Predictor, query: Query, done: _Done, first: int) -> Answer:
    """The query's series are the job's from `first` on."""
    series = done.answers[first : first + len(query.series)]
    if first:
        series = [replace(each, member=each.member - first) for each in series]
    notes = done.job.notes.sentences(query, first)
    return Answer(predictor.name, predictor.version, done.job.setup.names, series, notes)
