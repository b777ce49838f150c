import asyncio
import threading

import numpy as np

from gapcast.errors import EngineError
from gapcast.inference.batches import Batch
from gapcast.service.batcher import Batcher


class Doubler:
    """Holds its first call until released, so that requests queue behind it."""

    name, call_work, takes_turns = "doubler", 4, False

    def __init__(self):
        self.calls, self.entered, self.release = [], threading.Event(), threading.Event()

    def run(self, batch):
        self.entered.set()
        self.release.wait(10)
        self.calls.append(batch.inputs["values"].ravel().tolist())
        if (batch.inputs["values"] < 0).any():
            raise EngineError("negative")
        return {"value": 2 * batch.inputs["values"]}


def queued(*requests, cancel=()):
    """Each request's doubled values or its error, and the engine's calls."""
    runner, batcher = Doubler(), Batcher(1)

    async def ask(numbers):
        (outputs,), _ = await batcher.run(runner, [Batch("impute", 0, {"values": np.reshape(numbers, (-1, 1, 1))})])
        return outputs["value"].ravel().tolist()

    async def main():
        tasks = [asyncio.create_task(ask(requests[0]))]
        await asyncio.to_thread(runner.entered.wait, 10)
        tasks += [asyncio.create_task(ask(each)) for each in requests[1:]]
        await asyncio.sleep(0)
        for index in cancel:
            tasks[index].cancel()
        runner.release.set()
        return await asyncio.gather(*tasks, return_exceptions=True)

    answers = asyncio.run(main())
    batcher.close()
    return answers, runner.calls


def test_a_lone_request_runs_at_once_and_those_that_queued_share_a_call():
    assert queued([1], [2], [3, 4]) == ([[2], [4], [6, 8]], [[1], [2, 3, 4]])


def test_a_small_request_passes_a_large_one():
    answers, calls = queued(list(range(40)), [99])
    assert answers == [list(range(0, 80, 2)), [198]]
    assert calls.index([99]) <= 2


def test_an_engine_error_fails_only_the_request_that_caused_it():
    answers, _ = queued([1], [2], [-1], [3])
    assert isinstance(answers.pop(2), EngineError)
    assert answers == [[2], [4], [6]]


def test_a_cancelled_request_is_not_run():
    assert queued([1], [2], [3], cancel=[1])[1] == [[1], [3]]
