"""Forecasting around the engine."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from gapcast.engines.engine import Arrays
from gapcast.guides.future.rarities import sharpened
from gapcast.guides.future.seasons import ALWAYS_SEEN, choose_seasons
from gapcast.guides.history import clean_history
from gapcast.inference.batches import Batch, Outputs, by_periods, reassemble
from gapcast.inference.distribution import Estimate, Modelled, Outcomes, in_users_units, where_steady
from gapcast.inference.encoding import Windows, decode, encode, encode_histories
from gapcast.inference.notes import Notes
from gapcast.inference.panel import fit_panel
from gapcast.inference.setup import Setup
from gapcast.intervals import MAP_LEVEL, QUANTILES, quantile_shares, quantile_weights, reach
from gapcast.series.arrays import Floats, Ints
from gapcast.series.scaling import Scaler
from gapcast.series.seasons import own_periods, seasonal_mean
from gapcast.series.series import Series
from gapcast.series.statistics import BAND_SHARES
from gapcast.series.timeline import CALENDAR_FEATURES, calendar

_WINDOWS_REMEMBERED = 2


class Forecasting:
    def __init__(self, setup: Setup, series: Sequence[Series], values: Floats, horizon: int, notes: Notes) -> None:
        manifest = setup.manifest
        self._setup, self._horizon = setup, horizon
        # Seasons show better in more than the window, unless that is as long as the guides' is.
        remembered = values[:, -manifest.window * (1 if manifest.guides_forecasts else _WINDOWS_REMEMBERED) :]
        history = clean_history(series, remembered, channels_apart=setup.signature.channels == "apart")
        self._history = history.values
        blind = np.asarray(np.isnan(history.values[:, -self._sight :]).all(axis=1, keepdims=True))
        self._blind = blind if blind.any() else None
        """The channels of which the graph sees no reading."""
        self._panel = panel = fit_panel(setup, series, self._with_older_readings(values))
        notes.scaled(panel)
        notes.cleaned(history)
        if self._blind is not None:
            notes.silent(self._blind & panel.seen, self._sight)

        self._seasons: Ints | None = None
        inputs = self._histories() if manifest.guides_forecasts else self._windows(history.lengths)
        self._rows = by_periods(Batch("forecast", setup.passes, inputs))
        self.batches = list(self._rows)

    def finish(self, outputs: Outputs) -> Modelled:
        setup, panel = self._setup, self._panel
        answered = {
            name: decode(output, self._horizon, len(setup.names), setup.placement)
            for name, output in reassemble(self._rows, outputs).items()
        }
        quantiles, groups = answered.get("quantiles"), reach(np.arange(1, self._horizon + 1))
        if quantiles is not None:
            quantiles = sharpened(quantiles, self._history, panel.ends[0], panel.scaler)
        # All levels are worked on at once, along a first axis.
        factors = setup.forecast_factors.take(groups, axis=1)[:, None]
        if quantiles is None:
            value, below, above = answered["value"], answered["below"], answered["above"]
        else:
            value, below, above = np.moveaxis(quantiles @ quantile_weights(setup.levels)[:, None, None], -1, 0)
        below, above = factors * below, factors * above
        estimate = self._where_blind(Estimate(np.broadcast_to(value, below.shape), below, above))
        fields = in_users_units(panel, where_steady(panel, estimate, setup.normal_factors))
        by_level = dict(zip(setup.levels, fields.swapaxes(0, 1), strict=True))
        outcomes = self._outcomes(by_level[MAP_LEVEL], quantiles, factors[setup.levels.index(MAP_LEVEL)])
        return Modelled(by_level, existence=self._existence(answered["existence"]), outcomes=outcomes)

    @property
    def periods(self) -> Ints:
        """Series × channel × 2: the seasons that the graph or its guides go by."""
        return self._periods if self._seasons is None else self._seasons

    def _windows(self, lengths: Ints | None) -> Arrays:
        manifest = self._setup.manifest
        periods = self._periods if "periods" in manifest.signature.graphs["forecast"].inputs else None
        scaled = self._panel.scaler.scale(self._history[:, -manifest.window :])
        windows = Windows(scaled, lengths, calendar=self._calendar(), periods=periods)
        return encode(manifest, "forecast", windows, self._setup.placement)

    def _histories(self) -> Arrays:
        """Each channel of each series, as a line of its own."""
        history, scaler = self._history, self._panel.scaler
        own = own_periods(history, scaler).tolist()
        seasons = [
            choose_seasons(each.timeline, len(each), period, history.shape[1])
            for each, row in zip(self._panel.series, own, strict=True)
            for period in row
        ]
        self._seasons = np.array([each[:2] for each in seasons]).reshape(len(own), -1, 2)
        lines, center, spread = (
            each.swapaxes(1, 2).reshape(len(seasons), -1, 1) for each in (history, scaler.center, scaler.spread)
        )
        return encode_histories(lines, Scaler(center, spread), seasons, np.arange(1, self._horizon + 1))

    def _outcomes(self, band: Floats, quantiles: Floats | None, factor: Floats) -> Outcomes:
        """All of the graph's quantiles, if it gives them; or else the `band`'s three."""
        if quantiles is None:
            return Outcomes(np.moveaxis(band[[1, 0, 2]], 0, -1), BAND_SHARES)
        from_the_median = quantiles - quantiles[..., QUANTILES.index(0.5), None]
        sizes = factor * self._panel.scaler.spread
        for overruled in (self._blind, self._panel.steady):
            sizes = sizes if overruled is None else sizes * ~overruled
        return Outcomes(band[0, ..., None] + sizes[..., None] * from_the_median, quantile_shares())

    @property
    def _sight(self) -> int:
        """The steps in which a channel must have been read for the graph to be believed."""
        manifest = self._setup.manifest
        return min(manifest.window, ALWAYS_SEEN) if manifest.guides_forecasts else manifest.window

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

    def _where_blind(self, estimate: Estimate) -> Estimate:
        """The graph saw no reading of a silent channel, so it gets the seasonal mean of its last window of them.

        A channel that was never read gets its median in training.
        """
        panel, blind = self._panel, self._blind
        if blind is None:
            return estimate
        level = np.zeros(estimate.value.shape[1:]) + panel.scaler.center
        for member, _, channel in np.argwhere(blind & panel.seen):
            readings = panel.values[member, :, channel]
            last = int(np.flatnonzero(~np.isnan(readings))[-1])
            history = readings[max(last + 1 - self._setup.manifest.window, 0) :, None]
            level[member, :, channel] = seasonal_mean(history, self._periods[member, channel, 0], self._horizon)[:, 0]
        half = self._setup.normal_factors * panel.deviation
        return estimate.overrule(blind, Estimate(panel.scaler.exact(level), half, half))

    def _existence(self, logit: Floats) -> Floats:
        calibration = self._setup.manifest.calibration.existence
        logit = calibration.slope * logit.astype(np.float64) + calibration.offsets[0]
        probability: Floats = np.rint(5e5 + 5e5 * np.tanh(logit / 2)) / 1e6
        return probability
