"""Seasonal profiles: what a channel reads at the same time on the days and weeks around.

A step's own cycle is left out, so a profile errs at a reading as it does in a gap. Arrays are line × step, where a
line is one channel of one series.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gapcast.series.arrays import Bools, Floats
from gapcast.series.gaps import interpolate
from gapcast.series.statistics import nearby_sum

_MEMORY = 16.0  # cycles over which another's weight fades
_MOST_CYCLES = 400  # the cost is their square, so a short period is taken several at a time
_FAINT = 1e-4  # the weight of the farthest cycles, which are all that the middle of a very long gap has


class Profile(NamedTuple):
    value: Floats
    spread: Floats
    """How far from it a reading is to be expected, where 1 is the line's usual distance."""


def fit_profile(known: Floats, mask: Bools, periods: list[int]) -> Profile:
    """`known` is 0 in the gaps. Each period explains what those before it leave, and is shrunk by its noise."""
    seen = mask.astype(np.float32)
    trend = _trend(known, seen)
    if not periods:
        return Profile(trend, np.ones_like(known))
    known = (known - trend) * seen
    # Far readings count for less in a second fit, which brings the mean near the median.
    distance = np.abs(known - _seasons(known, seen, periods))
    weights = seen / np.maximum(distance / (0.5 * _mean(distance, seen) + 1e-9), 1)
    value = _seasons(known, weights / (_mean(weights, seen) + 1e-9), periods)
    return Profile(trend + value, _spread(np.abs(known - value), seen, periods[0]))


def _trend(known: Floats, seen: Floats) -> Floats:
    """The mean, with the slope as far as it explains nearly all. Any wandering line has some."""
    ramp = np.linspace(-1, 1, known.shape[1], dtype=np.float32)
    steps = ramp - _mean(ramp, seen)
    mean, covariance = _mean(known, seen), _mean(known * steps, seen)
    slope = covariance / (_mean(steps * steps, seen) + 1e-9)
    explained = slope * covariance / (_mean(np.square(known - mean), seen) + 1e-9)
    trend: Floats = mean + ((explained - 0.7) / 0.2).clip(0, 1) * slope * steps
    return trend


def _spread(distance: Floats, seen: Floats, period: int) -> Floats:
    """A factor for the time of day, and one for how calm the days around were."""
    excess = distance / (_mean(distance, seen) + 1e-9) - 1
    total, weight = _fold(np.array([excess * seen, seen]), period).sum(axis=2)
    by_phase = 1.1 + total / (weight + 1 + 0.01 * weight.max(axis=1, keepdims=True))
    by_phase = (2 * by_phase + np.roll(by_phase, 1, axis=1) + np.roll(by_phase, -1, axis=1)) / 4
    by_step = by_phase.take(np.arange(distance.shape[1]) % period, axis=1)

    relative, reach = distance / by_step, 3 * max(period, 16) // 2
    relative *= seen / (_mean(relative, seen) + 1e-9)
    total, weight = nearby_sum(nearby_sum(np.array([relative, seen])[..., None], reach), reach)[..., 0]
    prior = 0.4 * reach**2
    spread: Floats = by_step * ((total + prior) / (weight + prior)) ** 0.75
    return spread


def _seasons(known: Floats, weights: Floats, periods: list[int]) -> Floats:
    total, weight = _other_cycles(known, weights, periods[0])
    is_read = weight > _FAINT / 100
    value: Floats = total / np.where(is_read, weight, np.nan)
    if not is_read.all():  # a phase that is never read, as the night is in a car park
        value = np.nan_to_num(interpolate(value[..., None])[..., 0])
    for period in periods[1:]:
        rest = known - value
        total, weight = _other_cycles(rest, weights, period)
        further = total / (weight + 0.5)
        trust = _mean(further * rest, weights) / (_mean(further * further, weights) + 1e-12)
        value = value + trust.clip(0, 1.2) * further
    return value


def _other_cycles(values: Floats, weights: Floats, period: int) -> Floats:
    """The weighted sum at each step's phase in the other cycles, and the sum of the weights."""
    lines, length = values.shape
    cycles = _fold(np.array([values * weights, weights]), period * -(-length // (period * _MOST_CYCLES)))
    sums: Floats = (_fading(cycles.shape[2]) @ cycles).reshape(2, lines, -1)[..., :length]
    return sums


def _fold(pairs: Floats, period: int) -> Floats:
    """From 2 × line × step to 2 × line × cycle × phase."""
    _, lines, length = pairs.shape
    padded = np.zeros((2, lines, length + -length % period), np.float32)
    padded[..., :length] = pairs
    return padded.reshape(2, lines, -1, period)


@lru_cache(maxsize=16)
def _fading(cycles: int) -> Floats:
    apart = np.abs(np.subtract.outer(np.arange(cycles), np.arange(cycles)), dtype=np.float32)
    weights: Floats = (np.exp(-apart / _MEMORY) + _FAINT) * (apart > 0)
    return weights


def _mean(values: Floats, weights: Floats) -> Floats:
    mean: Floats = np.vecdot(values, weights)[:, None] / (weights.sum(axis=1, keepdims=True) + 1e-9)
    return mean
