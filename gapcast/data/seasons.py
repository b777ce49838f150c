"""Seasons: which periods a data set has, and the mean at each phase."""

from collections.abc import Sequence

import numpy as np

from gapcast.data.arrays import Floats
from gapcast.data.grid import MONTH, Grid
from gapcast.data.series import Series
from gapcast.data.stamps import DAY

LONGEST_PERIOD = 1440
_CYCLES = {"integer": [], "clock": [DAY, 7 * DAY], "business": [5 * DAY], "month": [12 * MONTH]}


def find_periods(series: Sequence[Series], grid: Grid | None) -> tuple[int, ...]:
    """The calendar's cycles in steps, and the data's own if it is another; each fits the data three times."""
    periods = [cycle // grid.step for cycle in _CYCLES[grid.line] if not cycle % grid.step] if grid else []
    if grid and grid.freq == "1w":
        periods = [52]
    longest = min(int(np.quantile([len(each) for each in series], 0.75)) // 3, LONGEST_PERIOD)
    periods = [period for period in periods if 2 <= period <= longest]
    own = _autocorrelation_peak(series, longest)
    if own and all(min(period % own, own % period) > 1 for period in periods):
        periods.append(own)
    return tuple(sorted(periods))


def seasonal_mean(history: Floats, period: int, horizon: int) -> Floats:
    """Each coming step's mean over the same phase of earlier cycles; the overall mean where none has one."""
    padded = np.pad(history, ((-len(history) % period, 0), (0, 0)), constant_values=np.nan)
    profile = observed_mean(padded.reshape(-1, period, history.shape[1]))
    return np.where(np.isnan(profile), observed_mean(history), profile)[np.arange(horizon) % period]


def observed_mean(values: Floats) -> Floats:
    """The mean of the readings along the first axis; NaN, without a warning, where there is none."""
    counts = np.count_nonzero(~np.isnan(values), axis=0)
    mean: Floats = np.nansum(values, axis=0) / np.where(counts, counts, np.nan)
    return mean


def _autocorrelation_peak(series: Sequence[Series], longest: int) -> int | None:
    """The first lag at which the readings, less their slow drift, repeat about as well as at any."""
    if longest < 4:
        return None
    columns = [column[-20_000:] for each in series[:32] for column in each.values.T[:16]]
    curves = [curve for column in columns if (curve := _autocorrelation(column, longest)) is not None]
    if not curves:
        return None
    curve = np.mean(curves, axis=0)
    rise = curve - np.minimum.accumulate(curve)
    peaks = 1 + np.flatnonzero((curve[1:-1] >= curve[:-2]) & (curve[1:-1] > curve[2:]))
    peaks = peaks[(curve[peaks] > 0.15) & (rise[peaks] > 0.25)]
    if not len(peaks):
        return None
    first = peaks[curve[peaks] >= 0.8 * curve[peaks].max()][0]
    near = peaks[(peaks >= first) & (peaks < 1.25 * first)]
    return int(near[curve[near].argmax()])


def _autocorrelation(column: Floats, longest: int) -> Floats | None:
    steps = np.flatnonzero(~np.isnan(column))
    if len(steps) < 12 or len(column) < 2 * longest or np.ptp(column[steps]) == 0:
        return None
    centered = column[steps] - column[steps].mean()
    drift = np.polynomial.Polynomial.fit(steps, centered, min(1 + len(column) // (4 * longest), 5))
    signals = np.zeros((2, len(column)))
    signals[0, steps], signals[1, steps] = centered - drift(steps), 1
    products, pairs = np.fft.irfft(np.abs(np.fft.rfft(signals, 2 * len(column))) ** 2)[:, : longest + 2]
    covariance: Floats = products / (pairs + 0.1 * pairs[0])
    return covariance / covariance[0] if covariance[0] > 0 else None
