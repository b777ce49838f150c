"""What can be said of a gap that is longer than a graph's window, from the windows on either side of it."""

from typing import NamedTuple

import numpy as np

from gapcast.guides.excess import sustained_excess
from gapcast.series.arrays import Floats, Ints
from gapcast.series.gaps import interpolate, nearest_readings
from gapcast.series.scaling import Scaler
from gapcast.series.statistics import observed_deviation, observed_mean, reading_counts
from gapcast.series.windows import cut_windows

_CELLS_AT_ONCE = 250_000
_WINDOWS_AT_ONCE = 256
_LEAST_SHARE = 0.25  # of the readings that a channel's fullest window has


class Levels(NamedTuple):
    """Scaled, as series × window × channel."""

    level: Floats
    deviation: Floats
    """The error to expect of that level, as a guess at one of the window's cells."""
    drift: Floats
    """Beyond the first or the last reading, how far the level will have moved if its trend went on."""


def fit_levels(values: Floats, scaler: Scaler, clip: float | None, starts: Ints, size: int) -> Levels:
    """Of whole series, and so a few channels at a time, which bounds memory. Lone spikes are cut to the `clip`."""
    count, length, channels = values.shape
    center, spread = (np.broadcast_to(each, (count, 1, channels)) for each in (scaler.center, scaler.spread))
    parts, at_once = [], 1 + _CELLS_AT_ONCE // (count * length)
    for some in (np.s_[..., first : first + at_once] for first in range(0, channels, at_once)):
        scaled = Scaler(center[some], spread[some]).exact(values[some])
        if clip:
            scaled = scaled.clip(-clip, clip) + sustained_excess(scaled, clip)
        parts.append(_levels(scaled, starts, size))
    return Levels(*np.concatenate(parts, axis=-1))


def _levels(scaled: Floats, starts: Ints, size: int) -> Levels:
    """The line between the nearest windows' means.

    Its variance is that within those windows, plus that of a level which wanders as it does from window to window
    elsewhere, tied down at the gap's ends. Inside the series it is never more than the whole channel's.
    """
    means, deviations, counts = _by_window(scaled, starts, size)
    is_known = (counts > 0) & (counts >= _LEAST_SHARE * counts.max(axis=1, keepdims=True))
    means, deviations = (np.where(is_known, each, np.nan) for each in (means, deviations))

    before, after = nearest_readings(is_known)
    windows = np.arange(len(starts))[:, None]
    near_earlier = (before >= 0) / np.maximum(windows - before, 0.5)
    near_later = (after < len(starts)) / np.maximum(after - windows, 0.5)
    changes, distance = np.diff(means, axis=1), 1 / np.maximum(near_earlier + near_later, 1e-9)
    deviation = np.sqrt(interpolate(deviations**2) + observed_deviation(changes) ** 2 * (0.5 + distance))
    deviation = np.fmin(deviation, np.nan_to_num(observed_deviation(scaled)))

    # Beyond the first or the last reading the level is flat, and a trend may well have gone on.
    is_open = (before < 0) | (after >= len(starts))
    drift = is_open * distance * np.abs(np.nan_to_num(observed_mean(changes)))
    return Levels(interpolate(means), np.hypot(deviation, drift), drift)


def _by_window(scaled: Floats, starts: Ints, size: int) -> Floats:
    """Each window's mean, deviation and number of readings."""
    count, _, channels = scaled.shape
    parts = []
    for first in range(0, len(starts), _WINDOWS_AT_ONCE):
        windows = cut_windows(scaled, starts[first : first + _WINDOWS_AT_ONCE], size)
        figures = np.array([observed_mean(windows), observed_deviation(windows), reading_counts(windows)])
        parts.append(figures.reshape(3, count, -1, channels))
    return np.concatenate(parts, axis=2)
