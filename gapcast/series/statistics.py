"""Each channel's statistics, over its readings alone: NaN where it has none, with no warning.

Steps are the last axis but one, and are kept as an axis of length 1, so that a result broadcasts against its input.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from gapcast.series.arrays import Bools, Floats, Ints

_READINGS_TO_BE_WHOLE = 20
BAND_SHARES = np.array([0.185, 0.63, 0.185])
"""Of the 5%, 50% and 95% quantiles in about the mean (Pearson and Tukey)."""


def reading_counts(values: Floats) -> Ints:
    counts: Ints = (~np.isnan(values)).sum(axis=-2, keepdims=True)
    return counts


def are_whole(values: Floats) -> Bools:
    """Whether so many readings are all whole numbers that the next will be one too."""
    counts = reading_counts(values)
    whole: Bools = (np.rint(values) == values).sum(axis=-2, keepdims=True) == counts
    return whole & (counts >= _READINGS_TO_BE_WHOLE)


def extremes(values: Floats) -> tuple[Floats, Floats]:
    return np.fmin.reduce(values, axis=-2, keepdims=True), np.fmax.reduce(values, axis=-2, keepdims=True)


def observed_mean(values: Floats) -> Floats:
    counts = reading_counts(values)
    mean: Floats = np.nansum(values, axis=-2, keepdims=True) / np.where(counts, counts, np.nan)
    return mean


def observed_deviation(values: Floats) -> Floats:
    deviation: Floats = np.sqrt(observed_mean((values - observed_mean(values)) ** 2))
    return deviation


def at_steps(values: Floats, steps: Ints) -> Floats:
    """Each channel's values at its own steps. `np.take_along_axis` takes three times as long."""
    found: Floats = values.take(steps * values.shape[-1] + _first_cells(values.shape))
    return found


@lru_cache(maxsize=16)
def _first_cells(shape: tuple[int, ...]) -> Ints:
    *series, length, channels = shape
    return np.arange(math.prod(series)).reshape(*series, 1, 1) * (length * channels) + np.arange(channels)


def observed_quantiles(values: Floats, shares: Sequence[float]) -> list[Floats]:
    """One for each share. `np.nanquantile` loops over the channels in Python."""
    ranks = np.array(shares)[:, None] * np.maximum(reading_counts(values) - 1, 0)
    ordered = np.sort(values, axis=-2)
    around = at_steps(ordered, np.concatenate([ranks, np.ceil(ranks)], axis=-2).astype(int))
    below, above = around[..., : len(shares), :], around[..., len(shares) :, :]
    quantiles = below + ranks % 1 * (above - below)
    return [quantiles[..., index : index + 1, :] for index in range(len(shares))]


def nearby_sum(values: Floats, reach: int) -> Floats:
    """At each step, the sum over it and those within `reach`, of values that are not negative and have no gaps."""
    length = values.shape[-2]
    running = np.zeros((*values.shape[:-2], length + 2 * reach + 1, values.shape[-1]))
    running[..., reach + 1 : reach + 1 + length, :] = values
    np.cumsum(running, axis=-2, out=running)
    sums: Floats = np.maximum(running[..., 2 * reach + 1 :, :] - running[..., :length, :], 0).astype(values.dtype)
    return sums


def mean_of_band(fields: Floats) -> Floats:
    """About the mean, from the median and the 5% and 95% quantiles, stacked."""
    median, lower, upper = fields
    mean: Floats = median + BAND_SHARES[0] * (lower + upper - 2 * median)
    return mean
