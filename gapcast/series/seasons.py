"""Seasons: which periods a data set has, and the mean at each phase."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from gapcast.series.arrays import Floats, Ints
from gapcast.series.grid import MONTH, Grid
from gapcast.series.scaling import CLIP, Scaler
from gapcast.series.series import Series
from gapcast.series.stamps import DAY
from gapcast.series.statistics import extremes, observed_mean, reading_counts

LONGEST_PERIOD = 1440
REPEATS_TO_FIND = 2.4
_SHORTEST_LAG = 4
_BEYOND_CHANCE = 0.5
_LOWEST_PEAK, _LEAST_RISE = 0.15, 0.25  # correlations; the rise is from the lowest at any shorter lag
_AS_HIGH = 0.8  # of the highest peak
_SAME_PEAK = 1.25  # times the lag of the first that is so high
_BROAD_PEAK = 30  # steps
_READINGS_FOR_AN_OWN_PERIOD = 64  # fewer often show one by chance
_RECENT_STEPS = 20_000
_CYCLES = {"integer": [], "clock": [DAY, 7 * DAY], "business": [5 * DAY], "month": [12 * MONTH]}


def find_periods(series: Sequence[Series], grid: Grid | None) -> tuple[int, ...]:
    """The calendar's cycles in steps, and the data's own if it is another; each fits the data three times."""
    longest = min(sorted(map(len, series))[3 * (len(series) - 1) // 4] // 3, LONGEST_PERIOD)
    curves = np.concatenate([_autocorrelations(each.values[-_RECENT_STEPS:, :16].T, longest) for each in series[:32]])
    return _with_calendar(int(_peaks(observed_mean(curves))[0]), grid, longest)


def two_periods(series: Sequence[Series], values: Floats, scaler: Scaler, *, pooled: bool) -> Ints:
    """Series × channel × 2, from the series' `values`. Most cycles are days, so a lone one gets its week.

    With `pooled`, a channel with few readings, no cycle, or a multiple of the series' cycle gets the series'.
    """
    count, length, channels = values.shape
    curves = _scaled_autocorrelations(values, scaler)
    own = _peaks(curves).reshape(count, channels)
    if pooled and channels > 1:
        shared = _peaks(observed_mean(curves.reshape(count, channels, -1))[:, 0])[:, None]
        multiple = own / np.maximum(shared, 1)
        is_multiple = (np.abs(multiple - multiple.round()) < 0.1) & (multiple > 0.5)
        is_certain = (own > 0) & (reading_counts(values)[:, 0] >= _READINGS_FOR_AN_OWN_PERIOD)
        own = np.where(is_certain & ~(is_multiple & (shared > 0)), own, shared)
    grids = [each.timeline.grid if each.timeline else None for each in series]
    longest = min(int(length / 1.2), LONGEST_PERIOD)
    return np.array(
        [[_pair(period, grid, longest) for period in row] for row, grid in zip(own.tolist(), grids, strict=True)]
    )


def own_periods(values: Floats, scaler: Scaler) -> Ints:
    """Series × channel: the steps after which the readings repeat beyond chance, or else 0.

    A smooth signal with no season often seems to repeat a few times, so the fewer the cycles, the better they must.
    """
    curves = _scaled_autocorrelations(values, scaler)
    own = _peaks(curves)
    is_real = curves[np.arange(len(own)), own] > np.minimum(np.sqrt(own / values.shape[1]), _BEYOND_CHANCE)
    periods: Ints = (own * is_real).reshape(len(values), -1)
    return periods


def _scaled_autocorrelations(values: Floats, scaler: Scaler) -> Floats:
    """Line × lag, with a line for each channel of each series."""
    count, length, channels = values.shape
    if (lag := min(int(length / REPEATS_TO_FIND), LONGEST_PERIOD)) < _SHORTEST_LAG:
        return np.zeros((count * channels, 1))
    # Clipped, or one glitch would drown every cycle.
    lines = scaler.exact(values[:, -_RECENT_STEPS:]).clip(-CLIP, CLIP).swapaxes(1, 2).reshape(count * channels, -1)
    return _autocorrelations(lines, lag)


def calendar_periods(grid: Grid | None) -> list[int]:
    """Those of the day, the week and the year that are a whole number of steps, two or more."""
    if grid is None:
        return []
    if grid.freq == "1w":
        return [52]
    periods = [cycle // grid.step for cycle in _CYCLES[grid.line] if not cycle % grid.step]
    return [period for period in periods if period >= 2]


@lru_cache(maxsize=1024)
def _pair(own: int, grid: Grid | None, longest: int) -> tuple[int, int]:
    first, *others = _with_calendar(own, grid, longest) or (1,)
    if others:
        return first, others[0]
    week = 7 * first
    return first, week if week <= 2 * LONGEST_PERIOD else first


def seasonal_mean(history: Floats, period: int, horizon: int) -> Floats:
    """Each coming step's mean over the same phase of earlier cycles; the overall mean where none has one."""
    padded = np.pad(history, ((-len(history) % period, 0), (0, 0)), constant_values=np.nan)
    profile = observed_mean(padded.reshape(-1, period, history.shape[1]).swapaxes(0, 1))[:, 0]
    return np.where(np.isnan(profile), observed_mean(history), profile)[np.arange(horizon) % period]


def keeps_a_rhythm(begins: Ints) -> bool:
    """Whether events that begin on those steps mostly come at one interval."""
    intervals = np.diff(begins)
    if len(intervals) < 2:
        return False
    usual = np.sort(intervals)[(len(intervals) - 1) // 2]
    return bool(np.mean(np.abs(intervals - usual) <= 0.1 * usual) > 0.6)


def _with_calendar(own: int, grid: Grid | None, longest: int) -> tuple[int, ...]:
    periods = [period for period in calendar_periods(grid) if period <= longest]
    if own and all(min(period % own, own % period) > 1 for period in periods):
        periods.append(own)
    return tuple(sorted(periods))


def _peaks(curves: Floats) -> Ints:
    """On each curve, the first lag at which the readings repeat about as well as at any; 0 where they do not."""
    lags, inner = np.arange(1, curves.shape[1] - 1), curves[:, 1:-1]
    if len(lags) < _SHORTEST_LAG:
        return np.zeros(len(curves), int)
    rise = inner - np.minimum.accumulate(inner, axis=1)
    is_summit = (inner >= curves[:, :-2]) & (inner > curves[:, 2:])
    heights = np.where(is_summit & (inner > _LOWEST_PEAK) & (rise > _LEAST_RISE), inner, 0)
    highest = heights.max(axis=1, keepdims=True)
    first = 1 + (heights >= _AS_HIGH * highest).argmax(axis=1, keepdims=True)
    best_near_first = 1 + (heights * (lags < _SAME_PEAK * first)).argmax(axis=1)
    found: Ints = best_near_first * (highest[:, 0] > 0)
    for row in np.flatnonzero(found >= _BROAD_PEAK):
        found[row] = _sharpened(curves[row], found[row])
    return found


def _sharpened(curve: Floats, period: int) -> int:
    """A long period's peak is broad. One step off, its multiples miss their peaks by more and more."""
    reach = 1 + period // 30
    nearby = np.arange(period - reach, period + reach + 1)
    multiples = np.arange(1, (len(curve) - 1) // nearby[-1] + 1)
    return int(nearby[curve[np.outer(nearby, multiples)].sum(axis=1).argmax()]) if len(multiples) > 1 else period


def _autocorrelations(lines: Floats, longest: int) -> Floats:
    """Of each line less its slow drift; NaN for one that has too few readings or does not vary."""
    length, seen = lines.shape[1], ~np.isnan(lines)
    if length < 2 * longest or longest < _SHORTEST_LAG:
        return np.full((len(lines), longest + 2), np.nan)
    lowest, highest = (each.T for each in extremes(lines.T))
    usable = (seen.sum(axis=1, keepdims=True) >= 12) & (highest > lowest)
    level = np.fmax((lines - lowest) / np.where(usable, highest - lowest, np.inf), 0)
    powers = _powers(length, min(2 + length // (4 * longest), 6))
    gram = (powers * seen[:, None]) @ powers.T + 1e-9 * np.eye(len(powers))
    drift = np.linalg.solve(gram, (level @ powers.T)[..., None])[..., 0] @ powers
    spectra = np.fft.rfft([(level - drift) * seen, seen], 2 ** (length + longest + 1).bit_length())
    products, pairs = np.fft.irfft(spectra * spectra.conj())[..., : longest + 2]
    covariance = products / (pairs + 0.1 * pairs[:, :1] + 1e-9)
    curves: Floats = covariance / np.where(usable & (covariance[:, :1] > 1e-12), covariance[:, :1], np.nan)
    return curves


@lru_cache(maxsize=16)
def _powers(length: int, count: int) -> Floats:
    return np.linspace(-1, 1, length) ** np.arange(count)[:, None]
