"""From stamped readings to series: the one way onto the grid, for JSON and tables alike."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, islice, pairwise
from typing import NamedTuple

import numpy as np

from gapcast.errors import GapcastError, InputError, TooLargeError, count_is, listing, quote
from gapcast.series import clock_changes
from gapcast.series.arrays import Floats, Ints
from gapcast.series.grid import Grid
from gapcast.series.series import Series
from gapcast.series.spelling import Combine
from gapcast.series.stamps import SAMPLE, Stamps, parse_stamp, spell_stamps
from gapcast.series.steps import first_ticks, own_grids, shared_step
from gapcast.series.timeline import Timeline, place

LATEST, EACH = "latest", "each"
"""Values of `now`: all series end on the latest date among them, or each on its own last step."""

_COMBINED = {
    "mean": "{} averaged with others on the same step. For sales or counts, give --combine sum.",
    "sum": "{} added to others on the same step.",
    "last": "{} on the same step as others, of which the last was taken.",
}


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
    refusal: GapcastError | None = None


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
    readings: Readings,
    freq: str | int | None,
    trained: Grid | None,
    now: str | int,
    limit: CellLimit,
    *,
    combine: Combine = "mean",
    own_steps: bool = False,
    apart: bool = False,
) -> Gridded:
    """With `own_steps`, and neither `freq` nor a trained grid, series need not share a step.

    With `apart`, a series whose own stamps are at fault gets a `refusal`, and does not fail the others.
    """
    stamped = [each for each in readings.stamps if each]
    if now not in (EACH, LATEST) and len(stamped) < len(readings.stamps):
        raise InputError("now: needs timestamps, or a time column, in every series")
    grid, placed = None, []
    if stamped:
        grid = choose_grid(stamped, freq, trained)
        is_given = freq is not None or trained is not None
        if combine != "mean" and is_given and not _keep_to_steps(first_ticks(stamped), grid):
            grid = trained or grid.by_the_calendar
            stamped = [replace(each, ticks=grid.period_starts(each.ticks)) for each in stamped]
        grids = own_grids(stamped, grid) if own_steps and not is_given else [grid] * len(stamped)
        end = _end(stamped, grids, now)
        ids = [index if each is None else each for index, each in enumerate(readings.ids) if readings.stamps[index]]
        for id, stamps, own in zip(ids, stamped, grids, strict=True):
            whose = f"series {quote(id)}" if len(readings.ids) > 1 or readings.ids[0] is not None else "the series"
            try:
                placement = place_readings(stamps, own, end, whose)
                _check_size([placement], *limit, whose)
            except (InputError, TooLargeError) as error:
                if not apart:
                    raise
                placement = _refused(stamps, own, end, error)
            placed.append(placement)
    following = iter(placed)
    placements = [
        next(following) if stamps else in_row_order(length)
        for stamps, length in zip(readings.stamps, readings.lengths, strict=True)
    ]
    _check_size(placements, *limit, "one series")
    series, combined = _build_series(placements, readings, combine)
    return Gridded(series, grid, placements, list(_notes(series, placements, combined, combine)))


def _keep_to_steps(ticks: Ints, grid: Grid) -> bool:
    """If not, they are events within periods, and an evening's sale is not the next day's."""
    return bool(np.mean(grid.phased(ticks).misfit(ticks) <= grid.step // 20) > 0.95)


class End(NamedTuple):
    """No reading may follow `latest`, and series run to the last step that is not after `until`."""

    latest: Stamps
    until: Stamps


def _end(stamps: Sequence[Stamps], grids: Sequence[Grid], now: str | int) -> End | None:
    if now == EACH or (now == LATEST and not grids[0].dated):
        return None
    if now != LATEST:
        given = parse_stamp(now, "now")
        return End(given, given)
    # The latest reading may be a little early for its step, which is then every series' last.
    newest, grid = max(zip(stamps, grids, strict=True), key=lambda each: each[0].instants.max())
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
    return (asked or shared_step(stamps)).phased(first_ticks(stamps))


def place_readings(stamps: Stamps, grid: Grid, end: End | None = None, whose: str = "the series") -> Placement:
    """The series runs from its first reading to `end`, or else to its last."""
    timeline, steps = place(stamps, grid)
    last = int(steps.max())
    if end is not None:
        now = end.latest
        if now.kind != stamps.kind:
            raise InputError(f"now: expected the same kind of stamp as the {stamps.kind} of {whose}")
        if stamps.instants.max() > now.instants[0]:
            late = spell_stamps(stamps[stamps.instants.argmax(0, keepdims=True)])[0]
            raise InputError(f"now: the reading at {late} is after {spell_stamps(now)[0]}, in {whose}", "after_now")
        nearest = timeline.steps(end.until)
        is_after = timeline.stamps(nearest).instants > end.until.instants
        last = max(last, int((nearest - is_after)[0]))
    blocks = (slice(start, start + SAMPLE) for start in range(0, len(steps), SAMPLE))
    moved = sum(
        int(np.count_nonzero(timeline.stamps(steps[each]).instants != stamps[each].instants)) for each in blocks
    )
    return Placement(timeline, steps, last + 1, moved, timeline.grid != grid)


def _refused(stamps: Stamps, grid: Grid, end: End | None, error: GapcastError) -> Placement:
    """One step, on `now` if there is one, that all of the readings fall on."""
    last = end.until if end and end.until.kind == stamps.kind else stamps[stamps.instants.argmax(0, keepdims=True)]
    timeline = place(replace(last, ticks=grid.period_starts(last.ticks)), grid)[0]
    return Placement(timeline, np.zeros(len(stamps), int), 1, refusal=error.with_traceback(None))


def in_row_order(count: int) -> Placement:
    return Placement(None, np.arange(count), count)


def _check_size(placements: Sequence[Placement], limit: int, channels: int, whose: str) -> None:
    """Refuses a grid that is too large, before it is built."""
    cells = sum(placement.length for placement in placements) * channels
    if cells <= limit:
        return
    detail = f"the data has {cells:,} cells on its grid, and the limit is {limit:,}"
    longest = max(placements, key=lambda placement: placement.length)
    if longest.timeline:
        start, end = spell_stamps(longest.timeline.stamps(np.array([0, longest.length - 1])))
        detail += (
            f". {whose[0].upper()}{whose[1:]} runs from {quote(start)} to {quote(end)}"
            f" in steps of {longest.timeline.grid.freq}: look for a stray stamp, or train with a longer --freq"
        )
    raise TooLargeError(detail, "too_many_cells")


def _build_series(placements: Sequence[Placement], readings: Readings, combine: Combine) -> tuple[list[Series], int]:
    """Also counts the readings that shared a step."""
    channels, bounds = readings.channels, [0, *accumulate(each.length for each in placements)]
    steps = placements[0].steps
    if len(placements) > 1:
        kind = np.int32 if bounds[-1] < 2**31 else np.int64
        steps = np.concatenate([each.steps for each in placements], dtype=kind)
        steps += np.repeat(np.array(bounds[:-1], kind), readings.lengths)
    is_rising = (steps[1:] > steps[:-1]).all()
    is_complete = is_rising and len(steps) == bounds[-1]
    is_shared = not is_rising and np.bincount(steps).max() > 1

    is_refused = any(each.refusal for each in placements)
    is_kept = np.repeat([not each.refusal for each in placements], readings.lengths) if is_refused else None

    def column(channel: int) -> Floats:
        return readings.column(channel) if is_kept is None else np.where(is_kept, readings.column(channel), np.nan)

    combined = 0
    if is_complete and channels == 1 and not is_refused:
        values = column(0)[:, None]
    else:
        values = np.full((bounds[-1], channels), np.nan)
        for channel in range(channels):
            if not is_shared:
                values[slice(None) if is_complete else steps, channel] = column(channel)
            elif channel < channels - readings.static:
                combined += _combine(column(channel), steps, combine, values[:, channel])
            else:
                _combine(column(channel), steps, "mean", values[:, channel])
    series = [
        Series(values[start:stop], id, each.timeline, refusal=each.refusal)
        for each, id, (start, stop) in zip(placements, readings.ids, pairwise(bounds), strict=False)
    ]
    return series, combined


def _combine(column: Floats, steps: Ints, combine: Combine, out: Floats) -> int:
    seen = ~np.isnan(column)
    column, steps = column[seen], steps[seen]
    counts = np.bincount(steps, minlength=len(out))
    if combine == "last":
        distinct, from_end = np.unique(steps[::-1], return_index=True)
        out[distinct] = column[::-1][from_end]
    else:
        out[:] = np.bincount(steps, column, len(out)) / np.where(counts, counts if combine == "mean" else 1, np.nan)
    return int(counts[counts > 1].sum())


def _notes(series: list[Series], placements: Sequence[Placement], combined: int, combine: Combine) -> Iterator[str]:
    by_grid = defaultdict(list)
    for index, each in enumerate(series):
        if each.timeline:
            unphased = Grid(each.timeline.grid.line, each.timeline.grid.step)
            by_grid[unphased].append(index if each.id is None else each.id)
    if len(by_grid) > 1:
        steps = "; ".join(f"{grid.freq} for {listing(ids, 3)}" for grid, ids in islice(by_grid.items(), 8))
        yield f"Each series keeps its own step, unless --freq gives them one: {steps}."
    if any(each.timeline and each.timeline.zone and each.timeline.zone.is_local for each in series):
        yield clock_changes.NOTE
    if moved := sum(each.moved for each in placements):
        yield f"{count_is(moved, 'stamp')} moved to the nearest step of the grid."
    if combined:
        yield _COMBINED[combine].format(count_is(combined, "reading"))
    if rephased := sum(each.rephased for each in placements):
        yield f"{count_is(rephased, 'series')} between the grid's steps throughout, and so answered at the same offset."
