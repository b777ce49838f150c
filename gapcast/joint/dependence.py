"""How the errors of a channel's cells go together along time.

Its readings are taken for noise plus three parts that forget their past: soon, late, and hardly at all. Their sizes
are fitted to the variogram. Between readings, each part's error is then a Markov chain that is tied down at both ends,
as a Brownian bridge is. Only the correlation is taken from this; each cell keeps the network's own distribution.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from gapcast.joint.variogram import Variogram
from gapcast.series.arrays import Floats

PARTS = 3
SHORTEST_REACH = 6
_SUBSETS = np.array(list(product((0.0, 1.0), repeat=1 + PARTS))[1:])
_PRIOR = np.array([0.3, 0.2, 0.2, 0.3])  # each part's share of the longest move, where readings are too few to tell
_PRIOR_PAIRS = 3.0
_MEMORY = 64.0  # readings, from which a level is known at best, unless a gap or the horizon is longer
_BETWEEN, _AHEAD = 0.5, 0.85  # readings on both sides halve the slack, and a forecast may also misjudge the trend
_SMOOTHEST, _LEAST_EXPLAINED = 0.15, 0.3


class Chains(NamedTuple):
    """A cell's score is the sum of each part's own, times its weight. Arrays are part × series × step × channel."""

    weights: Floats
    """The noise's comes first. Their squares add up to 1."""
    links: Floats
    """For the other parts, the logarithm of the correlation with the step before."""


class Dependence(NamedTuple):
    """Arrays are part × series × 1 × channel."""

    variances: Floats
    """The noise's comes first."""
    timescales: Floats
    slack: Floats
    """Noise leaves a part unsure at a reading too, as if that lay so many steps further off."""
    roughness: Floats
    """1, or less for a signal so smooth that its moves go on."""
    unit: Floats
    """Of the deviations that `variances` are the squares of."""

    def chains(self, since: Floats, until: Floats, deviation: Floats) -> Chains:
        """From the steps to the readings on either side: 0 at a reading, and very many where there is none.

        Where the network's `deviation` is more than the parts explain, a draw strays further, but moves no faster.
        """
        rate = -2 / self.timescales
        before, after = since + self.slack, until + self.slack
        forgotten, still_to_forget = np.expm1(rate * before), np.expm1(rate * after)
        parts = -self.variances[1:] * forgotten * still_to_forget / np.expm1(rate * (before + after))
        variances = np.concatenate([np.broadcast_to(self.variances[:1], parts[:1].shape), parts])

        kept = np.expm1(rate * (np.maximum(since - 1, 0) + self.slack)) / forgotten
        kept *= still_to_forget / np.expm1(rate * (after + 1))
        total = variances.sum(axis=0)
        explained = total * np.square(self.unit[0] / np.fmax(deviation, 1e-3 * self.unit[0])).astype(np.float32)
        roughness = self.roughness * explained.clip(_LEAST_EXPLAINED, 1)
        links = np.where(since > 0, roughness * (rate + np.log(kept)) / 2, -1 / self.slack)
        is_new = (since == 1) & (self.slack < 0.1)
        return Chains(np.sqrt(variances / total), np.where(is_new, -30, np.maximum(links, -30)))


def fit_dependence(variogram: Variogram, reach: Floats, density: Floats, is_ahead: bool) -> Dependence:
    """Both are series × 1 × channel: the longest gap or horizon, and the share of steps that have a reading."""
    shape, lags = reach.shape, variogram.lags
    reach, density = np.maximum(reach, SHORTEST_REACH).reshape(-1, 1), np.maximum(density, 1e-3).reshape(-1, 1)
    timescales = np.hstack([(1 + np.sqrt(reach)) / 2, reach / 3, 8 * reach])
    independent = variogram.pairs / (1 + lags * density / 4) * (lags <= 2 * reach) * (variogram.sizes > 0)
    largest = (variogram.sizes * (independent > 0)).max(axis=1, keepdims=True) + 1e-100
    variances = _fit_variances(variogram._replace(sizes=variogram.sizes / largest), independent, timescales, reach)

    noise = variances.cumsum(axis=1)[:, :-1] / density
    memory = np.minimum(np.maximum(_MEMORY, reach), variogram.pairs[:, :1] / 2 + 2) / density
    variances[:, -1:] += noise[:, :1] / memory**2 * timescales[:, -1:] / 2
    slack = np.sqrt(noise * timescales / (2 * variances[:, 1:] + 1e-12)).clip(1e-3, memory)
    roughness = _roughness(variogram, independent)
    slack, roughness = (slack, _AHEAD * roughness) if is_ahead else (_BETWEEN * slack, roughness)
    fields = (each.astype(np.float32) for each in (variances, timescales, slack, roughness))
    unit = variogram.unit * np.sqrt(largest / 2)  # a move has the variance of both of its ends
    return Dependence._make(each.T.reshape(-1, *shape) for each in (*fields, unit))


def _fit_variances(variogram: Variogram, independent: Floats, timescales: Floats, reach: Floats) -> Floats:
    """Line × part, by least squares in relative errors. None may be negative, so every subset of parts is tried."""
    lags = variogram.lags[:, None]
    at_reach = np.hstack([np.ones_like(reach), -np.expm1(-reach / timescales)])
    curves = np.concatenate([np.ones((len(reach), len(lags), 1)), -np.expm1(-lags / timescales[:, None])], axis=-1)
    terms = curves / at_reach[:, None] / (variogram.sizes[..., None] + 1e-6)

    weighted = terms.mT * independent[:, None]
    gram, target = weighted @ terms + _PRIOR_PAIRS * np.eye(1 + PARTS), weighted.sum(axis=-1) + _PRIOR_PAIRS * _PRIOR
    grams = gram[:, None] * (_SUBSETS[:, None] * _SUBSETS[..., None]) + np.eye(1 + PARTS) * (1 - _SUBSETS[:, None])
    targets = target[:, None] * _SUBSETS
    solutions = np.linalg.solve(grams, targets[..., None])[..., 0]
    explained = np.where((solutions >= 0).all(axis=-1), np.vecdot(solutions, targets), -1)
    variances: Floats = solutions[np.arange(len(gram)), explained.argmax(axis=1)] / at_reach + 1e-9
    return variances


def _roughness(variogram: Variogram, independent: Floats) -> Floats:
    """Line × 1: 2 − 2H, for the Hurst exponent H that the variogram's slope shows."""
    lags, sizes = np.log(variogram.lags), np.log(variogram.sizes + 1e-100)
    weights = np.minimum(independent, 50)
    lags = lags - (weights @ lags / (weights.sum(axis=1) + 1e-9))[:, None]
    slope = np.vecdot(weights * lags, sizes) / (np.vecdot(weights * lags, lags) + _PRIOR_PAIRS)
    roughness: Floats = (2 - slope).clip(_SMOOTHEST, 1)[:, None]
    return roughness
