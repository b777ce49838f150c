"""Between the user's units and the networks'. Always in float64: a meter's reading outgrows float32."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gapcast.series.arrays import Bools, Floats, Ints

CLIP = 8.0
"""UASA sees no scaled value beyond this."""
_FINITE = 1e4  # keeps a wild reading's square within float32


@dataclass(frozen=True)
class Scaler:
    """Per channel, `(value - center) / spread`."""

    center: Floats
    spread: Floats

    @classmethod
    def fit(cls, values: Floats) -> "Scaler":
        """The median and half the 5–95% range, which outliers do not move."""
        low, median, high = observed_quantiles(values, [0.05, 0.5, 0.95])
        spread = (high - low) / 2
        others = np.abs(values - median)
        mostly_one = 2 * np.count_nonzero(others == 0, axis=0) > np.count_nonzero(others >= 0, axis=0)
        if mostly_one.any():  # as rainfall is: the size of the other readings is the scale
            (sizes,) = observed_quantiles(np.where(others > 0, others, np.nan)[:, mostly_one], [0.75])
            spread[mostly_one] = np.fmax(spread[mostly_one], sizes)
        return cls(np.nan_to_num(median), np.where(spread > 1e-100, spread, 1.0))

    def take(self, channels: Ints) -> "Scaler":
        return Scaler(self.center[channels], self.spread[channels])

    def scale(self, values: Floats) -> Floats:
        scaled = values - self.center
        scaled /= self.spread
        return scaled.clip(-_FINITE, _FINITE, out=scaled).astype(np.float32)

    def unscale(self, scaled: Floats) -> Floats:
        return scaled * self.spread + self.center

    def adapt(self, values: Floats, ends: tuple[Floats, Floats] | None = None) -> "Scaler":
        """This scaler, moved and widened on channels whose readings, outliers aside, it would clip."""
        lowest, highest = ends or extremes(values)
        (beyond,) = (np.fmax(highest - self.center, self.center - lowest) > CLIP * self.spread).nonzero()
        if not len(beyond):
            return self
        center, spread = self.center.copy(), self.spread.copy()
        for channel in beyond:
            column = values[:, channel]
            readings = np.sort(column[~np.isnan(column)])
            outliers = 0 if len(readings) < 5 else 1 + len(readings) // 50
            low, high = readings[outliers], readings[-1 - outliers]
            if max(high - center[channel], center[channel] - low) > CLIP * spread[channel]:
                spread[channel] = max(spread[channel], (high - low) / (CLIP / 2))
                room = CLIP / 2 * spread[channel]
                center[channel] = np.clip(center[channel], high - room, low + room)
        return Scaler(center, spread)

    def tidy(self, values: Floats) -> Floats:
        """Rounds away the digits that float32 arithmetic made up."""
        rounded: Floats = np.rint(values * self._digits) / self._digits
        return rounded

    @cached_property
    def _digits(self) -> Floats:
        digits: Floats = 10.0 ** (7 - np.floor(np.log10(self.spread)))
        return digits


def extremes(values: Floats) -> tuple[Floats, Floats]:
    """Each channel's lowest and highest reading; NaN where it has none."""
    return np.fmin.reduce(values), np.fmax.reduce(values)


def observed_quantiles(values: Floats, shares: Sequence[float]) -> Floats:
    """Share × channel; NaN where there is no reading. `np.nanquantile` warns of that, and loops in Python."""
    ranks = np.multiply.outer(shares, np.maximum(np.count_nonzero(~np.isnan(values), axis=0) - 1, 0))
    ordered, channels = np.sort(values, axis=0), np.arange(values.shape[1])
    below, above = ordered[ranks.astype(int), channels], ordered[np.ceil(ranks).astype(int), channels]
    quantiles: Floats = below + ranks % 1 * (above - below)
    return quantiles


def stops_at_zero(values: Floats) -> Bools:
    """The channels that are counts or are often 0, and are never less."""
    lowest = np.fmin.reduce(values)
    if lowest.all():
        return np.zeros(len(lowest), bool)
    zeros, readings = (np.count_nonzero(each, axis=0) for each in (values == 0, ~np.isnan(values)))
    found: Bools = (lowest == 0) & ((zeros >= 0.01 * readings) | ~(values % 1 > 0).any(axis=0))
    return found
