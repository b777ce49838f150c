"""Fits a graph's guides on a series a block at a time, which follows drift and keeps time and memory linear."""

from collections.abc import Callable, Collection
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gapcast.guides.donors import fit_donors
from gapcast.guides.outages import fit_guides, usual_periods
from gapcast.series.arrays import Bools, Floats, Ints
from gapcast.series.scaling import CLIP, Scaler
from gapcast.series.windows import cut_windows

_BLOCK = 6000  # steps that share a fit
_MARGIN = 1024  # steps on either side that a block's gaps are also filled from
SHARED_STEPS = 2 * _BLOCK
"""A series this long has several blocks, with margins of its own, and so is fitted alone."""

Hiding = Callable[[Ints, int], Bools]
"""Step × channel: the cells to hide, given the steps and the number of channels."""


class _Guide(NamedTuple):
    fit: Callable[[Floats, Ints], Floats]
    channels_at_once: int
    """Comparing channels costs their square, so a wider series is fitted in groups of neighbours."""
    has_margins: bool


_GUIDES = {"context": _Guide(fit_donors, 512, False), "guides": _Guide(fit_guides, 64, True)}


def takes_guides(inputs: Collection[str]) -> bool:
    return any(name in inputs for name in _GUIDES)


class Blocks:
    """Of series × step × channel in the user's units, with two periods for each channel of each series."""

    def __init__(
        self, inputs: Collection[str], values: Floats, scaler: Scaler, periods: Ints, hiding: Hiding | None = None
    ) -> None:
        self._names = [name for name in _GUIDES if name in inputs]
        self._values, self._scaler, self._periods, self._hiding = values, scaler, periods, hiding
        blocks = max(values.shape[1] // _BLOCK, 1)
        self._bounds = np.arange(blocks + 1) * values.shape[1] // blocks
        self._fitted: dict[int, dict[str, Floats]] = {}

    def cut(self, starts: Ints, size: int) -> dict[str, Floats]:
        """Window × step × channel × guide, by input. Keeps the last two blocks, where the next stretch begins."""
        first, last = np.searchsorted(self._bounds, [starts[0], starts[-1] + size - 1], side="right") - 1
        blocks = {each: self._fitted.get(each) or self._fit(each) for each in range(first, last + 1)}
        self._fitted = dict(list(blocks.items())[-2:])
        offsets = starts - self._bounds[first]
        return {
            name: cut_windows(_join([each[name] for each in blocks.values()], axis=1), offsets, size)
            for name in self._names
        }

    def _fit(self, block: int) -> dict[str, Floats]:
        own = np.arange(*self._bounds[block : block + 2])
        fitted = {}
        for name in self._names:
            fit, at_once, has_margins = _GUIDES[name]
            before, after = self._margins(own[0], own[-1] + 1) if has_margins else (own[:0], own[:0])
            scaled = self._scaled(np.concatenate([before, own, after]))
            groups = np.array_split(np.arange(scaled.shape[2]), -(-scaled.shape[2] // at_once))
            parts = [fit(scaled[:, :, group], self._periods[:, group]) for group in groups]
            fitted[name] = _join(parts, axis=2)[:, len(before) : len(before) + len(own)]
        return fitted

    def _scaled(self, steps: Ints) -> Floats:
        scaled = self._scaler.scale(self._values.take(steps, axis=1)).clip(-CLIP, CLIP)
        return np.where(self._hiding(steps, scaled.shape[2]), np.nan, scaled) if self._hiding else scaled

    def _margins(self, start: int, stop: int) -> tuple[Ints, Ints]:
        """The steps on either side. Of an outage that goes on beyond them, whole cycles are skipped."""
        length = self._values.shape[1]
        if stop - start == length:
            return np.arange(0), np.arange(0)
        read, cycle = self._read_steps, int(usual_periods(self._periods).max())
        earlier, later = read[: read.searchsorted(start)], read[read.searchsorted(stop) :]
        end = start - ((start - 1 - earlier[-1]) // cycle * cycle if len(earlier) else 0)
        begin = stop + ((later[0] - stop) // cycle * cycle if len(later) else 0)
        reach = _MARGIN + cycle
        return np.arange(max(end - reach, 0), end), np.arange(begin, min(begin + reach, length))

    @cached_property
    def _read_steps(self) -> Ints:
        return np.flatnonzero(~np.isnan(self._values).all(axis=(0, 2)))


def _join(parts: list[Floats], axis: int) -> Floats:
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=axis)
