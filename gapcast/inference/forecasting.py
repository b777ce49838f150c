"""Forecasting around the engine."""

import numpy as np

from gapcast.engines.engine import Arrays
from gapcast.inference.batches import Batch
from gapcast.inference.query import Future
from gapcast.inference.stack import Stack
from gapcast.inference.view import reach
from gapcast.series.arrays import Bools, Floats
from gapcast.series.seasons import seasonal_mean
from gapcast.series.timeline import CALENDAR_FEATURES, calendar

_SIDES = np.array([0, -1, 1])[:, None, None]


class Forecasting:
    """`periods` are the model's or, for a general one, those of these series."""

    def __init__(self, stack: Stack, horizon: int, periods: tuple[int, ...]) -> None:
        self._stack, self._horizon, self._periods = stack, horizon, periods
        manifest = stack.view.manifest
        recent = stack.values[-manifest.window :]
        inputs = dict(stack.inputs(recent[None], manifest.run_length("forecast", len(recent)), align_end=True))
        ahead = horizon if manifest.general else manifest.horizon or 0
        inputs["calendar"] = np.zeros((len(inputs["values"]), ahead, CALENDAR_FEATURES), np.float32)
        if manifest.general:
            inputs["periods"] = np.tile(periods, (len(inputs["values"]), 1))
        elif manifest.grid:  # trained without stamps, a model knows no calendar
            for dates, series in zip(inputs["calendar"], stack.series, strict=True):
                if series.timeline:
                    dates[:] = calendar(series.timeline, len(series) + np.arange(ahead))
        self.batch = Batch("forecast", stack.view.passes, inputs)
        self.silent: Bools = stack.seen & np.isnan(np.fmin.reduce(recent))
        """Columns whose last reading is older than the window."""

    def finish(self, outputs: Arrays) -> list[Future]:
        stack, view, scaler = self._stack, self._stack.view, self._stack.scaler
        value, below, above, logit = (
            stack.take(outputs[name], self._horizon)[0] for name in ("value", "below", "above", "existence")
        )
        factors = view.forecast_factors[reach(np.arange(1, self._horizon + 1))[:, None], stack.channel]
        scaled = np.array([value, value - factors * below, value + factors * above])
        if (blind := self.silent | ~stack.seen).any():
            scaled = np.where(blind, scaler.scale(self._from_older_readings()) + _SIDES * stack.whole_spread, scaled)
            if view.manifest.general:  # which knows nothing of a channel but its readings
                scaled[..., ~stack.seen] = np.nan
        fields = np.maximum(scaler.tidy(scaler.unscale(scaled)), stack.floor)
        calibration = view.manifest.calibration.existence
        logit = calibration.slope * logit.astype(np.float64) + calibration.offsets[0]
        existence = np.rint(5e5 + 5e5 * np.tanh(logit / 2)) / 1e6
        return list(map(Future, *map(stack.apart, (*fields, existence))))

    def _from_older_readings(self) -> Floats:
        """For a silent channel, the seasonal mean of its last window of readings; else the training median."""
        stack, period = self._stack, (self._periods or (1,))[0]
        level = np.tile(stack.scaler.center, (self._horizon, 1))
        for column in np.flatnonzero(self.silent):
            readings = stack.values[:, column]
            last = int(np.flatnonzero(~np.isnan(readings))[-1])
            history = readings[max(last + 1 - stack.view.manifest.window, 0) :, None]
            level[:, column] = seasonal_mean(history, period, self._horizon)[:, 0]
        return level
