"""What planners know is coming: growth, December, the first of the month, a yearly peak, and slow movers."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import gapcast

GENERAL = gapcast.load("general")
each_seed = pytest.mark.parametrize("seed", range(3))


def forecast(truth, dates, horizon, noise=0.0, seed=0, lost=0.0):
    """The values and the bounds, for the last steps of the `truth`."""
    rng = np.random.default_rng(seed)
    readings = np.where(rng.random(len(truth)) < lost, np.nan, truth + rng.normal(0, noise, len(truth)))
    readings[-horizon - 1] = truth[-horizon - 1]
    frame = pl.DataFrame({"date": dates, "y": readings}, nan_to_null=True)[:-horizon]
    answer = GENERAL.forecast(frame, horizon=horizon).to_frame()
    return (answer[name].to_numpy() for name in ("y", "y_lower", "y_upper"))


def days(first, last, step=1):
    return [first + timedelta(each) for each in range(0, (last - first).days + 1, step)]


@pytest.mark.parametrize("rate", [1.05, 1.02, 0.97])
def test_steady_growth_goes_on(rate):
    truth = 100 * rate ** np.arange(54)
    values, lower, upper = forecast(truth, days(date(2025, 1, 1), date(2025, 2, 23)), 14)
    assert values == pytest.approx(truth[-14:], rel=0.02)
    assert (upper - lower < 0.2 * values).all()


@pytest.mark.parametrize(("first_year", "lost"), [(2021, 0), (2021, 0.15), (2022, 0)])
def test_december_comes_again(first_year, lost):
    dates = days(date(first_year, 1, 1), date(2024, 12, 31))
    truth = np.array([400 if each.month == 12 and 10 <= each.day <= 24 else 100 for each in dates], float)
    values, lower, upper = forecast(truth, dates, 31, noise=5, lost=lost)
    assert np.mean(np.abs(values / truth[-31:] - 1)) < 0.06
    assert np.mean((lower < truth[-31:]) & (truth[-31:] < upper)) > 0.9
    assert np.median(upper - lower) < 100


@pytest.mark.parametrize("day", [1, 15, "last"])
def test_so_does_a_day_of_the_month(day):
    dates = days(date(2023, 6, 1), date(2025, 3, 10))
    truth = np.array(
        [500 if day in (each.day, "last" * ((each + timedelta(1)).day == 1)) else 100 for each in dates], float
    )
    values, lower, upper = forecast(truth, dates, 35, noise=5)
    assert values[truth[-35:] > 100] == pytest.approx(500, rel=0.05)
    assert np.abs(values - truth[-35:]).mean() < 5
    assert np.median(upper - lower) < 20
    assert np.max(upper - lower) < 300


@each_seed
def test_a_peak_in_the_same_week_of_two_years_is_no_glitch(seed):
    truth = np.where(np.arange(152) % 52 == 46, 175.0, 100)
    values, lower, upper = forecast(truth, days(date(2022, 1, 7), date(2024, 11, 29), 7), 6, noise=2, seed=seed)
    assert values == pytest.approx(truth[-6:], rel=0.08)
    assert lower[4] < 175 < upper[4] < 250


@pytest.mark.parametrize(
    ("chance", "size", "tolerance"), [(0.25, 5, 0.1), (0.4, 2, 0.15), (0.1, 2, 0.15), (0.1, 1, 0.2), (0.03, 4, 0.5)]
)
def test_a_slow_movers_median_is_0_and_its_mean_adds_up(chance, size, tolerance):
    """The rarer the sale, the more its quantiles are blurred."""
    rng = np.random.default_rng(0)
    sales = (rng.random((8, 365, 1)) < chance) * (1 + rng.poisson(size - 1, (8, 365, 1)))
    result = GENERAL.forecast(sales.astype(float), horizon=28)
    assert np.median(result.values) < 0.1 * size
    assert result.mean.mean() == pytest.approx(chance * size, rel=tolerance)


def glucose(count, steps):
    """Every five minutes: meals that rise and fall, around a level that sways, in whole numbers."""
    rng, lags = np.random.default_rng(0), np.arange(120)
    meals = (rng.random((count, steps)) < 1 / 80) * rng.uniform(20, 110, (count, steps))
    pushes = rng.normal(0, 2.5, (count, steps))
    lines = [np.convolve(each, lags / 12 * np.exp(1 - lags / 12))[:steps] for each in meals]
    sways = [np.convolve(each, lags / 8 * np.exp(1 - lags / 8))[:steps] for each in pushes]
    return np.rint(100 + np.add(lines, sways) + rng.normal(0, 0.5, (count, steps)))[..., None]


def test_a_smooth_signal_is_followed_and_its_band_holds_the_lows():
    history, truth = np.split(glucose(300, 612), [600], axis=1)
    result = GENERAL.forecast(history, horizon=12)
    own, last = (np.abs(each - truth).mean(axis=(0, 2)) for each in (result.values, history[:, -1:]))
    assert own[0] < 0.8 * last[0]
    assert own.mean() < 0.9 * last.mean()
    is_low = truth < np.quantile(truth, 0.1)
    assert np.mean(((result.lower <= truth) & (truth <= result.upper))[is_low]) > 0.78
    assert np.mean(result.upper - result.lower) < 6 * own.mean()


def test_a_horizon_of_1024_keeps_the_season_and_begins_with_the_short_one():
    truth = 50 + 10 * np.sin(np.arange(2024) * np.pi / 12)
    history = truth[:1000] + np.random.default_rng(0).normal(0, 1, 1000)
    far, near = (GENERAL.forecast(history, horizon=each) for each in (1024, 5))
    assert np.abs(far.values - truth[1000:]).mean() < 0.6
    assert 3 < np.mean(far.upper - far.lower) < 6
    np.testing.assert_allclose([near.values, near.upper], [far.values[:5], far.upper[:5]], rtol=1e-5)
