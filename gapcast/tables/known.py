"""A table's known inputs: their columns, and their rows for the steps ahead."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from gapcast.errors import InputError, count_is, listing, quote
from gapcast.series.arrays import Bools, Floats, Ints
from gapcast.series.gridding import EACH, LATEST, Placement
from gapcast.series.known import by_step, categories, padded
from gapcast.series.names import unused_name
from gapcast.series.series import Series
from gapcast.series.stamps import Stamps, parse_stamp
from gapcast.tables.identity import Identity, order_by
from gapcast.tables.records import Records
from gapcast.tables.sheet import as_text

_FARTHEST = 4096  # steps ahead


class Ahead(NamedTuple):
    """Rows for the steps ahead."""

    ids: pl.Series | None
    """Each row's, as text. Without, the rows hold for every series."""
    stamps: Stamps | None
    """Without, each series' rows are its next steps."""
    columns: dict[str, pl.Series]

    @property
    def height(self) -> int:
        return len(next(iter(self.columns.values())))

    @classmethod
    def of(cls, identity: Identity, stamps: Stamps | None, columns: dict[str, pl.Series], rows: Ints) -> "Ahead":
        ids = None if identity.ids is None else as_text(identity.ids).gather(identity.codes[rows])
        return cls(ids, stamps and stamps[rows], {name: each.gather(rows) for name, each in columns.items()})


def split_off_future(records: Records, now: str | int, notes: list[str]) -> tuple[Records, Ahead]:
    """The rows after `now`, which by default is the last reading, and those up to it."""
    identity, is_future = records.identity, _is_future(records, now)
    ahead = Ahead.of(identity, records.stamps, records.known, np.flatnonzero(is_future))
    rows = np.flatnonzero(~is_future)
    if not len(rows):
        raise InputError("now: every row is after it", "after_now")
    present, codes = np.unique(identity.codes[rows], return_inverse=True)
    if identity.ids is not None and len(present) < len(identity):
        new = identity.ids.gather(np.setdiff1d(np.arange(len(identity)), present))
        notes.append(f"{count_is(len(new), 'series')} not answered, having only rows that lie ahead: {listing(new)}.")
    past = replace(
        records,
        frame=records.frame[rows],
        identity=Identity(None if identity.ids is None else identity.ids.gather(present), codes),
        stamps=records.stamps and records.stamps[rows],
        labels=None if records.labels is None else records.labels.gather(rows),
        sources=rows if records.sources is None else records.sources[rows],
        known={name: each.gather(rows) for name, each in records.known.items()},
    )
    return past, ahead


def _is_future(records: Records, now: str | int) -> Bools:
    stamps, codes = records.stamps, records.identity.codes
    times = stamps.instants if stamps else _positions(codes)
    is_read = ~np.isnan(records.frame.select(records.varying_channels).to_numpy()).all(axis=1)
    if now not in (EACH, LATEST):
        return np.asarray((times > parse_stamp(now, "now").instants[0]) & ~is_read)
    if now == LATEST and stamps and stamps.dated and is_read.any():
        return np.asarray(times > times[is_read].max())
    last = np.full(len(records.identity), times.max())
    np.minimum.at(last, codes, times)  # a series with no reading keeps its first row
    np.maximum.at(last, codes[is_read], times[is_read])
    return np.asarray(times > last[codes])


def _positions(codes: Ints) -> Ints:
    """Each row's among those of its series."""
    order = order_by(codes)
    ordered = codes if order is None else codes[order]
    positions = np.empty(len(codes), int)
    positions[slice(None) if order is None else order] = np.arange(len(codes)) - ordered.searchsorted(ordered)
    return positions


def with_known(
    series: Sequence[Series], placements: Sequence[Placement], records: Records, order: Ints | None, ahead: list[Ahead]
) -> Iterator[Series]:
    """`order` has the records' rows by series and time, unless they are so already."""
    coded = {name: _coded([own, *(each.columns[name] for each in ahead)]) for name, own in records.known.items()}
    offsets = np.cumsum([records.frame.height, *(each.height for each in ahead)])
    ids = [None] * len(series) if records.identity.ids is None else as_text(records.identity.ids).to_list()
    rows_ahead = list(map(_rows_by_id, ahead))
    start = 0
    for each, placement, id in zip(series, placements, ids, strict=True):
        own = np.arange(start, start + len(placement.steps))
        start += len(own)
        rows, steps = [own if order is None else order[own]], [placement.steps]
        for part, by_id, offset in zip(ahead, rows_ahead, offsets, strict=False):
            if len(found := by_id.get(None if part.ids is None else id, own[:0])):
                rows.append(found + offset)
                steps.append(_steps_ahead(each, part.stamps and part.stamps[found], len(found), records.stamps))
        row, step = np.concatenate(rows), np.concatenate(steps)
        length = max(len(each), int(step[step < len(each) + _FARTHEST].max()) + 1)
        yield replace(each, known={name: by_step(columns[row], step, length) for name, columns in coded.items()})


def _coded(parts: list[pl.Series]) -> Floats:
    """Row × column, of all the parts end to end."""
    kinds = {each.dtype for each in parts if each.count()}
    if len(kinds) > 1:
        raise InputError(f"--future: {quote(parts[0].name)} holds numbers in one table and text in the other")
    if kinds == {pl.String}:
        return categories([text for each in parts for text in each.to_list()])
    return np.concatenate([each.cast(pl.Float64).to_numpy() for each in parts])[:, None]


def _rows_by_id(ahead: Ahead) -> dict[str | None, Ints]:
    if ahead.ids is None:
        return {None: np.arange(ahead.height)}
    groups = pl.DataFrame({"id": ahead.ids, "row": np.arange(ahead.height)}).group_by("id").agg("row")
    return {id: np.array(rows) for id, rows in groups.iter_rows()}


def _steps_ahead(series: Series, stamps: Stamps | None, count: int, own: Stamps | None) -> Ints:
    if stamps is None:
        return len(series) + np.arange(count)
    if series.timeline is None or own is None or stamps.dated != own.dated:
        raise InputError(f"--future: expected stamps of the data's kind, found {stamps.kind}", "bad_timestamp")
    if stamps.offsets is None:  # a plan is written in local time
        return series.timeline.grid.nearest(stamps.ticks) - series.timeline.first
    return series.timeline.steps(stamps)


def note_unnamed_inputs(records: Records, series: Sequence[Series], notes: list[str]) -> None:
    """For a table that ends in rows where only some columns are filled, as a plan is."""
    last = records.frame[int(records.stamps.instants.argmax()) if records.stamps else -1]
    is_empty = np.isnan(last.select(records.channels).to_numpy()[0])
    if not is_empty.any():
        return
    others = [each.name for each in last if each.name not in {*records.roles.taken, *records.channels} and each.count()]
    filled = [name for name, empty in zip(records.channels, is_empty, strict=True) if not empty] + others
    gaps = np.isnan(series[0].values[:, is_empty])
    is_a_plan = (gaps[-1] & (gaps[-2:].all(axis=0) | (gaps.sum(axis=0) == 1))).any()
    if filled and is_a_plan:
        notes.append(
            f"The table ends in rows where only some columns are filled: {listing(filled)}."
            " If those are known ahead, as a price is, name them with --known."
        )


def known_as_channels(series: Sequence[Series], channels: list[str], ahead: int) -> tuple[list[Series], list[str]]:
    """The series with their known inputs as further channels, and so many steps longer; and those channels' names."""
    names: list[str] = []
    for name, rows in series[0].known.items():
        names.append(name)
        for category in range(1, rows.shape[1]):
            names.append(unused_name(f"{name} {category}", [*channels, *series[0].known, *names]))
    widened = [
        replace(
            each,
            values=np.hstack([padded(rows, len(each) + ahead) for rows in (each.values, *each.known.values())]),
            known={},
        )
        for each in series
    ]
    return widened, names
