import numpy as np
import pytest

import gapcast
from gapcast.bundle.storage import Bundle
from gapcast.errors import InputError
from tests import generated

BRIEF = {"config": {"fit": {"steps": 30}}, "quiet": True}


@pytest.mark.parametrize(
    ("task", "data", "options"),
    [("impute", generated.weather(720), {}), ("forecast", generated.shops(30), {"id": "shop"})],
)
def test_a_few_steps_from_the_general_model_beat_the_baseline_on_the_datas_own_channels(task, data, options, tmp_path):
    card = gapcast.train(task, data, out=tmp_path / "tuned", start="general", **BRIEF, **options).card
    assert (card.channels[0], card.freq) == (data.columns[1 + len(options)], "1h")
    assert card.scores["mae"].model < 0.85 * card.scores["mae"].baseline


def test_when_tuning_only_does_harm_then_the_weights_that_it_began_with_are_kept(bundles, weather, tmp_path):
    data, ruinous = (
        generated.weather(600, seed=3).select("time", "volts", "rain", "load", "temp"),
        {"steps": 30, "learning_rate": 50},
    )
    tuned = gapcast.train(
        "impute", data, out=tmp_path / "tuned", start=bundles / "weather", config={"fit": ruinous}, quiet=True
    )
    np.testing.assert_allclose(tuned.impute(data).values["load"], weather.impute(data).values["load"], rtol=1e-5)


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [("forecast", {}, "it was trained to impute"), ("impute", {"window": 20}, "expected --window 48, found 20")],
)
def test_what_does_not_fit_the_starting_model_is_refused(bundles, tmp_path, task, options, message):
    with pytest.raises(InputError, match=message):
        gapcast.train(task, generated.weather(300), out=tmp_path / "tuned", start=bundles / "weather", **options)


def test_a_little_data_is_imputed_from_the_general_model_by_default(tmp_path):
    card = gapcast.train("impute", generated.weather(300), out=tmp_path / "little", **BRIEF).card
    assert card.credit.startswith("Started from general-impute")


def test_tuning_learns_what_the_general_model_cannot_know(tmp_path):
    """Each reading is the one before it, negated: the line across a gap is the worst guess."""

    def zigzag(seed):
        rng = np.random.default_rng(seed)
        return rng.normal(size=(60, 1, 1)) * (-1.0) ** np.arange(6)[:, None] + rng.normal(0, 0.02, (60, 6, 1))

    config = {"fit": {"steps": 150}}
    tuned = gapcast.train("impute", zigzag(0), out=tmp_path / "tuned", start="general", config=config, quiet=True)
    truth = zigzag(1)
    shown = np.where(np.arange(6)[:, None] == 3, np.nan, truth)
    ours, general = (np.abs(each.impute(shown).values - truth).mean() for each in (tuned, gapcast.load("general")))
    assert ours < 0.7 * general


def test_a_new_imputer_that_loses_to_the_general_one_gives_way_to_it(tmp_path):
    """Two steps teach it nothing, and the series are too short for guides."""
    rng = np.random.default_rng(0)
    truth = np.sin(np.arange(24)[:, None] / 2 + rng.uniform(0, 6, (80, 1, 1))) + rng.normal(0, 0.01, (80, 24, 1))
    model = gapcast.train("impute", truth, out=tmp_path / "model", config={"fit": {"steps": 2}}, quiet=True)
    shown = np.where(np.arange(24)[:, None] % 7 == 3, np.nan, truth)
    np.testing.assert_allclose(model.impute(shown).values, gapcast.load("general").impute(shown).values, atol=1e-4)
    assert model.card.credit.startswith("Started from general-impute")


def test_a_trained_imputer_fills_outages_as_well_as_the_general_one(weather):
    truth = generated.weather(2000, seed=7, missing=0).select("temp", "load").to_numpy()
    shown = np.where((np.arange(2000) % 450 < 70)[:, None], np.nan, truth)
    ours, general = (
        each.impute(shown, channels=["temp", "load"]).values for each in (weather, gapcast.load("general"))
    )
    assert np.abs(ours - truth).mean() < 1.03 * np.abs(general - truth).mean()


def test_a_forecaster_is_the_best_of_the_general_one_a_tuned_one_and_a_new_one(tmp_path, capsys):
    """All series rise alike, which one short series does not show the general model."""
    rising = np.random.default_rng(0).normal(1, 1.5, (60, 16, 1)).cumsum(axis=1)
    gapcast.train(
        "forecast", rising, out=tmp_path / "model", horizon=3, config={"fit": {"steps": 50, "learning_rate": 0.003}}
    )
    contest = Bundle.read(tmp_path / "model").manifest.contest
    assert list(contest.mase) == ["general", "tuned", "new"]
    assert contest.mase["tuned"] < 0.95 * contest.mase["general"]
    assert contest.shipped == min(contest.mase, key=contest.mase.get)
    assert f"general {contest.mase['general']:.3f}" in capsys.readouterr().err


def test_when_training_only_does_harm_then_the_general_forecaster_is_shipped(tmp_path):
    data, ruinous = generated.weather(400).select("time", "temp"), {"fit": {"steps": 3, "learning_rate": 50}}
    model = gapcast.train("forecast", data, out=tmp_path / "model", config=ruinous, quiet=True)
    found, general = (each.forecast(data).values["temp"] for each in (model, gapcast.load("general")))
    np.testing.assert_allclose(found, general, rtol=1e-4)


def test_a_forecaster_can_be_trained_on_readings_that_never_change(tmp_path):
    brief = {"config": {"fit": {"steps": 2}}, "quiet": True, "horizon": 2}
    model = gapcast.train("forecast", np.full(40, 7.0), out=tmp_path / "model", **brief)
    assert model.forecast(np.full(40, 7.0)).values == pytest.approx(7, abs=0.01)
