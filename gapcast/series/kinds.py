"""What a channel is: a number, a counter, an angle or a state. A kind is inferred only from strong evidence."""

from typing import Literal

import numpy as np

from gapcast.series.arrays import Floats
from gapcast.series.seasons import keeps_a_rhythm

Kind = Literal["number", "counter", "angle", "state"]

_COUNTER_READINGS = 150  # sales can grow for a year of weeks without a dip
_FEWEST_RISES = 10
_RESETS = 0.01  # of the steps, at most
_CROSSINGS = 5
_MOST_STEPS = 1_000_000  # more would tell nothing, and take several times the series' memory


def infer_kinds(values: Floats, lowest: Floats, highest: Floats) -> dict[tuple[int, int], Kind]:
    """The counters and angles among series × step × channel, by series and channel. A state is known by its type."""
    found: dict[tuple[int, int], Kind] = {}
    may_be_angle = (lowest >= 0) & (highest <= 360) & (highest - lowest > 270)
    for member, _, channel in np.argwhere(may_be_angle).tolist():
        if _is_angle(_readings(values[member, :, channel])):
            found[member, channel] = "angle"
    if values.shape[1] >= _COUNTER_READINGS:
        early = values[:, : 20 * _COUNTER_READINGS]
        seldom_falls = (early[:, 1:] < early[:, :-1]).sum(axis=1) <= _RESETS * values.shape[1]
        for member, channel in np.argwhere(seldom_falls & (lowest[:, 0] >= 0)).tolist():
            if _is_counter(_readings(values[member, :, channel])):
                found[member, channel] = "counter"
    return found


def _readings(line: Floats) -> Floats:
    recent = line[-_MOST_STEPS:]
    readings: Floats = recent[~np.isnan(recent)]
    return readings


def _is_counter(readings: Floats) -> bool:
    """A total that starts again every day is a season, and is forecast better as one."""
    changes = np.diff(readings)
    falls = np.flatnonzero(changes < 0)
    if len(readings) < _COUNTER_READINGS or len(falls) > _RESETS * len(readings):
        return False
    are_resets = (readings[falls + 1] <= 0.1 * readings[falls]).all() and not keeps_a_rhythm(falls)
    return bool(are_resets and np.count_nonzero(changes > 0) >= _FEWEST_RISES * (1 + len(falls)))


def _is_angle(readings: Floats) -> bool:
    """On the circle, a step across north is a step like any other."""
    on_line = np.abs(np.diff(readings))
    on_circle, crosses = np.minimum(on_line, 360 - on_line), on_line > 180
    if np.count_nonzero(crosses) < _CROSSINGS or on_circle @ on_circle > 0.4 * (on_line @ on_line):
        return False
    sides_vary = all(np.ptp(readings[side]) > 0 for side in (readings > 180, readings < 180))
    others = on_circle[~crosses]
    usual = others @ others / (others.sum() + 1e-9)  # a long step is the likelier to cross
    return bool(sides_vary and np.median(on_circle[crosses]) <= 2.5 * usual)
