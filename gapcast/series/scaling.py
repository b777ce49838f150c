"""Between the user's units and the networks'. Always in float64: a meter's reading outgrows float32."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gapcast.series.arrays import Bools, Floats
from gapcast.series.statistics import at_steps, extremes, observed_quantiles, reading_counts

CLIP = 8.0
"""A scaled value beyond this is far outside its channel's range."""
_FINITE = 1e4  # keeps a wild reading's square within float32


@dataclass(frozen=True)
class Scaler:
    """`(value - center) / spread`. Both broadcast against series × step × channel."""

    center: Floats
    spread: Floats

    @classmethod
    def fit(cls, values: Floats) -> "Scaler":
        """The median and half the 5–95% range, which outliers do not move."""
        low, median, high = observed_quantiles(values, [0.05, 0.5, 0.95])
        spread = (high - low) / 2
        mostly_one = 2 * (values == median).sum(axis=-2, keepdims=True) > reading_counts(values)
        if mostly_one.any():  # as rainfall is: the size of the other readings is the scale
            (sizes,) = observed_quantiles(np.where(values == median, np.nan, np.abs(values - median)), [0.75])
            spread = np.where(mostly_one, np.fmax(spread, sizes), spread)
        return cls(np.where(np.isnan(median), 0, median), np.where(spread > 1e-100, spread, 1.0))

    def scale(self, values: Floats) -> Floats:
        """As a graph takes them."""
        scaled = self.exact(values)
        return scaled.clip(-_FINITE, _FINITE, out=scaled).astype(np.float32)

    def exact(self, values: Floats) -> Floats:
        scaled = values - self.center
        scaled /= self.spread
        return scaled

    def unscale(self, scaled: Floats) -> Floats:
        return scaled * self.spread + self.center

    def adapt(self, values: Floats, ends: tuple[Floats, Floats] | None = None) -> "Scaler":
        """This scaler, moved and widened on channels whose readings, outliers aside, are far outside its range."""
        if not self.is_beyond(CLIP, *(ends or extremes(values))).any():
            return self
        counts, ordered = reading_counts(values), np.sort(values, axis=-2)
        outliers = np.where(counts < 5, 0, 1 + counts // 50)
        low, high = (at_steps(ordered, rank.clip(0)) for rank in (outliers, counts - 1 - outliers))
        outside = self.is_beyond(CLIP, low, high)
        spread = np.where(outside, np.maximum(self.spread, (high - low) / (CLIP / 2)), self.spread)
        room = CLIP / 2 * spread
        return Scaler(np.where(outside, np.clip(self.center, high - room, low + room), self.center), spread)

    def tidy(self, values: Floats) -> Floats:
        """Rounds away the digits that float32 arithmetic made up."""
        rounded: Floats = np.rint(values * self._digits) / self._digits
        return rounded

    def is_beyond(self, limit: float, low: Floats, high: Floats) -> Bools:
        outside: Bools = np.fmax(high - self.center, self.center - low) > limit * self.spread
        return outside

    @cached_property
    def _digits(self) -> Floats:
        digits: Floats = 10.0 ** (7 - np.floor(np.log10(self.spread)))
        return digits
