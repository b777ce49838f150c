"""Counters, angles and states, on the general models and on trained ones."""

import numpy as np
import polars as pl
import pytest

import gapcast
from gapcast.errors import InputError
from gapcast.inference import job
from tests import generated
from tests.inference.test_hard_gaps import covered, without

GENERAL = gapcast.load("general")


def meter(steps=600, seed=0):
    use = (1.05 + np.sin(2 * np.pi * np.arange(steps) / 24)) * np.random.default_rng(seed).gamma(20, 0.05, steps)
    return (48_000 + use.cumsum()).round(2)


def wind(steps=600, seed=0):
    swing = 25 * np.sin(2 * np.pi * np.arange(steps) / 24)
    return (swing + np.random.default_rng(seed).normal(0, 5, steps)).round() % 360


def site(steps, seed):
    is_on = np.arange(steps) % 24 < 9
    return pl.DataFrame(
        {"time": generated.hours(steps), "kwh": meter(steps, seed), "dir": wind(steps, seed), "pump": is_on}
    )


def turn(angles, others):
    return np.abs((angles - others + 180) % 360 - 180)


def on_arc(result, truth):
    return (truth - result.lower) % 360 <= (result.upper - result.lower) % 360


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kinds")
    brief = {"config": {"fit": {"steps": 120}}, "quiet": True, "bounds": {"kwh": (None, 1e6)}}
    return {
        "impute": gapcast.train("impute", site(1500, 1), out=folder / "impute", window=48, **brief),
        "forecast": gapcast.train("forecast", site(1500, 1), out=folder / "forecast", model="timeflies", **brief),
    }


@pytest.fixture(params=["general", "trained"])
def ask(request, trained):
    def answer(task, values, channel, **options):
        model = GENERAL if request.param == "general" else trained[task]
        return getattr(model, task)(values, channels=[channel], **options)

    return answer


def test_a_bundle_remembers_kinds_and_bounds_and_shows_only_the_users_channels(trained):
    card = trained["impute"].card
    assert card.channels == ["kwh", "dir", "pump"]
    assert card.kinds == {"kwh": "counter", "dir": "angle", "pump": "state"}
    assert card.bounds == {"kwh": (None, 1e6)}
    with pytest.raises(InputError, match="trained on the increments of 'kwh'"):
        trained["impute"].impute(meter(), channels=["kwh"], kinds={"kwh": "number"})


def test_a_counter_rises_from_one_reading_to_the_next_with_the_days_shape(ask):
    truth = meter()
    shown = without(truth, slice(5), slice(100, 130), 200, slice(300, 380), slice(590, 600))
    result = ask("impute", shown, "kwh")
    for field in (result.values, result.lower, result.upper):
        assert np.diff(field).min() >= 0
        np.testing.assert_array_equal(field[result.mask], truth[result.mask])
    assert np.abs(result.values - truth)[~result.mask].mean() < 1
    assert covered(result, truth) > 0.75
    assert np.max(result.upper - result.lower) < 12


def test_a_counters_forecast_starts_at_its_last_reading_and_keeps_its_pace(ask):
    truth = meter(624)
    result = ask("forecast", without(truth[:600], slice(3, 600, 7)), "kwh", horizon=24)
    assert np.diff([truth[599], *result.lower]).min() >= 0
    assert np.abs(result.values - truth[600:]).max() < 3
    assert result.lower[-1] < truth[-1] < result.upper[-1] < result.lower[-1] + 12


def test_a_counter_that_is_reset_in_a_gap_falls_once():
    truth = meter() - 48_000
    truth[310:] -= truth[310]
    result = GENERAL.impute(without(truth, slice(300, 320)))
    assert np.count_nonzero(np.diff(result.values) < 0) == 1
    assert np.median(np.abs(result.values - truth)[300:320]) < 1
    assert covered(result, truth) > 0.8


def test_a_counter_that_is_read_every_few_steps_is_filled():
    truth = meter()
    result = GENERAL.impute(np.where(np.arange(600) % 3, np.nan, truth))
    assert np.diff(result.values).min() >= 0
    assert np.abs(result.values - truth).max() < 1.5


@pytest.mark.parametrize("length", [300, 2500])
def test_a_counters_gap_is_summed_whole_across_stretches(monkeypatch, length):
    shown = without(meter(7000), slice(2900, 2900 + length))
    whole = GENERAL.impute(shown, passes=0)
    monkeypatch.setattr(job, "PIECE_CELLS", 1000)
    assert np.diff(whole.values).min() >= 0
    np.testing.assert_allclose(GENERAL.impute(shown, passes=0).upper, whole.upper, atol=0.01)


def test_north_is_not_averaged_to_south(ask):
    truth = wind(624)
    filled = ask("impute", without(truth[:600], slice(3, 600, 7), slice(200, 230)), "dir")
    future = ask("forecast", truth[:600], "dir", horizon=24)
    for result, true, cells in ((filled, truth[:600], ~filled.mask), (future, truth[600:], slice(None))):
        assert turn(result.values, true)[cells].mean() < 7
        assert 0 <= result.values.min() <= result.values.max() < 360
        assert on_arc(result, true)[cells].mean() > 0.78
        assert ((result.upper - result.lower) % 360)[cells].mean() < 40
        assert (result.lower > result.upper).any()


def test_an_angle_from_minus_180_is_answered_so():
    truth = wind() - 180
    result = GENERAL.impute(without(truth, slice(3, 600, 7)), kinds={"0": "angle"})
    assert -180 <= result.values.min() <= result.values.max() <= 180
    assert turn(result.values, truth).max() < 25


def test_a_state_is_one_of_its_values_with_a_probability(ask):
    truth = np.where(np.arange(624) % 24 < 9, 1.0, 0.0)
    filled = ask("impute", without(truth[:600], slice(3, 600, 7), slice(200, 230)), "pump", kinds="pump=state")
    future = ask("forecast", truth[:600], "pump", horizon=24, kinds="pump=state")
    for result, true in ((filled, truth[:600]), (future, truth[600:])):
        assert set(np.unique([result.values, result.lower, result.upper])) == {0, 1}
        assert np.mean(result.values == true) > 0.95
        assert np.mean((result.mean - true) ** 2) < 0.03


def test_a_state_may_have_any_two_values_and_no_third():
    values = np.array([10, 10, np.nan, 10, 30, 30, np.nan, 30])
    assert GENERAL.impute(values, kinds="0=state").values.tolist() == [10] * 4 + [30] * 4
    with pytest.raises(InputError, match=r"a state has two values, and '0' has 10.0, 20.0, 30.0"):
        GENERAL.impute(np.append(values, 20), kinds="0=state")


def test_a_model_that_was_trained_on_plain_numbers_still_keeps_a_kind_that_is_given(weather, shops):
    counter = weather.impute(without(meter() - 47_700, slice(100, 130)), channels=["load"], kinds="load=counter")
    assert np.diff(counter.values).min() >= 0
    angle = weather.impute(without(wind(), slice(3, 600, 7)), channels=["temp"], kinds="temp=angle")
    assert turn(angle.values, wind()).max() < 30
    assert np.diff([meter()[-1], *shops.forecast(meter(), kinds="sales=counter").lower]).min() >= 0


def test_each_series_has_its_own_kinds_and_a_note_names_the_option():
    lines = [without(each, slice(100, 110)) for each in (meter(), wind(), np.sin(np.arange(600.0)))]
    together = GENERAL.impute(lines)
    for line, upper in zip(lines, together.upper, strict=True):
        np.testing.assert_allclose(upper, GENERAL.impute(line).upper, rtol=1e-4, atol=1e-4)
    assert ["--kinds NAME=number" in note for note in together.notes] == [True, True]
    assert GENERAL.impute(lines[0], kinds="0=counter").notes == []
    assert turn(GENERAL.impute(lines[1], kinds="0=number").values, wind()).max() > 30
