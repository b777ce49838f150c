"""Runs requests' windows on the engines, off the event loop.

Requests take turns a chunk at a time, so a small one passes a large one. Chunks of one kind that have queued
share a call, and nothing ever waits for a call to fill.
"""

import asyncio
import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Protocol

from gapcast.errors import BusyError
from gapcast.inference.batches import Batch, concatenate, join, share_out
from gapcast.inference.engine import Arrays

_LOOK_AHEAD = 64


class Runner(Protocol):
    call_work: int

    def run(self, batch: Batch) -> Arrays: ...


@dataclass(eq=False)
class _Ticket:
    runner: Runner
    chunks: list[Batch]
    done: asyncio.Future[None]
    taken: int = 0
    outputs: dict[int, Arrays] = field(default_factory=dict)

    def settle(self, error: Exception | None = None) -> None:
        """Callable from any thread."""

        def on_loop() -> None:
            if not self.done.done():
                self.done.set_exception(error) if error else self.done.set_result(None)

        self.done.get_loop().call_soon_threadsafe(on_loop)


class Batcher:
    """`capacity` is the work that may be admitted and unfinished at once."""

    def __init__(self, threads: int, capacity: int) -> None:
        self._capacity, self._admitted = capacity, 0
        self._queue: deque[_Ticket] = deque()
        self._changed = threading.Condition()
        self._closed = False
        self._threads = [threading.Thread(target=self._work, name="batcher", daemon=True) for _ in range(threads)]
        for thread in self._threads:
            thread.start()

    @property
    def is_alive(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    async def run(self, runner: Runner, batches: Sequence[Batch]) -> list[Arrays]:
        """The outputs for each batch. Cancelling the call drops what has not run yet."""
        work = sum(batch.work for batch in batches)
        if self._admitted and self._admitted + work > self._capacity:
            raise BusyError("the queue is full; try again shortly")
        chunked = [batch.chunks(runner.call_work) for batch in batches]
        ticket = _Ticket(
            runner, [chunk for each in chunked for chunk in each], asyncio.get_running_loop().create_future()
        )
        self._admitted += work
        try:
            with self._changed:
                self._queue.append(ticket)
                self._changed.notify(len(ticket.chunks))
            await ticket.done
        finally:
            self._admitted -= work
        outputs = (ticket.outputs.pop(index) for index in range(len(ticket.chunks)))
        return [concatenate(list(islice(outputs, len(each)))) for each in chunked]

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self._closed)
                if self._closed:
                    return
                call = self._take()
            if call:
                self._call(call)

    def _take(self) -> list[tuple[_Ticket, int]]:
        """The next chunk of the first request, and of those behind it that fit in the same call."""
        first = self._queue[0]
        kind, room = first.chunks[first.taken].kind, first.runner.call_work
        call = []
        for ticket in list(islice(self._queue, _LOOK_AHEAD)):
            chunk = ticket.chunks[ticket.taken]
            if ticket.done.done():  # failed, or no longer wanted
                self._queue.remove(ticket)
            elif ticket is first or (ticket.runner is first.runner and chunk.kind == kind and chunk.work <= room):
                call.append((ticket, ticket.taken))
                room -= chunk.work
                ticket.taken += 1
                self._queue.remove(ticket)
                if ticket.taken < len(ticket.chunks):
                    self._queue.append(ticket)
        return call

    def _call(self, call: list[tuple[_Ticket, int]]) -> None:
        chunks = [ticket.chunks[index] for ticket, index in call]
        try:
            outputs = call[0][0].runner.run(join(chunks))
        except Exception as error:
            if len(call) == 1:
                call[0][0].settle(error)
            else:  # only the request that caused it fails
                for each in call:
                    self._call([each])
            return
        for (ticket, index), output in zip(call, share_out(outputs, chunks), strict=True):
            ticket.outputs[index] = output
            if len(ticket.outputs) == len(ticket.chunks):
                ticket.settle()
