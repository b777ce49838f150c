"""Where the gaps are, and the straight line across them. Steps are the last axis but one."""

from typing import NamedTuple

import numpy as np

from gapcast.series.arrays import Bools, Floats, Ints


class Gaps(NamedTuple):
    """For each cell, the length of its gap and the steps to the nearest reading; both 0 where observed."""

    length: Ints
    depth: Ints


def nearest_readings(mask: Bools) -> tuple[Ints, Ints]:
    """The step of each cell's last reading up to it and first from it on; far off the end where there is none."""
    count = mask.shape[-2]
    steps = np.arange(count, dtype=np.int32)[:, None]
    before = np.maximum.accumulate(np.where(mask, steps, -count - 1), axis=-2)
    backwards = np.where(mask, steps, 2 * count)[..., ::-1, :]
    return before, np.minimum.accumulate(backwards, axis=-2)[..., ::-1, :]


def neighbouring_readings(mask: Bools) -> tuple[Ints, Ints]:
    """The same, without the cell itself; off the end where there is none."""
    count = mask.shape[-2]
    before, after = nearest_readings(mask)
    previous, following = np.full_like(before, -1), np.full_like(after, count)
    previous[..., 1:, :], following[..., :-1, :] = before[..., :-1, :], after[..., 1:, :]
    return previous, following


def measure_gaps(mask: Bools) -> Gaps:
    count = mask.shape[-2]
    steps = np.arange(count, dtype=np.int32)[:, None]
    before, after = nearest_readings(mask)
    length = np.minimum(after, count) - np.maximum(before, -1) - 1 + mask
    return Gaps(length, np.minimum(steps - before, after - steps))


def interpolate(values: Floats) -> Floats:
    """Each gap filled by the line across it, flat beyond the ends; NaN on a channel with no reading."""
    by_channel = values.swapaxes(-1, -2)
    lines = by_channel.reshape(-1, values.shape[-2], 1)
    before, after = nearest_readings(~np.isnan(lines))
    return line_between(lines, before[..., 0], after[..., 0]).reshape(by_channel.shape).swapaxes(-1, -2)


def line_between(values: Floats, first: Ints, last: Ints) -> Floats:
    """At each step, the straight line between two others; flat where one of them is off the end.

    `values` is series × step × channel, and a series' channels share `first` and `last`, which are series × step.
    """
    count, length, channels = values.shape
    first, last = np.where(first < 0, last, first), np.where(last >= length, first, last)
    share = ((np.arange(length) - first) / np.maximum(last - first, 1)).astype(values.dtype)
    rows, offsets = values.reshape(-1, channels), np.arange(count)[:, None] * length
    start, rise = (rows.take(each.clip(0, length - 1) + offsets, axis=0) for each in (first, last))
    rise -= start
    rise *= (share * (first >= 0))[..., None]
    line: Floats = np.add(start, rise, out=rise)
    return line
