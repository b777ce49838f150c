"""A table as it was given, with the row numbers that its owner would look for."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import polars as pl

from gapcast.errors import InputError, TooLargeError, listing, quote
from gapcast.series.arrays import Ints
from gapcast.series.names import Names

UNNAMED = "unnamed_{}"
"""The name of a column whose header is empty, by its position."""


@dataclass(frozen=True)
class Sheet:
    frame: pl.DataFrame
    first_row: int = 1
    """The number of the frame's first row: in a text file, its line."""
    is_text: bool = False
    notes: list[str] = field(default_factory=list)
    kept: pl.Series | None = None
    """Where rows were left out, each row's position before that."""

    def filter(self, keep: pl.Series) -> "Sheet":
        positions = keep.arg_true() if self.kept is None else self.kept.filter(keep)
        return replace(self, frame=self.frame.filter(keep), kept=positions)

    def find(self, name: str, option: str) -> str:
        if (found := Names(self.frame.columns).find(name)) is None:
            detail = f"{option}: expected one of the columns {listing(self.frame.columns)}, found {quote(name)}"
            raise InputError(detail, "unknown_column")
        return found

    def refuse(self, column: pl.Series, wrong: pl.Series, problem: Callable[[str], str], code: str) -> None:
        """Raises for the first wrong cell, if any. `problem` gets that cell, quoted."""
        if wrong.any():
            raise self.error(column, int(wrong.arg_true()[0]), problem, code)

    def error(self, column: pl.Series, row: int, problem: Callable[[str], str], code: str) -> InputError:
        number = self.first_row + (row if self.kept is None else self.kept[row])
        found = "nothing" if column[row] is None else quote(column[row])
        return InputError(f"row {number}, column {quote(column.name)}: {problem(found)}", code)


def check_size(found: int, limit: int, unit: str) -> None:
    if found > limit:
        raise TooLargeError(f"the table expands to {found:,} {unit}, and the limit is {limit:,}", "too_many_cells")


def as_text(column: pl.Series) -> pl.Series:
    """Trimmed text, with null for an empty cell. Whole numbers read as integers, however they are stored."""
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        raise InputError(f"column {quote(column.name)}: expected text, numbers or dates, found {quote(column.dtype)}")
    if column.dtype.is_float():
        column = column.fill_nan(None)
        if ((column % 1 == 0) & (column.abs() < 2**53)).all():
            column = column.cast(pl.Int64)
    return column.cast(pl.String).str.strip_chars().replace("", None)


def stable_order(*keys: Ints | pl.Series) -> Ints:
    """The rows sorted by the keys in turn, with ties in their own order. Several times as fast as `np.lexsort`."""
    frame = pl.DataFrame({str(position): key for position, key in enumerate(keys)})
    return frame.select(pl.arg_sort_by(frame.columns, maintain_order=True)).to_series().to_numpy()


def in_natural_order(texts: pl.Series) -> pl.Series:
    """The distinct texts, by value where all are numbers and alphabetically otherwise."""
    distinct = texts.drop_nulls().unique().sort()
    numbers = distinct.cast(pl.Float64, strict=False)
    return distinct if numbers.has_nulls() else distinct[stable_order(numbers)]
