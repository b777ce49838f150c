"""Each channel's statistics, over its readings alone: NaN where it has none, with no warning.

Steps are the last axis but one, and are kept as an axis of length 1, so that a result broadcasts against its input.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from gapcast.series.arrays import Floats, Ints


def reading_counts(values: Floats) -> Ints:
    counts: Ints = (~np.isnan(values)).sum(axis=-2, keepdims=True)
    return counts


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
