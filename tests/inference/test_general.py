"""The shipped general models, on series that they were not trained on."""

import numpy as np
import polars as pl
import pytest

import gapcast
from gapcast.errors import InputError
from gapcast.evaluation.baselines import linear_fill, seasonal_forecast
from gapcast.inference import job
from tests import generated
from tests.serving import gapcast_command

GENERAL = gapcast.load("general")


def holed(steps=1500, seed=1):
    truth = generated.weather(steps, seed, missing=0).select("temp", "load").to_numpy()
    return truth, np.where(np.random.default_rng(seed).random(truth.shape) < 0.15, np.nan, truth)


def test_four_steps_with_no_model_and_no_channels_are_filled(shipped):
    answer = shipped.post("/impute", json={"series": [{"values": [1, 2, None, 4]}]}).json()
    assert (answer["model"], answer["channels"]) == ("general-impute", ["0"])
    assert answer["series"][0]["values"] == [1, 2, pytest.approx(3, abs=0.25), 4]


def test_it_learns_from_the_request_that_two_channels_move_together_and_its_intervals_cover():
    truth, shown = holed()
    result, gaps = GENERAL.impute(shown), np.isnan(shown)
    ours, linear = (np.abs(each - truth)[gaps].mean() for each in (result.values, linear_fill(shown, np.zeros(2))))
    assert ours < 0.5 * linear
    assert ((result.lower <= truth) & (truth <= result.upper))[gaps].mean() == pytest.approx(0.9, abs=0.065)


@pytest.mark.parametrize("task", ["impute", "forecast"])
def test_units_do_not_matter(task):
    shown = holed(400)[1] + 1e6 * (task == "forecast")  # near 0, a forecast's logarithms know how near
    plain, other = (getattr(GENERAL, task)(each).values for each in (shown, 1e9 + shown / 8))
    np.testing.assert_allclose((other - 1e9) * 8, plain, rtol=0, atol=0.02)


@pytest.mark.parametrize("task", ["impute", "forecast"])
def test_a_series_gets_the_same_answer_alone_and_among_others(task):
    series = [holed(steps, seed)[1] for seed, steps in enumerate([300, 40, 300, 1, 300])]
    for each, together in zip(series, getattr(GENERAL, task)(series).upper, strict=True):
        np.testing.assert_allclose(getattr(GENERAL, task)(each).upper, together, rtol=1e-4)


def test_a_long_series_gets_the_same_answer_in_stretches(monkeypatch):
    _, shown = holed(13_000)
    whole = GENERAL.impute(shown, passes=0)
    monkeypatch.setattr(job, "PIECE_CELLS", 5000)
    np.testing.assert_allclose(GENERAL.impute(shown, passes=0).upper, whole.upper, rtol=1e-4)


@pytest.mark.parametrize("task", ["impute", "forecast"])
def test_a_never_observed_channel_stays_null_a_constant_stays_and_a_count_is_not_negative(task):
    counts = np.random.default_rng(0).poisson(0.4, 200)
    values = np.stack([np.full(200, np.nan), np.full(200, 7.0), counts], axis=1)
    values[::9] = np.nan
    result = getattr(GENERAL, task)(values)
    assert np.isnan(result.values[:, 0]).all()
    np.testing.assert_allclose(result.values[:, 1], 7, atol=0.01)
    assert result.lower[:, 2].min() == 0


def test_a_forecast_finds_the_week_and_the_opening_hours():
    shop = generated.shops().filter(shop="south").upsample("time", every="1h")["sales"].to_numpy().astype(float)
    history, future = shop[:-168, None], shop[-168:, None]
    result, (seasonal, _) = GENERAL.forecast(history, horizon=168), seasonal_forecast(history, 24, 168, np.zeros(1))
    assert np.nanmean(np.abs(result.values - future)) < 0.7 * np.nanmean(np.abs(seasonal - future))
    assert np.mean((result.existence > 0.5) == ~np.isnan(future)) > 0.97


def test_the_horizon_is_24_by_default_and_at_most_1024():
    assert [len(GENERAL.forecast([1, 2, 3], horizon=each).values) for each in (None, 1024)] == [24, 1024]
    with pytest.raises(InputError, match="at most 1024"):
        GENERAL.forecast([1, 2, 3], horizon=1025)


@pytest.mark.parametrize("task", ["impute", "forecast"])
def test_the_command_the_client_and_python_agree_on_a_file(task, shipped, tmp_path):
    generated.shops(21).write_csv(tmp_path / "shops.csv")
    done = gapcast_command(task, "general", tmp_path / "shops.csv", "--id", "shop", "--out", tmp_path / "out.parquet")
    assert done.returncode == 0, done.stderr
    written = pl.read_parquet(tmp_path / "out.parquet")["sales_upper"]
    for model in (GENERAL, gapcast.Client(str(shipped.base_url)).model("general")):
        np.testing.assert_allclose(
            getattr(model, task)(tmp_path / "shops.csv", id="shop").upper["sales"], written, rtol=1e-4
        )


@pytest.mark.parametrize(("task", "options"), [("impute", {"anomalies": True}), ("forecast", {})])
@pytest.mark.parametrize("steps", [9, 300])
def test_json_has_every_field_of_several_channels_and_series(shipped, task, options, steps):
    series = [holed(steps, seed)[1] for seed in (1, 2)]
    body = {"series": [{"values": np.where(np.isnan(each), None, each).tolist()} for each in series], **options}
    answer, result = shipped.post(f"/{task}", json=body).json()["series"][1], getattr(GENERAL, task)(series, **options)
    for field in answer.keys() - {"id", "kinds", "bounds", "faults"}:
        np.testing.assert_allclose(np.array(answer[field], float), getattr(result, field)[1], rtol=1e-4, atol=1e-3)
