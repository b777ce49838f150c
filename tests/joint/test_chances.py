import numpy as np
import pytest

import gapcast
from gapcast.errors import InputError
from gapcast.evaluation.metrics import brier, calibration_error
from tests.generated import hourly

GENERAL = gapcast.load("general")


@pytest.mark.parametrize("memory", [0, 0.95])
def test_the_chance_of_a_low_is_calibrated_for_a_step_and_for_the_horizon(memory):
    history, future = np.split(hourly(memory, 400, 24 * 12 + 12), [24 * 12], axis=1)
    threshold = np.quantile(future.min(axis=1), 0.4)
    result = GENERAL.forecast(history, horizon=12, below=threshold, above=np.quantile(future, 0.8))
    is_low = future < threshold
    assert calibration_error(is_low.ravel(), result.below.steps.ravel()) < 0.03
    assert result.above.steps.mean() == pytest.approx(0.2, abs=0.03)
    assert result.below.any.mean() == pytest.approx(0.4, abs=0.12)
    assert (result.below.any >= result.below.steps.max(axis=1)).all()
    if memory:
        assert brier(is_low.any(axis=1), result.below.any) < 0.6 * 0.24


def test_a_reading_is_under_or_not_and_only_filled_cells_count_for_any():
    values = np.array([1, 9, 10.5, 11, np.nan, 11.5, 10, 10.5])
    result = GENERAL.impute(values, below=9, above=11)
    assert result.below.steps[:4].tolist() == [1, 0, 0, 0]
    assert result.above.steps[[3, 5]].tolist() == [0, 1]
    assert result.above.any[0] == result.above.steps[4] > 0.2
    assert GENERAL.impute(values[:4], below=9).below.any[0] == 0


def test_they_agree_with_the_quantiles_and_the_bounds():
    history = hourly(0.5, 1, 200)[0, :, 0]
    upper = GENERAL.forecast(history, horizon=1).upper.item()
    assert GENERAL.forecast(history, horizon=1, above=upper).above.steps.item() == pytest.approx(0.05, abs=1e-3)
    assert GENERAL.forecast(history, horizon=1, below=55, bounds="0=55:").below.steps.item() == 0


def test_a_count_is_above_0_when_it_is_1_or_more():
    sales = np.random.default_rng(0).poisson(0.5, (20, 300, 1)).astype(float)
    assert GENERAL.forecast(sales, horizon=7, above=0).above.steps.mean() == pytest.approx(1 - np.exp(-0.5), abs=0.08)


def test_each_channel_may_have_its_own_threshold():
    values = np.hstack([hourly(0, 1, 100)[0]] * 2)
    below = GENERAL.forecast(values, channels=["a", "b"], horizon=2, below={"B": 100}).below
    np.testing.assert_array_equal(below.any, [np.nan, 1])
    with pytest.raises(InputError, match="below: expected one of 'a', 'b', found 'c'"):
        GENERAL.forecast(values, channels=["a", "b"], below="c=3")


def outages(count, steps, begin, end):
    rng, is_out = np.random.default_rng(0), np.zeros((count, steps), bool)
    for step in range(1, steps):
        is_out[:, step] = rng.random(count) < np.where(is_out[:, step - 1], 1 - end, begin)
    return is_out[..., None]


@pytest.mark.parametrize(("begin", "end"), [(0.02, 0.08), (0.1, 0.3), (0.4, 0.6)])
def test_silence_is_as_likely_as_it_is_said_to_be(begin, end):
    is_out = outages(800, 506, begin, end)
    result = GENERAL.forecast(np.where(is_out, np.nan, hourly(0.5, 800, 506))[:, :500], horizon=6)
    is_silent = is_out[:, 500:].all(axis=1)
    assert result.silent.mean() == pytest.approx(is_silent.mean(), abs=0.025)
    assert calibration_error(is_silent.ravel(), result.silent.ravel()) < 0.04


def test_a_night_is_silent_and_the_day_after_it_is_not():
    hours = np.arange(24 * 14 + 21)
    history = np.where((hours % 24 >= 8) & (hours % 24 < 20), hourly(0, 1, len(hours))[0, :, 0], np.nan)
    night, day = (GENERAL.forecast(history, horizon=each).silent.item() for each in (8, 24))
    assert night > 0.9
    assert day < 0.03
