"""Forecasting around the engine."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from gapcast.guides.history import clean_history
from gapcast.inference.batches import Batch, Outputs, by_periods, reassemble
from gapcast.inference.distribution import Estimate, Modelled, in_users_units, where_steady
from gapcast.inference.encoding import Windows, decode, encode
from gapcast.inference.notes import Notes
from gapcast.inference.panel import fit_panel
from gapcast.inference.setup import Setup
from gapcast.intervals import normal_factor, reach
from gapcast.series.arrays import Floats, Ints
from gapcast.series.seasons import seasonal_mean
from gapcast.series.series import Series
from gapcast.series.timeline import CALENDAR_FEATURES, calendar

_WINDOWS_REMEMBERED = 2


class Forecasting:
    def __init__(self, setup: Setup, series: Sequence[Series], values: Floats, horizon: int, notes: Notes) -> None:
        manifest = setup.manifest
        self._setup, self._horizon = setup, horizon
        # Seasons show better in more than the graph's window.
        remembered = values[:, -_WINDOWS_REMEMBERED * manifest.window :]
        history = clean_history(series, remembered, channels_apart=setup.signature.channels == "apart")
        self._history, recent = history.values, history.values[:, -manifest.window :]
        blind = np.asarray(np.isnan(recent).all(axis=1, keepdims=True))
        self._blind = blind if blind.any() else None
        """The channels of which the graph sees no reading."""
        self._panel = panel = fit_panel(setup, series, self._with_older_readings(values))
        notes.scaled(panel)
        notes.cleaned(history)
        if self._blind is not None:
            notes.silent(self._blind & panel.seen)

        periods = self._periods if "periods" in manifest.signature.graphs["forecast"].inputs else None
        windows = Windows(panel.scaler.scale(recent), history.lengths, calendar=self._calendar(), periods=periods)
        whole = Batch("forecast", setup.passes, encode(manifest, "forecast", windows, setup.placement))
        self._rows = by_periods(whole)
        self.batches = list(self._rows)

    def finish(self, outputs: Outputs) -> Modelled:
        setup, panel = self._setup, self._panel
        answered = reassemble(self._rows, outputs)
        value, below, above, logit = (
            decode(answered[name], self._horizon, len(setup.names), setup.placement)
            for name in ("value", "below", "above", "existence")
        )
        by_level, groups = {}, reach(np.arange(1, self._horizon + 1))
        for level, table in setup.forecast_factors.items():
            factors = table.take(groups, axis=0)
            estimate = self._where_blind(Estimate(value, factors * below, factors * above), level)
            by_level[level] = in_users_units(panel, where_steady(panel, estimate, level))
        return Modelled(by_level, existence=self._existence(logit))

    @cached_property
    def _periods(self) -> Ints:
        return self._setup.manifest.periods_of("forecast", self._panel.series, self._history, self._panel.scaler)

    def _with_older_readings(self, values: Floats) -> Floats:
        """A silent channel keeps all that it has."""
        history = self._history
        if self._blind is None:
            return history
        padded = np.pad(history, ((0, 0), (values.shape[1] - history.shape[1], 0), (0, 0)), constant_values=np.nan)
        return np.where(self._blind, values, padded)

    def _calendar(self) -> Floats:
        manifest, series = self._setup.manifest, self._panel.series
        ahead = manifest.run_horizon(self._horizon)
        features = np.zeros((len(series), ahead, CALENDAR_FEATURES), np.float32)
        if manifest.grid:  # trained without stamps, a model knows no calendar
            for dates, each in zip(features, series, strict=True):
                if each.timeline:
                    dates[:] = calendar(each.timeline, len(each) + np.arange(ahead))
        return features

    def _where_blind(self, estimate: Estimate, coverage: float) -> Estimate:
        """The graph saw no reading of a silent channel, so it gets the seasonal mean of its last window of them.

        A channel that was never read gets its median in training.
        """
        panel, blind = self._panel, self._blind
        if blind is None:
            return estimate
        level = np.zeros(estimate.value.shape) + panel.scaler.center
        for member, _, channel in np.argwhere(blind & panel.seen):
            readings = panel.values[member, :, channel]
            last = int(np.flatnonzero(~np.isnan(readings))[-1])
            history = readings[max(last + 1 - self._setup.manifest.window, 0) :, None]
            level[member, :, channel] = seasonal_mean(history, self._periods[member, channel, 0], self._horizon)[:, 0]
        half = normal_factor(coverage) * panel.deviation
        return estimate.overrule(blind, Estimate(panel.scaler.exact(level), half, half))

    def _existence(self, logit: Floats) -> Floats:
        calibration = self._setup.manifest.calibration.existence
        logit = calibration.slope * logit.astype(np.float64) + calibration.offsets[0]
        probability: Floats = np.rint(5e5 + 5e5 * np.tanh(logit / 2)) / 1e6
        return probability
