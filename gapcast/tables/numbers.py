"""Readings from a column, however its numbers and its missing values are written."""

import polars as pl

from gapcast.errors import quote
from gapcast.series.names import Names
from gapcast.series.series import LARGEST_READING
from gapcast.tables.options import TableOptions
from gapcast.tables.sheet import Sheet, as_text

MISSING_WORDS = ["na", "n/a", "#n/a", "nan", "null"]
_SPELLINGS = {"−": "-", " ": "", "\u00a0": "", "\u202f": "", "'": "", "’": ""}
_GROUPED = {".": r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$", ",": r"^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$"}
_FRACTION = {".": r"^[-+]?[\d,]*\.\d+(e[-+]?\d+)?$", ",": r"^[-+]?[\d.]*,\d+(e[-+]?\d+)?$"}
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_OTHER = {".": ",", ",": "."}
_SAMPLE = 2000


class NumberReader:
    def __init__(self, sheet: Sheet, options: TableOptions) -> None:
        self._sheet, self._given = sheet, options.decimal
        self._marks = [mark.rpartition("=")[::2] for mark in options.missing or []]
        self._table_marks: set[str] | None = None

    def is_numeric(self, name: str) -> bool:
        """Whether most of what the column holds is numbers. The rest is then refused, not ignored."""
        column = self._sheet.frame[name]
        if column.dtype != pl.String:
            return column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null)
        words = self._words(_sample(column.drop_nulls()), name)
        numbers = _parse(words, ".").fill_null(_parse(words, ","))
        return 2 * numbers.count() >= words.count()

    def read(self, name: str) -> pl.Series:
        """Floats, with null or NaN where a reading is missing."""
        column = self._sheet.frame[name]
        if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
            numbers = column.cast(pl.Float64)
        else:
            column = column if column.dtype == pl.String else as_text(column)
            numbers = column.cast(pl.Float64, strict=False)
            may_be_grouped = (numbers.abs() < 1000).all() and column.drop_nulls().head(50).str.contains(
                _EITHER + r"|^[-+]?\d{1,3}$"
            ).all()
            if numbers.null_count() > column.null_count() or may_be_grouped or self._given == ",":
                numbers = self._read_spelled(column)
        numbers = self.without_marks(numbers, name)
        self._sheet.refuse(
            column,
            numbers.abs().is_between(LARGEST_READING, float("inf")),
            lambda cell: f"expected a finite number, found {cell}; if it marks a missing value, give it to --missing",
            "bad_number",
        )
        return numbers

    def without_marks(self, numbers: pl.Series, name: str) -> pl.Series:
        marks = pl.Series(self._marks_of(name), dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls()
        if marks.is_empty():
            return numbers
        # Compared in float32 as well, since a file may hold -999.9 at that precision.
        return numbers.set(numbers.is_in([*marks, *marks.cast(pl.Float32)]).fill_null(False), None)

    def _marks_of(self, name: str) -> list[str]:
        return [mark.strip() for column, mark in self._marks if not column or Names([name]).find(column)]

    def _words(self, column: pl.Series, name: str) -> pl.Series:
        words = as_text(column).str.to_lowercase()
        marks = MISSING_WORDS + [mark.lower() for mark in self._marks_of(name)]
        return words.set(words.is_in(marks).fill_null(False), None).str.replace_many(_SPELLINGS)

    def _read_spelled(self, column: pl.Series) -> pl.Series:
        words = self._words(column, column.name)
        marks = {self._given} if self._given else _decimal_marks(words) or self._marks_in_table()
        if len(marks) != 1:
            self._sheet.refuse(
                column,
                words.str.contains(_EITHER) & words.str.contains(",", literal=True),
                lambda cell: f"{cell} may be a fraction or thousands; give --decimal ',' or --decimal '.'",
                "ambiguous_number",
            )
        numbers = _parse(words, marks.pop() if len(marks) == 1 else ".")
        self._sheet.refuse(
            column,
            numbers.is_null() & words.is_not_null(),
            lambda cell: (
                f"expected a number, found {cell}; if it marks a missing value, give it to --missing,"
                f" or leave {quote(column.name)} out of --channels"
            ),
            "bad_number",
        )
        return numbers

    def _marks_in_table(self) -> set[str]:
        if self._table_marks is None:
            texts = self._sheet.frame.select(pl.col(pl.String))
            self._table_marks = set().union(*(_decimal_marks(_sample(column)) for column in texts))
        return set(self._table_marks)


def _sample(column: pl.Series) -> pl.Series:
    return column.gather_every(len(column) // _SAMPLE + 1)


def _decimal_marks(words: pl.Series) -> set[str]:
    """The marks that some number in the column proves to be decimal."""
    clear = words.filter(~words.str.contains(_EITHER))
    return {mark for mark in _OTHER if clear.str.contains(f"{_FRACTION[mark]}|{_GROUPED[mark]}").any()}


def _parse(words: pl.Series, decimal: str) -> pl.Series:
    word, other = pl.lit(words), _OTHER[decimal]
    plain = (
        pl.when(word.str.contains(_GROUPED[decimal]))
        .then(word.str.replace_all(other, "", literal=True))
        .when(~word.str.contains(other, literal=True))
        .then(word.replace({"true": "1", "false": "0"}))
    )
    return pl.select(
        plain.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).alias(words.name)
    ).to_series()
