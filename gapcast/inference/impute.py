"""Imputation around the engine: from a panel to windows, and from the graph's outputs to filled cells."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gapcast.bundle.manifest import SHARES
from gapcast.guides.context import Context
from gapcast.guides.excess import Excess, fit_excess
from gapcast.guides.levels import Levels, fit_levels
from gapcast.inference.batches import Batch, Outputs
from gapcast.inference.distribution import Estimate, in_users_units, restore_readings, where_steady, within_range
from gapcast.inference.drift import Drift
from gapcast.inference.encoding import Windows, decode, encode
from gapcast.inference.notes import Notes
from gapcast.inference.panel import Panel
from gapcast.inference.probe import Probe
from gapcast.inference.query import Filled, Options
from gapcast.inference.setup import Setup
from gapcast.intervals import MAP_LEVEL, REACHES, UNPROBED, WHOLE_CHANNEL, normal_factor, reach
from gapcast.series.arrays import Bools, Floats
from gapcast.series.gaps import Gaps, measure_gaps
from gapcast.series.windows import covering_starts, cut_windows, stitch

_LONG_GAP = 32  # steps, past which a network's error scale is little better than a guess


class Cells(NamedTuple):
    """The graph's outputs for a stretch, scaled, as series × step × channel."""

    value: Floats
    scale: Floats
    spread: Floats
    """The standard deviation over the masked passes."""
    surprise: Floats | None = None


class Imputing:
    """A panel is answered a stretch at a time, in order, with the same numbers as all at once."""

    def __init__(self, setup: Setup, panel: Panel, options: Options, notes: Notes, drift: Drift) -> None:
        self._setup, self._panel, self._options, self._notes, self._drift = setup, panel, options, notes, drift
        manifest = setup.manifest
        self._size = min(panel.length, manifest.window)
        self._starts = covering_starts(panel.length, self._size)
        self._context = None
        if "context" in manifest.signature.graphs["impute"].inputs:
            periods = manifest.periods_of("impute", panel.series, panel.values, panel.scaler)
            self._context = Context(panel.values, panel.scaler, periods)
        self._probe = None
        if manifest.calibration.probe and panel.length >= 2 * manifest.window:
            self._probe = Probe(setup, panel, self._context)
        unprobed = np.array(UNPROBED if manifest.calibration.probe else 1, np.float32)
        self._widening: dict[float, Floats] = dict.fromkeys(setup.impute_factors, unprobed)
        self._has_long_gap: Bools = np.zeros(len(panel.series), bool)

    def prepare(self, steps: range) -> list[Batch]:
        """The batches whose outputs `finish` takes next."""
        setup, panel = self._setup, self._panel
        self._steps, self._over = steps, slice(*self._starts.searchsorted([steps.start - self._size + 1, steps.stop]))
        starts = self._starts[self._over]
        scaled = panel.scaler.scale(panel.values[:, starts[0] : starts[-1] + self._size])
        self._windows = cut_windows(scaled, starts - starts[0], self._size)
        windows = Windows(self._windows, context=self._context.cut(starts, self._size) if self._context else None)
        self._batch = Batch("impute", setup.passes, encode(setup.manifest, "impute", windows, setup.placement))
        return [self._batch, self._probe.batch] if self._probe else [self._batch]

    def finish(self, outputs: Outputs) -> Sequence[Filled]:
        setup, panel, steps = self._setup, self._panel, self._steps
        if self._probe:
            self._widening = {level: self._probe.factors(outputs, level) for level in self._widening}
            self._probe = None

        # What is measured along time is exact within this margin, and no answer depends on what lies beyond it.
        margin = 1 + max(2 * self._size, self._options.max_gap or 0, 2 ** len(REACHES))
        first = max(steps.start - margin, 0)
        around, inner = panel.values[:, first : steps.stop + margin], slice(steps.start - first, steps.stop - first)
        gaps = Gaps(*(each[:, inner] for each in measure_gaps(~np.isnan(around))))
        excess = fit_excess(panel.scaler.exact(around), clip) if (clip := self._clip) else None
        cells = self._decode(outputs, excess, first)
        excess = excess and Excess(*(each[:, inner] for each in excess))
        estimates = {level: self._estimate(cells, gaps, excess, level) for level in setup.impute_factors}

        readings = around[:, inner]
        mask = ~np.isnan(readings)
        fields = restore_readings(in_users_units(panel, estimates[setup.level]), readings)
        uncertainty = self._uncertainty(cells, estimates[MAP_LEVEL], mask)
        if self._options.max_gap is not None:
            too_long = gaps.length > self._options.max_gap
            fields[:, too_long] = uncertainty[too_long] = np.nan
        values, lower, upper = fields
        anomaly = [] if cells.surprise is None else [np.where(mask, self._rank(cells.surprise), np.nan)]
        return list(map(Filled, values, mask, uncertainty, lower, upper, *anomaly))

    def _decode(self, outputs: Outputs, excess: Excess | None, first: int) -> Cells:
        """`excess` begins on step `first`."""
        setup, answered, starts = self._setup, outputs[self._batch], self._starts[self._over]

        def field(name: str) -> Floats:
            return decode(answered[name], self._size, len(setup.names), setup.placement)

        value, scale = field("value"), field("scale")
        if excess:
            value = excess.restore(value, starts - first)
        others = [field("uncertainty") if "uncertainty" in answered else np.zeros_like(scale)]
        if setup.passes:
            surprise = field("surprise")
            self._drift.count_checks(surprise, setup.usual_surprise)
            others += [surprise] * self._options.anomalies
        if len(self._starts) == 1:
            return Cells(value, scale, *others)

        observed = ~np.isnan(self._windows)
        value = self._bridge(value, ~observed.any(axis=1, keepdims=True))
        stitched = stitch([value, scale, *others], np.where(observed, 1, (scale + 1e-6) ** -2), starts)
        return Cells(*(each[:, self._steps.start - starts[0] : self._steps.stop - starts[0]] for each in stitched))

    def _bridge(self, value: Floats, empty: Bools) -> Floats:
        """A window with no reading on a channel keeps its shape, at the level of the windows on either side."""
        if not empty.any():
            return value
        level = self._levels.level[:, self._over].reshape(empty.shape)
        shift = np.where(empty & ~np.isnan(level), level - value.mean(axis=1, keepdims=True), 0)
        return value + shift.astype(value.dtype)

    def _estimate(self, cells: Cells, gaps: Gaps, excess: Excess | None, level: float) -> Estimate:
        setup, panel = self._setup, self._panel
        groups, channels = reach(gaps.length), len(setup.names)
        if not panel.seen.all():
            groups = np.where(panel.seen, groups, WHOLE_CHANNEL)
        half = setup.impute_factors[level].take(groups * channels + np.arange(channels))
        half *= self._widening[level] * (cells.scale + setup.map_weight * cells.spread)
        estimate = Estimate(cells.value, half, half)
        if excess:
            half = np.hypot(half, normal_factor(level) * excess.deviation)
            down, up = np.fmax(cells.value - excess.low, 0), np.fmax(excess.high - cells.value, 0)
            estimate = Estimate(cells.value, half + down, half + up)
        if (longest := gaps.length.max()) > self._size:
            estimate = self._across_long_gaps(estimate, gaps, level)
        if longest > (long := min(self._size, _LONG_GAP)):
            estimate = within_range(panel, estimate, (gaps.length > long) & self._between_readings(), level)
        return where_steady(panel, estimate, level)

    def _across_long_gaps(self, estimate: Estimate, gaps: Gaps, level: float) -> Estimate:
        """Away from a long gap's edges the graph sees no reading, and has no idea how little it knows."""
        panel, long = self._panel, gaps.length > self._size
        self._note_long_gaps(long)
        centres = self._starts + self._size // 2
        nearest = np.rint(np.interp(self._steps, centres, np.arange(len(centres)))).astype(int)
        deviation = np.where(panel.seen, self._levels.deviation[:, nearest], panel.deviation)
        blindness, half = long * np.minimum(4 * gaps.depth / self._size, 1), normal_factor(level) * deviation
        value, below, above = estimate
        if self._setup.signature.channels == "together":  # it still sees the other channels, and may know worse
            half = np.maximum(half, np.minimum(below, above))
        return Estimate(value, below + blindness * (half - below), above + blindness * (half - above))

    def _between_readings(self) -> Bools:
        first, last = self._panel.span
        steps = np.arange(self._steps.start, self._steps.stop)[:, None]
        return (first < steps) & (steps < last) & self._panel.seen

    def _note_long_gaps(self, long: Bools) -> None:
        found = (long & self._panel.seen).any(axis=(1, 2))
        self._notes.long_gaps += int(np.count_nonzero(found & ~self._has_long_gap))
        self._has_long_gap |= found

    def _uncertainty(self, cells: Cells, estimate: Estimate, mask: Bools) -> Floats:
        """The passes show how a fill hangs on the readings near it, and so say nothing far from any: the error does."""
        panel = self._panel
        error = (estimate.below + estimate.above) * (self._setup.error_weight / (2 * normal_factor(MAP_LEVEL)))
        deviation = np.sqrt(np.square(error) + np.square(cells.spread)) * ~mask
        uncertainty = panel.scaler.tidy(deviation * panel.scaler.spread)
        return uncertainty if panel.unknown is None else np.where(panel.unknown, np.nan, uncertainty)

    def _rank(self, surprise: Floats) -> Floats:
        """The share of normal readings that surprise less."""
        if self._setup.surprises is None:
            return surprise
        ranks = [
            np.interp(surprise[..., channel], usual, SHARES) for channel, usual in enumerate(self._setup.surprises)
        ]
        return np.stack(ranks, axis=-1).round(4)

    @property
    def _clip(self) -> float | None:
        """The graph's clip, if any reading is beyond it."""
        clip = self._setup.signature.clip
        return clip if clip and self._panel.scaler.is_beyond(clip, *self._panel.ends).any() else None

    @cached_property
    def _levels(self) -> Levels:
        return fit_levels(self._panel.values, self._panel.scaler, self._clip, self._starts, self._size)
