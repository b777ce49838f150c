"""Classification around the engine."""

import numpy as np

from gapcast.data.scaling import Scaler
from gapcast.data.series import Series
from gapcast.data.windows import trailing_starts
from gapcast.inference.batches import Batch
from gapcast.inference.engine import Arrays
from gapcast.inference.query import Classified
from gapcast.inference.view import View


class Classifying:
    def __init__(self, view: View, series: Series, scaler: Scaler) -> None:
        self._calibration = view.manifest.calibration.classes
        self._size = min(len(series), view.manifest.window)
        self._starts = trailing_starts(len(series), self._size)
        self.batch = Batch("classify", view.passes, view.inputs(series.values, scaler, self._starts))

    def finish(self, outputs: Arrays) -> Classified:
        logits = self._calibration.slope * outputs["logits"].astype(np.float64) + self._calibration.offsets
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return Classified(self._starts, self._starts + self._size - 1, odds / odds.sum(axis=1, keepdims=True))
