"""The step that stamps keep to: that of all series together, and a series' own where it plainly has another."""

from collections.abc import Sequence

import numpy as np

from gapcast.series.arrays import Ints
from gapcast.series.grid import MONTH, ROUND_STEPS, Grid, twice_a_month, weekday
from gapcast.series.stamps import DAY, SAMPLE, Stamps

_TOLERANCE = 0.12  # of a step; February is a tenth shorter than the longest months


def shared_step(stamps: Sequence[Stamps]) -> Grid:
    intervals = np.concatenate([_intervals(each[: _share(stamps)]) for each in stamps])
    return infer_step(intervals, first_ticks(stamps), stamps[0].dated)


def own_grids(stamps: Sequence[Stamps], shared: Grid) -> list[Grid]:
    """Series that are too short or too uneven to show a step get the shared one."""
    if len(stamps) == 1:
        return [shared]
    grids = [shared] * len(stamps)
    for index in _in_doubt(stamps, shared):
        each = stamps[index][:SAMPLE]
        intervals = _intervals(each)
        own = infer_step(intervals, each.ticks, each.dated)
        if own.freq != shared.freq and _keeps_to(intervals[intervals > 0], own, is_finer=own.step < shared.step):
            grids[index] = own.phased(each.ticks)
    return grids


def first_ticks(stamps: Sequence[Stamps]) -> Ints:
    return np.concatenate([each.ticks[: _share(stamps)] for each in stamps])


def infer_step(intervals: Ints, ticks: Ints, dated: bool) -> Grid:
    """The median interval between readings, snapped to a round unit."""
    positive = intervals[intervals > 0]
    if not len(positive):
        return Grid("clock", DAY) if dated else Grid("integer", 1)
    distinct, counts = np.unique(positive, return_counts=True)
    median = int(distinct[np.searchsorted(counts.cumsum(), (len(positive) + 1) // 2)])
    # With over half of the steps absent the median is a multiple of the step, which is still common.
    is_common = counts.argmax() == 0 or (4 * counts[0] >= len(positive) and median <= 4 * distinct[0])
    if is_common and not (distinct % distinct[0]).any():
        median = int(distinct[0])
    if not dated:
        return Grid("integer", median)
    exact = counts[distinct % median == 0].sum() > 0.8 * len(positive)
    if 13 * DAY <= median <= MONTH and (halves := twice_a_month(ticks)):
        return halves
    if median >= 26 * DAY and not (exact and median % (7 * DAY) == 0 and len(positive) > 2):
        return Grid("month", round(median / (30.44 * DAY)) * MONTH)
    step = int(ROUND_STEPS[np.abs(np.log(ROUND_STEPS / median)).argmin()])
    if abs(step / median - 1) > 0.05:
        near = positive[np.abs(positive - median) <= median // 25]
        if exact or len(near) > max(0.8 * len(positive), 10):  # such as 30 a second, with rounded stamps
            step = median if exact else round(float(near.mean()))
    if step == DAY and np.ptp(ticks) >= 7 * DAY and (weekday(ticks // DAY) < 5).all():
        return Grid("business", DAY)
    return Grid("clock", step)


def _share(stamps: Sequence[Stamps]) -> int:
    return max(8 * SAMPLE // len(stamps), 100)


def _intervals(stamps: Stamps) -> Ints:
    instants = np.sort(stamps.instants)
    return instants[1:] - instants[:-1]


def _in_doubt(stamps: Sequence[Stamps], shared: Grid) -> list[int]:
    """The series whose intervals are mostly not the shared step, or that have no weekend on a daily grid."""
    ticks = first_ticks(stamps)
    lengths = np.minimum([len(each) for each in stamps], _share(stamps))
    starts = lengths.cumsum() - lengths
    fits = np.abs(np.abs(np.diff(ticks, append=ticks[-1])) - shared.step) <= _TOLERANCE * shared.step
    fits[starts + lengths - 1] = False
    in_doubt = 2 * np.add.reduceat(fits, starts) < lengths
    if shared.freq == "1d":
        in_doubt |= ~np.logical_or.reduceat(weekday(ticks // DAY) >= 5, starts)
    return list(np.flatnonzero(in_doubt & (lengths > 2)))


def _keeps_to(intervals: Ints, grid: Grid, *, is_finer: bool) -> bool:
    """A longer step needs more evidence, since a series with many absent rows looks like one."""
    steps = intervals / (grid.step * (0.98 if grid.line == "month" else 1))
    is_whole = np.abs(steps - steps.round()) <= 1.5 * _TOLERANCE
    singles = np.count_nonzero(is_whole & (steps.round() == 1))
    return bool(singles >= max(2 if is_finer else 3, len(steps) / 2) and is_whole.mean() >= 0.9)
