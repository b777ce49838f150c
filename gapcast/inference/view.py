"""A model as one query sees it: through the query's columns, at its level and number of passes."""

from bisect import bisect_right
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from gapcast.data.arrays import Floats, Ints
from gapcast.data.names import Names
from gapcast.data.scaling import Scaler
from gapcast.data.windows import cut_windows
from gapcast.errors import InputError, listing, quote
from gapcast.inference.engine import Arrays
from gapcast.inference.manifest import PASS_CLASSES, Bands, Manifest

REACHES = 9
"""Rows of conformal factors: 1, 2, 3–4, … 65 and over, and a last for a channel with no reading at all."""
_REACH_OF: Ints = np.ceil(np.log2(np.arange(66).clip(1))).astype(np.intp)


def reach(steps: Ints) -> Ints:
    """The row of factors for a gap that long, or for a step that far ahead."""
    return _REACH_OF.take(steps, mode="clip")


def match_channels(known: Sequence[str], names: Sequence[str], place: str = "channels") -> list[int]:
    """Where each of the names stands among a model's channels."""
    finder, position = Names(known), {name: index for index, name in enumerate(known)}
    found: dict[int, None] = {}
    for index, name in enumerate(names):
        if (match := finder.find(name)) is None:
            detail = f"{place}[{index}]: expected one of {listing(known)}, found {quote(name)}"
            raise InputError(detail, "unknown_channel")
        if position[match] in found:
            raise InputError(f"{place}[{index}]: {quote(match)} is named twice", "duplicate_channel")
        found[position[match]] = None
    return list(found)


class View:
    def __init__(self, manifest: Manifest, names: Sequence[str], passes: int, level: float) -> None:
        self.manifest, self.names = manifest, list(names)
        self.passes = passes if manifest.architecture == "uasa" else 0
        self.columns = np.array(match_channels(manifest.channel_names, names))
        self._is_whole = self.columns.tolist() == list(range(len(manifest.channels)))
        channels = [manifest.channels[column] for column in self.columns]
        self.scaler = manifest.scaler.take(self.columns)
        self._floor = np.array([0 if channel.non_negative else -np.inf for channel in channels])
        self.untrained = [channel.name for channel in channels if not channel.readings]
        deviations = np.array([channel.deviation for channel in channels])
        self.whole_spread: Floats = NormalDist().inv_cdf((1 + level) / 2) * deviations / self.scaler.spread
        """Half the width, scaled, of an interval that knows nothing but the channel."""

        calibration = manifest.calibration
        bands = calibration.impute[bisect_right(PASS_CLASSES, passes) - 1] if calibration.impute else None
        self.map_weight = bands.map_weight if bands else 0.0
        self.impute_factors = self._factors(bands, level)
        self.forecast_factors = self._factors(calibration.forecast, level)

    def floor(self, values: Floats) -> Floats:
        """The least answer on each channel: 0 where it cannot be negative and this series never is."""
        return np.where(np.fmin.reduce(values) < 0, -np.inf, self._floor)

    def inputs(self, values: Floats, scaler: Scaler, starts: Ints, *, align_end: bool = False) -> Arrays:
        """Scaled windows in the model's columns, padded at the end or, for a forecast, at the start."""
        size = min(len(values), self.manifest.window)
        length = self.manifest.padded(self.manifest.window if align_end else size)
        real = slice(length - size, None) if align_end else slice(size)
        windows = scaler.scale(cut_windows(values, starts, size))
        if length > size or not self._is_whole:
            padded = np.full((len(starts), length, len(self.manifest.channels)), np.nan, np.float32)
            padded[:, real, self.columns] = windows
            windows = padded
        present = np.zeros((len(starts), length), bool)
        present[:, real] = True
        mask = ~np.isnan(windows)
        return {"values": np.where(mask, windows, np.float32(0)), "mask": mask, "present": present}

    def take(self, output: Floats, steps: int) -> Floats:
        """A graph's output in the query's columns, without its padding."""
        return output[:, :steps] if self._is_whole else output[:, :steps].take(self.columns, axis=2)

    def _factors(self, bands: Bands | None, level: float) -> Floats:
        return bands.factors(level, self.columns) if bands else np.ones((REACHES, len(self.columns)))
