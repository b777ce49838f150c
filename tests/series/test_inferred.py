"""Each rule for a kind or a bound, on what it is for and on the ordinary series that resemble that."""

import numpy as np
import pytest

from gapcast.series.bounds import infer_bounds
from gapcast.series.kinds import infer_kinds
from gapcast.series.statistics import extremes

STEPS = np.arange(400)
DAY = np.sin(2 * np.pi * STEPS / 24)


def slow(rng):
    return np.convolve(rng.normal(size=459), 0.9 ** np.arange(60), "valid") * 0.44


def with_resets(totals, *steps):
    for step in steps:
        totals[step:] -= totals[step]
    return totals


KINDS = {
    "a meter": (lambda rng: 900 + rng.exponential(size=400).cumsum(), "counter"),
    "a rain gauge": (lambda rng: (rng.exponential(size=400) * (rng.random(400) < 0.08)).cumsum(), "counter"),
    "a meter that was replaced": (lambda rng: with_resets(rng.exponential(size=400).cumsum(), 130), "counter"),
    "a year of weekly growth": (lambda rng: 100 * 1.03 ** np.arange(52), None),
    "growth with dips": (lambda rng: STEPS + rng.normal(0, 0.6, 400) + 9, None),
    "a setting that was raised twice": (lambda rng: 18.0 + STEPS // 150, None),
    "a total for each day": (lambda rng: with_resets(rng.exponential(size=800).cumsum(), *range(144, 800, 144)), None),
    "wind about north": (lambda rng: (20 * slow(rng)).round() % 360, "angle"),
    "a turning wheel": (lambda rng: (11 * STEPS + rng.normal(size=400)) % 360, "angle"),
    "wind in 16 points": (lambda rng: (2 * slow(rng)).round() % 16 * 22.5, "angle"),
    "volumes": (lambda rng: np.tile([33.0, 360, 80, 360], 100), None),
    "volumes that vary": (lambda rng: np.where(STEPS % 2, 360, rng.integers(20, 90, 400)), None),
    "power on and on standby": (lambda rng: np.where(DAY > 0, 345, 8) + rng.normal(0, 1.5, 400), None),
    "anything up to 360": (lambda rng: rng.uniform(0, 360, 400), None),
    "a daily load": (lambda rng: 180 + 160 * DAY + rng.normal(0, 4, 400), None),
    "sales that have been 0 or 1": (lambda rng: rng.integers(2, size=400), None),
}
BOUNDS = {
    "counts": (lambda rng: rng.poisson(8 + 7 * DAY), 0, np.inf),
    "large counts": (lambda rng: rng.poisson(500 + 300 * DAY), 0, np.inf),
    "a car park, with two readings on one step": (
        lambda rng: (900 + 800 * DAY + 60 * slow(rng)).round().clip(1) + 0.5 * (STEPS == 7),
        0,
        np.inf,
    ),
    "rain": (lambda rng: rng.exponential(size=400) * (rng.random(400) < 0.1), 0, np.inf),
    "a concentration": (lambda rng: np.exp(slow(rng) + rng.normal(0, 0.1, 400)), 0, np.inf),
    "autumn": (lambda rng: np.linspace(25, 5, 400) + rng.normal(size=400), -np.inf, np.inf),
    "autumn in whole degrees": (lambda rng: (np.linspace(25, 5, 400) + rng.normal(size=400)).round(), -np.inf, np.inf),
    "summer": (lambda rng: (22 + 5 * DAY + rng.normal(size=400)).round(1), -np.inf, np.inf),
    "a balance": (lambda rng: rng.poisson(3, 400) - 1, -np.inf, np.inf),
    "rated power": (lambda rng: np.minimum(5 * DAY + rng.normal(size=400), 3.5), -np.inf, 3.5),
    "one plateau": (lambda rng: np.where(STEPS > 300, 9, rng.normal(size=400)), -np.inf, np.inf),
    "a few levels": (lambda rng: rng.integers(-2, 3, 400), -np.inf, np.inf),
}


def as_series(line, rng):
    values = np.where(rng.random(len(line)) < 0.1, np.nan, line)[None, :, None]
    return values, *extremes(values)


@pytest.mark.parametrize("name", KINDS)
def test_kinds(name):
    make, expected = KINDS[name]
    for rng in map(np.random.default_rng, range(10)):
        assert infer_kinds(*as_series(make(rng), rng)).get((0, 0)) == expected


@pytest.mark.parametrize("name", BOUNDS)
def test_bounds(name):
    make, *expected = BOUNDS[name]
    for rng in map(np.random.default_rng, range(10)):
        assert [each.item() for each in infer_bounds(*as_series(make(rng), rng))] == expected
