"""What a network is shown of counters and angles. Training and serving both come through here."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from gapcast.series import angles, counters
from gapcast.series.arrays import Floats
from gapcast.series.kinds import Kind

Holds = Literal["reading", "increment", "cosine", "sine"]
"""What one of a network's channels holds. An angle's own has its cosine, and its sine comes after all the others."""

CODED_AS: dict[Kind, Holds] = {"number": "reading", "state": "reading", "counter": "increment", "angle": "cosine"}


@dataclass(frozen=True)
class Coding:
    kinds: tuple[Kind, ...]
    holds: tuple[Holds, ...]
    """For each of the user's channels. A network that was trained on a counter's readings is still shown those."""

    @cached_property
    def is_plain(self) -> bool:
        return set(self.kinds) == {"number"}

    def of_kind(self, kind: Kind) -> list[int]:
        return [channel for channel, each in enumerate(self.kinds) if each == kind]

    def holding(self, holds: Holds) -> list[int]:
        return [channel for channel, each in enumerate(self.holds) if each == holds]

    def names(self, names: Sequence[str]) -> list[str]:
        """Of the network's channels."""
        return [*names, *(f"{names[channel]} (sine)" for channel in self.holding("cosine"))]

    def encode(self, values: Floats, *, to_forecast: bool) -> Floats:
        """Series × step × the network's channel."""
        if self.is_plain:
            return values
        counted, circled = self.holding("increment"), self.holding("cosine")
        cosines, sines = angles.coordinates(values[..., circled])
        coded = np.concatenate([values, sines], axis=2)
        coded[..., circled] = cosines
        if counted:  # a forecast of which readings will arrive has to see all that did
            coded[..., counted] = counters.increments(values[..., counted], after_gaps=to_forecast)
        if unrolled := [channel for channel in self.of_kind("angle") if channel not in circled]:
            coded[..., unrolled] = angles.unwrapped(values[..., unrolled])
        return coded
