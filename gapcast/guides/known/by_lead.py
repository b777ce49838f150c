"""A second forecast for steps shorter than a day: a ridge regression for each lead, from the same hour of earlier days.

It sees the last days' readings beside the known inputs of the day ahead, which neither the effect nor a network does.
"""

from typing import NamedTuple

import numpy as np

from gapcast.series.arrays import Floats, Ints
from gapcast.series.gaps import interpolate

SHORTEST_LOOK_BACK, LONGEST_LOOK_BACK = 340, 20_000  # steps
_MOST_DAYS, _FEWEST_DAYS, _DAYS_AHEAD = 407, 50, 7
_WEEK = 7  # days that an origin looks back on
_PARTS = 6  # of a day, whose means stand for it
_MOST_INPUTS = 4
_EARLIER_DAYS = {1: 1.0, 2: 0.4, 3: 0.3, 7: 0.4}  # with their terms' sizes, against which the ridge holds
_RIDGE = 0.7
_READ_ENOUGH = 0.7  # of a usual day's readings
_HALF_LIFE, _YEAR, _SEASON, _LATELY = 100, 365, 40, 30  # days


class SecondForecast(NamedTuple):
    """For each step ahead. NaN where there is none."""

    value: Floats
    error: Floats
    """The mean absolute error of late, with each day left out of its own fit."""


class _KnownTerms(NamedTuple):
    """Day × term."""

    straight: Floats
    """The effect, and the inputs that go most with it."""
    bent: Floats
    """Those inputs' squares."""


def regress_by_lead(readings: Floats, inputs: Floats, effect: Floats, day: int) -> SecondForecast:
    """`readings` has NaN in the gaps. `inputs`, step × column, and their fitted `effect` go on to the horizon's end."""
    found = SecondForecast(*np.full((2, len(effect) - len(readings)), np.nan))
    days = min(len(readings) // day, _MOST_DAYS, LONGEST_LOOK_BACK // day)
    if day < _PARTS or days < _FEWEST_DAYS + _WEEK:
        return found
    readings, inputs, effect = (each[len(readings) - days * day :] for each in (readings, inputs, effect))
    is_read = ~np.isnan(readings)
    shares = is_read.reshape(days, day).mean(axis=1)
    is_whole = (shares >= _READ_ENOUGH * np.median(shares)) & (shares > 0)
    if not is_whole[-1]:
        return found
    centre = np.median(readings[is_read])
    if not (spread := 3 * np.median(np.abs(readings[is_read] - centre))):
        return found

    table = _by_day(np.arcsinh((readings - centre) / spread), day)
    origins = np.arange(_WEEK, days + 1)  # each is the first day that it does not see
    level = table[origins - 1].mean(axis=1, keepdims=True)
    known = _known_by_day(inputs, np.arcsinh(effect / spread), len(readings), day)
    yesterday, week_ago = _terms(known, origins - 1, 0.8), known.straight[origins - _WEEK] * 0.3
    past = np.hstack([_own_terms(table, origins, level), *yesterday, week_ago])
    days_ahead = min(-(-len(found.value) // day), _DAYS_AHEAD)
    for ahead in range(days_ahead):
        # Origins whose last day and whose target were both read well enough.
        rows = np.flatnonzero(is_whole[_WEEK - 1 : days - 1 - ahead] & is_whole[_WEEK + ahead :])
        if len(rows) < _FEWEST_DAYS - ahead:
            break
        design = np.hstack([past, *_terms(known, origins + ahead, 1.0)])
        targets = table[origins[rows] + ahead] - level[rows]
        change, error = _fit(design[rows], targets, days - origins[rows], design[-1])
        value = np.clip(change + level[-1], table.min() - 0.3, table.max() + 0.3)
        in_units = centre + spread * np.sinh(value), spread * error * np.cosh(value)
        for field, figures in zip(found, in_units, strict=True):
            steps = field[ahead * day : (ahead + 1) * day]
            steps[:] = figures[: len(steps)]
    return found


def _by_day(line: Floats, day: int) -> Floats:
    """Day × step of the day. A gap gets the usual day's shape, on the line between its edges."""
    table = line.reshape(-1, day)
    if not np.isnan(line).any():
        return table
    usual = np.nansum(table, axis=0) / np.maximum((~np.isnan(table)).sum(axis=0), 1)
    filled: Floats = interpolate((table - usual).reshape(-1, 1)).reshape(table.shape) + usual
    return filled


def _in_parts(table: Floats) -> Floats:
    """The sums over parts of a day, on a scale that does not depend on the step."""
    day = table.shape[-1]
    parts: Floats = np.add.reduceat(table, np.arange(_PARTS) * day // _PARTS, axis=-1) * (2 * _PARTS / day)
    return parts


def _own_terms(table: Floats, origins: Ints, level: Floats) -> Floats:
    """Origin × term: the earlier days, the last readings, the week's level and the weekday."""
    parts, means = _in_parts(table), table.mean(axis=1)
    earlier = [(parts[origins - back] - 2 * level) * size for back, size in _EARLIER_DAYS.items()]
    week = np.convolve(means, np.full(_WEEK, 1 / _WEEK), "valid")[:, None]
    latest, weekday = table[origins - 1, -3:], np.eye(_WEEK)[origins % _WEEK]
    return np.hstack([*earlier, 1.5 * (latest - level), level, 2 * (week - level), 0.7 * weekday])


def _known_by_day(inputs: Floats, effect: Floats, length: int, day: int) -> _KnownTerms:
    """A last day that is cut short is completed from the day before it."""
    lines = np.ascontiguousarray(inputs.T)
    lines = lines - lines[:, :length].mean(axis=1, keepdims=True)
    lines /= 2 * lines[:, :length].std(axis=1, keepdims=True) + 1e-100
    lines = lines[np.argsort(-np.abs(lines[:, :length] @ effect[:length]))[:_MOST_INPUTS]]
    lines = np.vstack([effect, lines.clip(-2.5, 2.5)])
    lines = np.hstack([lines, lines[:, -day:][:, : -lines.shape[1] % day]]).reshape(len(lines), -1, day)
    straight, bent = (
        np.hstack([np.empty((lines.shape[1], 0)), *_in_parts(each)]) for each in (lines, lines[1:] ** 2 / 2)
    )
    return _KnownTerms(straight, bent)


def _terms(known: _KnownTerms, days: Ints, size: float) -> list[Floats]:
    return [each[days] * size for each in known]


def _fit(design: Floats, targets: Floats, ages: Ints, today: Floats) -> tuple[Floats, Floats]:
    """For each lead: the answer for `today`'s terms, and the error. Recent days weigh most, then last year's season."""
    weights = 1 / (1 + ages / _HALF_LIFE) + 0.4 * np.exp(-np.square((ages - _YEAR) / _SEASON))
    middle, usual = (weights @ each / weights.sum() for each in (design, targets))
    design, targets = design - middle, targets - usual
    ridge = _RIDGE * np.eye(design.shape[1])

    weighted = design.T * weights
    misfit = np.abs(targets - design @ np.linalg.solve(weighted @ design + ridge, weighted @ targets)).mean(axis=1)
    weighted /= np.maximum(misfit / (np.median(misfit) + 1e-12), 1)  # odd days count less
    influence = np.linalg.inv(weighted @ design + ridge) @ weighted
    coefficients = influence @ targets
    left_out = np.abs(targets - design @ coefficients) / (1 - np.vecdot(design, influence.T))[:, None]
    lately = np.exp((ages.min() - ages) / _LATELY)
    return (today - middle) @ coefficients + usual, lately @ left_out / lately.sum()
