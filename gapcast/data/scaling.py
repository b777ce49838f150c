"""Between the user's units and the networks'. Always in float64: a meter's reading outgrows float32."""

from dataclasses import dataclass

import numpy as np

from gapcast.data.arrays import Floats, Ints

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
        fitted = np.array([_center_and_spread(column[~np.isnan(column)]) for column in values.T])
        return cls(fitted[:, 0], fitted[:, 1])

    def take(self, channels: Ints) -> "Scaler":
        return Scaler(self.center[channels], self.spread[channels])

    def scale(self, values: Floats) -> Floats:
        scaled = (values - self.center) / self.spread
        return np.clip(scaled, -_FINITE, _FINITE, out=scaled).astype(np.float32)

    def unscale(self, scaled: Floats) -> Floats:
        return scaled * self.spread + self.center

    def adapt(self, values: Floats) -> "Scaler":
        """This scaler, moved and widened on channels whose readings, outliers aside, it would clip."""
        reach = np.fmax(np.fmax.reduce(values) - self.center, self.center - np.fmin.reduce(values))
        beyond = np.flatnonzero(reach > CLIP * self.spread)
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
        unit = 10.0 ** (7 - np.floor(np.log10(self.spread)))
        rounded: Floats = np.rint(values * unit) / unit
        return rounded


def _center_and_spread(readings: Floats) -> tuple[float, float]:
    if not len(readings):
        return 0.0, 1.0
    low, median, high = np.quantile(readings, [0.05, 0.5, 0.95])
    spread = (high - low) / 2
    if 2 * np.count_nonzero(readings == median) > len(readings) and readings.min() < readings.max():
        # Mostly one value, as rainfall is: the size of the others is the scale.
        spread = max(spread, np.quantile(np.abs(readings[readings != median] - median), 0.75))
    return float(median), float(spread) if spread > 1e-100 else 1.0
