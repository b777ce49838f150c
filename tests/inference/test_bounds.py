import numpy as np
import pytest

import gapcast
from gapcast.errors import InputError
from tests.inference.test_hard_gaps import daily, without

GENERAL = gapcast.load("general")


def test_stock_that_runs_out_stops_at_0_with_a_note_and_can_be_let_through():
    stock = np.arange(930.0, 59, -30)
    result = GENERAL.forecast(stock)
    assert result.lower.min() == result.values.min() == 0
    assert "--bounds NAME=:" in result.notes[0]
    unbounded = GENERAL.forecast(stock, bounds="0=:")
    assert (unbounded.values.min() < -100, unbounded.notes) == (True, [])


@pytest.mark.parametrize("decimals", [0, 1])
def test_a_temperature_that_falls_all_autumn_may_show_frost(decimals):
    autumn = (np.linspace(24, 2, 120) + np.random.default_rng(0).normal(0, 1, 120)).clip(0.4).round(decimals)
    assert GENERAL.forecast(autumn, horizon=30).lower.min() < 0


def test_humidity_stops_at_100():
    humidity = np.minimum(3 * daily(600) + 25, 100).round(1)
    assert GENERAL.impute(without(humidity, slice(2, 600, 5))).upper.max() == 100
    assert GENERAL.forecast(humidity).upper.max() == 100


@pytest.mark.parametrize("name", ["general", "weather"])
def test_no_estimate_passes_the_bounds_that_are_given_and_a_reading_comes_back_as_sent(name, weather):
    model, truth = weather if name == "weather" else GENERAL, daily(300)
    result = model.impute(without(truth, slice(2, 300, 5)), channels=["temp"], bounds={"Temp": (20, 24)})
    fields = np.array([result.values, result.lower, result.upper])
    assert (fields[:, ~result.mask].min(), fields[:, ~result.mask].max()) == (20, 24)
    np.testing.assert_array_equal(result.values[result.mask], truth[result.mask])
    assert any("outside the bounds" in note for note in result.notes)


def test_non_negative_is_short_for_a_floor_at_0():
    shown = without(daily(300) - 22, slice(2, 300, 5))
    short, long = (GENERAL.impute(shown, **each).lower for each in ({"non_negative": "0"}, {"bounds": "0=0:"}))
    np.testing.assert_array_equal(short, long)
    assert short[2::5].min() == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": "x=0:1"}, "bounds: expected one of 'a', found 'x'"),
        ({"bounds": "a=5:1"}, "bounds.a: expected the lower bound first"),
        ({"bounds": "a=5"}, "bounds.a: expected LOW:HIGH"),
        ({"bounds": {"a": [0, float("nan")]}}, r"bounds.a\[1\]"),
        ({"kinds": "a"}, "kinds: expected NAME=SETTING"),
        ({"kinds": "a=meter"}, "kinds.a: Input should be 'number', 'counter', 'angle' or 'state'"),
        ({"kinds": "a=angle", "bounds": "a=0:90"}, "takes none"),
    ],
)
def test_a_mistake_is_refused_by_name(options, message):
    with pytest.raises(InputError, match=message):
        GENERAL.impute([1, np.nan, 3], channels=["a"], **options)


def test_a_name_may_hold_a_comma():
    result = GENERAL.impute([[1, 1], [np.nan, np.nan], [3, 3]], channels=["Temp, C", "b"], bounds="b=:1.5,Temp, C=2.5:")
    assert result.values[1].tolist() == [2.5, 1.5]
