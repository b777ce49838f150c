"""The simple methods that a model has to beat."""

import numpy as np

from gapcast.series.arrays import Floats
from gapcast.series.seasons import seasonal_mean


def interpolate(values: Floats, fallback: Floats) -> Floats:
    """Linear interpolation on each channel, flat beyond the ends; `fallback` where it has no reading."""
    steps = np.arange(len(values))
    filled = np.tile(fallback, (len(values), 1))
    for channel, column in enumerate(values.T):
        if (seen := ~np.isnan(column)).any():
            filled[:, channel] = np.interp(steps, steps[seen], column[seen])
    return filled


def seasonal_forecast(history: Floats, period: int, horizon: int, fallback: Floats) -> tuple[Floats, Floats]:
    """The seasonal mean of the readings, and of the mask: values and existence."""
    values = seasonal_mean(history, period, horizon)
    existence = seasonal_mean(np.isfinite(history).astype(float), period, horizon)
    return np.where(np.isnan(values), fallback, values), existence
