import numpy as np
import pytest

import gapcast
from gapcast.inference import job

GENERAL = gapcast.load("general")


def walk(steps=600, channels=1, seed=0):
    return np.random.default_rng(seed).normal(size=(steps, channels)).cumsum(axis=0)


def without(values, *stretches):
    shown = np.array(values, float)
    for each in stretches:
        shown[each] = np.nan
    return shown


def test_in_a_gap_of_a_random_walk_they_move_as_the_walk_does():
    shown = np.array([without(walk(seed=seed), slice(300, 340)) for seed in range(6)])
    samples = GENERAL.impute(shown, samples=200).samples[:, :, 299:341, 0]
    moves = np.diff(samples)
    assert moves.std() == pytest.approx(1, rel=0.2)
    assert abs(np.corrcoef(moves[..., 1:].ravel(), moves[..., :-1].ravel())[0, 1]) < 0.15
    assert (samples[..., 25] - samples[..., 17]).std(axis=1).mean() == pytest.approx(np.sqrt(8 * 33 / 41), rel=0.25)


def test_in_a_gap_of_noise_they_are_noise():
    shown = without(np.random.default_rng(0).normal(size=600), slice(300, 340))
    samples = GENERAL.impute(shown, samples=400).samples[:, 300:340]
    assert np.diff(samples).std() / samples.std(axis=0).mean() == pytest.approx(np.sqrt(2), rel=0.1)


@pytest.mark.parametrize("task", ["impute", "forecast"])
def test_channels_that_move_together_are_drawn_together(task):
    own = walk(channels=3)
    shown = np.stack([own[:, 0], 0.2 * own[:, 1] - own[:, 0], own[:, 2]], axis=1)
    answer = getattr(GENERAL, task)(without(shown, slice(300, 330)), samples=600).samples
    draws = answer[:, 315 if task == "impute" else 15]
    correlations = np.corrcoef(draws[~np.isnan(draws).any(axis=1)].T)
    assert correlations[0, 1] < -0.8
    assert abs(correlations[0, 2]) < 0.3


@pytest.mark.parametrize("task", ["impute", "forecast"])
def test_their_quantiles_are_the_answers(task):
    shown = without(np.exp(walk()[:, 0] / 8), slice(200, 230))
    result = getattr(GENERAL, task)(shown, samples=6000, quantiles=[0.05, 0.3, 0.5, 0.9])
    width = (result.upper - result.lower).max()
    for share, said in result.quantiles.items():
        np.testing.assert_allclose(np.nanquantile(result.samples, share, axis=0), said, atol=0.05 * width)


def test_they_keep_readings_kinds_and_bounds():
    rng, steps = np.random.default_rng(0), np.arange(400)
    columns = {
        "meter": rng.gamma(2, size=400).cumsum(),
        "wind": (355 + 20 * np.sin(steps / 9) + rng.normal(0, 5, 400)) % 360,
        "pump": (steps // 7 % 2) * 5.0,
        "damp": (95 + 6 * rng.normal(size=400)).clip(max=100),
    }
    shown = without(np.array(list(columns.values())).T, slice(100, 130), slice(390, 400))
    options = {"kinds": "meter=counter,wind=angle,pump=state", "bounds": "damp=0:100", "samples": 200}
    filled = GENERAL.impute(shown, channels=list(columns), **options).samples
    assert (filled[:, ~np.isnan(shown)] == shown[~np.isnan(shown)]).all()
    ahead = GENERAL.forecast(shown[:390], channels=list(columns), **options).samples
    for meter, wind, pump, damp in (np.moveaxis(each, -1, 0) for each in (filled, ahead)):
        assert not (np.diff(meter) < 0).any()
        assert 0 <= np.nanmin(wind) < 5 < 355 < np.nanmax(wind) < 360
        assert np.mean(np.abs(wind - 180) < 90) < 0.03
        assert set(pump[~np.isnan(pump)]) == {0, 5}
        assert np.nanmax(damp) == 100
    assert filled[:, 115, 0].std() > 1
    assert np.nanmin(ahead[..., 0]) >= shown[389, 0]


def test_a_draws_reading_arrives_as_often_as_existence_says():
    rng = np.random.default_rng(0)
    shown = np.where(np.repeat(rng.random(150) < 0.3, 4), np.nan, walk()[:, 0])
    result = GENERAL.forecast(shown, horizon=6, samples=4000)
    assert (~np.isnan(result.samples)).mean(axis=0) == pytest.approx(result.existence, abs=0.03)
    assert np.isnan(result.samples).all(axis=1).mean() == pytest.approx(result.silent[0], abs=0.05)


def test_a_seed_repeats_them_wherever_the_series_stands_and_series_draw_apart():
    first, second = (without(walk(200, seed=seed), slice(50, 60)) for seed in (1, 2))
    both = GENERAL.impute([first, second], samples=300).samples
    np.testing.assert_allclose(GENERAL.impute(second, samples=300).samples, both[1], atol=1e-3)
    assert not np.allclose(GENERAL.impute(second, samples=300, seed=1).samples, both[1], atol=0.1)
    assert abs(np.corrcoef(both[0][:, 55, 0], both[1][:, 55, 0])[0, 1]) < 0.25


def test_a_long_series_in_stretches_has_the_answer_of_the_whole(monkeypatch):
    values = np.stack([walk(1500)[:, 0], np.random.default_rng(0).gamma(2, size=1500).cumsum()], axis=1)
    shown = without(values, slice(370, 400), slice(760, 775), slice(1490, None))
    asked = {"samples": 8, "totals": 100, "below": 0, "passes": 0}
    whole = GENERAL.impute(shown, **asked)
    monkeypatch.setattr(job, "PIECE_CELLS", 1)
    pieces = GENERAL.impute(shown, **asked)
    assert len(pieces._pieces) == 4
    np.testing.assert_allclose(pieces.samples[..., 0], whole.samples[..., 0], atol=1e-2)
    assert (np.diff(pieces.samples[..., 1]) >= 0).all()
    for field in ("values", "lower", "upper"):
        np.testing.assert_allclose(pieces.totals[field], whole.totals[field], rtol=1e-3, atol=1e-2)
    np.testing.assert_allclose(pieces.below.any, whole.below.any, atol=1e-3)
