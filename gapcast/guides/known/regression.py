"""A robust ridge regression of readings on the terms of known inputs.

Both sides are first set against the same time of the days before, as a forecast would be. So an input gets no credit
for a trend or a season that it happens to share with the readings.
"""

from typing import NamedTuple

import numpy as np

from gapcast.guides.known.features import Terms
from gapcast.series.arrays import Bools, Floats, Ints

_EARLIER = (0.57, 0.29, 0.14)  # the weights of the readings that each is set against
_EARLIER_WITHOUT_A_DAY = (0.3, 0.22, 0.17, 0.13, 0.1, 0.08)
_PHASES = 24  # more in a day add time, and little else
FEWEST_CYCLES = 4
_FEWEST_READINGS = 5
_RIDGE = 0.5
_LARGEST_EXPONENT = 5


class Rhythm(NamedTuple):
    day: int
    """In steps, or 1 where steps are no shorter."""
    season: int
    """The longest that the history holds several times, or 1."""


class Fitted(NamedTuple):
    effect: Floats
    """For each step of the terms: what is added or, if it `multiplies`, the factor."""
    multiplies: bool


def fit_effect(readings: Floats, terms: Terms, rhythm: Rhythm, half_life: float) -> Fitted | None:
    """`readings` has NaN in the gaps, and may end before the terms do. None where the inputs explain nothing."""
    steps = _steps_to_fit(readings, rhythm.day)
    values = readings[steps]
    if len(steps) < _FEWEST_READINGS or not len(terms.values) or (spread := values.std()) == 0:
        return None
    mean, lowest = values.mean(), values.min()
    offset = 0 if lowest > 0.02 * np.median(values) else 0.1 * mean
    targets = [(values - mean) / spread, *([np.log((values + offset) / mean)] if lowest >= 0 else [])]
    table = np.concatenate([terms.values.take(steps, axis=1), np.array(targets, np.float32)])
    table, is_compared = _against_earlier(_without_season(table, steps, rhythm.season), steps, rhythm.day)
    recency = is_compared * (1 + (len(readings) - steps) / half_life) ** -1.5
    if np.count_nonzero(is_compared) < _FEWEST_READINGS - 1:
        return None

    design, targets_left = table[: len(terms.values)], table[len(terms.values) :]
    evidence = recency.sum() / recency.max() / max(len(np.unique(steps % rhythm.day)) / 4, 1)
    ridge = _Ridge(design, terms.doubts, evidence)
    misses = targets_left - ridge.solve(targets_left, recency, 1) @ design
    in_units = [
        spread * np.abs(misses[0]),
        *((values + offset) * np.abs(each) * np.exp(-each / 2) for each in misses[1:]),
    ]
    best = int(np.argmin(np.array(in_units) @ recency))
    effect = ridge.refine(targets_left[best], misses[best], recency) @ terms.values
    effect = effect.astype(float) - np.median(effect[: len(readings)][-max(20 * rhythm.day, 500) :])
    if not effect.any():
        return None
    if not best:
        return Fitted(effect * spread, multiplies=False)
    # The offset that keeps a 0 from being -∞ also damps the factor, which is undone here.
    factor = np.exp(effect.clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT))
    return Fitted(np.maximum(factor + (factor - 1) * offset / mean, factor / 2), multiplies=True)


class _Ridge:
    def __init__(self, design: Floats, doubts: Floats, evidence: float) -> None:
        """`evidence` is about how many independent readings there are."""
        self._design, self._doubts, self._evidence = design, doubts, evidence

    def solve(self, targets: Floats, weights: Floats, unexplained: float) -> Floats:
        """Target × term. The less that is left unexplained, the less the ridge holds."""
        roots = np.sqrt(weights / weights.sum()).astype(np.float32)
        weighted = self._design * roots
        self._gram = (weighted @ weighted.T).astype(float)  # a symmetric product takes half the time
        size = self._gram.diagonal()[self._doubts == self._doubts.min()].mean() + 1e-3
        self._held = self._gram + np.diag(self._doubts * size * (_RIDGE * unexplained / self._evidence + 1e-6))
        return np.linalg.solve(self._held, weighted @ (targets * roots).T).T.astype(np.float32)

    def refine(self, target: Floats, misses: Floats, recency: Floats) -> Floats:
        """Once more with outliers weighed down, then shrunk by what chance alone would explain (James and Stein)."""
        weights = recency / np.maximum(np.abs(misses) / (np.average(np.abs(misses), weights=recency) + 1e-12), 1)
        total = np.average(target**2, weights=weights) + 1e-30
        (coefficients,) = self.solve(target[None], weights, float(np.average(misses**2, weights=weights) / total))
        left = np.average((target - coefficients @ self._design) ** 2, weights=weights)
        freedom = np.trace(np.linalg.solve(self._held, self._gram))
        by_chance = 2 * left * freedom / max(self._evidence - freedom, 1)
        shrunk: Floats = coefficients * np.float32(max(1 - by_chance / max(total - left, 1e-30), 0))
        return shrunk


def _steps_to_fit(readings: Floats, day: int) -> Ints:
    """Those with a reading, by time of day and then in order."""
    steps = np.flatnonzero(~np.isnan(readings))
    if day == 1:
        return steps
    phases = np.unique(steps % day)
    steps = steps[np.isin(steps % day, phases[:: max(len(phases) // _PHASES, 1)])]
    return steps[np.argsort(steps % day, kind="stable")]


def _without_season(table: Floats, steps: Ints, season: int) -> Floats:
    """Less each phase's mean."""
    _, phase, counts = np.unique(steps % season, return_inverse=True, return_counts=True)
    if season == 1 or counts.mean() < FEWEST_CYCLES:
        return table
    sums = np.add.reduceat(table.take(np.argsort(phase, kind="stable"), axis=1), counts.cumsum() - counts, axis=1)
    table -= (sums / counts.astype(np.float32)).take(phase, axis=1)
    return table


def _against_earlier(table: Floats, steps: Ints, day: int) -> tuple[Floats, Bools]:
    """Less the mean of the last few readings at that time of day; and which readings had any."""
    shares = _EARLIER if day > 1 else _EARLIER_WITHOUT_A_DAY
    weights = np.zeros((len(shares), len(steps)), np.float32)
    for back, share in enumerate(shares, 1):
        weights[back - 1, back:] = share * ((steps[back:] - steps[:-back]) % day == 0)
    total = weights.sum(axis=0)
    weights /= np.maximum(total, 1e-9)
    left, scratch = table * (total > 0), np.empty_like(table)
    for back, own in enumerate(weights, 1):
        left[:, back:] -= np.multiply(table[:, :-back], own[back:], out=scratch[:, back:])
    return left, total > 0
