"""Runs requests' windows on the engines.

Requests take turns a chunk at a time, so a small one passes a large one. Chunks of one kind that have queued
share a call, and nothing ever waits for a call to fill. A GPU gets one call at a time, so that they do queue.
"""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple, Protocol

from gapcast.engines.engine import Arrays
from gapcast.inference.batches import Batch, concatenate, join, share_out

_LOOK_AHEAD = 64


class Runner(Protocol):
    name: str
    call_work: int
    takes_turns: bool

    def run(self, batch: Batch) -> Arrays: ...


class Ran(NamedTuple):
    outputs: list[Arrays]
    """One for each batch."""
    queued: float
    """Seconds until its first call began."""


@dataclass(eq=False)
class _Ticket:
    runner: Runner
    chunks: list[Batch]
    done: asyncio.Future[None]
    began: float = 0.0
    taken: int = 0
    outputs: dict[int, Arrays] = field(default_factory=dict)


class Batcher:
    """`on_call` is told the runner's name and the number of windows."""

    def __init__(self, threads: int, on_call: Callable[[str, int], None] = lambda name, windows: None) -> None:
        self._on_call = on_call
        self._queue: deque[_Ticket] = deque()
        self._changed = threading.Condition()
        self._closed = False
        self._busy: set[Runner] = set()
        self._threads = [threading.Thread(target=self._work, name="batcher", daemon=True) for _ in range(threads)]
        for thread in self._threads:
            thread.start()

    @property
    def is_alive(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    def run_here(self, runner: Runner, batches: Sequence[Batch]) -> Ran:
        """For a small request with the server to itself, which the trip to a thread would only delay."""
        return Ran([self._call(runner, batch) for batch in batches], 0)

    async def run(self, runner: Runner, batches: Sequence[Batch]) -> Ran:
        """Cancelling the call drops what has not run yet."""
        chunked, queued = [batch.chunks(runner.call_work) for batch in batches], time.perf_counter()
        done = asyncio.get_running_loop().create_future()
        ticket = _Ticket(runner, [chunk for each in chunked for chunk in each], done)
        with self._changed:
            self._queue.append(ticket)
            self._changed.notify(len(ticket.chunks))
        await done
        outputs = (ticket.outputs.pop(index) for index in range(len(ticket.chunks)))
        return Ran([concatenate(list(islice(outputs, len(each)))) for each in chunked], ticket.began - queued)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closed or self._next())
                if self._closed or not (first := self._next()):
                    return
                call = self._take(first)
                if first.runner.takes_turns:
                    self._busy.add(first.runner)
            if call:
                self._share(call)
            if first.runner.takes_turns:
                with self._changed:
                    self._busy.remove(first.runner)
                    self._changed.notify()
            del call, first  # an idle thread must not keep a replaced model alive

    def _next(self) -> _Ticket | None:
        return next((ticket for ticket in self._queue if ticket.runner not in self._busy), None)

    def _take(self, first: _Ticket) -> list[tuple[_Ticket, int]]:
        """The next chunk of that request, and of those behind it that fit in the same call."""
        kind, room = first.chunks[first.taken].kind, first.runner.call_work
        call = []
        start = self._queue.index(first)
        for ticket in list(islice(self._queue, start, None if first.runner.takes_turns else start + _LOOK_AHEAD)):
            chunk = ticket.chunks[ticket.taken]
            if ticket.done.done():  # failed, or no longer wanted
                self._queue.remove(ticket)
            elif ticket is first or (ticket.runner is first.runner and chunk.work <= room and chunk.kind == kind):
                call.append((ticket, ticket.taken))
                room -= chunk.work
                ticket.began = ticket.began or time.perf_counter()
                ticket.taken += 1
                self._queue.remove(ticket)
                if ticket.taken < len(ticket.chunks):
                    self._queue.append(ticket)
        return call

    def _share(self, call: list[tuple[_Ticket, int]]) -> None:
        first, chunks = call[0][0], [ticket.chunks[index] for ticket, index in call]
        try:
            outputs = self._call(first.runner, join(chunks))
        except Exception as error:
            if len(call) == 1:
                first.done.get_loop().call_soon_threadsafe(_settle, [first], error)
            else:  # only the request that caused it fails
                for each in call:
                    self._share([each])
            return
        for (ticket, index), output in zip(call, share_out(outputs, chunks), strict=True):
            ticket.outputs[index] = output
        if finished := [ticket for ticket, _ in call if len(ticket.outputs) == len(ticket.chunks)]:
            first.done.get_loop().call_soon_threadsafe(_settle, finished, None)

    def _call(self, runner: Runner, batch: Batch) -> Arrays:
        self._on_call(runner.name, len(batch))
        return runner.run(batch)


def _settle(tickets: list[_Ticket], error: Exception | None) -> None:
    for ticket in tickets:
        if not ticket.done.done():
            ticket.done.set_exception(error) if error else ticket.done.set_result(None)
