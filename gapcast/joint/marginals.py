"""Each cell's own distribution: its quantiles, joined by straight lines on the scale of normal scores."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from gapcast.intervals import interpolation_weights, normal_factor
from gapcast.joint.normal import FARTHEST, score_at
from gapcast.series.arrays import Floats

KNOT_LEVELS = (0.5, 0.8, 0.9, 0.95, 0.99)
"""The intervals whose bounds are the knots."""
MEDIAN = len(KNOT_LEVELS)

_UPPER = [normal_factor(level) for level in KNOT_LEVELS]
_SCORES = np.array([*(-each for each in reversed(_UPPER)), 0, *_UPPER])
_WIDTHS = np.diff(_SCORES)
_REACH, _BINS_A_UNIT = 3.5, 64  # no draw lies further out
_SEGMENT_OF = _SCORES[1:-1].searchsorted((np.arange(2 * _REACH * _BINS_A_UNIT + 1) + 0.5) / _BINS_A_UNIT - _REACH)
_NODES = np.linspace(-2.8, 2.8, 21)  # of the quadrature
_NODE_SHARES = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()
_AT_NODES = interpolation_weights(_NODES, _SCORES)
_LEAP = 1e4  # from one of a state's values to the other


class Moments(NamedTuple):
    mean: Floats
    deviation: Floats
    third: Floats
    """The third central moment, over the deviation cubed."""


class Marginals(NamedTuple):
    """`knots` has a first axis more than the bounds. A knot beyond a bound gives that bound a probability."""

    knots: Floats
    floor: Floats
    ceiling: Floats

    def of(self, cells: Any) -> "Marginals":
        """`cells` is anything that indexes the bounds."""
        within = cells if isinstance(cells, tuple) else (cells,)
        return Marginals(self.knots[:, *within], self.floor[cells], self.ceiling[cells])

    def at(self, scores: Floats) -> Floats:
        """Before the bounds are applied. `scores` has a last axis more than the cells."""
        slopes = np.moveaxis(np.diff(self.knots, axis=0), 0, -1) / _WIDTHS
        heights = np.moveaxis(self.knots[:-1], 0, -1) - slopes * _SCORES[:-1]
        scores = scores.clip(-_REACH, _REACH)
        places = _SEGMENT_OF.take(((scores + _REACH) * _BINS_A_UNIT).astype(np.intp))
        places += len(_WIDTHS) * np.arange(self.floor.size).reshape(*self.floor.shape, 1)
        values: Floats = slopes.take(places) * scores + heights.take(places)
        return values

    def score_under(self, threshold: Floats) -> Floats:
        """The score below which each cell is strictly under the threshold."""
        shares = (threshold - self.knots[:-1] - 1e-150) / (np.diff(self.knots, axis=0) + 1e-200)
        shares[1:], shares[:-1] = np.maximum(shares[1:], 0), np.minimum(shares[:-1].clip(-1e9), 1)
        shares[1:-1] = shares[1:-1].clip(0, 1)
        scores = (_SCORES[0] + np.tensordot(_WIDTHS, shares, 1)).clip(-FARTHEST, FARTHEST)
        is_possible, is_certain = threshold > self.floor, threshold > self.ceiling
        return np.where(np.isnan(scores), np.nan, np.where(is_certain, np.inf, np.where(is_possible, scores, -np.inf)))

    def spread(self) -> Floats:
        """The deviation of the normal distribution that has the same 80% interval."""
        spread: Floats = (self.knots[MEDIAN + 2] - self.knots[MEDIAN - 2]) / (2 * _SCORES[MEDIAN + 2])
        return spread

    def negated(self) -> "Marginals":
        return Marginals(-self.knots[::-1], -self.ceiling, -self.floor)

    def moments(self) -> Moments:
        """Of cells along one axis."""
        outcomes = _AT_NODES @ self.knots
        np.minimum(np.maximum(outcomes, self.floor, out=outcomes), self.ceiling, out=outcomes)
        outcomes -= (mean := _NODE_SHARES @ outcomes)
        deviation = np.sqrt(_NODE_SHARES @ np.square(outcomes))
        outcomes /= deviation + 1e-200
        return Moments(mean, deviation, _NODE_SHARES @ (outcomes * outcomes * outcomes))


def knots_of(by_level: Mapping[float, Floats]) -> Floats:
    """From the values, the lower bounds and the upper bounds at each of `KNOT_LEVELS`."""
    medians, lowers, uppers = zip(*(by_level[level] for level in KNOT_LEVELS), strict=True)
    return np.array([*reversed(lowers), medians[0], *uppers])


def put_in_order(knots: Floats) -> None:
    for outward in range(1, MEDIAN + 1):
        np.maximum(knots[MEDIAN + outward], knots[MEDIAN + outward - 1], out=knots[MEDIAN + outward])
        np.minimum(knots[MEDIAN - outward], knots[MEDIAN - outward + 1], out=knots[MEDIAN - outward])


def knots_of_states(chance: Floats, low: Floats, high: Floats) -> Floats:
    """A line so steep that its bounds, the two values, take all of the probability."""
    knots: Floats = low + (high - low) * (0.5 + _LEAP * np.add.outer(_SCORES, score_at(chance)))
    return knots
