from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import gapcast
from gapcast.errors import InputError
from tests import generated
from tests.generated import hourly

GENERAL = gapcast.load("general")


def assert_honest(totals, truth, chosen):
    """They cover, and are about as wide as one width that covers would be."""
    value, lower, upper, truth = (each[chosen] for each in (totals.values, totals.lower, totals.upper, truth))
    assert 0.83 <= np.mean((lower <= truth) & (truth <= upper)) <= 0.98
    assert (upper - lower).mean() < 1.5 * 2 * np.quantile(np.abs(value - truth), 0.9)


@pytest.mark.parametrize("memory", [0, 0.8, 0.99])
def test_a_days_total_across_an_outage_is_covered_and_a_whole_days_is_exact(memory):
    truth = hourly(memory, 24, 24 * 40)
    is_out = np.isin(np.arange(24 * 40) // 24 % 5, [2]) & (np.arange(24 * 40) % 24 > 3)
    totals = GENERAL.impute(np.where(is_out[:, None], np.nan, truth), totals=24, passes=0).totals
    sums, has_gap = truth.reshape(24, 40, 24, 1).sum(axis=2), np.arange(40) % 5 == 2
    assert_honest(totals, sums, np.s_[:, has_gap])
    for field in (totals.values, totals.lower, totals.upper):
        np.testing.assert_allclose(field[:, ~has_gap], sums[:, ~has_gap], rtol=1e-13)


@pytest.mark.parametrize("memory", [0, 0.8, 0.99])
def test_the_horizons_sum_is_covered_and_is_the_sum_of_the_means(memory):
    history, future = np.split(hourly(memory, 200, 24 * 15), [24 * 14], axis=1)
    result = GENERAL.forecast(history, horizon=24, totals="all")
    assert_honest(result.totals, future.sum(axis=1, keepdims=True), ...)
    np.testing.assert_allclose(result.totals.values[:, 0], result.mean.sum(axis=1), rtol=1e-6)


def test_the_stock_for_a_slow_movers_four_weeks():
    rng = np.random.default_rng(0)
    sales = (rng.random((300, 393, 1)) < 0.12) * (1.0 + rng.poisson(1, (300, 393, 1)))
    totals = GENERAL.forecast(sales[:, :365], horizon=28, totals="all").totals
    sold = sales[:, 365:].sum(axis=1, keepdims=True)
    assert 0.92 <= np.mean(sold <= totals.upper) <= 0.995
    assert totals.upper.mean() == pytest.approx(np.quantile(sold, 0.95), rel=0.25)
    assert totals.lower.min() >= 0


def test_they_agree_with_the_samples():
    shown = hourly(0.8, 1, 480)[0]
    shown[200:230] = np.nan
    result = GENERAL.impute(shown, totals="all", samples=3000)
    low, high = np.quantile(result.samples.sum(axis=1), [0.05, 0.95])
    assert [result.totals.lower.item(), result.totals.upper.item()] == pytest.approx(
        [low, high], abs=0.06 * (high - low)
    )


def test_a_counters_total_is_its_rise_across_outages_and_a_reset():
    used = hourly(0.7, 30, 24 * 30) - 40
    meter = 1e6 + used.clip(0).cumsum(axis=1)
    rises = np.diff(meter, axis=1, prepend=meter[:, :1]).reshape(30, 30, 24, 1).sum(axis=2)
    shown = meter.copy()
    shown[:, 24 * 25 + 5 :] -= shown[:, 24 * 25 + 4, None]
    for day in (3, 10, 17):
        shown[:, 24 * day + 7 : 24 * (day + 2) + 7] = np.nan
    totals = GENERAL.impute(shown, totals=24, passes=0).totals
    has_gap = np.isin(np.arange(30), np.add.outer([3, 10, 17], [0, 1, 2]))
    assert_honest(totals, rises, np.s_[:, has_gap])
    np.testing.assert_allclose(totals.values[:, ~has_gap], rises[:, ~has_gap], atol=1e-6)
    np.testing.assert_allclose(totals.values.sum(axis=1), rises.sum(axis=1), rtol=1e-6)

    ahead = GENERAL.forecast(meter[:, : 24 * 29 + 6], horizon=18, totals=24).totals
    assert ahead.values[:, 0] == pytest.approx(rises[:, -1], rel=0.25)
    assert np.mean((ahead.lower[:, 0] <= rises[:, -1]) & (rises[:, -1] <= ahead.upper[:, 0])) >= 0.75


def test_days_are_local_ones_and_partial_ones_are_named():
    hours = pl.datetime_range(
        datetime(2025, 3, 28, 18), datetime(2025, 3, 31, 23), "1h", time_zone="Europe/Berlin", eager=True
    )
    result = GENERAL.impute(pl.DataFrame({"at": hours, "kwh": 1.5}), totals="1d")
    frame = result.to_frame()
    assert frame.columns == ["at", "steps", "kwh", "kwh_lower", "kwh_upper"]
    assert frame["at"].dt.to_string("%d %H:%M").to_list() == ["28 00:00", "29 00:00", "30 00:00", "31 00:00"]
    assert (frame["steps"].to_list(), frame["kwh"].to_list()) == ([6, 24, 23, 24], [9, 36, 34.5, 36])
    assert result.notes[-1].endswith("their steps: '2025-03-28T00:00:00+01:00'.")


def test_a_forecasts_week_has_its_readings_so_far_and_no_closed_hours():
    every = generated.shops(70).filter(shop="south")
    history = every.filter(pl.col("time") < generated.START + timedelta(65, hours=12)).drop("shop")
    result = GENERAL.forecast(history, horizon="108h", totals="1w")
    truth = every.filter(pl.col("time") >= generated.START + timedelta(63))["sales"].sum()
    ((start, steps, value, lower, upper),) = result.to_frame().rows()
    assert (start, steps) == (generated.START + timedelta(63), 168)
    assert lower <= truth <= upper
    assert (value, upper - lower) == (pytest.approx(truth, rel=0.02), pytest.approx(0, abs=0.08 * truth))
    assert not any("partial" in note for note in result.notes)


def test_a_gap_in_the_month_so_far_counts_as_usual_days():
    days = [date(2025, 1, 1) + timedelta(each) for each in range(110)]
    units = 100 + np.random.default_rng(0).normal(0, 3, 110)
    units[95:101] = np.nan
    result = GENERAL.forecast(pl.DataFrame({"day": days, "units": units}), horizon=10, totals="1mo")
    assert result.totals.values.rows() == [(date(2025, 4, 1), pytest.approx(3000, rel=0.02))]
    assert "gaps in the first period so far" in result.notes[0]


def test_a_period_with_a_gap_that_stays_empty_has_no_total():
    totals = GENERAL.impute(np.array([1, 2, np.nan, np.nan, 5, 6, 7, 8.5]), totals=4, max_gap=1).totals
    np.testing.assert_array_equal([totals.start, totals.values], [[0, 4], [np.nan, 26.5]])


@pytest.mark.parametrize(
    ("data", "period", "message"),
    [
        (np.ones(9), "1d", "an integer, since there are no dates"),
        (generated.weather(9), 24, "a period such as 1d"),
        (generated.weather(9), "30min", "at least the step, 1h"),
        (np.ones(9), "weekly", "or all, found 'weekly'"),
    ],
)
def test_a_period_that_does_not_fit_is_refused(data, period, message):
    with pytest.raises(InputError, match=message):
        GENERAL.impute(data, totals=period)
