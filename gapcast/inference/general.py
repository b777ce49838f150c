"""What a general imputer fits on the request itself: its context, and the width of its intervals."""

from functools import lru_cache

import numpy as np

from gapcast.engines.engine import Arrays
from gapcast.guides.donors import CONTEXT, block_bounds, fit_context
from gapcast.inference.batches import Batch
from gapcast.inference.stack import Stack
from gapcast.inference.view import reach
from gapcast.series.arrays import Bools, Floats, Ints
from gapcast.series.seasons import two_periods
from gapcast.series.series import measure_gaps
from gapcast.series.windows import cut_windows

UNPROBED = 1.15
"""Widens the intervals of a series that is too short to probe: real ones err more than generated ones."""
_PROBED_WINDOWS = 16
_SHIFTS = (37, 101, 59, 163, 13, 227)  # primes, so that a mask that repeats does not land on itself
_TRUSTED_MISSES = 6  # a column whose probes should have this many outside counts half on its own


class Context:
    def __init__(self, stack: Stack) -> None:
        self._stack, self._periods = stack, two_periods(stack.series)
        self.bounds = block_bounds(len(stack))
        self._block = lru_cache(maxsize=2)(self._fit)

    def rows(self, starts: Ints, size: int, length: int) -> Floats:
        """The graph's `context` for those windows."""
        first, last = np.searchsorted(self.bounds, [starts[0], starts[-1] + size - 1], side="right") - 1
        context = np.concatenate([self._block(block) for block in range(first, last + 1)])
        windows = np.zeros((len(starts), length, context.shape[1], CONTEXT), np.float32)
        windows[:, :size] = cut_windows(context, starts - self.bounds[first], size)
        return self._stack.rows(windows)

    def _fit(self, block: int) -> Floats:
        scaled = self._stack.scaler.scale(self._stack.values[self.bounds[block] : self.bounds[block + 1]])
        context, width = np.empty((*scaled.shape, CONTEXT), np.float32), self._stack.width
        for periods in set(self._periods):
            alike = np.repeat([each == periods for each in self._periods], width)
            context[:, alike] = fit_context(scaled[:, alike], periods, width)
        return context


class Probe:
    """Hides readings behind shifted copies of a series' own gaps, to see how well the intervals cover them."""

    def __init__(self, stack: Stack, context: Context) -> None:
        window, values = stack.view.manifest.window, stack.values[: context.bounds[1]]
        starts = np.arange(0, len(values) - window + 1, window)
        starts = starts[:: -(-len(starts) // _PROBED_WINDOWS)]
        hidden = _shifted_gaps(~np.isnan(values))
        shown = np.where(hidden, np.nan, values)
        self._stack, self._truth = (
            stack,
            stack.scaler.scale(cut_windows(np.where(hidden, values, np.nan), starts, window)),
        )
        self._reach = reach(cut_windows(measure_gaps(~np.isnan(shown)).length, starts, window))
        inputs = stack.inputs(cut_windows(shown, starts, window), window)
        self.batch = Batch("impute", 0, {**inputs, "context": context.rows(starts, window, window)})

    def factors(self, outputs: Arrays) -> Floats:
        """By how much each column's intervals have to grow."""
        stack, view = self._stack, self._stack.view
        value, scale, uncertainty = (
            stack.take(outputs[name], view.manifest.window) for name in ("value", "scale", "uncertainty")
        )
        half = view.impute_factors[self._reach, stack.channel] * (scale + view.map_weight * uncertainty)
        misses = np.sort((np.abs(self._truth - value) / (half + 1e-9)).reshape(-1, len(stack.channel)), axis=0)
        counts = np.count_nonzero(~np.isnan(misses), axis=0)
        own = misses[(counts * view.level).astype(int), np.arange(len(counts))]
        factors: Floats = np.nan_to_num(own, nan=1).clip(0.5, 4) ** (
            counts / (counts + _TRUSTED_MISSES / (1 - view.level))
        )
        return factors


def _shifted_gaps(mask: Bools) -> Bools:
    """Between a tenth and about a third of the readings, where the gaps allow."""
    hidden, readings = np.zeros_like(mask), mask.sum(axis=0)
    for shift in _SHIFTS:
        hidden |= np.roll(~mask, shift, axis=0) & mask & (hidden.sum(axis=0) < 0.1 * readings)
    turn = np.arange(len(mask))[:, None] // 11
    thinned: Bools = hidden & (turn % (1 + 3 * hidden.sum(axis=0) // (readings + 1)) == 0)
    return thinned
