"""Classification around the engine."""

import numpy as np

from gapcast.engines.engine import Arrays
from gapcast.inference.batches import Batch
from gapcast.inference.query import Classified
from gapcast.inference.stack import Stack
from gapcast.series.windows import cut_windows, trailing_starts


class Classifying:
    def __init__(self, stack: Stack) -> None:
        manifest = stack.view.manifest
        self._calibration, self._size = manifest.calibration.classes, min(len(stack), manifest.window)
        self._starts = trailing_starts(len(stack), self._size)
        inputs = stack.inputs(cut_windows(stack.values, self._starts, self._size), manifest.padded(self._size))
        self.batch = Batch("classify", stack.view.passes, inputs)

    def finish(self, outputs: Arrays) -> list[Classified]:
        logits = self._calibration.slope * outputs["logits"].astype(np.float64) + self._calibration.offsets
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        shares = (odds / odds.sum(axis=1, keepdims=True)).reshape(len(self._starts), -1, odds.shape[1])
        ends = self._starts + self._size - 1
        return [Classified(self._starts, ends, each) for each in shares.swapaxes(0, 1)]
