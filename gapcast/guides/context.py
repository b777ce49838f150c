"""A graph's `context` input. A long series is fitted in blocks, which follows drift and bounds memory."""

import numpy as np

from gapcast.guides.donors import fit_donors
from gapcast.series.arrays import Floats, Ints
from gapcast.series.scaling import CLIP, Scaler
from gapcast.series.windows import cut_windows

_BLOCK = 6000  # steps that share a fit


class Context:
    """Of series × step × channel in the user's units, with two periods for each channel of each series."""

    def __init__(self, values: Floats, scaler: Scaler, periods: Ints) -> None:
        self._values, self._scaler, self._periods = values, scaler, periods
        blocks = max(values.shape[1] // _BLOCK, 1)
        self._bounds = np.arange(blocks + 1) * values.shape[1] // blocks
        self._fitted: dict[int, Floats] = {}

    def cut(self, starts: Ints, size: int) -> Floats:
        """Window × step × channel × guide. Keeps the last two blocks, where the next stretch begins."""
        first, last = np.searchsorted(self._bounds, [starts[0], starts[-1] + size - 1], side="right") - 1
        blocks = {
            each: self._fitted[each] if each in self._fitted else self._fit(each) for each in range(first, last + 1)
        }
        self._fitted = dict(list(blocks.items())[-2:])
        return cut_windows(np.concatenate(list(blocks.values()), axis=1), starts - self._bounds[first], size)

    def _fit(self, block: int) -> Floats:
        start, stop = self._bounds[block : block + 2]
        return fit_donors(self._scaler.scale(self._values[:, start:stop]).clip(-CLIP, CLIP), self._periods)
