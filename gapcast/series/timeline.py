"""Where one series lies on the grid."""

from dataclasses import dataclass, replace

import numpy as np

from gapcast.series.arrays import Floats, Ints
from gapcast.series.grid import Grid
from gapcast.series.stamps import DAY, HOUR, SAMPLE, Stamps

CALENDAR_FEATURES = 8


@dataclass(frozen=True)
class Zone:
    """A series' UTC offsets, each in force from a step number on."""

    since: Ints
    offsets: Ints
    steady: bool
    """Whether steps stay equally long when the clocks change, rather than keep their time of day."""
    is_local: bool = False

    def steady_ticks(self, stamps: Stamps) -> Ints:
        """The stamps on the clock that the grid is fixed to."""
        return stamps.instants + self.offsets[-1] if self.steady else stamps.ticks


@dataclass(frozen=True)
class Timeline:
    """Step 0 of the series is step number `first` of the grid."""

    grid: Grid
    first: int
    zone: Zone | None = None

    def steps(self, stamps: Stamps) -> Ints:
        """The step nearest to each stamp."""
        ticks = self.zone.steady_ticks(stamps) if self.zone else stamps.ticks
        return self.grid.nearest(ticks) - self.first

    def stamps(self, steps: Ints) -> Stamps:
        """Each step's stamp, with the UTC offset of the last reading up to it."""
        numbers = np.add(steps, self.first, dtype=np.int64)
        ticks = self.grid.ticks(numbers)
        if self.zone is None:
            return Stamps(ticks, self.grid.dated)
        offsets = self.zone.offsets[np.searchsorted(self.zone.since[1:], numbers, side="right")]
        return Stamps(ticks + (offsets - self.zone.offsets[-1]) * self.zone.steady, True, offsets, self.zone.is_local)

    def from_step(self, step: int) -> "Timeline":
        return replace(self, first=self.first + step)


def place(stamps: Stamps, grid: Grid) -> tuple[Timeline, Ints]:
    """Puts stamps, in any order, on the grid. Returns their timeline and the step of each."""
    zone, ticks = None, stamps.ticks
    if stamps.offsets is not None:
        order = np.argsort(stamps.instants, kind="stable")
        offsets = stamps.offsets[order]
        steady = stamps.instants + offsets[-1]
        is_steady = grid.step <= HOUR or _fits_better(steady, stamps.ticks, grid)
        ticks = steady if is_steady else stamps.ticks
    grid = _own_phase(ticks[:SAMPLE], grid)
    first, steps = _steps_from_first(ticks, grid)
    if stamps.offsets is not None:
        changes = np.flatnonzero(np.diff(offsets, prepend=offsets[0] - 1))
        zone = Zone(first + steps[order[changes]].astype(int), offsets[changes], is_steady, stamps.is_local)
    return Timeline(grid, first, zone), steps


def _steps_from_first(ticks: Ints, grid: Grid) -> tuple[int, Ints]:
    """A very long series is worked on in blocks, and its steps are kept in 32 bits if they fit."""
    if len(ticks) <= SAMPLE:
        numbers = grid.nearest(ticks)
        return int(first := numbers.min()), numbers - first
    first, last = grid.nearest(np.array([ticks.min(), ticks.max()])).tolist()
    steps: Ints = np.empty(len(ticks), np.int32 if last - first < 2**30 else np.int64)
    for start in range(0, len(ticks), SAMPLE):
        steps[start : start + SAMPLE] = grid.nearest(ticks[start : start + SAMPLE]) - first
    steps -= (lowest := steps.min())  # a Saturday goes back to Friday, so the earliest tick may not have the first
    return first + int(lowest), steps


def calendar(timeline: Timeline | None, steps: Ints) -> Floats:
    """Each step's place in the day and the week, two harmonics of each; zeros where there are no dates."""
    if timeline is None or not timeline.grid.dated or timeline.grid.step >= 7 * DAY:
        return np.zeros((len(steps), CALENDAR_FEATURES), np.float32)
    cycles = np.array([DAY, DAY // 2, 7 * DAY, 7 * DAY // 2])
    angles = timeline.grid.ticks(steps + timeline.first)[:, None] % cycles * (2 * np.pi / cycles)
    return np.concatenate([np.sin(angles), np.cos(angles)], axis=1, dtype=np.float32)


def _fits_better(ticks: Ints, others: Ints, grid: Grid) -> bool:
    return bool(grid.phased(ticks).misfit(ticks).mean() < grid.phased(others).misfit(others).mean())


def _own_phase(ticks: Ints, grid: Grid) -> Grid:
    """The grid, unless the readings keep to another phase: snapping those at :30 would be a coin toss."""
    tolerance = min(grid.step // 4, HOUR) if grid.dated else grid.step // 4
    if len(ticks) < 2 or 2 * np.count_nonzero(grid.misfit(ticks) > tolerance) <= len(ticks):
        return grid
    own = grid.phased(ticks)
    return own if np.mean(own.misfit(ticks) <= grid.step // 6) > 0.95 else grid
