import numpy as np
import pytest

from gapcast.series.grid import Grid
from gapcast.series.scaling import Scaler
from gapcast.series.seasons import find_periods, seasonal_mean, two_periods
from gapcast.series.series import Series


@pytest.mark.parametrize("period", [7, 17, 60])
def test_a_period_is_found_under_noise_trend_and_gaps(period):
    rng, steps = np.random.default_rng(0), np.arange(1500)
    values = np.sin(2 * np.pi * steps / period) + steps / 100 + rng.normal(0, 0.3, len(steps))
    values[rng.random(len(steps)) < 0.3] = np.nan
    assert find_periods([Series(values[:, None])], None) == (period,)


def test_noise_has_only_the_calendars_periods():
    noise = [Series(np.random.default_rng(0).normal(size=(2000, 1)))]
    assert find_periods(noise, None) == ()
    assert find_periods(noise, Grid.parse("1h")) == (24, 168)


def test_the_seasonal_mean_continues_the_cycle():
    history = np.array([[9, 1, np.nan, 5, 3, np.nan, 7]]).T
    np.testing.assert_allclose(seasonal_mean(history, 3, 4)[:, 0], [2, 5, 7, 2])


def test_a_long_period_is_found_to_the_step_beside_slow_noise():
    rng = np.random.default_rng(0)
    slow = np.array([np.convolve(rng.normal(size=4300), np.ones(301) / 12, "valid") for _ in range(30)])
    values = (np.sin(2 * np.pi * np.arange(4000) / 144) + 0.4 * slow)[..., None]
    periods = two_periods(list(map(Series, values)), values, Scaler.fit(values), pooled=False)
    assert np.mean(periods[:, 0, 0] == 144) >= 0.9
