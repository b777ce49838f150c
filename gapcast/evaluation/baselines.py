"""The simple methods that a model has to beat."""

import numpy as np

from gapcast.series.arrays import Floats
from gapcast.series.gaps import interpolate
from gapcast.series.seasons import seasonal_mean


def linear_fill(values: Floats, fallback: Floats) -> Floats:
    """Linear interpolation, and `fallback` on a channel that has no reading."""
    filled = interpolate(values)
    return np.where(np.isnan(filled), fallback, filled)


def seasonal_forecast(history: Floats, period: int, horizon: int, fallback: Floats) -> tuple[Floats, Floats]:
    """The seasonal mean of the readings, and of the mask: values and existence."""
    values = seasonal_mean(history, period, horizon)
    existence = seasonal_mean(np.isfinite(history).astype(float), period, horizon)
    return np.where(np.isnan(values), fallback, values), existence
