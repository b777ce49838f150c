"""The part of a history that bears on the future: without its glitches, and without a regime that has ended.

A forecaster standardises its window, so one wild reading in it, however old, would flatten all the others.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gapcast.series.arrays import Bools, Floats, Ints
from gapcast.series.gaps import interpolate
from gapcast.series.seasons import calendar_periods, keeps_a_rhythm
from gapcast.series.series import Series
from gapcast.series.stamps import DAY
from gapcast.series.statistics import at_steps, extremes, reading_counts

_FAR = 2.0  # a reading this many widths outside a range does not belong to it
_WILD = 15.0  # as far outside as no heavy tail reaches
_FEWEST_READINGS = 8
_RARE = 2  # so few excursions are not how a channel behaves
_MOST_FEASTS = 40
_DAYS_A_YEAR = {"1d": 365, "1bd": 261}
_SETTLED_STEPS = 96  # a regime is believed after this many steps, or with stamps after a week and half as many


class History(NamedTuple):
    values: Floats
    """Series × step × channel. Glitches are replaced, and what came before a new regime is missing."""
    lengths: Ints | None
    """Series × channel: the steps since the regime began, if any did."""
    has_glitches: Bools | None
    has_old_regime: Bools | None
    """Series × 1 × channel, or None where no channel has."""


def clean_history(series: Sequence[Series], values: Floats, *, channels_apart: bool) -> History:
    """The series share a step. Unless channels are forecast apart, a new regime in one starts the history for all."""
    lowest, low, high, highest = _ranges(values)
    has_glitches = None
    if (suspects := _reaches_far(lowest, highest, low, high)).any():
        values, has_glitches = _without_glitches(values, suspects, low, high, _cycles(series[0]))
    starts = _regime_starts(values, max(map(_settled_steps, series)), lowest, highest)
    if starts is None:
        return History(values, None, has_glitches, None)
    first = starts if channels_apart else starts.max(axis=2, keepdims=True)
    values = np.where(np.arange(values.shape[1])[:, None] < first, np.nan, values)
    return History(values, values.shape[1] - first[:, 0], has_glitches, starts > 0)


def _ranges(values: Floats) -> Floats:
    """The lowest reading, the two ends of the usual range, and the highest, each as series × 1 × channel."""
    last = np.maximum(reading_counts(values) - 1, 0)
    trimmed = (1 + last // 25) * (last >= _FEWEST_READINGS - 1)
    ranks = np.concatenate([0 * last, trimmed, last - trimmed, last], axis=1)
    return at_steps(np.sort(values, axis=1), ranks).swapaxes(0, 1)[:, :, None]


def _without_glitches(
    values: Floats, suspects: Bools, low: Floats, high: Floats, cycles: Floats
) -> tuple[Floats, Bools]:
    """A glitch gives way to the line between its neighbours, and stays a reading: one did arrive."""
    glitches = np.zeros(values.shape, bool)
    for member, _, channel in np.argwhere(suspects):
        steps = np.flatnonzero(~np.isnan(values[member, :, channel]))
        usual = low[member, 0, channel], high[member, 0, channel]
        found = _glitches(steps, values[member, steps, channel], *usual, cycles)
        glitches[member, steps[found], channel] = True
    cleaned = np.where(glitches, interpolate(np.where(glitches, np.nan, values)), values)
    return cleaned, np.asarray(glitches.any(axis=1, keepdims=True))


def _glitches(steps: Ints, readings: Floats, low: float, high: float, cycles: Floats) -> Bools:
    """Readings far outside the usual range, unless they go on to the end, keep a rhythm, or are a heavy tail's."""
    outside = np.maximum(readings - high, low - readings)
    far = outside > _FAR * (high - low)
    far &= ~np.logical_and.accumulate(far[::-1])[::-1]
    found: Bools = np.zeros_like(far)
    while far.any():
        # The largest first, so that a glitch does not hide among peaks that belong.
        largest = far & (outside >= outside[far].max() / 3)
        begins = steps[largest & ~np.append(False, largest[:-1])]
        is_wild = high > low and outside[largest].min() > _WILD * (high - low)
        if keeps_a_rhythm(begins) or _comes_with_the_calendar(begins, cycles) or (len(begins) > _RARE and not is_wild):
            break
        found |= largest
        far &= ~largest
    return found


def _cycles(series: Series) -> Floats:
    """The calendar's, in steps."""
    grid = series.timeline.grid if series.timeline else None
    year = [_DAYS_A_YEAR[grid.freq]] if grid and grid.freq in _DAYS_A_YEAR else []
    return np.array([*calendar_periods(grid), *year])


def _comes_with_the_calendar(begins: Ints, cycles: Floats) -> bool:
    """Twice is a rhythm, if it is Christmas both times."""
    if not 2 <= len(begins) <= _MOST_FEASTS:
        return False
    misfits = np.abs(np.subtract.outer(begins, begins)[..., None] - cycles)
    repeats = (misfits <= 0.02 * cycles).any(axis=(1, 2))
    return bool(3 * repeats.sum() >= len(begins))


def _settled_steps(series: Series) -> int:
    if series.timeline is None or not series.timeline.grid.dated:
        return _SETTLED_STEPS
    return max(7 * DAY // series.timeline.grid.step, _SETTLED_STEPS // 2)


def _regime_starts(values: Floats, settled: int, lowest: Floats, highest: Floats) -> Ints | None:
    """Series × 1 × channel: the first step of a regime that follows another, or else 0. None if all are 0."""
    if settled >= values.shape[1]:
        return None
    low, high = extremes(values[:, -settled:])
    if not (suspects := _reaches_far(lowest, highest, low, high)).any():
        return None
    starts = np.zeros(lowest.shape, int)
    for member, _, channel in np.argwhere(suspects & (high > low)):
        starts[member, 0, channel] = _regime_start(values[member, :, channel], settled)
    return starts if starts.any() else None


def _regime_start(line: Floats, settled: int) -> int:
    """Most readings just before it are far from all since, and the channel has not often been this calm before."""
    steps = np.flatnonzero(~np.isnan(line))
    readings, is_recent = line[steps], steps >= len(line) - settled
    if np.count_nonzero(is_recent) < 2 * _FEWEST_READINGS:
        return 0
    first = int(np.flatnonzero(_is_far(readings, readings[is_recent])).max(initial=-1)) + 1
    far = _is_far(readings[:first], readings[first:])
    if 2 * np.count_nonzero(far[-_SETTLED_STEPS // 4 :]) < _SETTLED_STEPS // 4:
        return 0
    calm_spells = np.diff(steps[:first][far], prepend=0)
    start = int(steps[first])
    return start if np.count_nonzero(2 * calm_spells > len(line) - start) <= 1 else 0


def _is_far(readings: Floats, usual: Floats) -> Bools:
    return _reaches_far(readings, readings, usual.min(), usual.max())


def _reaches_far(lowest: Floats, highest: Floats, low: Floats | float, high: Floats | float) -> Bools:
    """Whether either extreme lies far outside the usual range, which is from `low` to `high`."""
    far: Bools = np.maximum(highest - high, low - lowest) > _FAR * (high - low)
    return far
