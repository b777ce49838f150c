"""What every interface inherits, asked through arrays."""

import numpy as np
import pytest

import gapcast
from gapcast.bundle.storage import general_bundle
from gapcast.errors import InputError
from gapcast.inference import job
from gapcast.inference.predictor import Predictor
from gapcast.inference.query import Query
from gapcast.series.series import Series
from tests import generated


def readings(steps, seed=5, missing=0.2):
    return generated.weather(steps, seed, missing).drop("time").to_numpy(writable=True)


@pytest.mark.parametrize("steps", [1, 3, 47, 48, 49, 500])
@pytest.mark.parametrize("passes", [0, 2, 10])
def test_observed_cells_come_back_exactly_and_the_rest_lie_in_their_band(weather, steps, passes):
    values = readings(steps)
    values[0] = 20, 540, np.nan, 230
    result, mask = weather.impute(values, passes=passes), ~np.isnan(values)
    np.testing.assert_array_equal(result.mask, mask)
    for field in (result.values, result.lower, result.upper):
        np.testing.assert_array_equal(field[mask], values[mask])
    assert (result.lower <= result.values).all()
    assert (result.values <= result.upper).all()
    assert np.isfinite(result.uncertainty).all()
    assert not result.uncertainty[mask].any()


def test_a_meter_far_outside_the_training_range_is_filled_on_its_own_scale(weather):
    meter = 1_000_000_000.25 + 40 * np.arange(30.0)
    holed = np.where(np.arange(30) == 15, np.nan, meter)
    result = weather.impute(holed, channels=["load"])
    np.testing.assert_array_equal(np.delete(result.values, 15), np.delete(meter, 15))
    assert abs(result.values[15] - meter[15]) < 80
    assert any("far outside the training range" in note for note in result.notes)


def test_a_constant_channel_stays_constant_and_an_unobserved_one_is_noted(weather):
    values = readings(48)
    values[:, 0] = np.nan
    result = weather.impute(values)
    np.testing.assert_allclose(result.values[:, 3], 230, atol=0.01)
    assert 10 < result.values[:, 0].min() < result.values[:, 0].max() < 35
    assert result.notes == ["In at least one series, 'temp' was never observed."]


def test_channels_go_by_name_in_any_order_and_case(weather):
    values = readings(60)
    whole = weather.impute(np.where([True, True, False, False], values, np.nan))
    np.testing.assert_allclose(
        weather.impute(values[:, [1, 0]], channels=["LOAD", "temp"]).values, whole.values[:, [1, 0]], rtol=1e-5
    )


def test_a_series_gets_the_same_answer_alone_and_among_others(weather):
    series = [readings(steps, seed=steps) for steps in (3, 48, 130, 48)]
    together = weather.impute(series)
    for index, each in enumerate(series):
        np.testing.assert_allclose(together.upper[index], weather.impute(each).upper, atol=1e-3)


def test_a_long_series_gets_the_same_answer_in_stretches(weather, monkeypatch):
    values = readings(1500)
    values[300:700, 0] = np.nan
    whole = weather.impute(values, max_gap=399, anomalies=True)
    monkeypatch.setattr(job, "PIECE_CELLS", 1000)
    pieces = weather.impute(values, max_gap=399, anomalies=True)
    for field in ("values", "lower", "uncertainty", "anomaly"):
        np.testing.assert_allclose(getattr(pieces, field), getattr(whole, field), atol=2e-3)


def test_a_series_of_200_000_steps_is_filled(weather):
    values = np.tile(readings(2400), (84, 1))[:200_000]
    filled = weather.impute(values, passes=0).values
    assert filled.shape == values.shape
    assert np.isfinite(filled).all()


def test_rainfall_is_never_negative_but_a_summer_temperature_may_be(weather):
    values = readings(200)
    values[:, 0] -= 30
    result = weather.impute(values, level=0.99)
    assert result.lower[:, 2].min() == 0
    assert result.values[~result.mask[:, 0], 0].mean() < 0


def test_a_series_that_holds_a_negative_lifts_its_floor(weather):
    assert weather.impute(np.array([-1, -1, np.nan, -1]), channels=["rain"]).lower[2] < 0


def test_a_gap_past_max_gap_stays_empty(weather):
    result = weather.impute(np.array([20, np.nan, 21, np.nan, np.nan, 22]), channels=["temp"], max_gap=1)
    assert np.isnan(result.values).tolist() == [False, False, False, True, True, False]


def test_a_gap_longer_than_the_window_gets_the_season_and_a_band_for_the_noise(weather):
    truth = readings(600, missing=0)
    values = truth.copy()
    values[100:500] = np.nan
    result = weather.impute(values)
    assert np.abs(result.values - truth)[100:500, 0].mean() < 1.5
    assert np.mean((result.lower <= truth)[150:450, 0] & (truth <= result.upper)[150:450, 0]) > 0.8
    assert np.mean((result.upper - result.lower)[150:450, 0]) < 8


def test_without_guides_a_gap_longer_than_the_window_gets_the_channels_spread_and_a_note(walks):
    truth = np.sin(np.arange(300.0))
    result = walks.impute(np.where(np.arange(300) // 100 == 1, np.nan, truth), channels=["x"])
    assert np.mean((result.lower <= truth)[110:190] & (truth <= result.upper)[110:190]) > 0.85
    assert np.max(result.upper - result.lower) < 3
    assert any("longer than the window" in note for note in result.notes)


def test_spikes_are_anomalies_and_normal_cells_seldom_are(weather):
    values = readings(1200)
    spikes = np.arange(50, 1200, 100)
    normal = weather.impute(values, anomalies=True).anomaly
    values[spikes, 0] = 22 + 5 * np.nanstd(values[:, 0])
    assert np.mean(normal[~np.isnan(normal)] > 0.99) < 0.02
    assert (weather.impute(values, anomalies=True).anomaly[spikes, 0] > 0.99).all()


def test_a_dead_series_does_not_fail_the_rest(weather):
    result = weather.impute([np.full((5, 4), np.nan), readings(9)])
    assert np.isnan(result.values[0]).all()
    assert np.isfinite(result.values[1]).all()
    with pytest.raises(InputError, match="at least one observed cell"):
        weather.impute(np.full((5, 4), np.nan))


def test_a_shorter_horizon_is_the_start_of_the_longer_one(shops):
    history = np.tile([np.nan] * 8 + [50.0] * 12 + [np.nan] * 4, 5)
    np.testing.assert_array_equal(shops.forecast(history, horizon=3).upper, shops.forecast(history).upper[:3])
    with pytest.raises(InputError, match="horizon: expected at most 24, found 25"):
        shops.forecast(history, horizon=25)


@pytest.mark.parametrize("history", [[7.0], [7.0] * 400, [1e12, np.nan, 2e12]], ids=["one step", "constant", "huge"])
def test_odd_histories_get_finite_forecasts_near_their_level(shops, plain, history):
    for model in (shops, plain):
        result = model.forecast(np.array(history))
        assert np.isfinite([result.lower, result.upper, result.existence]).all()
        assert np.median(result.values) == pytest.approx(np.nanmean(history), rel=0.5)


def test_a_query_that_is_part_of_a_job_gets_only_the_notes_on_its_own_series():
    predictor = Predictor.of(general_bundle("impute"), "cpu")
    columns = [[0.3, -1, np.nan, 2], [5, 5, np.nan, 5], [np.nan] * 4, [1.5, -2, np.nan, 4]]
    series = [Series(np.array(each)[:, None]) for each in columns]
    shared = predictor.start(Query("impute", series))
    for piece in shared.pieces():
        shared.finish([predictor.run(batch) for batch in shared.prepare(piece)])
    plain, steady, empty = (
        shared.notes.sentences(Query("impute", series[first:stop]), first) for first, stop in ((0, 1), (1, 2), (2, 4))
    )
    assert plain == []
    assert ["is the same at every reading" in note for note in steady] == [True]
    assert empty == ["1 series has no observed cell, so it was not answered: 0."]


@pytest.mark.parametrize("steps", [200, 900])
def test_a_constant_series_gets_the_same_forecast_alone_and_in_company(steps):
    values = np.full((steps, 1), 5.0)
    values[::30] = np.nan
    model = gapcast.load("parking")
    alone, together = (model.forecast(np.array([values] * count)) for count in (1, 3))
    np.testing.assert_allclose(together.upper[1], alone.upper[0], atol=2e-3)
    np.testing.assert_allclose(together.existence[1], alone.existence[0], atol=1e-4)
