"""The stage of known inputs: their effect is taken out of the readings, and put back into the answer."""

from collections.abc import Sequence

import numpy as np

from gapcast.guides.known.effects import Effects, fit_effects, second_forecast
from gapcast.inference.distribution import Modelled
from gapcast.intervals import MAP_LEVEL
from gapcast.series.arrays import Floats
from gapcast.series.scaling import Scaler
from gapcast.series.series import Series
from gapcast.series.statistics import extremes, observed_mean

_ERRORS_A_BAND = 4.1  # a 90% band is so many mean absolute errors wide
_WIDENING, _MOST_STRETCH = 1.3, 4


class Explained:
    """Series of one length. Arrays are series × step × channel."""

    def __init__(
        self, series: Sequence[Series], readings: Floats, holidays: str | None, horizon: int, *, to_forecast: bool
    ) -> None:
        fitted = [
            fit_effects(each, own, holidays, horizon, to_forecast=to_forecast)
            for each, own in zip(series, readings, strict=True)
        ]
        self._effects = Effects(*map(np.array, zip(*fitted, strict=True)))
        self._seconds = [
            second_forecast(each, own, holidays, effects) if horizon else None
            for each, own, effects in zip(series, readings, fitted, strict=True)
        ]
        self.values = self._effects.taken_from(readings)
        """What the network is shown."""
        self.unsettled = np.where(self._effects.factor[:, : readings.shape[1]] > 0, readings, np.nan)
        """The readings in which a sensor could be seen to fail."""
        lowest, highest = extremes(readings)
        self._digits = Scaler(lowest, np.fmax(np.fmax(highest - lowest, 1e-6 * np.abs(highest)), 1e-90))

    def put_back(self, modelled: Modelled, steps: range) -> Modelled:
        factor, offset = (each[:, steps.start : steps.stop] for each in self._effects)
        by_level = {level: self._digits.tidy(fields * factor + offset) for level, fields in modelled.by_level.items()}
        modelled = modelled._replace(by_level=by_level)
        if modelled.uncertainty is not None:
            modelled = modelled._replace(uncertainty=self._digits.tidy(modelled.uncertainty * factor))
        if outcomes := modelled.outcomes:
            values = outcomes.values * factor[..., None] + offset[..., None]
            modelled = modelled._replace(outcomes=outcomes._replace(values=values))
        return modelled

    def with_second_forecast(self, modelled: Modelled) -> Modelled:
        """The two are weighed by their errors, and the band is the wider the more they disagree."""
        if not any(self._seconds):
            return modelled
        assert modelled.outcomes is not None
        median, lower, upper = modelled.by_level[MAP_LEVEL]
        none = np.full((2, *median.shape[1:]), np.nan)
        second, error = np.array([each or none for each in self._seconds]).swapaxes(0, 1)
        half = (upper - lower) / 2 + 1e-100
        own_error = np.where(np.isnan(second), np.nan, 2 * half / _ERRORS_A_BAND)
        ours, theirs, apart = (observed_mean(each) for each in (own_error, error, np.abs(second - median)))
        # Far further apart than both errors allow, the regression has met what it has not seen.
        weight = 1 / (1 + 1.2 * theirs / ours) / (1 + (apart / (3 * (ours + theirs))) ** 4)
        shift = np.nan_to_num(weight * (second - median))
        doubt = np.nan_to_num(_WIDENING * np.sqrt(weight * (1 - weight)) * (second - median) / half)
        stretch, moved = np.minimum(np.hypot(1, doubt), _MOST_STRETCH), median + shift
        by_level = {
            level: self._digits.tidy(moved + stretch * (fields - median)) for level, fields in modelled.by_level.items()
        }
        values = moved[..., None] + stretch[..., None] * (modelled.outcomes.values - median[..., None])
        return modelled._replace(by_level=by_level, outcomes=modelled.outcomes._replace(values=values))
