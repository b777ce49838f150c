"""Gaps of hours to weeks, in one channel or in all at once."""

import numpy as np
import pytest

import gapcast
from gapcast.inference import job
from gapcast.series.gaps import interpolate
from tests.inference.test_hard_gaps import covered, daily, without

GENERAL = gapcast.load("general")


def wandering(steps, memory, rng, channels=1):
    """Autoregressive noise with a deviation of 1."""
    kernel = memory ** np.arange(300) * np.sqrt(1 - memory**2)
    return np.array([np.convolve(rng.normal(size=steps + 299), kernel, "valid") for _ in range(channels)]).T


def error(result, truth):
    return np.abs(result.values - truth)[~result.mask].mean()


def width(result):
    return (result.upper - result.lower)[~result.mask].mean()


def test_days_without_readings_get_the_suns_shape_and_none_of_it_at_night():
    steps = np.arange(1920)
    truth = (
        700 * np.maximum(np.sin(2 * np.pi * (steps / 96 - 0.25)), 0) * np.random.default_rng(0).normal(1, 0.05, 1920)
    )
    result = GENERAL.impute(without(truth, slice(1040, 1328)))
    assert error(result, truth) < 15
    assert result.values[truth == 0].max() < 3
    assert result.lower.min() == 0
    assert covered(result, truth) > 0.85


@pytest.mark.parametrize("length", [6, 24, 72])
def test_channels_that_agree_tell_nothing_when_all_are_out(length):
    rng = np.random.default_rng(length)
    truth = daily(8000, noise=0)[:, None] + 2 * wandering(8000, 0.9, rng) + rng.normal(0, 0.05, (8000, 4))
    is_out = np.arange(8000) % (6 * length + 5) < length
    shown = np.where(is_out[:, None], np.nan, truth)
    result = GENERAL.impute(shown, passes=0)
    assert covered(result, truth) == pytest.approx(0.9, abs=0.09)  # some fifty gaps, each of which errs as one
    assert width(result) < 5 * error(result, truth)
    assert error(result, truth) < np.abs(interpolate(shown) - truth)[is_out].mean()


def test_a_channel_that_is_out_alone_follows_the_one_that_is_read():
    rng = np.random.default_rng(0)
    truth = 2 * wandering(3000, 0.95, rng) * [1, -3] + rng.normal(0, 0.05, (3000, 2))
    shown = truth.copy()
    shown[1000:1300, 0] = shown[2000:2030] = np.nan
    result = GENERAL.impute(shown)
    assert np.abs(result.values - truth)[1000:1300, 0].mean() < 0.4
    assert 2 * (result.upper - result.lower)[1100:1200, 0].mean() < (result.upper - result.lower)[2010:2020, 0].mean()


def test_a_gap_of_two_weeks_has_its_weekends():
    is_weekend = np.arange(2400) // 24 % 7 >= 5
    truth = daily(2400, noise=0.3) - 8 * is_weekend
    assert error(GENERAL.impute(without(truth, slice(1000, 1336))), truth) < 0.5


def test_a_very_regular_series_is_filled_to_its_own_precision():
    truth = daily(2000, noise=0.005)
    result = GENERAL.impute(without(truth, slice(700, 900), slice(1500, 1505)))
    assert error(result, truth) < 0.015
    assert width(result) < 0.3


def test_an_outage_longer_than_a_block_has_its_season_throughout_and_in_stretches(monkeypatch):
    truth = daily(26_000, noise=0.3)
    shown = without(truth, slice(5000, 21_000))
    whole = GENERAL.impute(shown, passes=0)
    assert error(whole, truth) < 0.45
    assert covered(whole, truth) > 0.85
    monkeypatch.setattr(job, "PIECE_CELLS", 7000)
    np.testing.assert_allclose(GENERAL.impute(shown, passes=0).upper, whole.upper, rtol=1e-4)


@pytest.mark.parametrize("steps", [10, 40])
def test_a_gap_at_the_end_of_a_short_series_is_covered(steps):
    rng = np.random.default_rng(0)
    truth = wandering(steps, 0.95, rng, 600).T[..., None] - 10
    result = GENERAL.impute(np.where(np.arange(steps)[:, None] >= steps - 3, np.nan, truth), passes=0)
    assert covered(result, truth) == pytest.approx(0.9, abs=0.08)
    assert width(result) < 7 * error(result, truth)


def test_a_nightly_peak_far_above_the_rest_is_filled_to_its_height():
    rng = np.random.default_rng(0)
    is_peak = np.arange(3000) % 48 == 5
    truth = rng.normal(10, 1, 3000) + is_peak * rng.normal(500, 20, 3000)
    result = GENERAL.impute(without(truth, slice(1000, 1500), 2021, 2070))
    assert np.abs(result.values - truth)[is_peak].max() < 70
    assert np.abs(result.values - truth)[~is_peak].max() < 5
    assert covered(result, truth) > 0.8
    assert np.max(result.upper - result.lower) < 120
