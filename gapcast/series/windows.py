"""Cutting a series into windows, and joining what a network says of each without seams."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gapcast.series.arrays import Floats, Ints


def impute_stride(window: int) -> int:
    return window - window // 4


def classify_stride(window: int) -> int:
    return max(1, window // 2)


def covering_starts(length: int, window: int) -> Ints:
    """Windows that overlap by a quarter from the first step on; the last ends on the last step."""
    last = max(length - window, 0)
    return np.append(np.arange(0, last, impute_stride(window)), last)


def trailing_starts(length: int, window: int) -> Ints:
    """Windows half a window apart, counted back from the last step; the first starts on the first step."""
    return np.append(0, np.arange(length - window, 0, -classify_stride(window))[::-1])


def cut_windows(values: NDArray[Any], starts: Ints, size: int) -> NDArray[Any]:
    """From series × step × channel to window × step × channel, with each series' windows in turn."""
    if size == values.shape[1]:
        return values
    return values.take(starts[:, None] + np.arange(size), axis=1).reshape(-1, size, *values.shape[2:])


def stitch(fields: Sequence[Floats], confidence: Floats, starts: Ints) -> list[Floats]:
    """The inverse of `cut_windows`, by cross-fading. A cell counts for less near its window's edge."""
    _, size, channels = confidence.shape
    edge = np.minimum(np.arange(size), np.arange(size)[::-1]) + 0.5
    weights = np.minimum(edge / max(size // 4, 1), 1, dtype=np.float32)[:, None] ** 2 * confidence
    weighted = np.stack([weights, *(field * weights for field in fields)])
    by_start = np.moveaxis(weighted.reshape(len(weighted), -1, len(starts), size, channels), 2, 0)
    total = np.zeros((*by_start.shape[1:3], starts[-1] - starts[0] + size, channels), weighted.dtype)
    for start, windows in zip(starts - starts[0], by_start, strict=True):
        total[:, :, start : start + size] += windows
    return list(total[1:] / total[0])
