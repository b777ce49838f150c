"""Imputation around the engine: from series to windows, and from the graph's outputs to filled cells."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from gapcast.bundle.manifest import SHARES
from gapcast.engines.engine import Arrays
from gapcast.inference.batches import Batch
from gapcast.inference.general import UNPROBED, Context, Probe
from gapcast.inference.query import Filled, Options
from gapcast.inference.stack import Stack
from gapcast.inference.view import REACHES, reach
from gapcast.series.arrays import Bools, Floats, Ints
from gapcast.series.seasons import observed_mean
from gapcast.series.series import Gaps, measure_gaps
from gapcast.series.windows import covering_starts, cut_windows, stitch


class Imputing:
    """A stack can be answered a stretch at a time, in order, with the same numbers as all at once."""

    def __init__(self, stack: Stack, options: Options) -> None:
        self._stack, self._view, self._options = stack, stack.view, options
        manifest = stack.view.manifest
        self._size = min(len(stack), manifest.window)
        self._starts = covering_starts(len(stack), self._size)
        self._factors = stack.view.impute_factors.take(stack.channel, axis=1)
        if not manifest.general:
            self._factors[:, ~stack.seen] = self._factors[REACHES - 1, ~stack.seen]
        self._context = Context(stack) if manifest.general else None
        is_zero_shot = not manifest.channels and manifest.calibration.is_fitted
        self._probe = (
            Probe(stack, self._context)
            if self._context and is_zero_shot and len(stack) >= 2 * manifest.window
            else None
        )
        if is_zero_shot and not self._probe:
            self._factors *= UNPROBED
        self.has_long_gap: Bools = np.zeros_like(stack.seen)
        self.checked = self.covered = 0
        """The readings that a pass hid, and those of them that its 90% interval held."""

    def batches(self, steps: range) -> list[Batch]:
        starts, length = self._over(steps), self._view.manifest.padded(self._size)
        inputs = self._stack.inputs(cut_windows(self._stack.values, starts, self._size), length)
        if self._context:
            inputs = {**inputs, "context": self._context.rows(starts, self._size, length)}
        batch = Batch("impute", self._view.passes, inputs)
        return [batch, self._probe.batch] if self._probe and not steps.start else [batch]

    def finish(self, steps: range, batch: Batch, outputs: Sequence[Arrays]) -> list[Filled]:
        stack, view, scaler = self._stack, self._view, self._stack.scaler
        if self._probe and not steps.start:
            self._factors = self._factors * self._probe.factors(outputs[1])
        value, scale, uncertainty, *surprise = self._stitched(steps, batch, outputs[0])

        readings = stack.values[steps.start : steps.stop]
        mask, gaps = ~np.isnan(readings), self._gaps(steps)
        columns = len(stack.channel)
        half = self._factors.take(reach(gaps.length) * columns + np.arange(columns))
        half *= scale + view.map_weight * uncertainty
        if len(stack) > self._size and (long := gaps.length > self._size).any():
            self.has_long_gap |= long.any(axis=0) & stack.seen
            half = np.maximum(half, long * np.minimum(4 * gaps.depth / self._size, 1) * stack.whole_spread)

        cells = scaler.unscale(np.array([value, value - half, value + half]))
        cells = np.where(mask, readings, np.maximum(scaler.tidy(cells), stack.floor))
        uncertainty = scaler.tidy(uncertainty * scaler.spread)
        if self._options.max_gap is not None:
            too_long = gaps.length > self._options.max_gap
            cells[:, too_long] = uncertainty[too_long] = np.nan
        if view.manifest.general:  # which knows nothing of a channel but its readings
            cells[..., ~stack.seen] = uncertainty[:, ~stack.seen] = np.nan
        anomaly = [np.where(mask, self._rank(each), np.nan) for each in surprise]
        return list(map(Filled, *map(stack.apart, (cells[0], mask, uncertainty, cells[1], cells[2], *anomaly))))

    def _stitched(self, steps: range, batch: Batch, outputs: Arrays) -> list[Floats]:
        """The value, its error scale, its uncertainty and on request its surprise, each as step × column."""
        names = ["value", "scale", "uncertainty", *["surprise"] * self._options.anomalies]
        fields = [self._stack.take(outputs[name], self._size) for name in names]
        if self._view.passes:
            surprise = self._stack.take(outputs["surprise"], self._size)
            checked = int(np.count_nonzero(surprise))
            self.checked += checked
            self.covered += checked - int(np.count_nonzero(surprise > self._view.usual_surprise[self._stack.channel]))
        if len(self._starts) == 1:
            return [field[0] for field in fields]
        starts, observed = self._over(steps), self._stack.take(batch.inputs["mask"], self._size)
        fields[0] = self._bridge(fields[0], starts, ~observed.any(axis=1) & self._stack.seen)
        fields = stitch(fields, np.where(observed, 1, (fields[1] + 1e-6) ** -2), starts)
        return [field[steps.start - starts[0] :][: len(steps)] for field in fields]

    def _over(self, steps: range) -> Ints:
        """The windows that reach into those steps."""
        first, stop = self._starts.searchsorted([steps.start - self._size + 1, steps.stop])
        return self._starts[first:stop]

    def _gaps(self, steps: range) -> Gaps:
        """Exact up to the longest length that changes an answer."""
        margin = 1 + max(self._size, self._options.max_gap or 0, 2**REACHES)
        start = max(steps.start - margin, 0)
        gaps = measure_gaps(~np.isnan(self._stack.values[start : steps.stop + margin]))
        inner = slice(steps.start - start, steps.stop - start)
        return Gaps(gaps.length[inner], gaps.depth[inner])

    def _bridge(self, value: Floats, starts: Ints, empty: Bools) -> Floats:
        """A window with no reading on a channel takes its level from the windows on either side."""
        if not empty.any():
            return value
        levels = self._levels[np.searchsorted(self._starts, starts)]
        return value + np.where(empty, levels - value.mean(axis=1), 0).astype(np.float32)[:, None]

    @cached_property
    def _levels(self) -> Floats:
        values = self._stack.values
        means = np.array([observed_mean(values[start : start + self._size]) for start in self._starts])
        for column in np.flatnonzero(self._stack.seen):
            known = ~np.isnan(means[:, column])
            means[:, column] = np.interp(self._starts, self._starts[known], means[known, column])
        return self._stack.scaler.scale(means)

    def _rank(self, surprise: Floats) -> Floats:
        normal = self._view.manifest.calibration.surprises
        if not normal:
            return surprise
        ranks = np.empty(surprise.shape)
        for channel, column in enumerate(self._view.columns):
            own = slice(channel, None, self._stack.width)
            ranks[:, own] = np.interp(surprise[:, own], normal[column], SHARES)
        return np.round(ranks, 4)
