"""Intervals: the conformal factors that turn a network's error scale into bounds that cover what they claim.

A *miss* is the factor by which a cell's error scale would have to grow to reach the truth. Training fits `Bands` to
held-out misses, and `inference.setup` looks them up.
"""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict

from gapcast.series.arrays import Bools, Floats, Ints

LEVELS = (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.925, 0.95, 0.97, 0.98, 0.99)
"""The coverages that are calibrated; those between are interpolated."""
QUANTILES = (0.005, 0.025, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.975, 0.995)
"""Those that a guided forecaster gives; the others are interpolated."""
REACHES = ("1", "2", "3-4", "5-8", "9-16", "17-32", "33-64", "65+", "whole channel")
"""The groups of gap length, or of steps ahead, that have factors of their own."""
WHOLE_CHANNEL = len(REACHES) - 1
MAP_LEVEL = 0.9
"""The uncertainty map is read off this level's interval, whichever level is asked for."""

_REACH_OF: Ints = np.ceil(np.log2(np.arange(66).clip(1))).astype(np.intp)
_TRUSTED_MISSES = 10  # a group that should have this many cells outside counts half on its own
_EXACT = 0.02  # a miss so small that any band holds it
_CELLS_AS_ONE = np.sqrt(2.0 ** np.arange(len(REACHES)))  # the cells of one gap, or of one forecast, miss together
_LARGEST_RISE = (*[1.5] * (len(REACHES) - 2), 3.0)  # from one reach to the next
_LARGEST_CHANNEL_FACTOR = 8.0
_SHORT_REACHES = 4
_MILD_FACTORS = (0.9, 1.6)


class Bands(BaseModel):
    """A factor for each reach times one for each channel, with a column for each of `LEVELS`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    by_reach: list[list[float]]
    by_channel: list[list[float]]
    map_weight: float = 0.0
    """How much of the spread over the masked passes is added to the error scale."""
    open_ends: float = 1.0
    """A further factor for gaps before the first reading or after the last, in a series too short for guides."""

    def factors(self, level: float, channels: Ints) -> Floats:
        """Reach × channel. Below the lowest level that is calibrated, they shrink as a normal distribution's do."""
        weights = interpolation_weights(level, LEVELS)
        table = np.array(self.by_reach)[:, None] * np.array(self.by_channel)[channels]
        factors: Floats = np.maximum.accumulate(table, axis=-1) @ weights
        return factors * min(normal_factor(level) / normal_factor(LEVELS[0]), 1)

    def widened(self, by_reach: Sequence[float], open_ends: float) -> "Bands":
        factors = np.array(self.by_reach) * np.array(by_reach)[:, None]
        return self.model_copy(update={"by_reach": factors.round(5).tolist(), "open_ends": open_ends})

    def for_every_level(self, level: float) -> "Bands":
        """For a graph that gives each level's own quantiles: this level's factors for all, and none far from 1."""
        column = LEVELS.index(level)
        by_reach, by_channel = (np.array(each)[:, [column] * len(LEVELS)] for each in (self.by_reach, self.by_channel))
        factors = {"by_reach": by_reach.clip(*_MILD_FACTORS), "by_channel": by_channel.clip(*_MILD_FACTORS)}
        return self.model_copy(update={name: each.tolist() for name, each in factors.items()})

    def no_narrower_for_long_gaps(self) -> "Bands":
        """For an error scale that knows the gap's length. A few long gaps that went well then prove nothing."""
        short, long = np.split(np.array(self.by_reach), [_SHORT_REACHES])
        factors = np.vstack([short, np.maximum(long, short.mean(axis=0))])
        return self.model_copy(update={"by_reach": factors.round(5).tolist()})

    def checked(self) -> "Bands":
        """With no factor absurd beside its neighbour's.

        A network's own scale grows with the reach, so the factors hardly do. One that leaps rests on a few odd cells.
        """
        by_reach = np.array(self.by_reach)
        for row, rise in enumerate(_LARGEST_RISE, 1):
            by_reach[row] = np.minimum(by_reach[row], rise * by_reach[row - 1])
        by_channel = np.minimum(self.by_channel, _LARGEST_CHANNEL_FACTOR)
        return self.model_copy(
            update={"by_reach": by_reach.round(5).tolist(), "by_channel": by_channel.round(5).tolist()}
        )


class Misses(NamedTuple):
    """An entry for each held-out cell."""

    size: Floats
    channel: Ints
    reach: Ints


def reach(steps: Ints) -> Ints:
    """The group of a gap that long, or of a step that far ahead."""
    return _REACH_OF.take(steps, mode="clip")


def normal_factor(level: float) -> float:
    """Half the width, in standard deviations, of a normal distribution's interval."""
    return NormalDist().inv_cdf((1 + level) / 2)


def level_of(quantile: float) -> float:
    """The coverage of the interval that has this quantile for a bound."""
    return round(abs(2 * quantile - 1), 9)


@lru_cache(maxsize=256)
def quantile_weights(levels: tuple[float, ...]) -> Floats:
    """Level × `QUANTILES` × 3: what gives the median, and the distances from it to the lower and the upper bound."""
    lower, upper = (_between_quantiles((1 + side * level) / 2 for level in levels) for side in (-1, 1))
    median = _between_quantiles([0.5] * len(levels))
    return np.stack([median, median - lower, upper - median], axis=-1, dtype=np.float32)


@cache
def quantile_shares() -> Floats:
    """The probability that each of `QUANTILES` stands for in a mean."""
    shares: Floats = _between_quantiles((np.arange(2000) + 0.5) / 2000).mean(axis=0)
    return shares


def _between_quantiles(shares: Iterable[float]) -> Floats:
    """Share × `QUANTILES`: the weights that interpolate them, exactly so for a normal distribution."""
    wanted, known = ([NormalDist().inv_cdf(share) for share in each] for each in (shares, QUANTILES))
    return interpolation_weights(wanted, known)


def interpolation_weights(wanted: float | Sequence[float] | Floats, known: Sequence[float] | Floats) -> Floats:
    """Wanted × known: multiplied by the values at the `known` points, they give the line between those."""
    return np.array([np.interp(wanted, known, unit) for unit in np.eye(len(known))]).T


def fit_bands(held_out: Misses, earlier: Misses, channels: int) -> Bands:
    """Held-out cells set the width.

    How channels differ is also read off earlier ones, since the last tenth of a series is a single season.
    """
    pooled = Misses._make(map(np.concatenate, zip(held_out, earlier, strict=True)))
    sizes = pooled.size[:, None]
    is_telling = _telling_channels(pooled, channels)
    own, outside = _by_group(sizes / conformal_factors(sizes[is_telling[pooled.channel]]), pooled.channel, channels)
    by_channel = np.minimum(_shrink(own, outside), _LARGEST_CHANNEL_FACTOR)

    held_out = Misses._make(each[is_telling[held_out.channel]] for each in held_out)
    sizes = held_out.size[:, None] / by_channel[held_out.channel]
    own, outside = _by_group(sizes, held_out.reach, len(REACHES))
    by_reach, neighbour = [], conformal_factors(sizes)
    for factors, evidence in zip(own, outside / _CELLS_AS_ONE[:, None], strict=True):
        # A group with few cells borrows from the one before it, and the first from all.
        neighbour = neighbour * _shrink(factors / neighbour, evidence)
        by_reach.append(neighbour.tolist())
    return Bands(by_reach=by_reach, by_channel=by_channel.tolist()).checked()


def _telling_channels(misses: Misses, channels: int) -> Bools:
    """Not those that are often hit exactly, as rain is at 0. Pooled with them, the others' bands would shrink."""
    exact, cells = (np.bincount(misses.channel, each, channels) for each in (misses.size < _EXACT, None))
    is_telling: Bools = 4 * exact < cells
    return is_telling | ~is_telling.any()


def conformal_factors(misses: Floats) -> Floats:
    """The split-conformal quantile at each level, of cells × levels or of cells × 1."""
    if not len(misses):
        return np.ones(len(LEVELS))
    ranks = np.ceil((len(misses) + 1) * np.array(LEVELS)).astype(int).clip(max=len(misses))
    quantiles: Floats = np.sort(misses, axis=0)[ranks - 1, np.arange(len(LEVELS)) % misses.shape[1]].clip(0.01)
    return quantiles


def _by_group(misses: Floats, group: Ints, groups: int) -> tuple[Floats, Floats]:
    """Group × level: each group's own quantiles, and how many of its cells should lie outside them."""
    outside = np.bincount(group, minlength=groups)[:, None] * (1 - np.array(LEVELS))
    return np.array([conformal_factors(misses[group == each]) for each in range(groups)]), outside


def _shrink(factors: Floats, outside: Floats) -> Floats:
    """Towards 1. A quantile is as certain as the number of cells that should lie `outside` it is large."""
    shrunk: Floats = factors ** (outside / (outside + _TRUSTED_MISSES))
    return shrunk
