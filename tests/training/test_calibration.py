"""Calibration of probabilities, from its fit to the answer."""

from dataclasses import replace

import numpy as np
import pytest

from gapcast.bundle.manifest import Logistic
from gapcast.bundle.storage import Bundle, find_bundle
from gapcast.evaluation.backtest import Backtest
from gapcast.inference.predictor import Predictor
from gapcast.inference.query import Query
from gapcast.intervals import LEVELS, Bands
from gapcast.series.series import Series
from gapcast.training.calibration import calibrate
from gapcast.training.split import Part, Split

RNG = np.random.default_rng(0)


def predictor(folder, **changes):
    bundle = Bundle.read(folder)
    calibration = bundle.manifest.calibration.model_copy(update=changes)
    return Predictor.of(
        replace(bundle, manifest=bundle.manifest.model_copy(update={"calibration": calibration})), "cpu"
    )


def logit(probability):
    return np.log(probability / (1 - probability))


def test_existence_is_recalibrated_to_how_often_readings_arrive(bundles):
    """A model of shops that keep their hours expects a missed reading to be missed again. These are lost by chance."""
    series = [Series(np.where(RNG.random((900, 1)) < 0.3, np.nan, RNG.normal(50, 5, (900, 1)))) for _ in range(4)]
    part, raw = Part(series, [700] * 4), predictor(bundles / "shops", existence=Logistic(offsets=[2.0]))
    uncalibrated = predictor(bundles / "shops", existence=Logistic(), forecast=None)
    fitted = calibrate(Backtest(uncalibrated), Split(part, part, part), RNG).existence

    def existence(model):
        return np.array([each.future.existence for each in model.answer(Query("forecast", series))])

    assert logit(existence(raw)) == pytest.approx(logit(existence(uncalibrated)) + 2, abs=0.02)
    calibrated = existence(predictor(bundles / "shops", existence=fitted))
    assert np.abs(calibrated - 0.7).mean() < min(0.03, 0.5 * np.abs(existence(uncalibrated) - 0.7).mean())


def test_class_probabilities_follow_their_temperature_and_offsets(bundles):
    query = Query("classify", [Series(RNG.normal(size=(15, 2)))])
    plain, changed = (
        logit(predictor(bundles / "walks", classes=each).answer(query)[0].classified.probabilities[0, 1])
        for each in (Logistic(), Logistic(slope=0.5, offsets=[0, 1]))
    )
    assert changed == pytest.approx(0.5 * plain + 1, abs=1e-3)


def test_when_labels_are_noise_then_calibration_takes_the_confidence_away(bundles):
    series = [Series(RNG.normal(size=(15, 2)), labels=np.append([-1] * 14, index % 2)) for index in range(200)]
    part, model = Part(series, [0] * 200), predictor(bundles / "walks", classes=Logistic(), impute=[], surprises=[])
    assert calibrate(Backtest(model), Split(part, part, part), RNG).classes.slope < 0.4


def filled(model, steps=40):
    values = np.where(np.arange(steps) % 5 == 2, np.nan, np.sin(np.arange(steps) / 2.0) + np.arange(steps) % 3 - 5)
    return model.answer(Query("impute", [Series(values[:, None])]))[0].filled


def test_the_passes_spread_counts_in_the_band_by_its_weight_and_always_in_the_map():
    folder, ones = find_bundle("general-impute"), [[1.0] * len(LEVELS)]
    spread = filled(predictor(folder, impute=[])).uncertainty
    plain, weighted = (
        filled(predictor(folder, impute=[Bands(by_reach=ones * 9, by_channel=ones, map_weight=each)] * 3))
        for each in (0, 0.5)
    )
    assert spread.max() > 0.01
    width = plain.upper - plain.lower
    np.testing.assert_allclose(weighted.upper - weighted.lower - width, spread, atol=1e-5)
    np.testing.assert_allclose(plain.uncertainty, np.hypot(spread, width / 2 / 1.645), rtol=1e-3)
