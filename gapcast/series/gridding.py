"""From stamped readings to series: the one way onto the grid, for JSON and tables alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gapcast.errors import InputError, TooLargeError, counted, quote
from gapcast.series.arrays import Floats, Ints
from gapcast.series.grid import Grid, infer_step
from gapcast.series.series import Series
from gapcast.series.stamps import Stamps, spell_stamps
from gapcast.series.timeline import Timeline, place


@dataclass(frozen=True)
class Placement:
    """The step of each reading of one series, and how many steps the series has."""

    timeline: Timeline | None
    steps: Ints
    length: int
    moved: int = 0
    rephased: bool = False


def choose_grid(stamps: Sequence[Stamps], freq: str | int | None, trained: Grid | None) -> Grid:
    """The model's grid if it has one; else `freq`, or the data's own step, at the data's phase."""
    asked = None if freq is None else Grid.parse(freq)
    if trained and asked and asked.freq != trained.freq:
        raise InputError(f"freq: this model's step is {trained.freq}, found {asked.freq}")
    grid = trained or asked
    dated = grid.dated if grid else stamps[0].dated
    for each in stamps:
        if each.dated != dated:
            reason = f" for a step of {grid.freq}" if grid else ""
            expected = "dates" if dated else "integers"
            raise InputError(f"timestamps: expected {expected}{reason}, found {each.kind}", "bad_timestamp")
    if trained:
        return trained
    ticks = np.concatenate([each.ticks for each in stamps])
    if asked is None:
        intervals = np.concatenate([np.ediff1d(np.sort(each.instants)) for each in stamps])
        asked = infer_step(intervals, ticks, dated)
    return asked.phased(ticks)


def place_readings(stamps: Stamps, grid: Grid, now: Stamps | None = None) -> Placement:
    """The series runs from its first reading to `now`, or else to its last."""
    timeline, steps = place(stamps, grid)
    last = int(steps.max())
    if now is not None:
        if now.kind != stamps.kind:
            raise InputError(f"now: expected the same kind of stamp as the data's {stamps.kind}")
        if stamps.instants.max() > now.instants[0]:
            late = spell_stamps(stamps[stamps.instants.argmax(0, keepdims=True)])[0]
            raise InputError(f"now: the reading at {late} is after {spell_stamps(now)[0]}", "after_now")
        last = max(last, int(timeline.steps(now)[0]))
    moved = int(np.count_nonzero(timeline.stamps(steps).instants != stamps.instants))
    return Placement(timeline, steps, last + 1, moved, timeline.grid != grid)


def in_row_order(count: int) -> Placement:
    return Placement(None, np.arange(count), count)


def check_cells(placements: Sequence[Placement], channels: int, limit: int) -> None:
    """Refuses a grid that is too large, before it is built."""
    cells = sum(placement.length for placement in placements) * channels
    if cells <= limit:
        return
    detail = f"the data has {cells:,} cells on its grid, and the limit is {limit:,}"
    longest = max(placements, key=lambda placement: placement.length)
    if longest.timeline:
        start, end = spell_stamps(longest.timeline.stamps(np.array([0, longest.length - 1])))
        detail += (
            f". One series runs from {quote(start)} to {quote(end)} in steps of {longest.timeline.grid.freq}:"
            " look for a stray stamp, or train with a longer --freq"
        )
    raise TooLargeError(detail, "too_many_cells")


def build_series(
    placements: Sequence[Placement],
    ids: Sequence[str | int | None],
    column: Callable[[int], Floats],
    channels: int,
    static: int = 0,
) -> tuple[list[Series], list[str]]:
    """Returns the series, and notes on what the grid did to their readings.

    `column(c)` gives channel `c` of all series end to end. Taking one at a time keeps memory to one copy. The last
    `static` channels repeat one value on every row, so averaging them is not worth a note.
    """
    bounds = np.cumsum([0, *(each.length for each in placements)])
    steps = np.concatenate([each.steps + start for each, start in zip(placements, bounds, strict=False)])
    shared = np.bincount(steps).max() > 1
    values = np.full((bounds[-1], channels), np.nan)
    averaged = 0
    for channel in range(channels):
        readings = column(channel)
        if shared:
            seen = ~np.isnan(readings)
            counts = np.bincount(steps[seen], minlength=len(values))
            averaged += int(counts[counts > 1].sum()) * (channel < channels - static)
            values[:, channel] = np.bincount(steps[seen], readings[seen], len(values)) / np.where(
                counts, counts, np.nan
            )
        else:
            values[steps, channel] = readings

    notes = []
    if moved := sum(each.moved for each in placements):
        notes.append(f"moved to the nearest step of the grid: {counted(moved, 'stamp')}")
    if averaged:
        notes.append(f"averaged with others on the same step: {counted(averaged, 'reading')}")
    if rephased := sum(each.rephased for each in placements):
        notes.append(
            f"between the grid's steps throughout, so answered at their own phase: {counted(rephased, 'series')}"
        )
    parts = zip(placements, ids, bounds, bounds[1:], strict=False)
    return [Series(values[start:stop], id, each.timeline) for each, id, start, stop in parts], notes
