"""Runs of equal readings that are not how the channel behaves: a frozen sensor, or one that is dead at 0."""

import numpy as np

from gapcast.series.arrays import Bools, Floats, Ints

_SHORTEST = 4  # readings
_HABIT = 4  # runs at one value, which make it a place where the channel rests
_TIMES_USUAL = 3
_CHANCE = 1e-3  # of so long a run anywhere in the line
_SELDOM = 0.2  # the share of other cycles in which the channel rests at that time


def standstills(line: Floats, periods: list[int]) -> Bools:
    """For each step of one channel."""
    steps = np.flatnonzero(~np.isnan(line))
    readings = line[steps]
    starts = np.flatnonzero(np.append(True, readings[1:] != readings[:-1]))
    lengths, values = np.diff(starts, append=len(readings)), readings[starts]
    run_of = np.repeat(np.arange(len(starts)), lengths)
    found = np.zeros(len(line), bool)
    if len(starts) < 3 * _HABIT or lengths.max() < _SHORTEST:  # a setting, or a channel that never stands still
        return found

    is_odd = _longer_than_chance(lengths)[run_of]
    for value in np.unique(values[lengths >= _SHORTEST]).tolist():
        own = values == value
        if value == 0 and _zero_stands_apart(readings):
            is_odd |= (own & (lengths > 1))[run_of]
        elif value and value in (readings.min(), readings.max()) and np.count_nonzero(own) > 2:  # the sensor's limit
            is_odd &= readings != value
        elif np.count_nonzero(own & (lengths >= _SHORTEST)) >= _HABIT:
            rests = readings == value
            # At a floor of 0, a rest of the usual length is a fault too if it comes at the wrong time.
            is_suspect = rests if value == 0 == readings.min() else rests & is_odd
            if is_suspect.any():
                is_odd = np.where(rests, is_suspect & _out_of_hours(steps, rests, run_of, periods), is_odd)
    found[steps] = is_odd
    return found


def _longer_than_chance(lengths: Ints) -> Bools:
    """Coarse readings of a calm signal repeat often, so a run is set beside the channel's other runs."""
    usual = np.quantile(lengths, 0.95, method="lower")
    repeats = 1 - len(lengths) / (np.minimum(lengths, usual + 1).sum() + 1)
    by_chance = 1 + np.log(_CHANCE / len(lengths)) / np.log(repeats)
    odd: Bools = lengths > max(by_chance, _TIMES_USUAL * (1 + 2 * repeats**2) * usual, _SHORTEST)
    return odd


def _zero_stands_apart(readings: Floats) -> bool:
    """Zeros are few, and the other readings come nowhere near them."""
    others = readings[readings != 0]
    low, high = np.quantile(others, [0.01, 0.99])
    return bool(len(others) > 0.88 * len(readings) and max(low, -high) > 0.25 * (high - low))


def _out_of_hours(steps: Ints, rests: Bools, run_of: Ints, periods: list[int]) -> Bools:
    """The rests that last far longer than the others do, not counting the times at which the channel often rests."""
    often = np.full(len(steps), rests.mean())
    for period in periods:
        phase = steps % period
        share = (np.bincount(phase, rests)[phase] - rests) / np.maximum(np.bincount(phase)[phase] - 1, 1)
        often = share if period == periods[0] else np.where(share > 0.5, share, often)
    is_odd_hour = rests & (often < _SELDOM)
    odd_steps = np.bincount(run_of, is_odd_hour)
    long_rests = np.bincount(run_of, rests) >= _SHORTEST
    usual = np.quantile(odd_steps[long_rests], 0.8, method="lower")
    found = np.zeros_like(rests)
    for run in np.flatnonzero(odd_steps >= max(_TIMES_USUAL * usual, _SHORTEST)):
        first, *_, last = np.flatnonzero(is_odd_hour & (run_of == run))
        found[first : last + 1] = True
    return found
