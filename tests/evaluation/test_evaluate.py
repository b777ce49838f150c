"""Briefly trained models, scored by the command on data that they have not seen."""

import json

import pytest

from tests import generated
from tests.serving import gapcast_command


@pytest.fixture
def evaluate(bundles, tmp_path):
    def run(model, frame, *options):
        frame.write_parquet(tmp_path / "data.parquet")
        done = gapcast_command("evaluate", bundles / model, tmp_path / "data.parquet", "--json", *options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.mark.parametrize(("passes", "level"), [(10, 0.9), (0, 0.9), (2, 0.7)])
def test_an_imputer_beats_linear_interpolation_and_its_intervals_cover(evaluate, passes, level):
    report = evaluate("weather", generated.weather(seed=1), "--passes", passes, "--level", level)
    for scores in report["scores"].values():
        assert scores["mae"]["model"] < 0.75 * scores["mae"]["baseline"]
    by_chance = 0.2 * (level * (1 - level)) ** 0.5  # so small a calibration part moves it by this much between seeds
    for channel in ("temp", "load"):
        assert report["coverage"]["groups"]["channel"][channel]["covered"] == pytest.approx(level, abs=by_chance)


def test_a_classifier_beats_the_majority_class(evaluate):
    scores = evaluate("walks", generated.walks(seed=1), "--label", "pace")["scores"]["as given"]
    assert scores["accuracy"]["model"] > 0.95 > 0.7 > scores["accuracy"]["baseline"]
    assert scores["calibration_error"]["model"] < 0.05


def test_a_forecaster_beats_the_seasonal_mean_and_its_intervals_cover(evaluate):
    report = evaluate("shops", generated.shops(seed=1), "--since", "2025-06-23")
    scores = report["scores"]["high missingness"]
    assert scores["mae"]["model"] < 0.8 * scores["mae"]["baseline"]
    assert scores["brier"]["model"] < 0.2 * scores["brier"]["baseline"]
    assert report["coverage"]["overall"]["covered"] == pytest.approx(0.9, abs=0.05)


def test_the_plain_report_sets_the_model_beside_its_baseline(bundles, tmp_path):
    generated.weather(300).write_csv(tmp_path / "data.csv")
    printed = gapcast_command("evaluate", bundles / "weather", tmp_path / "data.csv").stdout
    assert printed.splitlines()[0].split() == ["10%", "hidden", "model", "linear", "interpolation"]
    assert "gap length 9-16" in printed
