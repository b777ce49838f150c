"""Stretches in which a sensor failed. Its neighbours agree with such a reading, so it surprises no imputer."""

import numpy as np

from gapcast.guides.shifts import shifted_readings
from gapcast.guides.standstills import standstills
from gapcast.series.arrays import Bools, Floats, Ints

FAULTS = (None, "spike", "frozen", "zero", "shifted")
"""By their codes."""
SPIKE, FROZEN, ZERO, SHIFTED = range(1, len(FAULTS))

_FEWEST_READINGS = 24
_BLOCK = 20_000  # steps that are judged together
_RARE = 0.99
_SPIKE = 3.5  # times the expected error, which for normal noise is 4.5 deviations


def find_faults(values: Floats, unexplained: Floats, periods: Ints) -> Ints:
    """A code for each cell of series × step × channel, given two periods for each channel of each series.

    A shift that known inputs explain is no fault, so shifts are looked for in what those leave.
    """
    codes = np.zeros(values.shape, np.int8)
    blocks = max(values.shape[1] // _BLOCK, 1)
    for member, channel in np.ndindex(periods.shape[:2]):
        first, second = periods[member, channel].tolist()
        in_blocks = (np.array_split(each[member, :, channel], blocks) for each in (values, unexplained, codes))
        for line, rest, own in zip(*in_blocks, strict=True):
            if np.count_nonzero(~np.isnan(line)) < _FEWEST_READINGS:
                continue
            seasons = [each for each in dict.fromkeys((first, second)) if first > 1 and 3 * each <= len(line)]
            still = standstills(line, seasons)
            own[shifted_readings(np.where(still | np.isnan(line), np.nan, rest), seasons)] = SHIFTED
            own[still] = np.where(line[still] == 0, ZERO, FROZEN)
    return codes


def with_spikes(codes: Ints, surprise: Floats, anomaly: Floats) -> Ints:
    """A spike also makes its neighbours surprising, but less so."""
    padded = np.pad(surprise, ((0, 0), (2, 2), (0, 0)))
    nearby = np.max([padded[:, shift : shift + surprise.shape[1]] for shift in range(5)], axis=0)
    return np.where((codes == 0) & (anomaly > _RARE) & (surprise >= nearby.clip(_SPIKE)), np.int8(SPIKE), codes)


def fault_spans(codes: Ints, mask: Bools) -> list[tuple[int, int, int, str]]:
    """The channel, first step, last step and kind of each fault in step × channel. A gap does not end one."""
    spans = []
    for channel in np.flatnonzero(codes.any(axis=0)).tolist():
        steps = np.flatnonzero(mask[:, channel])
        own = codes[steps, channel]
        firsts = np.flatnonzero(np.diff(own, prepend=-1))
        for first, stop in zip(firsts, [*firsts[1:], len(own)], strict=True):
            if kind := FAULTS[own[first]]:
                spans.append((channel, int(steps[first]), int(steps[stop - 1]), kind))
    return spans
