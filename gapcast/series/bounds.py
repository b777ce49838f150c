"""The floor at 0 and the ceiling that a channel's readings show. A wrong guess is worse than none.

Steps are the last axis but one, and are kept as an axis of length 1.
"""

from typing import NamedTuple

import numpy as np

from gapcast.series.arrays import Bools, Floats
from gapcast.series.statistics import observed_mean

_RECENT_STEPS = 5000
_MOST_STEPS = 1_000_000  # more would tell nothing, and take several times the series' memory
_FEWEST_ZEROS = 3
_FEWEST_BENDS = 6  # at the low levels, and at the high ones
_WHOLE = 0.98  # the others are means of readings that share a step
_FINE = 150  # whole numbers that reach this high are not rounded degrees
_VISITS = 5
_DISTINCT = 20


class Bounds(NamedTuple):
    """Infinite where there is none."""

    floor: Floats
    ceiling: Floats


def infer_bounds(values: Floats, lowest: Floats, highest: Floats) -> Bounds:
    """From the readings and their extremes."""
    recent = values[..., -_RECENT_STEPS:, :]
    stops, is_capped = lowest >= 0, _count(values == highest) >= _VISITS
    if stops.any():
        stops &= _stops_at_zero(recent, lowest == 0)
    if is_capped.any():
        is_capped &= _is_ceiling(values[..., -_MOST_STEPS:, :], highest)
    return Bounds(np.where(stops, 0.0, -np.inf), np.where(is_capped, highest, np.inf))


def _stops_at_zero(values: Floats, touches_zero: Bools) -> Bools:
    """It counts, it rests at 0, or its noise shrinks toward 0. A temperature on its way to frost does none of these."""
    growth, doubt = _noise_growth(values)
    counts = _count(np.rint(values) == values) >= _WHOLE * _count(values == values)
    if (has_even_noise := counts & (growth < 0.25)).any():
        counts &= ~(has_even_noise & _bends_are_noise(values))
    stops: Bools = counts | ((growth > 0.6) & (growth > 3 * doubt))
    if touches_zero.any():
        next_lowest = np.fmin.reduce(np.where(values > 0, values, np.nan), axis=-2, keepdims=True)
        zeros = _count(values == 0)
        stops |= (zeros >= _FEWEST_ZEROS) & (zeros >= _count(values == next_lowest))
    return stops


def _noise_growth(values: Floats) -> tuple[Floats, Floats]:
    """The power of the level that the noise follows, and its standard error; NaN where the readings do not show it.

    It is 0 for a thermometer, a half for counts, and 1 for a concentration.
    """
    if values.shape[-2] < 2 + 2 * _FEWEST_BENDS:
        return np.array(np.nan), np.array(np.nan)
    outer, middle = values[..., 2:, :] + values[..., :-2, :], values[..., 1:-1, :]
    level, bend = outer + middle, np.abs(outer - 2 * middle)
    usual = observed_mean(level)
    sides = np.array([level < 0.8 * usual, level > 1.1 * usual])
    counts = _count(sides)
    with np.errstate(divide="ignore", invalid="ignore"):
        sums = np.array([np.where(sides, each, 0).sum(axis=-2, keepdims=True) for each in (level, bend)])
        (low_level, high_level), (low_bend, high_bend) = np.log(sums / counts)
        span = np.where(counts.min(axis=0) >= _FEWEST_BENDS, high_level - low_level, np.nan)
        return (high_bend - low_bend) / span, np.sqrt((1 / counts).sum(axis=0)) / span


def _bends_are_noise(values: Floats) -> Bools:
    """A car park's bends are the shape of its day, and say nothing of its noise."""
    rises, bends = (observed_mean(np.abs(np.diff(values, order, axis=-2))) for order in (1, 2))
    are_noise: Bools = (bends > rises) | (_count(values >= _FINE) == 0)
    return are_noise


def _is_ceiling(values: Floats, highest: Floats) -> Bools:
    """Readings come back to it again and again and, unless it is 100%, pile up there."""
    is_top = values == highest
    next_highest = np.fmax.reduce(np.where(is_top, np.nan, values), axis=-2, keepdims=True)
    piles_up = (_count(is_top) >= _count(values == next_highest)) | (highest == 100)
    steps = np.arange(values.shape[-2], dtype=np.int32)[:, None]
    last_lower = np.maximum.accumulate(np.where(values < highest, steps, -1), axis=-2)
    visit = np.maximum.accumulate(np.where(is_top, last_lower, -2), axis=-2)
    visits = _count(np.diff(visit, axis=-2, prepend=-2) > 0)
    distinct = 1 + _count(np.diff(np.sort(values[..., -_RECENT_STEPS:, :], axis=-2), axis=-2) > 0)
    found: Bools = piles_up & (visits >= _VISITS) & (distinct >= _DISTINCT)
    return found


def _count(cells: Bools) -> Floats:
    counts: Floats = cells.sum(axis=-2, keepdims=True)
    return counts
