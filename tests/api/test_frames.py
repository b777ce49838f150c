"""Tables in and out, in process."""

import pickle
import shutil
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

import gapcast
from gapcast.errors import InputError
from tests import generated


def test_the_public_names_are_these():
    assert gapcast.__all__ == [
        "Classification",
        "Client",
        "Forecast",
        "GapcastError",
        "Imputation",
        "Model",
        "load",
        "train",
    ]
    assert all(callable(getattr(gapcast, name)) for name in gapcast.__all__)


def test_every_row_keeps_its_stamp_reading_and_other_columns_and_absent_steps_get_one(weather):
    stamps = [datetime(2025, 1, 1, 3, 2), datetime(2025, 1, 1), datetime(2025, 1, 1), datetime(2025, 1, 1, 1)]
    frame = pl.DataFrame({"remark": ["d", "a", "b", "c"], "TEMP": [25, 20, 22, None], "Time": stamps})
    answer = weather.impute(frame).to_frame()
    assert answer.columns == ["remark", "TEMP", "TEMP_observed", "TEMP_uncertainty", "TEMP_lower", "TEMP_upper", "Time"]
    assert answer["remark"].to_list() == ["a", "b", "c", None, "d"]
    assert answer["Time"].to_list() == [*stamps[1:], datetime(2025, 1, 1, 2), stamps[0]]
    assert answer.filter("TEMP_observed")["TEMP"].to_list() == [20, 22, 25]
    assert answer["TEMP"].is_between(15, 30).all()


def test_pandas_in_gives_pandas_out_with_its_index_and_zone(weather):
    index = pd.date_range("2025-03-29 22:00", periods=8, freq="h", tz="Europe/Berlin", name="when")
    frame = pd.DataFrame({"temp": np.arange(8.0) + 20, "remark": list("abcdefgh")}, index).drop(index[4])
    result = weather.impute(frame)
    pd.testing.assert_index_equal(result.values.index, index, check_freq=False)
    assert list(result.values) == ["temp", "remark"]
    assert result.mask["temp"].tolist() == [True] * 4 + [False] + [True] * 3
    pd.testing.assert_series_equal(weather.impute(frame["temp"]).lower, result.lower["temp"])


def test_a_frame_without_time_keeps_its_own_index(weather):
    frame = pd.DataFrame({"temp": [20, None, 22]}, index=[7, 3, 5])
    assert weather.impute(frame).values.index.tolist() == [7, 3, 5]


def test_arrays_polars_and_pandas_give_the_same_numbers(weather):
    frame = generated.weather(100, seed=3)
    from_array = weather.impute(frame.drop("time").to_numpy())
    np.testing.assert_array_equal(weather.impute(frame).upper.drop("time").to_numpy(), from_array.upper)
    np.testing.assert_array_equal(weather.impute(frame.to_pandas()).upper.drop(columns="time"), from_array.upper)
    assert from_array.to_frame().equals(weather.impute(frame).to_frame().drop("time"))


@pytest.mark.parametrize(
    ("stamps", "following"),
    [
        (pd.bdate_range("2025-06-02", "2025-06-13"), ["2025-06-16", "2025-06-17"]),
        (pd.date_range("2025-01-05", periods=5, freq="W"), ["2025-02-09", "2025-02-16"]),
        (pd.date_range("2024-09-01", periods=5, freq="MS"), ["2025-02-01", "2025-03-01"]),
        (pd.date_range("2024-09-30", periods=5, freq="ME"), ["2025-02-28", "2025-03-31"]),
        (pd.period_range("2024-09", periods=5, freq="M"), ["2025-02-01", "2025-03-01"]),
        (
            pd.date_range("2025-03-25", "2025-03-29", tz="Europe/Berlin"),
            ["2025-03-30T00:00+01:00", "2025-03-31T00:00+02:00"],
        ),
        (
            pd.date_range("2025-10-25 22:00", periods=4, freq="h", tz="Europe/Berlin"),
            ["2025-10-26T02:00+02:00", "2025-10-26T02:00+01:00"],
        ),
        (
            pd.date_range("2025-01-01", periods=3, freq="h", tz="+05:30"),
            ["2025-01-01T03:00+05:30", "2025-01-01T04:00+05:30"],
        ),
    ],
    ids=["business days", "weeks", "month starts", "month ends", "periods", "spring", "autumn", "offset"],
)
def test_a_forecast_continues_the_calendar_in_the_inputs_zone(plain, stamps, following):
    found = plain.forecast(pd.DataFrame({"temp": 20.0}, stamps), horizon=2).values.index
    assert [pd.Timestamp(each).isoformat() for each in found] == [pd.Timestamp(each).isoformat() for each in following]


def test_a_weekend_is_not_a_gap_on_business_days_and_dates_stay_dates(plain):
    days = [day for ahead in range(12) if (day := date(2025, 6, 2) + timedelta(ahead)).weekday() < 5]
    assert plain.impute(pl.DataFrame({"day": days, "temp": 20.0})).values["day"].to_list() == days


def test_a_silent_sensor_is_forecast_from_the_files_end_and_a_dead_one_fails_nothing(shops):
    frame = generated.shops(seed=2).filter((pl.col("shop") != "south") | (pl.col("time") < datetime(2025, 6, 25)))
    frame = frame.with_columns(sales=pl.when(pl.col("shop") != "north").then("sales"))
    result = shops.forecast(frame, now=datetime(2025, 7, 28, 7))
    answer = {name: rows for (name,), rows in result.to_frame().group_by("shop")}
    assert {rows["time"][0] for rows in answer.values()} == {datetime(2025, 7, 28, 8)}
    assert answer["007"]["sales_existence"][:12].min() > 0.8
    assert answer["south"]["sales_existence"].max() < 0.2
    assert answer["south"]["sales"].is_between(100, 600).all()
    assert answer["north"]["sales"].is_null().all()
    assert any("'north'" in note for note in result.notes)
    assert shops.forecast(frame).values["time"].min() == frame["time"].max() + timedelta(hours=1)
    assert shops.forecast(frame, now="each").values["time"].min() == datetime(2025, 6, 24, 20)


def test_classes_come_a_row_a_series_or_a_row_a_window(walks):
    frame = generated.walks(4, seed=2)
    result = walks.classify(frame)
    assert result.to_frame().columns == ["walk", "label", "p_fast", "p_slow", "stale"]
    assert result.label.rows() == [("000", "fast"), ("001", "slow"), ("002", "slow"), ("003", "fast")]
    assert result.probabilities.columns == ["walk", "fast", "slow"]
    assert walks.classify(frame.drop("walk", "step")).to_frame().columns[:3] == ["start", "end", "label"]
    assert walks.classify(frame.filter(walk="000").select("x", "y").to_numpy()).label == "fast"


def test_a_column_is_never_overwritten_by_an_answers(weather):
    with pytest.raises(InputError, match="'temp_lower'"):
        weather.impute(pl.DataFrame({"temp": [1.0], "temp_lower": [0.0]})).to_frame()


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (np.ones((5, 3)), {}, "expected steps × 4 channels, found shape"),
        (np.full((1, 4), np.inf), {}, "expected finite numbers"),
        (np.ones((5, 4)), {"time": "t"}, "an array has no columns"),
        ({"temp": [1]}, {}, "expected a table, or an array"),
        (pl.DataFrame({"other": [1]}), {}, "at least one of the model's channels"),
        (pd.DataFrame({"temp": [1.0, "x", 3]}), {}, "row 2, column 'temp': expected a number, found 'x'"),
    ],
)
def test_wrong_input_is_refused_in_words(weather, data, options, message):
    with pytest.raises(InputError, match=message):
        weather.impute(data, **options)


def test_a_pickled_model_needs_no_folder(bundles, tmp_path):
    model, frame = gapcast.load(shutil.copytree(bundles / "weather", tmp_path / "gone")), generated.weather(50)
    shutil.rmtree(tmp_path / "gone")
    copy, general = pickle.loads(pickle.dumps([model, gapcast.load("general")]))
    assert copy.impute(frame).values.equals(model.impute(frame).values)
    assert general.forecast([1, 2, 3], horizon=2).values.shape == (2,)


@pytest.mark.parametrize(
    ("now", "first"), [("12:00:00", "12:01:47"), ("12:01:46", "12:01:47"), ("12:01:47", "12:06:47"), (None, "12:01:47")]
)
def test_a_forecast_begins_on_the_first_step_after_now(plain, now, first):
    frame = pd.DataFrame({"temp": np.arange(12.0)}, pd.date_range(end="2025-06-02 11:56:47", periods=12, freq="5min"))
    result = plain.forecast(frame, now=now and f"2025-06-02T{now}")
    assert result.values.index[0] == pd.Timestamp(f"2025-06-02 {first}")


def test_when_the_latest_reading_is_early_for_its_step_then_all_series_still_end_together(plain):
    stamps = [*generated.hours(5), generated.START + timedelta(hours=4, minutes=58), *generated.hours(3)]
    frame = pl.DataFrame({"id": ["a"] * 6 + ["b"] * 3, "time": stamps, "temp": np.arange(9.0)})
    assert plain.forecast(frame, id="id", horizon=1).values["time"].dt.hour().to_list() == [6, 6]


def test_pandas_na_in_a_known_input_is_an_unknown_entry():
    model, readings = gapcast.load("general"), np.arange(40.0) % 7
    ours, plain = (
        model.forecast(readings, horizon=2, known={"price": entries}).values
        for entries in (pd.array([1, None, 3] * 14, "Int64"), [1, None, 3] * 14)
    )
    np.testing.assert_array_equal(ours, plain)
