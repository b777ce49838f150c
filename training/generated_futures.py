"""Made-up histories, and what followed them, on every sort of grid."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gapcast.guides.future.seasons import LONGEST_HISTORY, choose_seasons
from gapcast.series.arrays import Floats
from gapcast.series.grid import Grid
from gapcast.series.seasons import REPEATS_TO_FIND
from gapcast.series.series import Series
from gapcast.series.stamps import DAY
from gapcast.series.timeline import Timeline
from gapcast.training.future_batches import Cut, spread_leads
from gapcast.training.generator import Generator
from gapcast.training.rhythms import Rhythms
from gapcast.training.trade import Trade

_LONGEST_HORIZON = 1024
_ORIGINS = 3  # at which each line is cut, since generating costs as much as guiding


class Sort(NamedTuple):
    chance: float
    shortest: int
    longest: int
    horizon: int
    """A usual one."""


_SORTS = {
    "1y": Sort(4, 6, 80, 6),
    "3mo": Sort(6, 10, 200, 8),
    "1mo": Sort(13, 16, 400, 15),
    "1w": Sort(10, 30, 600, 13),
    "1d": Sort(19, 40, 2400, 24),
    "1bd": Sort(2.5, 30, 1600, 20),
    "6h": Sort(1, 30, 1000, 16),
    "3h": Sort(1, 40, 1200, 24),
    "1h": Sort(22, 150, 2600, 36),
    "30min": Sort(6, 300, 3600, 48),
    "15min": Sort(3, 400, 5000, 72),
    "10min": Sort(1.5, 400, 5000, 72),
    "5min": Sort(3, 200, 5000, 36),
    "1": Sort(9, 20, 1600, 24),
}
_CHANCES = np.array([each.chance for each in _SORTS.values()])


def generated_cuts(rng: np.random.Generator) -> Iterator[Cut]:
    """Lines of one sort, cut at a few origins."""
    freq = str(rng.choice(list(_SORTS), p=_CHANCES / _CHANCES.sum()))
    sort, grid = _SORTS[freq], Grid.parse(freq)
    is_brief = rng.random() < 0.1
    length = int(_log_uniform(rng, 2, 2 * sort.shortest) if is_brief else _length(rng, sort))
    horizon = sort.horizon * (_log_uniform(rng, 2, 30) if rng.random() < 0.1 else _log_uniform(rng, 0.4, 2))
    horizon = int(min(horizon, _LONGEST_HORIZON, max(2 * length, sort.horizon)))
    lengths = length + np.arange(_ORIGINS) * int(rng.integers(1, horizon + 2) + min(horizon, length // 4))
    steps, count = int(lengths[-1]) + horizon + 8, 24

    timeline = Timeline(grid, int(rng.integers(10_000 * DAY // grid.step + 1)) if grid.dated else 0)
    lines, day = _lines(rng, timeline, count, steps)
    lost = Generator(rng, count, steps, (day, 7 * day)).gaps(lines, 0.5 if day > 1 else 0.25)
    lost |= (np.arange(steps) < rng.uniform(0, length, (count, 1))) & (rng.random((count, 1)) < 0.03)
    lines = np.where(lost, np.nan, lines)

    # A period is found only after it has been seen a few times, and now and then a wrong one is.
    own = day if not grid.dated and length >= REPEATS_TO_FIND * day > 8 else 0
    if rng.random() < 0.06 and length > 12:
        own = int(_log_uniform(rng, 4, length / REPEATS_TO_FIND)) if rng.random() < 0.7 or not own else own + 1
    for end in lengths.tolist():
        leads = spread_leads(horizon, rng)
        histories = lines[:, max(end - LONGEST_HISTORY, 0) : end]
        series = Series(np.empty((0, 0)), timeline=timeline)
        yield Cut(series, histories, lines[:, end - 1 + leads], leads, choose_seasons(timeline, end, own))


def _length(rng: np.random.Generator, sort: Sort) -> float:
    """Evenly over the logarithm, with fewer of the shortest."""
    return float(sort.shortest * (sort.longest / sort.shortest) ** rng.beta(1.7, 1.3))


def _lines(rng: np.random.Generator, timeline: Timeline, count: int, steps: int) -> tuple[Floats, int]:
    """And the steps in their day, or in another cycle that they may have, or else 1."""
    grid, family = timeline.grid, rng.random()
    if grid.dated and grid.step >= DAY:
        if family < 0.88:
            dates = (timeline.stamps(np.arange(steps)).ticks // DAY).astype("datetime64[D]")
            return Trade(rng, count, dates).draw(), 1
        cycle = {"1y": 1, "3mo": 4, "1mo": 12, "1w": 52, "1d": 7, "1bd": 5}[grid.freq] if family < 0.94 else 1
        return Generator(rng, count, steps, (cycle, 7 * cycle)).separate(), 1

    day = DAY // grid.step if grid.dated else int(_log_uniform(rng, 4, 200))
    if not grid.dated and rng.random() < 0.55:  # no season is told, as where none could be found
        if family < 0.5:
            dates = np.datetime64(0, "D") + np.arange(steps) * int(rng.choice([1, 7, 30, 365]))
            return Trade(rng, count, dates).draw(), 1
        lines = (
            Rhythms(rng, count, steps, 288).bodies()
            if family < 0.65
            else Generator(rng, count, steps, (1, 7)).separate()
        )
        return lines, 1
    if family < (0.3 if day > 100 else 0.03):
        return Rhythms(rng, count, steps, day).bodies(), day
    if family < 0.62:
        return Rhythms(rng, count, steps, day).routines(), day
    generator = Generator(rng, count, steps, (day, 7 * day))
    return generator.processes() if family < 0.72 else generator.separate(), day


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
