"""The simple methods that a model has to beat."""

import numpy as np

from gapcast.series.arrays import Floats
from gapcast.series.gaps import interpolate
from gapcast.series.seasons import calendar_periods, seasonal_mean
from gapcast.series.series import Series
from gapcast.series.statistics import observed_deviation, observed_mean


def linear_fill(values: Floats, fallback: Floats) -> Floats:
    """Linear interpolation, and `fallback` on a channel that has no reading."""
    filled = interpolate(values)
    return np.where(np.isnan(filled), fallback, filled)


def seasonal_forecast(history: Floats, period: int, horizon: int, fallback: Floats) -> tuple[Floats, Floats]:
    """The seasonal mean of the readings, and of the mask: values and existence."""
    values = seasonal_mean(history, period, horizon)
    existence = seasonal_mean(np.isfinite(history).astype(float), period, horizon)
    return np.where(np.isnan(values), fallback, values), existence


def usual_change(series: Series) -> Floats:
    """1 × channel: the mean absolute change over the calendar's shortest season, or else one step. NaN for none."""
    values, periods = series.values, calendar_periods(series.timeline.grid if series.timeline else None)
    lag = periods[0] if periods and 2 * periods[0] <= len(values) else 1
    change = observed_mean(np.abs(values[lag:] - values[:-lag]))
    change = np.where(change > 0, change, observed_deviation(values))
    return np.where(change > 0, change, np.nan)
