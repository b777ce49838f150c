"""Gaps in bursts, after shifts of level, and longer than the window, for a general and a trained model."""

import numpy as np
import pytest

import gapcast

GENERAL = gapcast.load("general")


@pytest.fixture(params=["general", "trained"])
def impute(request, weather):
    if request.param == "general":
        return GENERAL.impute
    return lambda values, **options: weather.impute(values, channels=["temp"], **options)


def daily(steps, seed=0, noise=1.0):
    return 22 + 5 * np.sin(2 * np.pi * np.arange(steps) / 24) + np.random.default_rng(seed).normal(0, noise, steps)


def without(truth, *gaps):
    shown = truth.copy()
    shown[np.r_[gaps]] = np.nan
    return shown


def covered(result, truth):
    return ((result.lower <= truth) & (truth <= result.upper))[~result.mask].mean()


@pytest.mark.parametrize("height", [300, -2000, 1e8])
@pytest.mark.parametrize("odd", [slice(400, 410), slice(790, 800), slice(0, 10)], ids=["burst", "shift", "start"])
def test_a_gap_far_from_the_usual_level_is_filled_at_its_own(impute, height, odd):
    truth = daily(800)
    truth[odd] = height + np.random.default_rng(1).normal(0, 1, 10)
    result, gap = impute(without(truth, odd.start + 4, odd.start + 5, 200)), odd.start + 4
    assert result.values[gap] == pytest.approx(height, abs=3)
    assert result.lower[gap] < truth[gap] < result.upper[gap] < result.lower[gap] + 40
    assert result.upper[200] - result.lower[200] < 12


def test_a_noisy_burst_gets_a_band_as_wide_as_its_noise(impute):
    truth = daily(4000)
    truth[2000:2060] = np.random.default_rng(1).normal(5000, 300, 60)
    result = impute(without(truth, slice(2003, 2058, 3)))
    assert covered(result, truth) > 0.75
    assert np.mean((result.upper - result.lower)[~result.mask]) < 2500


def test_when_the_level_shifts_inside_a_gap_then_the_band_holds_both_levels(impute):
    truth = daily(800) + 1000 * (np.arange(800) >= 790)
    result = impute(without(truth, slice(788, 792)))
    assert covered(result, truth) == 1
    assert -50 < result.lower.min() < result.upper.max() < 1100


def test_a_lone_glitch_moves_no_fill_far(impute):
    truth = daily(800)
    shown = without(truth, 301, 330, 600)
    shown[300] = 65_535
    result = impute(shown)
    assert result.values[[301, 330, 600]] == pytest.approx(truth[[301, 330, 600]], abs=30)
    assert (result.upper - result.lower)[[330, 600]].max() < 15


@pytest.mark.parametrize("length", [64, 65, 96, 97, 400])
def test_a_long_gaps_band_covers_and_stays_within_the_readings_range(impute, length):
    truth = daily(1500)
    result = impute(without(truth, slice(500, 500 + length)))
    assert covered(result, truth) > 0.8
    assert truth.min() - 2 < result.lower.min() < result.upper.max() < truth.max() + 2


def test_a_long_gap_follows_the_level_on_either_side_with_a_band_to_match(impute):
    truth = daily(3000) + np.arange(3000) / 100
    result = impute(without(truth, slice(2000, 2600)))
    assert np.abs(result.values - truth)[2000:2600].mean() < 5
    assert covered(result, truth) > 0.8
    assert np.mean((result.upper - result.lower)[2000:2600]) < 2 * np.std(truth)


def test_after_the_last_reading_of_a_trend_the_band_keeps_opening():
    truth = daily(1500, noise=0.3) + np.arange(1500) / 10
    result = GENERAL.impute(without(truth, slice(1000, 1500)))
    assert covered(result, truth) > 0.8
    assert np.max(result.upper - result.lower) < 300


@pytest.mark.parametrize("passes", [0, 10])
def test_the_map_is_largest_where_least_is_known(impute, passes):
    walk = 22 + np.random.default_rng(0).normal(0, 0.2, 2000).cumsum()
    shown = without(walk, 100, slice(300, 312), slice(1000, 1400))
    result = impute(shown, passes=passes)
    single, short, edge, middle = result.uncertainty[[100, 306, 1000, 1200]]
    assert 0.05 < single < short < middle < 2 * np.std(walk)
    assert middle > 1.5 * edge
    assert middle > 0.8 * result.uncertainty.max()
    np.testing.assert_allclose(impute(shown, passes=passes, level=0.5).uncertainty, result.uncertainty, rtol=1e-4)


def test_the_map_is_about_the_size_of_the_error():
    truth = daily(3000)
    result = GENERAL.impute(without(truth, slice(5, 3000, 7)))
    assert np.std(((result.values - truth) / np.where(result.mask, 1, result.uncertainty))[5::7]) == pytest.approx(
        1, abs=0.25
    )


@pytest.mark.parametrize("level", [0.5, 0.8, 0.9])
@pytest.mark.parametrize("noise", ["normal", "laplace", "exponential"])
def test_bands_hold_their_level_for_noise_of_other_shapes(noise, level):
    rng = np.random.default_rng(0)
    truth = getattr(rng, noise)(size=(5000, 3)) - 20
    result = GENERAL.impute(np.where(rng.random(truth.shape) < 0.15, np.nan, truth), level=level, passes=0)
    assert covered(result, truth) == pytest.approx(level, abs=0.08)
    assert np.mean((result.upper - result.lower)[~result.mask]) < 1.3 * np.ptp(
        np.quantile(truth, [0.5 - level / 2, 0.5 + level / 2])
    )
