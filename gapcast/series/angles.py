"""An angle, in degrees, is modelled as a point on a circle. Arrays are series × step × channel.

`fields` are the values, the lower bounds and the upper bounds, stacked.
"""

import numpy as np

from gapcast.series.arrays import Floats
from gapcast.series.gaps import nearest_readings
from gapcast.series.statistics import at_steps, extremes, observed_mean

_RADIUS = 180 / np.pi  # on this circle, a short distance is in degrees too
_TO_ARC = 1.12  # a coordinate's band is cut short where it meets the circle


def coordinates(angles: Floats) -> tuple[Floats, Floats]:
    """The cosine and the sine, times the radius."""
    radians = np.radians(angles)
    return _RADIUS * np.cos(radians), _RADIUS * np.sin(radians)


def from_coordinates(cosines: Floats, sines: Floats) -> Floats:
    """Fields on the line, from those of the two coordinates. A point near the centre may lie in any direction."""
    radians, radius = np.arctan2(sines[0], cosines[0]), np.hypot(sines[0], cosines[0])
    cosine_half, sine_half = (cosines[2] - cosines[1]) / 2, (sines[2] - sines[1]) / 2
    along = np.hypot(cosine_half * np.sin(radians), sine_half * np.cos(radians))
    across = np.hypot(cosine_half * np.cos(radians), sine_half * np.sin(radians))
    half = np.arctan2(_TO_ARC * along, np.minimum(radius, _RADIUS) - across)
    half *= 1 + 0.3 * half / np.pi  # towards the whole circle, as the centre comes within reach
    fields: Floats = np.degrees([radians, radians - half, radians + half])
    return fields


def unwrapped(angles: Floats) -> Floats:
    """On the line, by the shorter arc from each reading to the next, for a model that was not trained on the circle."""
    before, _ = nearest_readings(~np.isnan(angles))
    changes = np.diff(at_steps(angles, before.clip(0)), axis=1, prepend=np.nan)
    turns = np.nan_to_num(changes / 360).round().cumsum(axis=1)
    line = angles - 360 * turns
    found: Floats = line - 360 * (observed_mean(line) // 360)
    return found


def wrapped(fields: Floats, readings: Floats, level: float) -> Floats:
    """No arc is wider than that of no knowledge at all."""
    return within_a_turn(fields[0] + (fields - fields[0]).clip(-180 * level, 180 * level), readings)


def within_a_turn(angles: Floats, readings: Floats) -> Floats:
    """From 0 to 360, or from -180 where a reading is negative."""
    start = np.where(extremes(readings)[0] < 0, -180, 0)
    found: Floats = ((angles - start).round(5) % 360 + start).round(5)
    return found


def nearest_turn(angles: Floats, target: Floats) -> Floats:
    """The same directions, within half a turn of the target."""
    found: Floats = target + (angles - target + 180) % 360 - 180
    return found
