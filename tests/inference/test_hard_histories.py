"""Histories with glitches, old regimes, channels that differ, or nothing to go by."""

import numpy as np
import pytest

import gapcast
from gapcast.bundle.storage import Bundle

GENERAL = gapcast.load("general")


def cycle(steps, period=24, seed=0):
    return 50 + 10 * np.sin(2 * np.pi * np.arange(steps) / period) + np.random.default_rng(seed).normal(0, 0.5, steps)


@pytest.fixture(params=["general", "trained"])
def model(request, shops):
    return GENERAL if request.param == "general" else shops


def assert_as_good(model, odd, clean, truth):
    found, usual = (model.forecast(each, horizon=24) for each in (odd, clean))
    assert np.abs(found.values - truth).mean() < 1.3 * np.abs(usual.values - truth).mean()
    assert np.mean(found.upper - found.lower) == pytest.approx(np.mean(usual.upper - usual.lower), rel=0.3)
    np.testing.assert_allclose(found.existence, usual.existence, atol=0.05)
    return found.notes


@pytest.mark.parametrize("size", [300, 65_535, -9999])
@pytest.mark.parametrize("at", [[200], [468], [478], [300, 301, 302], [170, 420]], ids=str)
def test_a_glitch_does_not_change_a_forecast(model, at, size):
    clean, truth = np.split(cycle(504), [480])
    odd = clean.copy()
    odd[at] = size
    assert "rare, extreme readings" in assert_as_good(model, odd, clean, truth)[0]


def test_nor_do_many_that_are_wild_or_one_in_a_short_or_a_flat_history():
    clean, truth = np.split(cycle(504), [480])
    assert_as_good(GENERAL, np.where(np.isin(np.arange(480), [7, 90, 133, 301, 420, 431]), 9999, clean), clean, truth)
    for history in ([10, 12, 11, 5000, 13, 12, 11, 12, 10], [11] * 40 + [5000] + [11] * 40):
        result = GENERAL.forecast(history, horizon=3)
        assert 5 < result.lower.min() < result.upper.max() < 20


@pytest.mark.parametrize(("level", "noise"), [(1000, 100), (50, 500), (-400, 1)])
@pytest.mark.parametrize("since", [240, 2400])
def test_a_regime_that_has_ended_does_not_change_a_forecast(model, level, noise, since):
    clean, truth = np.split(cycle(since + 24), [since])
    assert_as_good(model, np.append(np.random.default_rng(1).normal(level, noise, 900), clean), clean, truth)


def test_peaks_that_recur_are_no_glitches_and_quiet_spells_no_new_regime():
    peaks = cycle(24 * 20) + 500 * (np.arange(24 * 20) % 48 == 12)
    assert GENERAL.forecast(peaks).values[12] > 400
    spells = np.where(np.arange(1200) % 300 < 180, 10 * cycle(1200), cycle(1200) / 10)
    assert GENERAL.forecast(spells).notes == []


def test_a_shift_that_goes_on_to_the_end_is_no_glitch():
    result = GENERAL.forecast(cycle(480) + 500 * (np.arange(480) >= 470), horizon=2)
    assert result.values.min() > 400


def test_each_channel_is_forecast_with_its_own_period_as_if_alone():
    history, truth = np.split(np.stack([cycle(724, 24), cycle(724, 35, seed=1), cycle(724, 24, seed=2)], 1), [700])
    together = GENERAL.forecast(history).values
    assert np.abs(together - truth).mean(axis=0).max() < 0.8
    np.testing.assert_allclose(together.T, [GENERAL.forecast(each).values for each in history.T], rtol=1e-4)


def test_each_channel_is_filled_with_its_own_period():
    truth = np.stack([cycle(900, 24), cycle(900, 35, seed=1)], 1)
    shown = np.where((np.arange(900)[:, None] - [400, 600]) // 30 == 0, np.nan, truth)
    assert (np.abs(GENERAL.impute(shown).values - truth).sum(axis=0) / 30).max() < 1.5


@pytest.mark.parametrize("size", [9000, 0.003, -75])
@pytest.mark.parametrize("count", [1, 3])
def test_equal_readings_get_a_band_on_the_scale_of_their_size_and_a_note(size, count):
    for result in (GENERAL.forecast([size] * count, horizon=12), GENERAL.impute([size] * count + [np.nan])):
        assert result.values[-1] == size
        assert 0.3 < (result.upper[-1] - result.lower[-1]) / abs(size) < 2
        assert "the same at every reading" in result.notes[0]


def test_the_longer_a_channel_has_been_constant_the_narrower_its_band():
    result = GENERAL.forecast([230] * 500)
    assert 228 < result.lower.min() < 230 < result.upper.max() < 232


def test_a_channel_that_fell_silent_keeps_its_season_and_gets_its_whole_spread(shops, bundles):
    deviation = Bundle.read(bundles / "shops").manifest.channels[0].deviation
    history = np.append(cycle(480), np.full(24 * 40, np.nan))
    result = shops.forecast(history)
    assert result.values == pytest.approx(cycle(24), abs=2)
    assert np.mean(result.upper - result.values) == pytest.approx(1.645 * deviation, rel=0.05)


def test_on_a_general_model_its_spread_is_its_own_even_beside_a_live_channel():
    silent = np.append(cycle(480), np.full(24 * 200, np.nan))
    result = GENERAL.forecast(np.stack([silent, cycle(len(silent))], axis=1))
    assert np.mean((result.upper - result.values)[:, 0]) == pytest.approx(1.645 * np.nanstd(silent), rel=0.05)
    assert result.values[:, 0].mean() == pytest.approx(50, abs=1)
    assert result.values[:, 1] == pytest.approx(cycle(24), abs=2)


def test_a_forecasts_band_follows_its_level(model):
    narrow, wide = (model.forecast(cycle(480), level=level) for level in (0.5, 0.95))
    assert 2 < np.mean((wide.upper - wide.lower) / (narrow.upper - narrow.lower)) < 5
