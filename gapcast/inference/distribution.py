"""The last stage of the pipeline: from scaled estimates to values and bounds in the user's units."""

from typing import NamedTuple

import numpy as np

from gapcast.inference.panel import Panel
from gapcast.series.arrays import Floats


class Estimate(NamedTuple):
    """Scaled, as series × step × channel: the median, and the calibrated distances to the bounds."""

    value: Floats
    below: Floats
    above: Floats


def in_users_units(panel: Panel, estimate: Estimate) -> Floats:
    """The values, the lower bounds and the upper bounds, stacked."""
    value, below, above = estimate
    scaler = panel.scaler
    fields: Floats = np.maximum(
        scaler.tidy(scaler.unscale(np.array([value, value - below, value + above]))), panel.floor
    )
    if panel.unknown.any():
        np.copyto(fields, np.nan, where=panel.unknown)
    return fields


def restore_readings(fields: Floats, readings: Floats) -> Floats:
    """Puts each reading back exactly as it was given, as its own value and both of its bounds. In place."""
    np.copyto(fields, readings, where=~np.isnan(readings))
    return fields
