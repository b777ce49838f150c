"""From one reading a row to one channel a column."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from gapcast.errors import TooLargeError
from gapcast.series.arrays import Bools, Floats, Ints
from gapcast.series.stamps import SAMPLE
from gapcast.tables.identity import order_by


@dataclass(frozen=True)
class Widening:
    """A wide row for each series and stamp. A variable read twice at one stamp gets a second row, so none is lost."""

    variables: Ints
    width: int
    targets: Ints
    """For each long row, its wide row."""
    sources: Ints
    """For each wide row, one of the long rows that it was made from."""
    has_repeats: bool

    @classmethod
    def of(cls, series: Ints, instants: Ints, variables: Ints, width: int, limit: int) -> "Widening":
        order = order_by(series, instants)
        is_new = np.ones(len(series), bool)
        for block in _blocks(len(series) - 1):
            rows = slice(block.start, block.stop + 1) if order is None else order[block.start : block.stop + 1]
            is_new[1:][block] = (np.diff(series[rows]) != 0) | (np.diff(instants[rows]) != 0)
        targets: Ints = is_new.astype(np.int32)
        del is_new
        np.cumsum(targets, out=targets)
        height = int(targets[-1])
        targets -= 1
        if order is not None:
            targets[order] = targets.copy()
        _check_size(height * width, limit)

        is_read = np.zeros((width, height), bool)
        for block in _blocks(len(series)):
            is_read[variables[block], targets[block]] = True
        if has_repeats := int(np.count_nonzero(is_read)) < len(series):
            targets = _apart(targets, variables)
            _check_size((height := int(targets.max()) + 1) * width, limit)
        sources = np.empty(height, np.int32)
        for block in _blocks(len(series)):
            sources[targets[block]] = np.arange(block.start, block.stop)
        return cls(variables, width, targets, sources, has_repeats)

    def spread(self, cells: Floats) -> Floats:
        """Variable × wide row, with NaN where there is no long row."""
        wide = np.full((self.width, len(self.sources)), np.nan)
        for block in _blocks(len(cells)):
            wide[self.variables[block], self.targets[block]] = cells[block]
        return wide

    def carries(self, column: pl.Series) -> bool:
        """Whether the long rows that became one agree on this column."""
        return column.gather(self.sources[self.targets]).equals(column)


def _apart(targets: Ints, variables: Ints) -> Ints:
    """Each stamp gets as many rows as any of its variables has readings."""
    order = np.lexsort((variables, targets))
    is_first: Bools = np.append(True, (np.diff(targets[order]) != 0) | (np.diff(variables[order]) != 0))
    positions, repeat = np.arange(len(order)), np.empty_like(targets)
    repeat[order] = positions - np.maximum.accumulate(np.where(is_first, positions, 0))
    heights = np.zeros(targets.max() + 1, targets.dtype)
    np.maximum.at(heights, targets, repeat + 1)
    return np.asarray((heights.cumsum() - heights)[targets] + repeat)


def _blocks(length: int) -> Iterator[slice]:
    """NumPy widens an index to 64 bits, which for a whole table would take as much memory as its readings."""
    return (slice(start, min(start + SAMPLE, length)) for start in range(0, length, SAMPLE))


def _check_size(cells: int, limit: int) -> None:
    if cells > limit:
        raise TooLargeError(f"the table has {cells:,} cells in wide form, and the limit is {limit:,}", "too_many_cells")
