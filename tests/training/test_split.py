import numpy as np
import pytest

from gapcast.errors import InputError
from gapcast.series.dataset import Dataset
from gapcast.series.grid import Grid
from gapcast.series.series import Series
from gapcast.series.timeline import Timeline
from gapcast.training.split import split

RNG = np.random.default_rng(0)


def counting(first, steps):
    """Each reading is its own moment."""
    return Series(first + np.arange(steps, dtype=float)[:, None], first, Timeline(Grid.parse(1), first))


@pytest.mark.parametrize(("task", "horizon"), [("impute", 0), ("forecast", 12)])
def test_long_series_are_all_cut_at_the_same_two_moments(task, horizon):
    parts = split(Dataset([counting(0, 1000), counting(500, 450)], ["a"]), task, horizon, RNG)
    moments = [
        np.concatenate([each.values[first:, 0] for each, first in zip(part.series, part.firsts, strict=True)])
        for part in parts
    ]
    assert moments[0].max() < moments[1].min() <= moments[1].max() < moments[2].min()
    assert [len(each) for each in moments] == pytest.approx([1160, 145, 145], abs=3)


def test_many_short_series_are_split_by_id_except_for_a_forecast():
    dataset = Dataset([counting(index, 40) for index in range(50)], ["a"])
    ids = [{each.id for each in part.series} for part in split(dataset, "impute", 0, RNG)]
    assert ([len(each) for each in ids], len(set.union(*ids))) == ([40, 5, 5], 50)
    assert min(split(dataset, "forecast", 4, RNG).calibration.firsts) > 0


def test_a_rare_class_reaches_every_part():
    series = [Series(np.ones((1, 1)), index, labels=np.array([int(index < 3)])) for index in range(100)]
    parts = split(Dataset(series, ["a"], classes=["common", "rare"]), "classify", 0, RNG)
    assert [sum(each.labels[0] for each in part.series) for part in parts] == [1, 1, 1]


def test_too_little_data_for_the_horizon_is_said_plainly():
    with pytest.raises(InputError, match="too little data for --horizon 24"):
        split(Dataset([counting(0, 60)], ["a"]), "forecast", 24, RNG)
