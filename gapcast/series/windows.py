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
    """Window × step × channel."""
    return values[None] if size == len(values) else values[starts[:, None] + np.arange(size)]


def stitch(fields: Sequence[Floats], confidence: Floats, starts: Ints) -> list[Floats]:
    """Cross-fades overlapping windows. A cell counts for less near its window's edge, where context ends."""
    if len(starts) == 1:
        return [field[0] for field in fields]
    size = confidence.shape[1]
    edge = np.minimum(np.arange(size), np.arange(size)[::-1]) + 0.5
    weights = np.minimum(edge / max(size // 4, 1), 1, dtype=np.float32)[:, None] ** 2 * confidence
    weighted = np.stack([weights, *(field * weights for field in fields)], axis=1)
    total = np.zeros((len(fields) + 1, starts[-1] - starts[0] + size, confidence.shape[2]), np.float32)
    for start, window in zip(starts - starts[0], weighted, strict=True):
        total[:, start : start + size] += window
    return list(total[1:] / total[0])
