"""Which rows make up each series."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from gapcast.series.arrays import Ints
from gapcast.series.clock_changes import with_clock_changes
from gapcast.series.stamps import DAY, HOUR, SAMPLE, Stamps
from gapcast.tables.sheet import Sheet, as_text, distinct_in, in_natural_order, stable_order

_BLOCK = 100_000  # rows that are numbered at a time, since Polars keeps the memory that it has needed


@dataclass(frozen=True)
class Identity:
    ids: pl.Series | None
    """Each series' id, in order and in the column's own type."""
    codes: Ints
    """Each row's series."""

    def __len__(self) -> int:
        return 1 if self.ids is None else len(self.ids)

    def lengths(self) -> list[int]:
        counts = np.zeros(len(self), int)
        for start in range(0, len(self.codes), SAMPLE):
            counts += np.bincount(self.codes[start : start + SAMPLE], minlength=len(self))
        return list(map(int, counts))


def order_by(series: Ints, instants: Ints | None = None) -> Ints | None:
    """The rows by series and time, with ties in their own order; None if they are so already."""
    keys = [series] if instants is None else [series, instants]
    for start in range(0, len(series), SAMPLE):
        first, last = (key[start : start + SAMPLE + 1] for key in (keys[0], keys[-1]))
        if not ((first[1:] > first[:-1]) | ((first[1:] == first[:-1]) & (last[1:] >= last[:-1]))).all():
            return stable_order(*keys)
    return None


def identify(sheet: Sheet, name: str | None, expected: str = "an id", code: str = "bad_id") -> Identity:
    """Numbers the column's distinct values. Text is trimmed only once for each."""
    if name is None:
        return Identity(None, np.zeros(sheet.frame.height, np.uint8))
    column = sheet.frame.get_column(name)
    if column.dtype.is_nested() or column.dtype == pl.Object:
        column = as_text(column)  # which refuses it
    blocks = [column.slice(start, _BLOCK) for start in range(0, len(column), _BLOCK)]
    written = distinct_in(blocks) if len(blocks) > 1 else _distinct(column)
    keys = written if column.dtype.is_integer() else as_text(written)
    if keys.has_nulls():
        sheet.refuse(column, as_text(column).is_null(), f"expected {expected}, found {{}}".format, code)
    distinct = keys if len(keys) == 1 else in_natural_order(keys)
    codes = np.zeros(len(column), np.min_scalar_type(len(distinct)))
    if len(distinct) > 1:
        numbers = keys.replace_strict(distinct, pl.Series(np.arange(len(distinct), dtype=codes.dtype)))
        for index, block in enumerate(blocks):
            codes[index * _BLOCK :][: len(block)] = _looked_up(block, written, numbers)
    kind = sheet.stored_types.get(name, column.dtype)
    return Identity(distinct.cast(kind) if kind.is_float() or kind.is_integer() else distinct, codes)


def _looked_up(cells: pl.Series, written: pl.Series, numbers: pl.Series) -> Ints:
    if not (cells.dtype.is_integer() or cells.dtype == pl.Enum):
        return cells.replace_strict(written, numbers).to_numpy()
    known = written.to_physical().to_numpy()
    order = known.argsort()
    return np.asarray(numbers.to_numpy()[order][known[order].searchsorted(cells.to_physical().to_numpy())])


def _distinct(column: pl.Series) -> pl.Series:
    """Most requests hold one series, and that is quickly seen."""
    is_one = column.dtype == pl.String and not column.has_nulls() and column.min() == column.max()
    return column.slice(0, 1) if is_one else column.unique()


def across_clock_changes(stamps: Stamps, series: Ints) -> Stamps:
    """Parts the two hours that share their stamps in autumn, in each series whose rows do."""
    if not stamps.dated or stamps.offsets is not None or (stamps.ticks[1:] > stamps.ticks[:-1]).all():
        return stamps
    order = order_by(series)
    ticks, keys = (stamps.ticks, series) if order is None else (stamps.ticks[order], series[order])
    falls = np.flatnonzero((ticks[1:] <= ticks[:-1]) & (keys[1:] == keys[:-1]))
    falls = falls[(ticks[falls] - ticks[falls + 1] <= HOUR) & (ticks[falls] % DAY <= 4 * HOUR)]
    offsets = None
    for key in np.unique(keys[falls]):
        own = slice(np.searchsorted(keys, key), np.searchsorted(keys, key, "right"))
        if (found := with_clock_changes(Stamps(ticks[own], True)).offsets) is not None:
            offsets = np.zeros(len(ticks), np.int64) if offsets is None else offsets
            offsets[own if order is None else order[own]] = found
    return stamps if offsets is None else Stamps(stamps.ticks, True, offsets, is_local=True)
