"""Imputation around the engine: from a series to windows, and from the graph's outputs to filled cells."""

from functools import cached_property

import numpy as np

from gapcast.data.arrays import Bools, Floats, Ints
from gapcast.data.scaling import Scaler
from gapcast.data.seasons import observed_mean
from gapcast.data.series import Gaps, Series, measure_gaps
from gapcast.data.windows import covering_starts, stitch
from gapcast.inference.batches import Batch
from gapcast.inference.engine import Arrays
from gapcast.inference.manifest import SHARES
from gapcast.inference.query import Filled, Options
from gapcast.inference.view import REACHES, View, reach


class Imputing:
    """One series. It can be answered a stretch at a time, with the same numbers as all at once."""

    def __init__(self, view: View, options: Options, series: Series, scaler: Scaler, seen: Bools) -> None:
        self._view, self._options, self._values = view, options, series.values
        self._scaler, self._seen = scaler, seen
        self._floor = view.floor(series.values)
        self._size = min(len(series), view.manifest.window)
        self._starts = covering_starts(len(series), self._size)
        self.has_long_gap = False

    def batch(self, steps: range) -> Batch:
        return Batch("impute", self._view.passes, self._view.inputs(self._values, self._scaler, self._over(steps)))

    def finish(self, steps: range, batch: Batch, outputs: Arrays) -> Filled:
        view, scaler, starts = self._view, self._scaler, self._over(steps)
        names = ["value", "scale", "uncertainty", *["surprise"] * self._options.anomalies]
        fields = [view.take(outputs[name], self._size) for name in names]
        if len(self._starts) > 1:
            observed = view.take(batch.inputs["mask"], self._size)
            fields[0] = self._bridge(fields[0], starts, ~observed.any(axis=1) & self._seen)
            fields = stitch(fields, np.where(observed, 1, (fields[1] + 1e-6) ** -2), starts)
        else:
            fields = [field[0] for field in fields]
        value, scale, uncertainty, *surprise = (field[steps.start - starts[0] :][: len(steps)] for field in fields)

        readings = self._values[steps.start : steps.stop]
        mask, gaps = ~np.isnan(readings), self._gaps(steps)
        rows = np.where(self._seen, reach(gaps.length), REACHES - 1)
        half = np.take_along_axis(view.impute_factors, rows, 0) * (scale + view.map_weight * uncertainty)
        if (long := gaps.length > view.manifest.window).any():
            self.has_long_gap |= bool(long[:, self._seen].any())
            half = np.maximum(half, long * np.minimum(4 * gaps.depth / self._size, 1) * view.whole_spread)

        estimates = scaler.tidy(scaler.unscale(np.stack([value, value - half, value + half])))
        values, lower, upper = cells = np.where(mask, readings, np.maximum(estimates, self._floor))
        uncertainty = scaler.tidy(uncertainty * scaler.spread)
        if self._options.max_gap is not None:
            too_long = gaps.length > self._options.max_gap
            cells[:, too_long] = uncertainty[too_long] = np.nan
        anomaly = np.where(mask, self._rank(surprise[0]), np.nan) if surprise else None
        return Filled(values, mask, uncertainty, lower, upper, anomaly)

    def _over(self, steps: range) -> Ints:
        """The windows that reach into those steps."""
        first, stop = np.searchsorted(self._starts, [steps.start - self._size + 1, steps.stop])
        return self._starts[first:stop]

    def _gaps(self, steps: range) -> Gaps:
        """Exact up to the longest length that changes an answer."""
        margin = 1 + max(self._size, self._options.max_gap or 0, 2**REACHES)
        start = max(steps.start - margin, 0)
        gaps = measure_gaps(~np.isnan(self._values[start : steps.stop + margin]))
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
        means = np.array([observed_mean(self._values[start : start + self._size]) for start in self._starts])
        for column in np.flatnonzero(self._seen):
            known = ~np.isnan(means[:, column])
            means[:, column] = np.interp(self._starts, self._starts[known], means[known, column])
        return self._scaler.scale(means)

    def _rank(self, surprise: Floats) -> Floats:
        normal = self._view.manifest.calibration.surprises
        if not normal:
            return surprise
        ranks = [
            np.interp(each, normal[column], SHARES) for each, column in zip(surprise.T, self._view.columns, strict=True)
        ]
        return np.round(np.stack(ranks, axis=1), 4)
