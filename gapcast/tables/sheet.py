"""A table as it was given, with the row numbers that its owner would look for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Literal

import polars as pl

from gapcast.errors import InputError, TooLargeError, listing, quote
from gapcast.series.arrays import Ints
from gapcast.series.names import Names
from gapcast.tables.media import Format

UNNAMED = "unnamed_{}"
"""The name of a column whose header is empty, by its position."""
ALIGNED = " "
"""The separator of columns that are lined up with blanks."""
BYTES_A_CELL = 10

Dots = Literal["decimal", "likely", "doubtful"]
"""How far a file's format shows that the dot in 1.234 is a decimal point."""

_FIRST_TEXTS = 12
_MOST_COLUMNS = 5000


@dataclass(frozen=True)
class Text:
    """A text file as it came, for handing it back."""

    content: bytes
    encoding: str
    separator: str
    first_line: int
    """That of the first row of data, from 0."""
    names: list[str]

    def is_kept_as(self, format: Format) -> bool:
        """CSV may have any separator, and TSV only one."""
        return format is Format.CSV or (format is Format.TSV and self.separator == "\t")


@dataclass(frozen=True)
class Turned:
    """Where time ran across the columns: for each row, the row and the column that its reading came from."""

    rows: Ints
    columns: Ints
    names: list[str]
    value: str
    """The column that now has the readings."""


@dataclass(frozen=True)
class Sheet:
    frame: pl.DataFrame
    first_row: int = 1
    """The number of the frame's first row: in a text file, its line."""
    is_text: bool = False
    notes: list[str] = field(default_factory=list)
    kept: pl.Series | None = None
    """Where rows were left out, each row's position before that."""
    dots: Dots = "likely"
    text: Text | None = None
    turned: Turned | None = None
    stored_types: dict[str, pl.DataType] = field(default_factory=dict)
    """The file's own types, for a large one whose columns are held in smaller ones."""

    def release(self, names: Iterable[str]) -> None:
        """Frees a large file's columns, whoever still holds the sheet."""
        for name in names if self.stored_types else []:
            self.frame.drop_in_place(name)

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
        position, name = row if self.kept is None else self.kept[row], column.name
        if turned := self.turned:
            name = turned.names[turned.columns[position]] if name == turned.value else name
            position = turned.rows[position]
        found = "nothing" if column[row] is None else quote(column[row])
        return InputError(f"row {self.first_row + position}, column {quote(name)}: {problem(found)}", code)


def check_size(found: int, limit: int, unit: str) -> None:
    if found > limit:
        raise TooLargeError(f"the table expands to {found:,} {unit}, and the limit is {limit:,}", "too_many_cells")


def check_width(columns: int, most_cells: int | None) -> None:
    """Where there are limits. Finding a column's role takes as long as reading thousands of its cells."""
    if most_cells:
        check_size(columns, _MOST_COLUMNS, "columns")


def as_text(column: pl.Series) -> pl.Series:
    """Trimmed text, with null for an empty cell. Whole numbers read as integers, however they are stored."""
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        raise InputError(f"column {quote(column.name)}: expected text, numbers or dates, found {quote(column.dtype)}")
    if column.dtype.is_float():
        column = column.fill_nan(None)
        if ((column % 1 == 0) & (column.abs() < 2**53)).all():
            column = column.cast(pl.Int64)
    text = column.cast(pl.String).str.strip_chars()
    return text.replace("", None) if text.min() == "" else text


def null_where(column: pl.Series, is_missing: pl.Series) -> pl.Series:
    return column.set(is_missing.fill_null(False), None)


def zone_of(kind: pl.DataType) -> str | None:
    """None also for a type that is no datetime."""
    return getattr(kind, "time_zone", None)


def first_texts(column: pl.Series) -> list[str]:
    """The first few cells that are filled, trimmed and cut short. Looking at these takes a few microseconds."""
    cells = column.slice(0, _FIRST_TEXTS)
    if cells.null_count() > _FIRST_TEXTS // 2:
        cells = column.drop_nulls().slice(0, _FIRST_TEXTS)
    return [text for cell in cells.to_list() if cell is not None and (text := str(cell).strip()[:100])]


def may_have_blanks(column: pl.Series) -> bool:
    """Far quicker than `is_blank`: text that is empty or begins with a blank sorts first."""
    return column.has_nulls() or (column.dtype == pl.String and not str(column.min())[:1].strip())


def is_blank(column: pl.Series) -> pl.Series:
    return column.str.contains(r"^\s*$").fill_null(True) if column.dtype == pl.String else column.is_null()


def stable_order(*keys: Ints | pl.Series) -> Ints:
    """The rows sorted by the keys in turn, with ties in their own order. Several times as fast as `np.lexsort`."""
    frame = pl.DataFrame({str(position): key for position, key in enumerate(keys)})
    return frame.select(pl.arg_sort_by(frame.columns, maintain_order=True)).to_series().to_numpy()


def distinct_in(pieces: Iterable[pl.Series]) -> pl.Series:
    """Merged as they come, since each piece's result keeps room for all its rows."""
    return reduce(lambda found, more: pl.concat([found, more]).unique(), (piece.unique() for piece in pieces))


def in_natural_order(texts: pl.Series) -> pl.Series:
    """The distinct texts, by value where all are numbers and alphabetically otherwise."""
    distinct = texts.drop_nulls().unique().sort()
    numbers = distinct.cast(pl.Float64, strict=False)
    return distinct if numbers.has_nulls() else distinct[stable_order(numbers)]
