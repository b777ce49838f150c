"""The last stage of the pipeline: from scaled estimates to values and bounds in the user's units."""

from typing import NamedTuple

import numpy as np

from gapcast.inference.panel import Panel
from gapcast.intervals import normal_factor
from gapcast.series.arrays import Bools, Floats
from gapcast.series.statistics import reading_counts


class Estimate(NamedTuple):
    """Scaled, as series × step × channel: the median, and the calibrated distances to the bounds."""

    value: Floats
    below: Floats
    above: Floats

    def overrule(self, cells: Bools, other: "Estimate") -> "Estimate":
        return Estimate(*(np.where(cells, theirs, ours) for ours, theirs in zip(self, other, strict=True)))


def where_steady(panel: Panel, estimate: Estimate, level: float) -> Estimate:
    """Equal readings show no scale but their own size. The more there are, the less likely the next is to differ."""
    if not panel.steady.any():
        return estimate
    half = normal_factor(level) / (reading_counts(panel.values) + 1)
    return estimate.overrule(panel.steady, Estimate(np.zeros_like(half), half, half))


def in_users_units(panel: Panel, estimate: Estimate) -> Floats:
    """The values, the lower bounds and the upper bounds, stacked."""
    value, below, above = estimate
    unscaled = panel.scaler.unscale(np.array([value, value - below, value + above]))
    fields: Floats = np.maximum(panel.scaler.tidy(unscaled), panel.floor)
    if panel.unknown.any():
        np.copyto(fields, np.nan, where=panel.unknown)
    return fields


def restore_readings(fields: Floats, readings: Floats) -> Floats:
    """Puts each reading back exactly as it was given, as its own value and both of its bounds. In place."""
    np.copyto(fields, readings, where=~np.isnan(readings))
    return fields
