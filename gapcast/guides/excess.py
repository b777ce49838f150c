"""What a graph that clips its input cannot see: bursts, and levels far from the channel's usual one.

The graph fills the clipped series. The line across each gap of what was clipped away is added to its answer.
"""

from typing import NamedTuple

import numpy as np

from gapcast.series.arrays import Floats, Ints
from gapcast.series.gaps import interpolate, nearest_readings, neighbouring_readings
from gapcast.series.statistics import at_steps, nearby_sum
from gapcast.series.windows import cut_windows

_ERROR_PER_CHANGE = 1.6  # for white noise, the line's standard error over a reading's smaller change
_NEARBY = 12  # steps


class Excess(NamedTuple):
    """Scaled, as series × step × channel."""

    line: Floats
    limit: Floats
    """Where both of a gap's edges are clipped, the graph sees nothing of them but this value. NaN elsewhere."""
    low: Floats
    high: Floats
    """The readings at a gap's edges, if either is clipped, and else NaN. A jump may be anywhere between them."""
    deviation: Floats
    """The line's error from the noise of what was clipped."""

    def restore(self, value: Floats, starts: Ints) -> Floats:
        """Adds the line to a graph's `value`, which is for the windows that start on those steps."""
        line, limit = (cut_windows(each, starts, value.shape[1]) for each in (self.line, self.limit))
        restored: Floats = np.where(np.isnan(limit), value, limit) + line
        return restored


def fit_excess(scaled: Floats, clip: float) -> Excess:
    excess = sustained_excess(scaled, clip)
    before, after = nearest_readings(~np.isnan(excess))
    line, left, right = np.nan_to_num(interpolate(excess)), _at(excess, before), _at(excess, after)
    limit = np.where(np.fmin(left, right) * np.fmax(left, right) > 0, np.sign(line) * clip, np.nan)
    edges = _at(scaled, before), _at(scaled, after)
    low, high = np.fmin(*edges), np.fmax(*edges)
    low, high = np.where(np.maximum(-low, high) > clip, [low, high], np.nan)

    # The smaller of a reading's two changes, so that the jump into a burst does not count as its noise.
    previous, following = _neighbours(excess)
    changes = np.nan_to_num(np.fmin(np.abs(excess - previous), np.abs(excess - following)))
    is_clipped = np.abs(excess) > 0
    noise = nearby_sum(changes * is_clipped, _NEARBY) / np.maximum(nearby_sum(is_clipped.astype(float), _NEARBY), 1)
    steps = np.arange(scaled.shape[1])[:, None]
    depth = np.minimum(steps - before, after - steps)
    deviation = _ERROR_PER_CHANGE * (_edge(noise, before, left) + _edge(noise, after, right)) / 2 * depth**0.25
    return Excess(line, limit, low, high, deviation)


def sustained_excess(scaled: Floats, clip: float) -> Floats:
    """What lies beyond the clip, but for lone spikes, which are more often glitches than the start of anything."""
    excess = scaled - scaled.clip(-clip, clip)
    previous, following = _neighbours(excess)
    sustained: Floats = excess * ((excess * previous > 0) | (excess * following > 0))
    return sustained


def _neighbours(values: Floats) -> tuple[Floats, Floats]:
    """The reading before each step and the one after it; NaN where there is none."""
    previous, following = neighbouring_readings(~np.isnan(values))
    earlier = np.where(previous < 0, np.nan, _at(values, previous))
    later = np.where(following < values.shape[1], _at(values, following), np.nan)
    return earlier, later


def _at(values: Floats, steps: Ints) -> Floats:
    """A step off the end stands for the first or the last, which then has no reading."""
    return at_steps(values, steps.clip(0, values.shape[1] - 1))


def _edge(noise: Floats, steps: Ints, excess: Floats) -> Floats:
    return np.where(np.abs(excess) > 0, _at(noise, steps), 0)
