import gc
import weakref

import numpy as np
import pytest

import gapcast
from gapcast.inference import job
from gapcast.inference.pieces import split


def spelled(pieces):
    return [[(member, steps.start, steps.stop) for member, steps in piece] for piece in pieces]


def test_short_series_share_a_piece_and_a_long_one_is_cut_only_if_allowed():
    assert spelled(split([4, 1, 25, 3, 3], 10, least=4, stretch=10)) == [
        [(0, 0, 4), (1, 0, 1)],
        [(2, 0, 10)],
        [(2, 10, 20)],
        [(2, 20, 25)],
        [(3, 0, 3), (4, 0, 3)],
    ]
    assert spelled(split([4, 25, 3], 10)) == [[(0, 0, 4)], [(1, 0, 25)], [(2, 0, 3)]]


def test_the_server_answers_in_pieces_with_the_numbers_of_the_whole(shipped, monkeypatch):
    values = np.sin(np.arange(job.PIECE_CELLS + 9000) / 9).round(3)
    values[5::7] = values[job.PIECE_CELLS - 200 : job.PIECE_CELLS + 200] = np.nan
    body = {"series": [{"values": [1, None, 3]}, {"values": np.where(np.isnan(values), None, values).tolist()}]}
    answer = shipped.post("/impute", json={**body, "passes": 0}).json()
    monkeypatch.setattr(job, "PIECE_CELLS", 10**9)
    whole = gapcast.load("general").impute(values, passes=0)
    np.testing.assert_allclose(answer["series"][1]["upper"], whole.upper, atol=1e-3)
    assert answer["notes"] == whole.notes


@pytest.mark.parametrize("task", ["impute", "forecast"])
def test_a_request_is_freed_without_the_cycle_collector_which_a_server_seldom_runs(task):
    model, values = gapcast.load("general"), np.where(np.arange(600) % 7, np.sin(np.arange(600.0)), np.nan)
    getattr(model, task)(values.copy())
    gc.disable()
    try:
        alive = weakref.ref(values)
        getattr(model, task)(values)
        del values
        assert alive() is None
    finally:
        gc.enable()
