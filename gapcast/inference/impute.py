"""Imputation around the engine: from a panel to windows, and from the graph's outputs to filled cells."""

from functools import cached_property

import numpy as np

from gapcast.bundle.manifest import SHARES
from gapcast.guides.blocks import Blocks, takes_guides
from gapcast.guides.excess import Excess
from gapcast.guides.faults import find_faults, with_spikes
from gapcast.guides.outages import IS_GUIDED
from gapcast.guides.peaks import Peak, excess_with_peaks, find_peaks
from gapcast.inference.batches import Batch, Outputs
from gapcast.inference.cross_check import CrossCheck
from gapcast.inference.distribution import (
    Estimate,
    Modelled,
    in_users_units,
    restore_readings,
    where_steady,
)
from gapcast.inference.drift import Drift
from gapcast.inference.encoding import Windows, decode, encode
from gapcast.inference.gap_bands import Cells, GapBands
from gapcast.inference.notes import Notes
from gapcast.inference.options import Options
from gapcast.inference.panel import Panel
from gapcast.inference.setup import Setup
from gapcast.intervals import MAP_LEVEL, REACHES, normal_factor
from gapcast.series.arrays import Bools, Floats, Ints
from gapcast.series.gaps import Gaps, measure_gaps
from gapcast.series.seasons import two_periods
from gapcast.series.windows import covering_starts, cut_windows, stitch

_CHECKED_EVERY = 8  # windows


class Imputing:
    """A panel is answered a stretch at a time, in order, with the same numbers as all at once."""

    def __init__(
        self, setup: Setup, panel: Panel, options: Options, notes: Notes, drift: Drift, readings: Floats
    ) -> None:
        """`readings` are the panel's values, before the effect of any known inputs was taken out."""
        self._setup, self._panel, self._options, self._drift = setup, panel, options, drift
        manifest = setup.manifest
        self._size = min(panel.length, manifest.window)
        self._starts = covering_starts(panel.length, self._size)
        self._bands = GapBands(setup, panel, self._starts, self._size, notes)
        self._blocks = self._cross_check = self._faults = None
        self._peaks: list[Peak] = []
        if takes_guides(inputs := manifest.signature.graphs["impute"].inputs):
            periods = self.periods
            self._blocks = Blocks(inputs, panel.values, panel.scaler, periods)
            self._cross_check = CrossCheck(setup, panel, periods) if options.anomalies else None
            if clip := self._bands.clip:
                self._peaks = find_peaks(panel.values, panel.scaler, clip, periods)
        if options.anomalies:
            is_own = manifest.signature.periods == "series"
            periods = self.periods if is_own else two_periods(panel.series, panel.values, panel.scaler, pooled=True)
            self._faults = find_faults(readings, panel.values, periods)

    @cached_property
    def periods(self) -> Ints:
        """Series × channel × 2."""
        return self._setup.manifest.periods_of("impute", self._panel.series, self._panel.values, self._panel.scaler)

    def prepare(self, steps: range) -> list[Batch]:
        """The batches whose outputs `finish` takes next."""
        setup, panel = self._setup, self._panel
        self._steps = steps
        self._over = slice(*self._starts.searchsorted([steps.start - self._size + 1, steps.stop]))
        """The windows that overlap those steps."""
        starts = self._starts[self._over]
        scaled = panel.scaler.scale(panel.values[:, starts[0] : starts[-1] + self._size])
        self._windows = cut_windows(scaled, starts - starts[0], self._size)
        windows = Windows(self._windows, fitted=self._blocks.cut(starts, self._size) if self._blocks else {})
        self._is_guided = windows.fitted["guides"][..., IS_GUIDED] > 0 if "guides" in windows.fitted else None
        inputs, self._asked = encode(setup.manifest, "impute", windows, setup.placement), self._rows_to_ask()
        if self._asked is not None:
            inputs = {name: each[self._asked] for name, each in inputs.items()}
        self._batch = Batch("impute", setup.passes, inputs)
        return [self._batch, *(self._cross_check.prepare(self._windows, starts) if self._cross_check else [])]

    def finish(self, outputs: Outputs, with_bands: bool) -> Modelled:
        setup, panel, steps = self._setup, self._panel, self._steps
        # What is measured along time is exact within this margin, and no answer depends on what lies beyond it.
        margin = 1 + max(2 * self._size, 2 ** len(REACHES))
        first = max(steps.start - margin, 0)
        around, inner = panel.values[:, first : steps.stop + margin], slice(steps.start - first, steps.stop - first)
        excess = None
        if clip := self._bands.clip:
            excess = excess_with_peaks(panel.scaler.exact(around), first, clip, self._peaks)
        cells = self._decode(outputs, excess, first)
        if not with_bands:
            return self._values_alone(cells.value)
        gaps = Gaps(*(each[:, inner] for each in measure_gaps(~np.isnan(around))))
        excess = excess and Excess(*(each[:, inner] for each in excess))
        estimates = {level: self._bands.estimate(steps, cells, gaps, excess, level) for level in setup.impute_factors}

        by_level = {
            level: restore_readings(in_users_units(panel, estimate), around[:, inner])
            for level, estimate in estimates.items()
        }
        uncertainty = self._uncertainty(cells, estimates[MAP_LEVEL])
        if cells.surprise is None or self._faults is None:
            return Modelled(by_level, uncertainty)
        faults = self._faults[:, steps.start : steps.stop]
        if setup.surprises is None:  # while they are being calibrated
            return Modelled(by_level, uncertainty, cells.surprise, faults)
        anomaly = _rank(cells.surprise, setup.surprises)
        return Modelled(by_level, uncertainty, anomaly, with_spikes(faults, cells.surprise, anomaly))

    def _values_alone(self, value: Floats) -> Modelled:
        nothing = np.zeros_like(value)
        estimate = where_steady(self._panel, Estimate(value, nothing, nothing), 0)
        return Modelled({self._options.level: in_users_units(self._panel, estimate)}, nothing)

    def _rows_to_ask(self) -> Bools | None:
        """The graph's rows that have a gap, and some others for the checks on drift. None for all."""
        if len(self._windows) < _CHECKED_EVERY or (self._options.anomalies and not self._cross_check):
            return None
        asked = np.asarray(np.isnan(self._windows).any(axis=1 if self._setup.signature.channels == "apart" else (1, 2)))
        asked[::_CHECKED_EVERY] = True
        return None if asked.all() else asked.ravel()

    def _decode(self, outputs: Outputs, excess: Excess | None, first: int) -> Cells:
        """`excess` begins on step `first`."""
        setup, answered, starts = self._setup, outputs[self._batch], self._starts[self._over]

        def field(name: str) -> Floats:
            output = answered[name]
            if self._asked is not None:
                output = np.zeros((len(self._asked), *output.shape[1:]), output.dtype)
                output[self._asked] = answered[name]
            return decode(output, self._size, len(setup.names), setup.placement)

        value, scale = field("value"), field("scale")
        if excess:
            value = excess.restore(value, starts - first)
        cells = {"value": value, "scale": scale}
        cells["spread"] = field("uncertainty") if "uncertainty" in answered else np.zeros_like(scale)
        if self._is_guided is not None:
            cells |= {"skew": field("skew"), "guidance": self._is_guided.astype(np.float32)}
        if setup.passes:
            surprise = field("surprise")
            self._drift.count_checks(surprise, setup.usual_surprise)
            if self._options.anomalies:
                cells["surprise"] = self._cross_check.surprise(outputs) if self._cross_check else surprise
        if len(self._starts) == 1:
            return Cells(**cells)

        observed = ~np.isnan(self._windows)
        informed = observed if self._is_guided is None else observed | self._is_guided
        cells["value"] = self._bridge(value, ~informed.any(axis=1, keepdims=True))
        stitched = stitch(list(cells.values()), np.where(observed, 1, (scale + 1e-6) ** -2), starts)
        own_steps = np.s_[:, self._steps.start - starts[0] : self._steps.stop - starts[0]]
        return Cells(**{name: each[own_steps] for name, each in zip(cells, stitched, strict=True)})

    def _bridge(self, value: Floats, empty: Bools) -> Floats:
        """A window with no reading on a channel keeps its shape, at the level of the windows on either side."""
        if not empty.any():
            return value
        level = self._bands.levels.level[:, self._over].reshape(empty.shape)
        shift = np.where(empty & ~np.isnan(level), level - value.mean(axis=1, keepdims=True), 0)
        return value + shift.astype(value.dtype)

    def _uncertainty(self, cells: Cells, estimate: Estimate) -> Floats:
        """The passes show how a fill hangs on the readings near it, and so say nothing far from any: the error does."""
        panel = self._panel
        error = (estimate.below + estimate.above) * (self._setup.error_weight / (2 * normal_factor(MAP_LEVEL)))
        deviation = np.sqrt(np.square(error) + np.square(cells.spread))
        uncertainty = panel.scaler.tidy(deviation * panel.scaler.spread)
        return uncertainty if panel.unknown is None else np.where(panel.unknown, np.nan, uncertainty)


def _rank(surprise: Floats, usual: Floats) -> Floats:
    """The share of normal readings that surprise less."""
    return np.stack([np.interp(surprise[..., channel], own, SHARES) for channel, own in enumerate(usual)], axis=-1)
