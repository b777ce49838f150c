"""What an imputation changes in the table as it came: the cells that it fills, and the rows that it adds."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from gapcast.series.arrays import Bools, Floats, Ints
from gapcast.series.stamps import Stamps
from gapcast.tables.answers import ImputedRows
from gapcast.tables.respelling import respell_stamps
from gapcast.tables.sheet import Sheet, as_text
from gapcast.tables.table import Table


class Fills(NamedTuple):
    """One channel's, in one column. Rows are the sheet's, followed by the new ones."""

    column: str
    channel: str
    rows: Ints
    values: Floats


@dataclass(frozen=True)
class Changes:
    fills: list[Fills]
    added: pl.DataFrame
    """The new rows, in the sheet's columns, with no readings yet."""
    models: Ints
    """For each new row, a row of the same series."""
    follows: Ints
    """For each new row, the sheet's row that it comes after, or -1. New rows are in the order that they take."""


def find_changes(table: Table, sheet: Sheet, imputed: ImputedRows) -> Changes:
    records, varying = table.records, len(table.records.varying_channels)
    values, is_old = imputed.field("values"), imputed.rows >= 0
    # A row that shares its step with a reading, such as a logger's event, is no gap.
    is_filled = ~imputed.field("mask") & ~np.isnan(values)
    is_filled[varying:] = False
    positions = imputed.rows if records.sources is None else records.sources.astype(int)[imputed.rows]
    sources = np.where(is_old, positions, -1)
    cell_sources = np.tile(sources, (len(values), 1))
    if records.cell_sources is not None:
        cell_sources[:varying] = np.where(is_old, records.cell_sources[:, imputed.rows], -1)
        begins_a_step = np.diff(imputed.cells, prepend=-1) > 0
        is_filled &= (cell_sources >= 0) | begins_a_step  # one new reading is enough for a step
    if table.turned:
        empty = np.zeros(0, int)
        return Changes(list(_across(table, sheet, cell_sources, is_filled, values)), sheet.frame.clear(), empty, empty)

    cell_sources, sources = _in_sheet(sheet, cell_sources), _in_sheet(sheet, sources)
    is_added = is_filled & (cell_sources < 0)
    if records.roles.variable:
        new, channels = np.nonzero(is_added.T)
    else:
        new, channels = np.flatnonzero(is_added.any(axis=0)), None
    models = sources[_latest(is_old)][new]

    added, follows = sheet.frame.clear(), np.zeros(0, int)
    if len(new) and imputed.stamps:
        follows, order = _places(imputed.stamps.instants, cell_sources, new, models, channels)
        new, models, follows = new[order], models[order], follows[order]
        channels = None if channels is None else channels[order]
        added = _new_rows(table, sheet, imputed, sources, new, models, channels)
        cell_sources[slice(None) if channels is None else channels, new] = sheet.frame.height + np.arange(len(new))
    fills = [
        Fills(records.roles.value or channel, channel, rows[chosen], cells[chosen])
        for channel, rows, cells, chosen in zip(records.channels, cell_sources, values, is_filled, strict=True)
    ]
    return Changes([each for each in fills if len(each.rows)], added, models, follows)


def _in_sheet(sheet: Sheet, positions: Ints) -> Ints:
    """Comments among the data are positions in the file, but no rows of the sheet."""
    if sheet.kept is None:
        return positions
    return np.where(positions < 0, -1, sheet.kept.to_numpy().searchsorted(positions))


def _latest(flags: Bools) -> Ints:
    """Along the last axis, the position of the latest flag that is set; 0 before the first."""
    return np.maximum.accumulate(np.where(flags, np.arange(flags.shape[-1]), 0), axis=-1)


def _across(table: Table, sheet: Sheet, cell_sources: Ints, is_filled: Bools, values: Floats) -> Iterator[Fills]:
    """A step that has no cell in the table, such as a year without a column, stays out."""
    records, turned = table.records, table.turned
    assert turned
    for index, (channel, cells) in enumerate(zip(records.channels, cell_sources, strict=True)):
        for column, name in enumerate(turned.names):
            if (chosen := is_filled[index] & (cells >= 0) & (turned.columns[cells] == column)).any():
                yield Fills(name, channel, _in_sheet(sheet, turned.rows[cells[chosen]]), values[index, chosen])


def _places(instants: Ints, cell_sources: Ints, new: Ints, models: Ints, channels: Ints | None) -> tuple[Ints, Ints]:
    """The row that each new one follows, and their order: by time if the table is, and else beside their own."""
    rows, first = np.unique(cell_sources[cell_sources >= 0], return_index=True)
    times = np.broadcast_to(instants, cell_sources.shape)[cell_sources >= 0][first]
    rises = np.diff(times)
    direction = 1 if np.count_nonzero(rises > 0) >= np.count_nonzero(rises < 0) else -1
    wanted = direction * instants[new]
    if (direction * rises >= 0).all():
        follows = np.append(-1, rows)[np.searchsorted(direction * times, wanted, side="right")]
    else:
        if channels is not None:
            earlier = cell_sources[channels, _latest(cell_sources >= 0)[channels, new]]
            models = np.where(earlier >= 0, earlier, models)
        follows = models - (direction < 0)
    return follows, np.lexsort((wanted, follows))


def _new_rows(
    table: Table, sheet: Sheet, imputed: ImputedRows, sources: Ints, new: Ints, models: Ints, channels: Ints | None
) -> pl.DataFrame:
    """Each has its stamp, and whatever is the same throughout its series, such as the id or a station's name."""
    records, frame, stamps = table.records, sheet.frame, imputed.stamps
    assert stamps
    old = np.flatnonzero(sources >= 0)
    firsts = sources[old[np.searchsorted(imputed.members[old], imputed.members[old])]]
    plain = {each.name: each for each in records.clock.write(stamps[new], imputed.keeps_time_of_day[new])}
    columns = []
    for column in frame:
        if column.name in plain:
            cells = _stamp_cells(table, column.gather(sources[old]), stamps[old], stamps[new], plain[column.name])
        elif column.name == records.roles.variable and channels is not None:
            cells = pl.Series(records.channels).gather(channels).cast(column.dtype)
        elif column.name not in (records.roles.value, *records.channels) or column.name in records.static:
            is_fixed = column.name == records.roles.id or column.gather(sources[old]).equals(column.gather(firsts))
            cells = column.gather(models) if is_fixed else column.clear(len(new))
        else:
            cells = column.clear(len(new))
        columns.append(cells.alias(column.name))
    return pl.DataFrame(columns)


def _stamp_cells(table: Table, cells: pl.Series, stamps: Stamps, new: Stamps, plain: pl.Series) -> pl.Series:
    """The `new` stamps, as the column's `cells` write `stamps`; failing that, as `plain` has them."""
    if cells.dtype == pl.String or cells.dtype.is_numeric():
        texts = as_text(cells)
        is_a_number = plain.dtype.is_numeric() and texts.str.contains(r"^-?[\d.,]+$").all()
        if is_a_number and cells.dtype == pl.String:
            return _in_digits_like(texts, plain, is_a_part=bool(table.records.clock.parts))
        if not is_a_number and (spelled := respell_stamps(texts, stamps, new)) is not None:
            plain = spelled
    if cells.dtype in (pl.Categorical, pl.String):
        plain = plain.cast(pl.String)
    return plain.cast(cells.dtype)


def _in_digits_like(texts: pl.Series, numbers: pl.Series, *, is_a_part: bool) -> pl.Series:
    """With the column's leading zeros and decimal mark, and a year in two digits if it has those."""
    padded = texts.filter(texts.str.contains(r"^0\d"))
    width = len(padded[0]) if len(padded) else 0
    if is_a_part and (texts.str.len_chars() <= 2).all():
        numbers = numbers % 100
    decimal = "," if "," in texts[0] else "."
    return numbers.cast(pl.String).str.zfill(width).str.replace(".", decimal, literal=True)
