import numpy as np
import pytest

import gapcast
from gapcast.inference import cross_check
from tests.inference.test_hard_gaps import daily, without

GENERAL = gapcast.load("general")
STEPS = np.arange(1200)
SPOILED = {
    "frozen": ("frozen", lambda stretch: stretch[0]),
    "dead": ("zero", lambda stretch: 0),
    "up": ("shifted", lambda stretch: stretch + 8),
    "down": ("shifted", lambda stretch: stretch - 6),
    "rescaled": ("shifted", lambda stretch: 1.5 * stretch),
}


def sun(seed=0):
    return np.maximum(np.sin(2 * np.pi * STEPS / 24 - 0.1), 0) * np.random.default_rng(seed).normal(700, 40, 1200)


@pytest.mark.parametrize("model", ["general", "trained"])
@pytest.mark.parametrize("stretch", [slice(500, 571), slice(1100, 1200)], ids=["within", "to the end"])
@pytest.mark.parametrize("fault", SPOILED)
def test_a_faulty_stretch_is_flagged_and_named(model, stretch, fault, weather):
    (kind, spoil), values = SPOILED[fault], daily(1200).round(2)
    values[stretch] = spoil(values[stretch])
    shown = without(values, 530, slice(7, 1190, 31))
    result = (GENERAL if model == "general" else weather).impute(shown, channels=["temp"], anomalies=True)
    (found,) = (each for each in result.faults if each["kind"] != "spike")
    assert (found["channel"], found["kind"]) == ("temp", kind)
    assert (found["start"], found["end"]) == pytest.approx((stretch.start, stretch.stop - 1), abs=2)
    assert np.nanmin(result.anomaly[found["start"] : found["end"] + 1]) > 0.99
    assert np.mean(np.delete(result.anomaly, stretch) > 0.99) < 0.02


@pytest.mark.parametrize(
    "values",
    [
        sun(),
        np.minimum(3 * daily(1200) + 28, 100).round(1),
        np.random.default_rng(0).poisson(0.3, 1200),
        np.random.default_rng(0).normal(0, 0.3, 1200).cumsum().round(),
        np.where(STEPS // 24 % 7 < 5, daily(1200), 0),
        np.repeat(np.random.default_rng(0).integers(18, 24, 20), 60),
    ],
    ids=["zeros at night", "a ceiling", "slow sales", "coarse readings", "closed at weekends", "a setting"],
)
def test_what_only_stands_still_is_clean(values):
    result = GENERAL.impute(values, anomalies=True)
    assert [each for each in result.faults if each["kind"] != "spike"] == []
    assert np.mean(result.anomaly > 0.99) < 0.02


def test_a_panel_that_is_dead_by_day_is_flagged_without_the_nights_around():
    values = sun()
    values[480:552] = 0
    (found,) = (each for each in GENERAL.impute(values, anomalies=True).faults if each["kind"] == "zero")
    assert (found["start"], found["end"]) == (481, 540)


def test_a_spike_is_one_fault_and_not_its_neighbours_too():
    values = daily(600, noise=0.3)
    values[300] += 4
    nearby = [each for each in GENERAL.impute(values, anomalies=True).faults if 297 < each["start"] < 303]
    assert nearby == [{"id": 0, "channel": "0", "start": 300, "end": 300, "kind": "spike"}]


def test_no_guide_has_seen_the_reading_that_it_scores(monkeypatch):
    """Then the guess and the error expected are the same whatever it is, so its surprise grows in a straight line."""
    surprises, surprise = [], cross_check.CrossCheck.surprise

    def record(self, outputs):
        surprises.append(surprise(self, outputs)[0, 40, 0])
        return surprise(self, outputs)

    monkeypatch.setattr(cross_check.CrossCheck, "surprise", record)
    values = np.stack([daily(96, seed) for seed in (0, 1)], axis=1)
    for height in (35, 40, 45):
        values[40, 0] = height
        GENERAL.impute(values, anomalies=True)
    assert surprises[2] - surprises[1] == pytest.approx(surprises[1] - surprises[0], rel=1e-3)
