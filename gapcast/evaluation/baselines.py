"""The simple methods that a model has to beat."""

import numpy as np

from gapcast.series.arrays import Floats
from gapcast.series.gaps import interpolate
from gapcast.series.known import padded
from gapcast.series.seasons import calendar_periods, seasonal_mean
from gapcast.series.series import Series
from gapcast.series.statistics import at_steps, observed_deviation, observed_mean

_CYCLES, _RECENT_STEPS = 8, 256  # that a naive forecast looks back over


def linear_fill(values: Floats, fallback: Floats) -> Floats:
    """Linear interpolation, and `fallback` on a channel that has no reading."""
    filled = interpolate(values)
    return np.where(np.isnan(filled), fallback, filled)


def seasonal_forecast(history: Floats, period: int, horizon: int, fallback: Floats) -> tuple[Floats, Floats]:
    """The seasonal mean of the readings, and of the mask: values and existence."""
    values = seasonal_mean(history, period, horizon)
    existence = seasonal_mean(np.isfinite(history).astype(float), period, horizon)
    return np.where(np.isnan(values), fallback, values), existence


def naive_guesses(values: Floats, period: int, horizon: int, fallback: Floats) -> list[Floats]:
    """The last reading, and the last at the same phase: for each step ahead, or without a `horizon` for each step."""
    values = values[-max(_CYCLES * period, _RECENT_STEPS) :] if horizon else values
    last = _held(values, 1)
    last = np.where(np.isnan(last), fallback, last)
    seasonal = _held(values, period)
    if horizon:
        last = last[[-1] * horizon]
        seasonal = seasonal[np.arange(horizon) % period - period] if period <= len(values) else last
    return [last, np.where(np.isnan(seasonal), last, seasonal)]


def _held(values: Floats, period: int) -> Floats:
    """Each gap has the latest reading that is a multiple of so many steps before it."""
    table = padded(values, len(values) + -len(values) % period).reshape(-1, period * values.shape[1])
    latest = np.maximum.accumulate(np.arange(len(table))[:, None] * ~np.isnan(table))
    return at_steps(table, latest).reshape(-1, values.shape[1])[: len(values)]


def calendar_season(series: Series, otherwise: int = 1) -> int:
    """The calendar's shortest, if the series holds it twice."""
    periods = calendar_periods(series.timeline.grid if series.timeline else None)
    return periods[0] if periods and 2 * periods[0] <= len(series) else otherwise


def usual_change(series: Series, lag: int) -> Floats:
    """1 × channel: the mean absolute change over so many steps. NaN for none."""
    values = series.values
    change = observed_mean(np.abs(values[lag:] - values[:-lag]))
    change = np.where(change > 0, change, observed_deviation(values))
    return np.where(change > 0, change, np.nan)
