"""From scaled estimates to values and bounds in the user's units."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gapcast.inference.panel import Panel
from gapcast.intervals import normal_factor
from gapcast.series.arrays import Bools, Floats, Ints

_ENOUGH_FOR_A_RANGE = 100
_SLACK = 0.03  # of the range, for each standard deviation of the level


class Estimate(NamedTuple):
    """Scaled, as series × step × channel: the median, and the calibrated distances to the bounds."""

    value: Floats
    below: Floats
    above: Floats

    def overrule(self, cells: Bools, other: "Estimate") -> "Estimate":
        return Estimate(*(np.where(cells, theirs, ours) for ours, theirs in zip(self, other, strict=True)))


class Outcomes(NamedTuple):
    """A forecast's distribution, as series × step × channel × outcome, and the probability of each."""

    values: Floats
    shares: Floats


class Modelled(NamedTuple):
    """What the model said of a panel, in the user's units, as series × step × channel."""

    by_level: dict[float, Floats]
    """The values, the lower bounds and the upper bounds, stacked: at the levels asked for, and at `MAP_LEVEL`."""
    uncertainty: Floats | None = None
    anomaly: Floats | None = None
    fault: Ints | None = None
    existence: Floats | None = None
    mean: Floats | None = None
    """NaN, or None, for plain numbers. A forecast's is taken of its `outcomes` once they are within their bounds."""
    outcomes: Outcomes | None = None

    def cut(self, steps: slice) -> "Modelled":
        """Of an imputation."""
        by_level = {level: fields[:, :, steps] for level, fields in self.by_level.items()}
        return Modelled(
            by_level,
            uncertainty=_at(self.uncertainty, steps),
            anomaly=_at(self.anomaly, steps),
            fault=_at(self.fault, steps),
            existence=_at(self.existence, steps),
            mean=_at(self.mean, steps),
        )


def _at(cells: NDArray[Any] | None, steps: slice) -> NDArray[Any] | None:
    return None if cells is None else cells[:, steps]


def where_steady(panel: Panel, estimate: Estimate, deviations: float | Floats) -> Estimate:
    """Equal readings show no scale but their own size. The more there are, the less likely the next is to differ.

    `deviations` is a normal distribution's half-width at the estimate's level.
    """
    if panel.steady is None:
        return estimate
    half = deviations / (panel.readings + 1)
    return estimate.overrule(panel.steady, Estimate(np.zeros_like(half), half, half))


def within_range(panel: Panel, estimate: Estimate, cells: Bools, level: float) -> Estimate:
    """At those cells, the bounds go little beyond all of the channel's readings, if it has enough to show its range."""
    lowest, highest = map(panel.scaler.exact, panel.ends)
    value, below, above = estimate
    slack = _SLACK * normal_factor(level) * (highest - lowest)
    below = np.minimum(below, np.maximum(value - lowest, 0) + slack)
    above = np.minimum(above, np.maximum(highest - value, 0) + slack)
    return estimate.overrule(cells & (panel.readings >= _ENOUGH_FOR_A_RANGE), Estimate(value, below, above))


def in_users_units(panel: Panel, estimate: Estimate) -> Floats:
    """The values, the lower bounds and the upper bounds, stacked."""
    value, below, above = estimate
    unscaled = panel.scaler.unscale(np.array([value, value - below, value + above]))
    fields = panel.scaler.tidy(unscaled)
    if panel.unknown is not None:
        np.copyto(fields, np.nan, where=panel.unknown)
    return fields


def restore_readings(fields: Floats, readings: Floats) -> Floats:
    """Puts each reading back exactly as it was given, as its own value and both of its bounds. In place."""
    np.copyto(fields, readings, where=~np.isnan(readings))
    return fields
