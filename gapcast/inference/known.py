"""The stage of known inputs: their effect is taken out of the readings, and put back into the answer."""

from collections.abc import Sequence

import numpy as np

from gapcast.guides.known.effects import Effects, fit_effects
from gapcast.inference.distribution import Modelled
from gapcast.series.arrays import Floats
from gapcast.series.scaling import Scaler
from gapcast.series.series import Series
from gapcast.series.statistics import extremes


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
