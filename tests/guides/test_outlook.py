"""The guides of a forecast, against what each is said to be."""

import numpy as np
import pytest

from gapcast.guides.future.arrivals import ARRIVALS
from gapcast.guides.future.outlook import EVIDENCE, GUIDES, OUTLOOK, look_ahead
from gapcast.guides.future.seasons import Seasons, choose_seasons
from gapcast.series.grid import Grid
from gapcast.series.timeline import Timeline


class Looked:
    def __init__(self, line, seasons=None, horizon=12, zero=-50):
        scaled, leads = np.array([line], np.float32), np.arange(1, horizon + 1)
        self.ahead = look_ahead(scaled, np.array([[zero]]), seasons or Seasons(), leads).ahead[0]

    def guess(self, guide):
        return self.ahead[:, GUIDES.index(guide)]

    def error(self, guide):
        return np.exp(self.ahead[:, len(GUIDES) + GUIDES.index(guide)] + self.evidence("unit"))

    def evidence(self, name):
        return self.ahead[:, 2 * len(GUIDES) + EVIDENCE.index(name)]

    def lost(self, name):
        return self.ahead[:, OUTLOOK - len(ARRIVALS) + ARRIVALS.index(name)]


def holed(line, share=0.3, seed=0):
    return np.where(np.random.default_rng(seed).random(len(line)) < share, np.nan, line)


def test_theta_is_smoothing_plus_half_the_trend_and_both_skip_the_gaps():
    line = holed(np.random.default_rng(1).normal(0.02, 0.1, 60).cumsum())
    line[-3:] = np.nan
    steps = np.flatnonzero(~np.isnan(line))
    level = np.average(line[steps], weights=np.exp((steps - steps[-1]) / 1.5))
    slope, start = np.polyfit(steps, line[steps], 1)
    looked, ahead = Looked(line), np.arange(60, 72)
    assert looked.guess("level 1.5 of adjusted") == pytest.approx(level, abs=1e-4)
    assert looked.guess("theta of adjusted") == pytest.approx(level + slope / 2 * (ahead - steps[-1] + 1), abs=1e-4)
    assert looked.guess("line of adjusted") == pytest.approx(start + slope * ahead, abs=1e-4)


def test_growth_is_a_line_on_logs():
    line = 1.03 ** np.arange(52) - 2
    looked = Looked(line[:40], zero=-2)
    assert looked.guess("drift of adjusted logs") == pytest.approx(line[40:], abs=1e-3)
    assert looked.error("drift of adjusted logs").max() < 0.02 * looked.error("drift of adjusted").min()


@pytest.mark.parametrize("share", [0, 0.2])
def test_a_season_on_a_trend_is_taken_apart_and_put_together(share):
    line = np.resize(np.random.default_rng(0).normal(size=12), 144) + np.arange(144) / 50
    looked = Looked(holed(line[:120], share), Seasons(12), horizon=24)
    assert looked.guess("line of adjusted") == pytest.approx(line[120:], abs=0.06 if share else 0.02)


def test_the_last_cycle_is_each_phases_last_reading():
    line = np.arange(30.0)
    line[[23, 27]] = np.nan
    assert Looked(line, Seasons(7), horizon=8).guess("short season: last") == pytest.approx(
        [16, 24, 25, 26, 20, 28, 29, 16], abs=0.01
    )


def test_a_season_that_is_only_noise_is_shrunk_away():
    looked = Looked(np.random.default_rng(0).normal(size=240), Seasons(24), horizon=24)
    assert looked.guess("level 40 of adjusted").std() < 0.4 * looked.guess("level 40 of wholly adjusted").std()


def test_the_held_out_error_of_the_last_reading_grows_as_a_random_walk_does():
    errors = [
        Looked(np.random.default_rng(seed).normal(0, 0.1, 900).cumsum(), horizon=27).error("last of readings")
        for seed in range(20)
    ]
    assert np.mean(errors, axis=0)[[2, 8, 26]] == pytest.approx(0.08 * np.sqrt([3, 9, 27]), rel=0.2)


def test_the_regression_follows_a_smooth_signal_round_its_bends():
    line = np.sin(np.arange(404) / 9) + np.sin(np.arange(404) / 5.3)
    looked = Looked(line[:400], horizon=4)
    assert np.abs(looked.guess("autoregression") - line[400:]).max() < 0.1 * np.abs(line[399] - line[400:]).max()


def test_opening_hours_and_a_silence_are_told_apart():
    line = np.where(np.arange(480) % 24 < 8, np.nan, np.arange(480) % 5)
    assert Looked(line, Seasons(24), horizon=24).lost("expected") == pytest.approx(1.0 * (np.arange(24) < 8), abs=1e-3)
    night, dead = (
        Looked(np.append(line, [np.nan] * steps), Seasons(24)).lost("unexpected silence")[0] for steps in (8, 20)
    )
    assert night < 0.01 < 0.7 < dead


@pytest.mark.parametrize(
    ("freq", "length", "own", "periods"),
    [
        ("1h", 500, 24, (24, 168, 0)),
        ("1h", 500, 35, (24, 168, 35)),
        ("1h", 100, 0, (24, 0, 0)),
        ("1d", 800, 7, (7, 364, 30)),
        ("1d", 800, 31, (7, 364, 30)),
        ("1bd", 300, 0, (5, 260, 21)),
        ("1mo", 40, 6, (12, 0, 0)),
        ("1s", 500, 35, (35, 245, 0)),
        ("5min", 4000, 5, (288, 2016, 0)),
        ("1y", 40, 0, (0, 0, 0)),
    ],
)
def test_seasons_come_from_the_calendar_and_then_from_the_readings(freq, length, own, periods):
    assert choose_seasons(Timeline(Grid.parse(freq), 0), length, own).periods == periods


@pytest.mark.parametrize("length", [1, 2, 3, 5, 8, 30])
def test_the_briefest_histories_and_the_emptiest_are_guided(length):
    for line in (np.arange(length), np.full(length, np.nan), np.append(1, np.full(length - 1, np.nan))):
        assert np.isfinite(Looked(line, Seasons(4 * (length >= 4))).ahead).all()


def test_no_season_is_longer_than_a_tuned_models_window():
    assert choose_seasons(Timeline(Grid.parse("1d"), 0), 800, 0, window=50).periods == (7, 0, 0)
