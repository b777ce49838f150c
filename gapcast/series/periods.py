"""Stretches of time that are spelled as `freq` is: durations, and the periods that totals are taken over."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gapcast.errors import InputError, quote
from gapcast.series.arrays import Ints
from gapcast.series.grid import Grid
from gapcast.series.series import Series
from gapcast.series.stamps import Stamps
from gapcast.series.timeline import Timeline

ALL = "all"
_MOST_STEPS = 2**30


def steps_in(duration: int | str, timeline: Timeline | None, after: int, option: str) -> int:
    """How many steps follow the step `after` within the duration. An integer is a number of steps already."""
    if isinstance(duration, int):
        return duration
    if timeline is None or not timeline.grid.dated:
        raise InputError(f"{option}: a duration such as {quote(duration)} needs dates; give a number of steps")
    span, grid = Grid.parse(duration), timeline.grid
    if span.line == grid.line:
        return min(span.step // grid.step, _MOST_STEPS)
    start = grid.ticks(np.array([timeline.first + after]))
    span = span.phased(start)
    end = grid.period_starts(span.ticks(span.nearest(start) + 1))
    return min(int(grid.nearest(end)[0]) - timeline.first - after, _MOST_STEPS)


class Periods(NamedTuple):
    """Of one series. Days are those of its own wall clock, and weeks begin on Mondays."""

    firsts: Ints
    """The step that each begins on, and then the one after the last."""
    starts: Stamps
    is_partial: tuple[bool, bool]
    """Whether the first began before the steps did, and whether the last goes on after them."""


def cut_into_periods(series: Series, period: int | str, steps: range) -> Periods:
    timeline = _timeline(series)
    if period == ALL:
        return Periods(np.array([steps.start, steps.stop]), timeline.stamps(np.array([steps.start])), (False, False))
    stamps = timeline.stamps(np.arange(steps.start - 1, steps.stop + 1))
    starts = _grid_of(period, timeline.grid).period_starts(stamps.ticks)
    is_new = starts[1:] != starts[:-1]
    firsts = np.append(0, 1 + np.flatnonzero(is_new[1:-1]))
    return Periods(
        steps.start + np.append(firsts, len(steps)),
        replace(stamps[firsts + 1], ticks=starts[firsts + 1]),
        (not is_new[0], not is_new[-1]),
    )


def longest_period(series: Series, period: int | str) -> int:
    """In steps, with some to spare."""
    if period == ALL:
        return 0
    grid = _timeline(series).grid
    span = _grid_of(period, grid)
    return span.step * (3 if span.line == "business" else 1) // grid.step * 9 // 8 + 2


def _timeline(series: Series) -> Timeline:
    """Without stamps, steps are numbered from 0."""
    return series.timeline or Timeline(Grid("integer", 1), 0)


def _grid_of(period: int | str, steps: Grid) -> Grid:
    grid = Grid.parse(period).by_the_calendar
    if grid.dated != steps.dated:
        wanted = "a period such as 1d, 1w or 1mo" if steps.dated else "an integer, since there are no dates,"
        raise InputError(f"totals: expected {wanted} or all, found {quote(period)}")
    if grid.step < steps.step:
        raise InputError(f"totals: expected a period of at least the step, {steps.freq}, found {quote(period)}")
    return grid
