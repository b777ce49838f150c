"""An imputation's intervals: the graph's error scale, calibrated, and mended where the graph could not see."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from gapcast.guides.excess import Excess
from gapcast.guides.levels import Levels, fit_levels
from gapcast.inference.distribution import (
    Estimate,
    where_steady,
    within_range,
)
from gapcast.inference.notes import Notes
from gapcast.inference.panel import Panel
from gapcast.inference.setup import Setup
from gapcast.intervals import WHOLE_CHANNEL, normal_factor, reach
from gapcast.series.arrays import Bools, Floats, Ints
from gapcast.series.gaps import Gaps

_LONG_GAP = 32  # steps, past which a network's error scale is little better than a guess
_ON_A_PLATEAU = 0.25  # of the graph's band, between clipped readings


class Cells(NamedTuple):
    """The graph's outputs for a stretch, scaled, as series × step × channel."""

    value: Floats
    scale: Floats
    spread: Floats
    """The standard deviation over the masked passes."""
    surprise: Floats | None = None
    skew: Floats | None = None
    guidance: Floats | None = None
    """The share of a cell's windows in which guides saw beyond the window."""


class GapBands:
    """For a panel that is cut into windows of that size, which start on those steps."""

    def __init__(self, setup: Setup, panel: Panel, starts: Ints, size: int, notes: Notes) -> None:
        self._setup, self._panel, self._starts, self._size, self._notes = setup, panel, starts, size, notes

    def estimate(self, steps: range, cells: Cells, gaps: Gaps, excess: Excess | None, level: float) -> Estimate:
        setup, panel, self._steps = self._setup, self._panel, steps
        groups, channels = reach(gaps.length), len(setup.names)
        if not panel.seen.all():
            groups = np.where(panel.seen, groups, WHOLE_CHANNEL)
        half = setup.impute_factors[level].take(groups * channels + np.arange(channels))
        half *= cells.scale + setup.map_weight * cells.spread
        if setup.open_ends != 1 and cells.guidance is not None:
            half[(cells.guidance < 0.5) & ~self._between_readings()] *= setup.open_ends
        below, above = (half, half) if cells.skew is None else (half * (1 - cells.skew), half * (1 + cells.skew))
        estimate = Estimate(cells.value, below, above)
        if excess:
            # Between clipped readings the graph sees a plateau, and the noise there is in what was clipped.
            own = np.array([below, above]) * np.where(np.isnan(excess.limit), 1, _ON_A_PLATEAU)
            below, above = np.hypot(own, normal_factor(level) * excess.deviation)
            down, up = np.fmax(cells.value - excess.low, 0), np.fmax(excess.high - cells.value, 0)
            estimate = Estimate(cells.value, below + down, above + up)
        if (longest := gaps.length.max()) > self._size:
            is_long = gaps.length > self._size
            is_guided = is_long & (cells.guidance is not None and cells.guidance >= 0.5)
            if (is_blind := is_long & ~is_guided).any():
                estimate = self._across_long_gaps(estimate, gaps, is_blind, level)
            if (is_open := is_guided & ~self._between_readings()).any():
                drift = is_open * self._by_step(self.levels.drift) / 2  # a trend that guides carry on may end
                estimate = Estimate(estimate.value, *np.hypot(estimate[1:], drift))
        if longest > (long := min(self._size, _LONG_GAP)):
            estimate = within_range(panel, estimate, (gaps.length > long) & self._between_readings(), level)
        return where_steady(panel, estimate, normal_factor(level))

    def _across_long_gaps(self, estimate: Estimate, gaps: Gaps, long: Bools, level: float) -> Estimate:
        """Away from a long gap's edges the graph sees no reading, and has no idea how little it knows."""
        panel = self._panel
        self._notes.long_gaps(np.asarray((long & panel.seen).any(axis=(1, 2))))
        deviation = np.where(panel.seen, self._by_step(self.levels.deviation), panel.deviation)
        blindness, half = long * np.minimum(4 * gaps.depth / self._size, 1), normal_factor(level) * deviation
        value, below, above = estimate
        if self._setup.signature.channels == "together":  # it still sees the other channels, and may know worse
            half = np.maximum(half, np.minimum(below, above))
        return Estimate(value, below + blindness * (half - below), above + blindness * (half - above))

    def _by_step(self, by_window: Floats) -> Floats:
        centres = self._starts + self._size // 2
        nearest: Floats = by_window[:, np.rint(np.interp(self._steps, centres, np.arange(len(centres)))).astype(int)]
        return nearest

    def _between_readings(self) -> Bools:
        first, last = self._panel.span
        steps = np.arange(self._steps.start, self._steps.stop)[:, None]
        return (first < steps) & (steps < last) & self._panel.seen

    @property
    def clip(self) -> float | None:
        """The graph's clip, if any reading is beyond it."""
        clip = self._setup.signature.clip
        return clip if clip and self._panel.scaler.is_beyond(clip, *self._panel.ends).any() else None

    @cached_property
    def levels(self) -> Levels:
        return fit_levels(self._panel.values, self._panel.scaler, self.clip, self._starts, self._size)
