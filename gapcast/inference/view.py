"""A model as one query sees it: through the query's columns, at its level and number of passes."""

from bisect import bisect_right
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from gapcast.bundle.manifest import PASS_CLASSES, SHARES, Bands, Manifest
from gapcast.errors import InputError, listing, quote
from gapcast.series.arrays import Floats, Ints
from gapcast.series.names import Names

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
        self.manifest, self.names, self.level = manifest, list(names), level
        self.passes = passes if manifest.architecture == "uasa" else 0
        self.deviations_wide = NormalDist().inv_cdf((1 + level) / 2)
        self.columns = columns_for(manifest, names)
        self.is_whole = manifest.general or self.columns.tolist() == list(range(len(manifest.channels)))
        """Whether the graph takes the query's columns as they are."""
        self.notes: list[str] = []
        if manifest.channels:
            self._read_channels()

        calibration = manifest.calibration
        bands = calibration.impute[bisect_right(PASS_CLASSES, passes) - 1] if calibration.impute else None
        self.map_weight = bands.map_weight if bands else 0.0
        self.impute_factors = self._factors(bands)
        normal = calibration.surprises
        self.usual_surprise = np.array([normal[each][SHARES.index(0.9)] if normal else 0 for each in self.columns])
        self.forecast_factors = self._factors(calibration.forecast)

    def _read_channels(self) -> None:
        manifest = self.manifest
        channels = [manifest.channels[column] for column in self.columns]
        self.scaler = manifest.scaler.take(self.columns)
        self.ranges = np.array([(channel.lowest, channel.highest) for channel in channels]).T
        self.non_negative = np.array([channel.non_negative for channel in channels])
        self.deviations: Floats = np.array([channel.deviation for channel in channels]) / self.scaler.spread
        if absent := np.delete(manifest.channel_names, self.columns).tolist():
            self.notes.append(f"not in the input, so never observed: {listing(absent)}")
        if untrained := [channel.name for channel in channels if not channel.readings]:
            self.notes.append(f"never observed in training, so the answers mean little: {listing(untrained)}")

    def _factors(self, bands: Bands | None) -> Floats:
        factors = bands.factors(self.level, self.columns) if bands else np.ones((REACHES, len(self.columns)))
        return factors.astype(np.float32)


def columns_for(manifest: Manifest, names: Sequence[str]) -> Ints:
    """Where each of the names stands among the model's channels. A model with none treats all alike."""
    columns = np.array(match_channels(manifest.channel_names or names, names))
    return columns if manifest.channels else np.zeros_like(columns)
