from statistics import NormalDist

import numpy as np
import polars as pl
import pytest

import gapcast
from gapcast.errors import InputError
from tests import generated

GENERAL = gapcast.load("general")
ASKED = [0.005, 0.05, 0.2, 0.45, 0.5, 0.6, 0.95, 0.97, 0.995]
each_task = pytest.mark.parametrize("task", ["impute", "forecast"])


def assert_in_order(result):
    stacked = np.array([result.quantiles[each] for each in ASKED], float)
    assert (np.diff(stacked, axis=0) >= 0).all()
    np.testing.assert_array_equal(stacked[[1, 4, 6]], [result.lower, result.values, result.upper])


@each_task
def test_they_never_cross_and_agree_with_the_fields_for_every_kind(task):
    values = generated.weather(400).select(
        "temp", "rain", "volts", pl.col("load").fill_null(0).cum_sum(), on=pl.col("temp") > 22
    )
    values = np.where(np.arange(400)[:, None] % 9 == 4, np.nan, values.to_numpy().astype(float))
    result = getattr(GENERAL, task)(values, quantiles=ASKED, kinds={"3": "counter", "4": "state"})
    assert_in_order(result)
    assert result.quantiles["0.005"][:, 1].min() == 0
    assert set(np.unique(result.quantiles[0.2][:, 4])) <= {0, 1}


def test_so_it_is_for_trained_models(weather, shops):
    assert_in_order(weather.impute(generated.weather(200).drop("time").to_numpy(), quantiles=ASKED))
    assert_in_order(shops.forecast(generated.weather(200)["load"].to_numpy(), quantiles=ASKED))


@each_task
def test_they_are_the_quantiles_of_plain_noise(task):
    noise = np.random.default_rng(0).normal(-50, 1, (12, 600, 1))
    noise[:, ::10] = np.nan
    found = getattr(GENERAL, task)(noise, quantiles=[0.025, 0.2, 0.4, 0.9]).quantiles
    for share, cells in found.items():
        assert cells[:, ::10].mean() + 50 == pytest.approx(NormalDist().inv_cdf(share), rel=0.15, abs=0.05)


def test_a_skewed_series_mean_is_above_its_median():
    result = GENERAL.forecast(np.random.default_rng(0).lognormal(0, 0.7, (12, 500, 1)))
    assert (result.values.mean(), result.mean.mean()) == pytest.approx((1, np.exp(0.7**2 / 2)), rel=0.08)


def test_a_table_gets_a_column_for_each_and_readings_are_their_own_quantiles():
    frame = generated.weather(100).select("time", "temp")
    answer = GENERAL.impute(frame, quantiles=[0.9, 0.1]).to_frame()
    assert answer.columns[-2:] == ["temp_q0.1", "temp_q0.9"]
    assert answer.filter("temp_observed")["temp_q0.1"].to_list() == frame["temp"].drop_nulls().to_list()


def test_one_outside_the_range_is_refused():
    with pytest.raises(InputError, match=r"quantiles\[1\]: .*0.995"):
        GENERAL.forecast([1, 2, 3], quantiles=[0.5, 1])
