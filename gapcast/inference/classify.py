"""Classification around the engine."""

from collections.abc import Sequence

import numpy as np

from gapcast.inference.batches import Batch, Outputs
from gapcast.inference.encoding import Windows, encode
from gapcast.inference.panel import Panel
from gapcast.inference.query import Classified
from gapcast.inference.setup import Setup
from gapcast.series.windows import cut_windows, trailing_starts


class Classifying:
    def __init__(self, setup: Setup, panel: Panel) -> None:
        self._calibration = setup.manifest.calibration.classes
        self._size = min(panel.length, setup.manifest.window)
        self._starts = trailing_starts(panel.length, self._size)
        windows = Windows(cut_windows(panel.scaler.scale(panel.values), self._starts, self._size))
        self.batches = [Batch("classify", setup.passes, encode(setup.manifest, "classify", windows, setup.placement))]

    def finish(self, outputs: Outputs) -> Sequence[Classified]:
        (batch,) = self.batches
        logits = self._calibration.slope * outputs[batch]["logits"].astype(np.float64) + self._calibration.offsets
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        shares = (odds / odds.sum(axis=1, keepdims=True)).reshape(-1, len(self._starts), odds.shape[1])
        return [Classified(self._starts, self._starts + self._size - 1, each) for each in shares]
