"""A state is modelled as a number, and answered as one of its two values. Arrays are series × step × channel.

`fields` are the values, the lower bounds and the upper bounds, stacked.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gapcast.errors import InputError, listing, quote
from gapcast.series.arrays import Floats
from gapcast.series.statistics import extremes, mean_of_band, observed_mean

_PULL = 0.35
_LEAST_CHANCE = 0.005


class States(NamedTuple):
    low: Floats
    high: Floats
    usual: Floats
    """The share of readings at the higher value."""

    @classmethod
    def of(cls, readings: Floats, names: Sequence[str]) -> "States":
        """A lone 0 or 1 has the other for its second, and between those lie the means of readings that share a step."""
        low, high = extremes(readings)
        is_flag = np.isin(low, (0, 1)) & np.isin(high, (0, 1))
        for member, _, channel in np.argwhere((low < readings) & (readings < high) & ~is_flag)[:1]:
            found = np.unique(readings[member, :, channel])
            shown = listing(found[~np.isnan(found)].tolist())
            raise InputError(f"kinds: a state has two values, and {quote(names[channel])} has {shown}")
        low, high = np.where(is_flag, 0, low), np.where(is_flag, 1, high)
        return cls(low, high, _share(observed_mean(readings), low, high))

    def chance(self, fields: Floats) -> Floats:
        """Of the higher value, from a number's median and 90% interval."""
        shares = _share(fields, self.low, self.high)
        chance = mean_of_band(shares)
        # A band that holds both values says only that neither is rare, and the readings then say more.
        chance += _PULL * (shares[2] - shares[1]) ** 2 * (self.usual.clip(0.35, 0.65) - chance)
        return chance.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE).round(4)

    def fields(self, chance: Floats, level: float) -> Floats:
        needed = np.array([0.5, (1 + level) / 2, (1 - level) / 2]).reshape(3, 1, 1, 1)
        return np.where(np.isnan(chance), np.nan, np.where(chance > needed, self.high, self.low))

    def deviation(self, chance: Floats) -> Floats:
        deviation: Floats = np.sqrt(chance * (1 - chance)) * (self.high - self.low)
        return deviation


def _share(values: Floats, low: Floats, high: Floats) -> Floats:
    share: Floats = ((values - low) / np.where(high > low, high - low, 1)).clip(0, 1)
    return share
