"""Peaks beyond a graph's clip that come at the same time in most cycles, as a nightly job's do.

The guides see such a peak at the height of the clip. The rest of its height is added to the graph's answer.
"""

from typing import NamedTuple

import numpy as np

from gapcast.guides.excess import Excess, fit_excess
from gapcast.series.arrays import Floats, Ints
from gapcast.series.scaling import Scaler
from gapcast.series.statistics import observed_quantiles, reading_counts

_FEWEST_CYCLES = 3
_SAMPLE = 20_000  # steps


class Peak(NamedTuple):
    member: int
    channel: int
    height: Floats
    """At each phase, scaled: the median of what is clipped away."""
    deviation: Floats


def find_peaks(values: Floats, scaler: Scaler, clip: float, periods: Ints) -> list[Peak]:
    """Of series × step × channel, for the longer of each channel's periods that repeats often enough."""
    scaled, peaks = scaler.exact(values[:, :_SAMPLE]), []
    excess = scaled - scaled.clip(-clip, clip)
    for member, channel in np.argwhere((np.abs(excess) > 0).sum(axis=1) >= _FEWEST_CYCLES).tolist():
        line = excess[member, :, channel]
        for period in sorted(periods[member, channel].tolist(), reverse=True):
            if 1 < period <= len(line) / (2 * _FEWEST_CYCLES):
                cycles = np.pad(line, (0, -len(line) % period), constant_values=np.nan).reshape(-1, period)
                low, height, high = np.nan_to_num(observed_quantiles(cycles, [0.16, 0.5, 0.84]))[:, 0]
                height *= reading_counts(cycles)[0] >= _FEWEST_CYCLES
                if height.any():
                    peaks.append(Peak(member, channel, height, (high - low) / 2 * (height != 0)))
                break
    return peaks


def excess_with_peaks(scaled: Floats, first: int, clip: float, peaks: list[Peak]) -> Excess:
    """`scaled` begins on step `first`."""
    heights, deviations = np.zeros((2, *scaled.shape))
    for member, channel, height, deviation in peaks:
        phases = (first + np.arange(scaled.shape[1])) % len(height)
        heights[member, :, channel], deviations[member, :, channel] = height[phases], deviation[phases]
    excess = fit_excess(np.where(heights != 0, scaled.clip(-clip, clip), scaled), clip)
    return excess._replace(line=excess.line + heights, deviation=np.hypot(excess.deviation, deviations))
