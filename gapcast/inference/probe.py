"""Recalibrates on the request: hides readings behind shifted copies of a series' own gaps, and sees how they fill."""

import numpy as np

from gapcast.guides.context import Context
from gapcast.inference.batches import Batch, Outputs
from gapcast.inference.encoding import Windows, decode, encode
from gapcast.inference.panel import Panel
from gapcast.inference.setup import Setup
from gapcast.intervals import probe_factors, reach
from gapcast.series.arrays import Bools, Floats
from gapcast.series.gaps import measure_gaps
from gapcast.series.scaling import CLIP
from gapcast.series.windows import cut_windows

_PROBED_WINDOWS = 16
_PROBED_STEPS = 6000
_SHIFTS = (37, 101, 59, 163, 13, 227)  # primes, so that a mask that repeats does not land on itself


class Probe:
    """For series of two windows or more."""

    def __init__(self, setup: Setup, panel: Panel, context: Context | None) -> None:
        self._setup, self._count, window = setup, len(panel.series), setup.manifest.window
        scaled = panel.scaler.scale(panel.values[:, : panel.length // max(panel.length // _PROBED_STEPS, 1)])
        starts = np.arange(0, scaled.shape[1] - window + 1, window)
        starts = starts[:: -(-len(starts) // _PROBED_WINDOWS)]
        hidden = _shifted_gaps(~np.isnan(scaled))
        shown = np.where(hidden, np.nan, scaled)
        self._truth = cut_windows(np.where(hidden & (np.abs(scaled) < CLIP), scaled, np.nan), starts, window)
        self._reach = reach(cut_windows(measure_gaps(~np.isnan(shown)).length, starts, window))
        windows = Windows(cut_windows(shown, starts, window), context=context.cut(starts, window) if context else None)
        self.batch = Batch("impute", 0, encode(setup.manifest, "impute", windows, setup.placement))

    def factors(self, outputs: Outputs, level: float) -> Floats:
        """Series × 1 × channel: by how much the intervals have to grow."""
        setup, (_, window, channels) = self._setup, self._truth.shape
        value, scale, uncertainty = (
            decode(outputs[self.batch][name], window, channels, setup.placement)
            for name in ("value", "scale", "uncertainty")
        )
        half = setup.impute_factors[level][self._reach, np.arange(channels)] * (scale + setup.map_weight * uncertainty)
        misses = np.abs(self._truth - value) / (half + 1e-9)
        return probe_factors(misses.reshape(self._count, -1, channels), level)


def _shifted_gaps(mask: Bools) -> Bools:
    """Between a tenth and about a third of the readings, where the gaps allow."""
    hidden, readings = np.zeros_like(mask), mask.sum(axis=1, keepdims=True)
    for shift in _SHIFTS:
        hidden |= np.roll(~mask, shift, axis=1) & mask & (hidden.sum(axis=1, keepdims=True) < 0.1 * readings)
    turn = np.arange(mask.shape[1])[:, None] // 11
    thinned: Bools = hidden & (turn % (1 + 3 * hidden.sum(axis=1, keepdims=True) // (readings + 1)) == 0)
    return thinned
