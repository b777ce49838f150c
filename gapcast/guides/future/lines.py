"""Scaled histories in two views: as they are, and as logarithms, in which growth is a line and seasons add up."""

from functools import cached_property

import numpy as np

from gapcast.series.arrays import Bools, Floats, Ints

LINEAR, LOGS = 0, 1
_CLEAR_OF_ZERO = 0.002  # of the median. The logarithm of a smaller reading would drown the others
_BELOW_THE_LOWEST = 0.3  # spreads
_FARTHEST_ZERO = 1e4
_LARGEST_EXPONENT = 16


class Lines:
    def __init__(self, scaled: Floats, zero: Floats) -> None:
        """`scaled` has NaN in the gaps. `zero` is where 0 lies on each line's scale."""
        self.count, self.length = scaled.shape
        self.is_read: Bools = ~np.isnan(scaled)
        self.has_gaps = not self.is_read.all()
        if self.has_gaps and (is_silent := ~self.is_read.any(axis=1)).any():  # as if last read long ago
            scaled = scaled.copy()
            scaled[is_silent, 0], self.is_read[is_silent, 0] = 0, True
        self.read: Floats = np.empty((3, *scaled.shape), np.float32)
        """The two views, then the mask."""
        self.mask = self.read[2]
        self.mask[:] = self.is_read
        self.readings = self.mask.sum(axis=1, keepdims=True)
        self.lowest = np.fmin.reduce(scaled, axis=1, keepdims=True)
        self.highest = np.fmax.reduce(scaled, axis=1, keepdims=True)

        self.is_positive = self.lowest - zero > _CLEAR_OF_ZERO * np.abs(zero)
        base = np.where(self.is_positive, zero, self.lowest - _BELOW_THE_LOWEST)
        self.height = np.minimum(np.maximum(-base, 1e-3), _FARTHEST_ZERO + np.abs(self.lowest)).astype(np.float32)
        """Of the scale's 0 above the level that logarithms are taken from."""

        self.views = self.read[:2]
        """0 in the gaps. Near the scale's own 0, the two agree."""
        self.views[LINEAR] = np.where(self.is_read, scaled, 0) if self.has_gaps else scaled
        self.views[LOGS] = self.height * np.log1p(np.maximum(self.views[LINEAR] / self.height, -0.9999))

    def from_logs(self, logs: Floats) -> Floats:
        linear: Floats = self.height * np.expm1(np.minimum(logs / self.height, _LARGEST_EXPONENT))
        return linear

    def mean(self, values: Floats) -> Floats:
        """Over the steps with a reading."""
        mean: Floats = np.vecdot(values, self.mask)[..., None] / self.readings
        return mean

    @cached_property
    def first(self) -> Ints:
        """The step of each line's first reading."""
        first: Ints = self.is_read.argmax(axis=1, keepdims=True)
        return first

    @cached_property
    def latest(self) -> Ints:
        """At each step, that of the last reading up to it, or else of the first."""
        steps = np.arange(self.length, dtype=np.int32)
        if not self.has_gaps:
            return np.broadcast_to(steps, self.mask.shape)
        latest: Ints = np.maximum(np.maximum.accumulate(steps * self.is_read, axis=1), self.first)
        return latest

    @cached_property
    def readings_before(self) -> Floats:
        return running_sums(self.mask)

    def held(self, values: Floats) -> Floats:
        """With the last reading repeated through each gap."""
        return pick(values, self.latest) if self.has_gaps else values


def pick(values: Floats, steps: Ints) -> Floats:
    """Each line's values at its own steps. Any axes before the lines' are kept."""
    *views, count, length = values.shape
    picked: Floats = values.reshape(*views, -1).take(steps + length * np.arange(count)[:, None], axis=-1)
    return picked


def running_sums(values: Floats) -> Floats:
    """At each step and one more, the sum of those before it."""
    sums = np.zeros((*values.shape[:-1], values.shape[-1] + 1), np.float32)
    np.add.accumulate(values, axis=-1, out=sums[..., 1:])
    return sums


def fold(values: Floats, period: int) -> Floats:
    """Cycle × phase, where the last cycle ends on the last step. The first is padded with zeros."""
    *lines, length = values.shape
    if padding := -length % period:
        values = np.concatenate([np.zeros((*lines, padding), values.dtype), values], axis=-1)
    return values.reshape(*lines, -1, period)
