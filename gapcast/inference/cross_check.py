"""How much each reading surprises a model whose guides have not seen it.

A masked pass hides a reading from the network alone, so here each fold is hidden first, and the guides fitted anew.
"""

from functools import partial

import numpy as np

from gapcast.guides.blocks import Blocks
from gapcast.inference.batches import Batch, Outputs
from gapcast.inference.encoding import Windows, decode, encode
from gapcast.inference.panel import Panel
from gapcast.inference.setup import Setup
from gapcast.series.arrays import Bools, Floats, Ints

_FOLDS = 5
_FEWEST_CHANGES = 10
_SAMPLE = 5000  # steps


class CrossCheck:
    def __init__(self, setup: Setup, panel: Panel, periods: Ints) -> None:
        self._setup, inputs = setup, setup.signature.graphs["impute"].inputs
        self._blocks = [
            Blocks(inputs, panel.values, panel.scaler, periods, partial(_in_fold, fold)) for fold in range(_FOLDS)
        ]
        self._resolution = _resolution(panel)

    def prepare(self, windows: Floats, starts: Ints) -> list[Batch]:
        """A batch for each fold, of the scaled windows that start on those steps."""
        count, size, channels = windows.shape
        steps = np.tile(starts[:, None] + np.arange(size), (count // len(starts), 1))
        self._windows, self._hidden = windows, {}
        for fold, blocks in enumerate(self._blocks):
            hidden = _in_fold(fold, steps, channels)
            shown = Windows(np.where(hidden, np.nan, windows), fitted=blocks.cut(starts, size))
            inputs = encode(self._setup.manifest, "impute", shown, self._setup.placement)
            self._hidden[Batch("impute", 0, inputs)] = hidden
        return list(self._hidden)

    def surprise(self, outputs: Outputs) -> Floats:
        """Each reading's error over the error expected, and 0 in the gaps."""
        _, size, channels = self._windows.shape
        surprise = np.zeros_like(self._windows)
        least = (self._resolution + 1e-6).repeat(len(self._windows) // len(self._resolution), axis=0)
        for batch, hidden in self._hidden.items():
            value, scale = (
                decode(outputs[batch][name], size, channels, self._setup.placement) for name in ("value", "scale")
            )
            np.copyto(surprise, np.abs(self._windows - value) / np.maximum(scale, least), where=hidden)
        return np.nan_to_num(surprise)


def _resolution(panel: Panel) -> Floats:
    """Scaled: the least change of a channel that changes often. One such step is no surprise, however rare."""
    changes = np.abs(np.diff(panel.values[:, :_SAMPLE], axis=1)) / panel.scaler.spread
    least = np.where(changes > 0, changes, np.inf).min(axis=1, keepdims=True, initial=np.inf)
    return np.where((changes > 0).sum(axis=1, keepdims=True) >= _FEWEST_CHANGES, least, 0)


def _in_fold(fold: int, steps: Ints, channels: int) -> Bools:
    """Folds take turns in an order that changes, so that none holds one phase of a season, or one step's channels."""
    turn = (steps // _FOLDS * 0.6180339887 % 1 * _FOLDS).astype(int)
    hidden: Bools = ((steps + turn)[..., None] + np.arange(channels)) % _FOLDS == fold
    return hidden
