"""Requests that arrive together are answered as one query, and each gets what it would have got alone."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gapcast.errors import InputError
from gapcast.inference.options import Options
from gapcast.inference.query import Query
from gapcast.series.series import Series
from gapcast.service.gathering import Gatherer

MODEL = object()


def gathered(*requests, leaving=None):
    """Each request's own outcome or its error, and the readings of each query that ran. A negative one fails."""
    gatherer, runs = Gatherer(), []

    async def run(query):
        runs.append(readings := [int(each.values[0, 0]) for each in query.series])
        await asyncio.sleep(0.01)
        if min(readings) < 0:
            raise InputError("negative")
        return [2 * each for each in readings]

    async def ask(reading, options):
        query = Query("impute", [Series(np.full((1, 1), float(reading)))], options=Options(**options))
        outcome, first = await gatherer.run(MODEL, query, 1, run)
        return outcome[first]

    async def main():
        tasks = [asyncio.create_task(ask(*each)) for each in requests]
        if leaving is not None:
            await asyncio.sleep(0.001)
            tasks[leaving].cancel()
        return await asyncio.gather(*tasks, return_exceptions=True)

    return asyncio.run(main()), runs


def test_only_requests_that_ask_the_same_share_a_query():
    assert gathered((1, {}), (2, {"level": 0.5}), (3, {})) == ([2, 4, 6], [[1, 3], [2]])


@pytest.mark.parametrize("readings", [(-1, 2, 3), (2, -1, 3)])
def test_a_request_that_fails_fails_alone(readings):
    answers, _ = gathered(*((each, {}) for each in readings))
    assert [isinstance(each, InputError) for each in answers] == [each < 0 for each in readings]
    assert [each for each in answers if isinstance(each, int)] == [4, 6]


@pytest.mark.parametrize("leaving", [0, 1])
def test_a_client_that_leaves_takes_no_other_answer_with_it(leaving):
    answers, _ = gathered((1, {}), (2, {}), (3, {}), leaving=leaving)
    assert isinstance(answers.pop(leaving), asyncio.CancelledError)
    assert answers == [[4, 6], [2, 6]][leaving]


@pytest.mark.parametrize(("task", "options"), [("impute", {"passes": 0}), ("forecast", {"horizon": 3})])
def test_under_load_each_client_gets_its_own_answer_and_its_own_notes(shipped, task, options):
    rng = np.random.default_rng(0)
    noisy = rng.normal(size=(2, 40)).round(2)
    stamps = [f"2026-01-01T{hour:02}:00" for hour in (0, 1, 1, 2, 4, 5)]
    every = [
        [{"values": [*noisy[0, :20], None, *noisy[0, 21:]]}],
        [{"values": [*[5] * 39, None]}],
        [{"values": [None] * 40}, {"id": "mine", "values": [None, *noisy[1, 1:]]}],
        [{"values": [1, 4, 2, 5, 3, 4], "timestamps": stamps}],
    ]

    def ask(series):
        return shipped.post(f"/{task}", json={"series": series, **options}).raise_for_status().json()

    alone = [ask(each) for each in every]
    assert len({tuple(each["notes"]) for each in alone}) == len(every)
    with ThreadPoolExecutor(20) as pool:
        together = list(pool.map(ask, every * 60))
    for found, expected in zip(together, alone * 60, strict=True):
        assert found["notes"] == expected["notes"]
        assert [each.get("id") for each in found["series"]] == [each.get("id") for each in expected["series"]]
        for field in ("values", "upper"):
            np.testing.assert_allclose(found["series"][-1][field], expected["series"][-1][field], 1e-4, 1e-4)
