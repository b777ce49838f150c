"""Forecasting around the engine."""

import numpy as np

from gapcast.data.arrays import Bools, Floats
from gapcast.data.scaling import Scaler
from gapcast.data.seasons import seasonal_mean
from gapcast.data.series import Series
from gapcast.data.timeline import calendar
from gapcast.inference.batches import Batch
from gapcast.inference.engine import Arrays
from gapcast.inference.query import Future
from gapcast.inference.view import View, reach


class Forecasting:
    def __init__(self, view: View, horizon: int, series: Series, scaler: Scaler, seen: Bools) -> None:
        self._view, self._horizon, self._values, self._scaler, self._seen = (
            view,
            horizon,
            series.values,
            scaler,
            seen,
        )
        recent = series.values[-view.manifest.window :]
        inputs = view.inputs(recent, scaler, np.zeros(1, int), align_end=True)
        timeline = series.timeline if view.manifest.grid else None  # trained without stamps, it knows no calendar
        dates = calendar(timeline, len(series) + np.arange(view.manifest.horizon or 0))
        self.batch = Batch("forecast", view.passes, {**inputs, "calendar": dates[None]})
        self.silent: Bools = seen & np.isnan(recent).all(axis=0)
        """Channels whose last reading is older than the window."""

    def finish(self, outputs: Arrays) -> Future:
        view, scaler = self._view, self._scaler
        value, below, above, logit = (
            view.take(outputs[name], self._horizon)[0] for name in ("value", "below", "above", "existence")
        )
        factors = view.forecast_factors[reach(np.arange(1, self._horizon + 1))]
        scaled = np.stack([value, value - factors * below, value + factors * above])
        blind = self.silent | ~self._seen
        if blind.any():
            level = scaler.scale(self._from_older_readings())
            band = level + np.array([0, -1, 1])[:, None, None] * view.whole_spread
            scaled = np.where(blind, band, scaled)
        values, lower, upper = np.maximum(scaler.tidy(scaler.unscale(scaled)), view.floor(self._values))
        calibration = view.manifest.calibration.existence
        logit = calibration.slope * logit.astype(np.float64) + calibration.offsets[0]
        return Future(values, lower, upper, np.round(0.5 + 0.5 * np.tanh(logit / 2), 6))

    def _from_older_readings(self) -> Floats:
        """For a silent channel, the seasonal mean of its last window of readings; else the training median."""
        manifest = self._view.manifest
        period = manifest.periods[0] if manifest.periods else 1
        level = np.tile(self._scaler.center, (self._horizon, 1))
        for channel in np.flatnonzero(self.silent):
            column = self._values[:, channel]
            last = int(np.flatnonzero(~np.isnan(column))[-1])
            history = column[max(last + 1 - manifest.window, 0) :, None]
            level[:, channel] = seasonal_mean(history, period, self._horizon)[:, 0]
        return level
