"""Series of one length side by side, as if one had all their channels: NumPy is then called once for them all."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from gapcast.engines.engine import Arrays
from gapcast.inference.view import View
from gapcast.series.arrays import Bools, Floats, Ints
from gapcast.series.scaling import Scaler, extremes, stops_at_zero
from gapcast.series.seasons import observed_mean
from gapcast.series.series import Series


class Stack:
    """A *column* is one channel of one series. A graph takes a series' columns at once; a general one, each alone."""

    def __init__(self, view: View, series: Sequence[Series]) -> None:
        self.view, self.series, self.width = view, series, len(view.names)
        self.values = series[0].values if len(series) == 1 else np.concatenate([each.values for each in series], axis=1)
        self.channel: Ints = np.arange(self.values.shape[1]) % self.width
        """Which of the query's channels each column is."""
        lowest, _ = self.ends = extremes(self.values)
        self.seen: Bools = ~np.isnan(lowest)
        if view.manifest.general:
            self.scaler, self.adapted = Scaler.fit(self.values), np.zeros_like(self.seen)
        else:
            usual = view.scaler if len(series) == 1 else view.scaler.take(self.channel)
            self.scaler = usual.adapt(self.values, self.ends)
            self.adapted = self.scaler.center != usual.center
        non_negative = view.non_negative[self.channel] if view.manifest.channels else stops_at_zero(self.values)
        # Calibration reads the error scale off the bounds, so until it is done nothing may clip them.
        self.floor = np.where(non_negative & ~(lowest < 0) & view.manifest.calibration.is_fitted, 0, -np.inf)
        """The least answer in each column: 0 where it cannot be negative and never is."""

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def whole_spread(self) -> Floats:
        """Half the width, scaled, of an interval that knows nothing but the channel."""
        if self.view.manifest.general:
            squares = ((self.values - observed_mean(self.values)) / self.scaler.spread) ** 2
            return self.view.deviations_wide * np.sqrt(np.nan_to_num(observed_mean(squares)))
        return self.view.deviations_wide * self.view.deviations[self.channel]

    def inputs(self, windows: Floats, length: int, *, align_end: bool = False) -> Arrays:
        """Scaled windows as a graph takes them: `length` steps, padded at the end or, for a forecast, at the start."""
        size = windows.shape[1]
        real = slice(length - size, None) if align_end else slice(size)
        rows = self.rows(self.scaler.scale(windows))
        if length > size or not self.view.is_whole:
            padded = np.full((len(rows), length, self.view.manifest.graph_channels), np.nan, np.float32)
            padded[:, real, slice(None) if self.view.is_whole else self.view.columns] = rows
            rows = padded
        present = np.zeros((len(rows), length), bool)
        present[:, real] = True
        mask = ~np.isnan(rows)
        return {"values": np.where(mask, rows, np.float32(0)), "mask": mask, "present": present}

    def rows(self, windows: Floats) -> Floats:
        """From window × step × column to a graph's rows, by window and then by series."""
        count, size, _, *rest = windows.shape
        shape = (1 if self.view.manifest.general else self.width, *rest)
        return np.ascontiguousarray(windows.reshape(count, size, -1, *shape).swapaxes(1, 2)).reshape(-1, size, *shape)

    def take(self, output: Floats, steps: int) -> Floats:
        """A graph's output as window × step × column, without its padding."""
        output = output[:, :steps] if self.view.is_whole else output[:, :steps].take(self.view.columns, axis=2)
        columns, width = len(self.channel), output.shape[2]
        return output.reshape(-1, columns // width, steps, width).swapaxes(1, 2).reshape(-1, steps, columns)

    def apart(self, field: Floats | Bools) -> Floats:
        """From step × column to series × step × channel."""
        return np.ascontiguousarray(field.reshape(len(field), -1, self.width).swapaxes(0, 1))
