"""A counter is modelled as its increments, which are then summed between its readings.

Arrays are series × step × channel. `fields` are the values, the lower bounds and the upper bounds, stacked.
"""

from typing import NamedTuple

import numpy as np

from gapcast.series.arrays import Bools, Floats, Ints
from gapcast.series.gaps import nearest_readings, neighbouring_readings
from gapcast.series.statistics import at_steps, extremes, observed_deviation, observed_mean, reading_counts

LONGEST_GAP = 2048
"""Across a longer one a counter rises evenly, so that a stretch can be answered without all of it."""

_SUMMED = 8  # steps, over which the increments' errors are seen to add up
_BRIEF = 3  # steps of silence, over which the rate hardly changes
_RECENT_STEPS = 5000
_DIGITS = 13  # of the largest reading. Any further ones of a difference are rounding errors


class Edges(NamedTuple):
    """For each cell, the readings on either side, NaN where there is none, and the steps to them."""

    first: Floats
    last: Floats
    since: Ints
    until: Ints

    @property
    def was_reset(self) -> Bools:
        return was_reset(self.first, self.last)

    @classmethod
    def of(cls, readings: Floats) -> "Edges":
        length = readings.shape[1]
        before, after = (each.clip(0, length - 1) for each in nearest_readings(~np.isnan(readings)))
        steps = np.arange(length, dtype=np.int32)[:, None]
        return cls(at_steps(readings, before), at_steps(readings, after), steps - before, after - steps)


def was_reset(earlier: Floats, later: Floats) -> Bools:
    return (later >= 0) & (later < earlier / 2)


def increments(readings: Floats, *, after_gaps: bool) -> Floats:
    """The rise into each step, and NaN at a fall. With `after_gaps`, or if few readings have a neighbour, the first
    reading after a gap has the gap's mean rate."""
    previous, _ = neighbouring_readings(~np.isnan(readings))
    span = np.arange(readings.shape[1])[:, None] - previous
    rates = (readings - at_steps(readings, previous.clip(0))) / np.maximum(span, 1)
    _, largest = extremes(np.abs(readings))
    digits = 10.0 ** (_DIGITS - np.ceil(np.log10(np.fmax(largest, 1e-100))))
    rates = np.where((previous >= 0) & (rates >= 0), np.rint(rates * digits) / digits, np.nan)
    adjacent = np.where(span == 1, rates, np.nan)
    return np.where(after_gaps | (4 * reading_counts(adjacent) < reading_counts(rates)), rates, adjacent)


def persistence(rates: Floats, periods: Ints) -> Floats:
    """The error of a sum grows as its number of steps to this power: a half if they err apart, and 1 if together."""
    rates = rates[:, -_RECENT_STEPS:]
    earlier = np.arange(rates.shape[1])[:, None] - periods[:, None, :, 0]
    cycle_before = np.where(earlier >= 0, at_steps(rates, earlier.clip(0)), np.nan)
    surprises = rates - np.where(periods[:, None, :, 0] > _SUMMED // 2, cycle_before, observed_mean(rates))
    runs = surprises[:, : rates.shape[1] // _SUMMED * _SUMMED].reshape(len(rates), -1, _SUMMED, rates.shape[2])
    ratio = observed_deviation(observed_mean(runs)[:, :, 0]) / (observed_deviation(surprises) + 1e-100)
    power: Floats = np.nan_to_num(1 + np.log(ratio + 1e-9) / np.log(_SUMMED), nan=0.75).clip(0.55, 0.95)
    return power


def summed_across_gaps(edges: Edges, rates: Floats, halves: Floats, power: Floats, usual: Floats) -> Floats:
    """Fields that meet the readings on both sides, from each increment's mean and its interval's half-width.

    `usual` has those two for the channel as a whole.
    """
    is_long, steps = edges.since + edges.until > LONGEST_GAP, np.arange(rates.shape[1])[:, None]

    def sums(figure: Floats, stand_in: Floats) -> Floats:
        """From the reading before to each step, and from there to the reading after."""
        running = np.nan_to_num(figure).cumsum(axis=1)
        start = at_steps(running, (steps - edges.since).clip(0, len(steps) - 1))
        end = at_steps(running, (steps + edges.until).clip(0, len(steps) - 1))
        evenly = [stand_in * edges.since, stand_in * edges.until]
        return np.where(is_long, evenly, [running - start, end - running]).clip(0)

    risen, to_rise = sums(rates, usual[0])
    doubt_since, doubt_until = sums(halves ** (1 / power), usual[1] ** (1 / power)) + 1e-100
    # What the readings show beyond the expected rise goes where the increments are largest and least certain.
    room_since, room_until = sums(halves + rates, usual.sum(axis=0)) + 1e-100 * np.array([edges.since, edges.until])
    share = room_since / (room_since + room_until + 1e-300)
    rise, expected = edges.last - edges.first, risen + to_rise
    surplus = rise - expected
    between = edges.first + np.where(surplus < 0, rise * risen / (expected + 1e-100), risen + surplus * share)
    half = (doubt_since * (doubt_until / (doubt_since + doubt_until))) ** power
    half = np.hypot(half, 0.5 * surplus.clip(0) * np.sqrt(share * (1 - share)))

    onward, backward = edges.first + risen, edges.last - to_rise
    is_reset = edges.was_reset
    from_first = np.isnan(edges.last) | (is_reset & (backward < 0))
    from_last = ~from_first & (np.isnan(edges.first) | is_reset)
    value = np.select([from_first, from_last], [onward, backward], between)
    half = np.select([from_first, from_last], [doubt_since**power, doubt_until**power], half)
    # The reset may have come earlier or later than expected.
    is_unsure = is_reset & (np.abs(backward) < doubt_until**power)
    lower, upper = np.where(is_unsure, 0, value - half), np.where(is_unsure, onward + doubt_since**power, value + half)
    return np.array([value, lower, upper])


def between_readings(fields: Floats, edges: Edges) -> Floats:
    """No field passes the readings on either side, or falls on its way from one to the other."""
    is_reset = edges.was_reset
    open_floor = np.where(edges.last >= 0, 0, -np.inf)
    floor = np.where(np.isnan(edges.first) | is_reset, open_floor, np.fmin(edges.first, edges.last))
    ceiling = np.where(np.isnan(edges.last) | is_reset, np.inf, np.fmax(edges.first, edges.last))
    fields = fields.clip(floor, ceiling)
    # Complex numbers are ordered by their real part first, so the running maximum starts afresh at each reading.
    gap = ((edges.since == 0) | (edges.last < edges.first)).cumsum(axis=1)
    rising: Floats = np.maximum.accumulate(gap + 1j * np.nan_to_num(fields), axis=2).imag
    return np.where(np.isnan(fields), np.nan, rising)


def summed_ahead(readings: Floats, rates: Floats, halves: Floats, existence: Floats, power: Floats) -> Floats:
    """Fields for the steps after the `readings`. Where none will arrive, the counter rises as it has in past gaps."""
    edges = Edges.of(readings)
    mean_rates = (edges.last - edges.first) / np.maximum(edges.since + edges.until, 1)
    across_gaps = np.where(edges.since > 0, mean_rates, np.nan)
    unseen_rate = observed_mean(np.where(across_gaps >= 0, across_gaps, np.nan))
    unseen_rate = np.where(np.isnan(unseen_rate), rates.mean(axis=1, keepdims=True), unseen_rate)
    silence = edges.since[:, -1:]
    unseen_rise = silence * np.where(silence > _BRIEF, unseen_rate, rates[:, :1])
    value = edges.first[:, -1:] + unseen_rise + np.where(existence > 0.5, rates, unseen_rate).cumsum(axis=1)
    doubt = halves ** (1 / power)
    half = (silence * doubt.mean(axis=1, keepdims=True) + doubt.cumsum(axis=1)) ** power
    return np.array([value, value - half, value + half])


def from_the_last_reading(fields: Floats, readings: Floats) -> Floats:
    """No field of a forecast starts below the last reading, or falls."""
    rising: Floats = np.maximum.accumulate(np.maximum(fields, Edges.of(readings).first[:, -1:]), axis=2)
    return rising
