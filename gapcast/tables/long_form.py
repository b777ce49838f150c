"""From one reading a row to one channel a column."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from gapcast.errors import TooLargeError
from gapcast.series.arrays import Ints
from gapcast.tables.sheet import stable_order


@dataclass(frozen=True)
class Widened:
    channels: list[pl.Series]
    sources: Ints
    """For each wide row, one of the long rows that it was made from."""
    targets: Ints
    """For each long row, its wide row."""

    def carries(self, column: pl.Series) -> bool:
        """Whether the long rows that became one agree on this column."""
        return column.gather(self.sources[self.targets]).equals(column)


def widen(series: Ints, instants: Ints, variables: Ints, readings: pl.Series, names: list[str], limit: int) -> Widened:
    """A row for each series and stamp. A variable read twice at one stamp gets a second row, so none is lost."""
    order = stable_order(series, instants, variables)
    series, instants, variables = series[order], instants[order], variables[order]
    new_stamp = np.append(True, (series[1:] != series[:-1]) | (instants[1:] != instants[:-1]))
    new_variable = new_stamp | np.append(True, variables[1:] != variables[:-1])
    positions = np.arange(len(order))
    repeat = positions - np.maximum.accumulate(np.where(new_variable, positions, 0))
    heights = np.maximum.reduceat(repeat, np.flatnonzero(new_stamp)) + 1
    rows = (heights.cumsum() - heights)[new_stamp.cumsum() - 1] + repeat
    if (cells := int(heights.sum()) * len(names)) > limit:
        raise TooLargeError(f"the table has {cells:,} cells in wide form, and the limit is {limit:,}", "too_many_cells")

    wide = np.full((len(names), heights.sum()), np.nan)
    wide[variables, rows] = readings.to_numpy()[order]
    sources, targets = np.empty(heights.sum(), np.int64), np.empty_like(rows)
    sources[rows], targets[order] = order, rows
    return Widened([pl.Series(name, column) for name, column in zip(names, wide, strict=True)], sources, targets)
