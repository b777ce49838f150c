"""From stamped readings to series: the one way onto the grid, for JSON and tables alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gapcast.errors import InputError, TooLargeError, counted, quote
from gapcast.series.arrays import Floats, Ints
from gapcast.series.grid import Grid, infer_step
from gapcast.series.series import Series
from gapcast.series.stamps import Stamps, parse_stamp, spell_stamps
from gapcast.series.timeline import Timeline, place

LATEST, EACH = "latest", "each"
"""Values of `now`: all series end on the latest date among them, or each on its own last step."""


@dataclass(frozen=True)
class Readings:
    """Rows of readings as a reader found them, with each series' rows together."""

    ids: Sequence[str | int | None]
    stamps: Sequence[Stamps | None]
    """None for a series whose rows are consecutive steps."""
    lengths: Sequence[int]
    column: Callable[[int], Floats]
    """Gives one channel of all series end to end. Taking one at a time keeps memory to one copy."""
    channels: int
    static: int = 0
    """So many of the last channels repeat one value on every row, so averaging them is not worth a note."""


@dataclass(frozen=True)
class Placement:
    """The step of each reading of one series, and how many steps the series has."""

    timeline: Timeline | None
    steps: Ints
    length: int
    moved: int = 0
    rephased: bool = False


class CellLimit(NamedTuple):
    cells: int
    channels: int
    """How many a step counts for: a model's own are run whether the input has them or not."""


class Gridded(NamedTuple):
    series: list[Series]
    grid: Grid | None
    placements: list[Placement]
    notes: list[str]
    """What the grid did to the readings."""


def put_on_grid(
    readings: Readings, freq: str | int | None, trained: Grid | None, now: str | int, limit: CellLimit
) -> Gridded:
    stamped = [each for each in readings.stamps if each]
    if now not in (EACH, LATEST) and len(stamped) < len(readings.stamps):
        raise InputError("now: needs timestamps, or a time column, in every series")
    grid = choose_grid(stamped, freq, trained) if stamped else None
    end = _end(stamped, grid, now) if grid else None
    placements = [
        place_readings(stamps, grid, end) if stamps and grid else in_row_order(length)
        for stamps, length in zip(readings.stamps, readings.lengths, strict=True)
    ]
    _check_size(placements, *limit)
    series, notes = _build_series(placements, readings)
    return Gridded(series, grid, placements, notes)


class End(NamedTuple):
    """No reading may follow `latest`, and series run to the last step that is not after `until`."""

    latest: Stamps
    until: Stamps


def _end(stamps: Sequence[Stamps], grid: Grid, now: str | int) -> End | None:
    if now == EACH or (now == LATEST and not grid.dated):
        return None
    if now != LATEST:
        given = parse_stamp(now, "now")
        return End(given, given)
    # The latest reading may be a little early for its step, which is then every series' last.
    newest = max(stamps, key=lambda each: each.instants.max())
    timeline, steps = place(newest, grid)
    return End(newest[newest.instants.argmax(0, keepdims=True)], timeline.stamps(steps.max(keepdims=True)))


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


def place_readings(stamps: Stamps, grid: Grid, end: End | None = None) -> Placement:
    """The series runs from its first reading to `end`, or else to its last."""
    timeline, steps = place(stamps, grid)
    last = int(steps.max())
    if end is not None:
        now = end.latest
        if now.kind != stamps.kind:
            raise InputError(f"now: expected the same kind of stamp as the data's {stamps.kind}")
        if stamps.instants.max() > now.instants[0]:
            late = spell_stamps(stamps[stamps.instants.argmax(0, keepdims=True)])[0]
            raise InputError(f"now: the reading at {late} is after {spell_stamps(now)[0]}", "after_now")
        nearest = timeline.steps(end.until)
        last = max(last, int((nearest - (timeline.stamps(nearest).instants > end.until.instants))[0]))
    moved = int(np.count_nonzero(timeline.stamps(steps).instants != stamps.instants))
    return Placement(timeline, steps, last + 1, moved, timeline.grid != grid)


def in_row_order(count: int) -> Placement:
    return Placement(None, np.arange(count), count)


def _check_size(placements: Sequence[Placement], limit: int, channels: int) -> None:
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


def _build_series(placements: Sequence[Placement], readings: Readings) -> tuple[list[Series], list[str]]:
    channels, static = readings.channels, readings.static
    bounds = np.cumsum([0, *(each.length for each in placements)])
    steps = np.concatenate([each.steps + start for each, start in zip(placements, bounds, strict=False)])
    shared = np.bincount(steps).max() > 1
    values = np.full((bounds[-1], channels), np.nan)
    averaged = 0
    for channel in range(channels):
        column = readings.column(channel)
        if shared:
            seen = ~np.isnan(column)
            counts = np.bincount(steps[seen], minlength=len(values))
            averaged += int(counts[counts > 1].sum()) * (channel < channels - static)
            values[:, channel] = np.bincount(steps[seen], column[seen], len(values)) / np.where(counts, counts, np.nan)
        else:
            values[steps, channel] = column

    notes = []
    if moved := sum(each.moved for each in placements):
        notes.append(f"moved to the nearest step of the grid: {counted(moved, 'stamp')}")
    if averaged:
        notes.append(f"averaged with others on the same step: {counted(averaged, 'reading')}")
    if rephased := sum(each.rephased for each in placements):
        notes.append(
            f"between the grid's steps throughout, so answered at their own phase: {counted(rephased, 'series')}"
        )
    parts = zip(placements, readings.ids, bounds, bounds[1:], strict=False)
    return [Series(values[start:stop], id, each.timeline) for each, id, start, stop in parts], notes
