"""Classification around the engine."""

from collections.abc import Iterator

import numpy as np

from gapcast.inference.answers import Classified, Explanation
from gapcast.inference.batches import Batch, Outputs
from gapcast.inference.encoding import Windows, encode
from gapcast.inference.panel import Panel
from gapcast.inference.query import STRETCHES
from gapcast.inference.setup import Setup
from gapcast.series.arrays import Floats
from gapcast.series.windows import cut_windows, trailing_starts


class Classifying:
    def __init__(self, setup: Setup, panel: Panel, explain: bool) -> None:
        self._calibration, self._count = setup.manifest.calibration.classes, len(panel.series)
        self._size = min(panel.length, setup.manifest.window)
        self._starts = trailing_starts(panel.length, self._size)
        windows = cut_windows(panel.scaler.scale(panel.values), self._starts, self._size)
        self._is_silent = np.asarray(np.isnan(windows).all(axis=(1, 2))).reshape(self._count, -1)
        self._edges = np.unique(np.arange(STRETCHES + 1) * self._size // STRETCHES) if explain else None
        if explain:
            windows = np.concatenate([windows, self._with_parts_hidden(windows, setup)])
        self.batches = [
            Batch("classify", setup.passes, encode(setup.manifest, "classify", Windows(windows), setup.placement))
        ]

    def finish(self, outputs: Outputs) -> Iterator[Classified]:
        (batch,) = self.batches
        logits = self._calibration.slope * outputs[batch]["logits"].astype(np.float64) + self._calibration.offsets
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        shares = odds / odds.sum(axis=1, keepdims=True)
        windows = shares[: self._is_silent.size].reshape(self._count, len(self._starts), -1)
        windows[self._is_silent] = np.nan
        ends = self._starts + self._size - 1
        if self._edges is None:
            return (Classified(self._starts, ends, each) for each in windows)
        hidden = shares[self._is_silent.size :].reshape(self._count, -1, shares.shape[1])
        plain = (Classified(self._starts, ends, each) for each in windows)
        return map(self._explained, plain, hidden)

    def _with_parts_hidden(self, windows: Floats, setup: Setup) -> Floats:
        """For each series, its last window with readings: without each channel in turn, then without each stretch."""
        assert self._edges is not None
        latest = len(self._starts) - 1 - self._is_silent[:, ::-1].argmin(axis=1)
        own = windows[len(self._starts) * np.arange(self._count) + latest]
        # An angle's sine comes after the user's channels, and is hidden with its cosine.
        holds = [setup.manifest.channels[column].holds for column in setup.columns]
        self._channels = len(holds) - holds.count("sine")
        owners = np.append(np.arange(self._channels), np.flatnonzero(np.equal(holds, "cosine")))
        by_channel = np.arange(self._channels)[:, None, None] == owners
        stretch = self._edges.searchsorted(np.arange(self._size), "right") - 1
        by_stretch = np.arange(len(self._edges) - 1)[:, None, None] == stretch[:, None]
        is_hidden = np.concatenate(
            [np.broadcast_to(each, (len(each), *own.shape[1:])) for each in (by_channel, by_stretch)]
        )
        return np.where(is_hidden, np.float32("nan"), own[:, None]).reshape(-1, *own.shape[1:])

    def _explained(self, classified: Classified, hidden: Floats) -> Classified:
        assert self._edges is not None
        window = classified.overall
        label = np.nan_to_num(classified.probabilities[window]).argmax()
        effects = (classified.probabilities[window, label] - hidden[:, label]).round(7) + 0.0
        edges = self._starts[window] + self._edges
        explanation = Explanation(effects[: self._channels], edges[:-1], edges[1:] - 1, effects[self._channels :])
        return Classified(classified.starts, classified.ends, classified.probabilities, explanation)
