"""Readings from a column, however its numbers and its missing values are written."""

import re
from collections import Counter
from functools import cached_property

import numpy as np
import polars as pl

from gapcast.errors import counted, quote
from gapcast.series.arrays import Floats, Ints
from gapcast.series.names import Names
from gapcast.series.series import LARGEST_READING
from gapcast.tables.missing_codes import high_code, low_codes
from gapcast.tables.options import TableOptions
from gapcast.tables.sheet import Sheet, as_text, first_texts, null_where
from gapcast.tables.vocabulary import MISSING_WORDS, UNIT

_SPELLINGS = {"−": "-", " ": "", "'": "", "’": ""}
_GROUPED = {".": r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$", ",": r"^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$"}
_FRACTION = {".": r"^[-+]?[\d,]*\.\d+(e[-+]?\d+)?$", ",": r"^[-+]?[\d.]*,\d+(e[-+]?\d+)?$"}
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_SHORT_OR_EITHER = re.compile(r"[-+]?(\d{1,3}|[1-9]\d{0,2}\.\d{3})")
_OTHER = {".": ",", ",": "."}
# A letter joined to digits is a unit only if it is no mere letter: 5A is a class or a flat.
_SIGNED = re.compile(
    rf"[-+(]?([$€£¥₹₽]|usd|eur|gbp|chf|kr|[a-z]{{1,2}}\$)? ?[-+]?[\d.,][\d., ']*?((?: |(?![a-z]$))(?:{UNIT}))?\)?"
)
_DATE_LIKE = re.compile(r"\d/|/\d")
_BEYOND_RANGE = r"^([<>≤≥]=?[-+]?[\d.,]+|lo|low|hi|high|trace|t|tr|bdl|nd|<?lo[dq]|over|under)$"
_SAMPLE = 2000


class NumberReader:
    def __init__(self, sheet: Sheet, options: TableOptions) -> None:
        self._sheet, self._given = sheet, options.decimal
        self._marks = [mark.rpartition("=")[::2] for mark in options.missing or []]
        self.decimal_marks: dict[str, str] = {}
        """Of the columns that have been read, where they were not plain."""

    def is_numeric(self, name: str) -> bool:
        """Whether most of what the column holds is numbers. The rest is then refused, not ignored."""
        column = self._sheet.frame.get_column(name)
        if column.dtype != pl.String:
            return column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null)
        sample = _sample(column)
        if 2 * sample.cast(pl.Float64, strict=False).count() >= sample.count():
            return True
        if all(re.match(r"[^\W\d]{5}", text) for text in first_texts(sample)) and not self._marks:
            return False
        words = self._words(sample)
        is_number = _parse(words, ".").is_not_null() | _parse(words, ",").is_not_null()
        if is_number.any() or words.str.contains(r"^[<>≤≥]").any():
            is_number |= words.str.contains(_BEYOND_RANGE)
        return 2 * is_number.sum() >= words.count()

    def read(self, name: str) -> Floats:
        """With NaN where a reading is missing."""
        column = self._sheet.frame.get_column(name)
        if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
            numbers = column.cast(pl.Float64)
        else:
            column = column if column.dtype == pl.String else as_text(column)
            numbers = column.cast(pl.Float64, strict=False)
            if not self._is_plain(column, numbers):
                numbers = self._read_spelled(column)
        values = self.without_marks(numbers.to_numpy(), name)
        if max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0)) >= LARGEST_READING:
            problem = "expected a finite number, found {}; if it marks a missing value, give it to --missing"
            self._sheet.refuse(column, pl.Series(np.abs(values) >= LARGEST_READING), problem.format, "bad_number")
        return values

    def leniently(self, column: pl.Series, decimal: str) -> pl.Series:
        """Null for whatever is no number."""
        return _parse(self._words(column), decimal).fill_nan(None)

    def without_marks(self, values: Floats, name: str) -> Floats:
        if not (texts := self._marks_of(name)):
            return values
        marks = pl.Series(texts).cast(pl.Float64, strict=False).drop_nulls()
        # Compared in float32 as well, since a file may hold -999.9 at that precision.
        return _without(values, [*marks, *marks.cast(pl.Float32)])

    def without_codes(
        self, channels: dict[str, Floats], notes: list[str], column: str | None = None, owners: Ints | None = None
    ) -> None:
        """Empties the cells that hold a code for "missing".

        In long form, all channels come from one `column`, and `owners` has each row's place among them.
        """
        open_to_codes = {name: each for name, each in channels.items() if "none" not in self._marks_of(name)}
        counts: dict[float, Counter[str]] = {}
        for name, codes in low_codes(open_to_codes).items():
            for code in codes:
                counts.setdefault(code, Counter())[name] = int(np.count_nonzero(channels[name] == code))
            channels[name] = _without(channels[name], codes)
        for code, found in counts.items():
            names = ", ".join(quote(name, 40) for name in list(found)[:8]) + " and others" * (len(found) > 8)
            cells = counted(found.total(), "cell")
            taken = f"The value {code:.10g} was taken for missing in {cells} of {names}."
            notes.append(f"{taken} To keep it as a reading, give --missing none.")
        for name in open_to_codes:
            if (high := high_code(channels[name])) is not None:
                problem = (
                    f"{{}} is far above the other readings. If it marks a missing value, give --missing {high:.10g};"
                    " if it is a reading, give --missing none"
                )
                is_own = owners is None or owners == list(channels).index(name)
                wrong = pl.Series((self.read(column or name) == high) & is_own)
                self._sheet.refuse(self._sheet.frame[column or name], wrong, problem.format, "ambiguous_number")

    def _marks_of(self, name: str) -> list[str]:
        return [mark.strip().lower() for column, mark in self._marks if not column or Names([name]).find(column)]

    def _is_plain(self, column: pl.Series, numbers: pl.Series) -> bool:
        """Whether Polars has read the column as it is meant."""
        if self._given == ",":
            return False
        if numbers.null_count() > column.null_count():
            unread = column.filter(numbers.is_null()).drop_nulls().unique()
            if len(unread) > 8 or not {text.strip().lower() for text in unread} <= {"", *MISSING_WORDS}:
                return False
        if self._given or self._sheet.dots == "decimal":
            return True
        texts = (text for text in first_texts(column) if text.lower() not in MISSING_WORDS)
        return not (all(map(_SHORT_OR_EITHER.fullmatch, texts)) and column.str.contains(".", literal=True).any())

    def _words(self, column: pl.Series) -> pl.Series:
        """Bare digits, marks and signs, with null for what is missing."""
        words = as_text(column.str.normalize("NFKC")).str.to_lowercase()
        words = null_where(words, words.is_in(MISSING_WORDS + self._marks_of(column.name)))
        signs = Counter(
            sign.strip()
            for text in first_texts(words.drop_nulls())
            if (match := _SIGNED.fullmatch(text.replace("−", "-"))) and not _DATE_LIKE.search(text)
            for sign in filter(None, match.groups()[:2])
        )
        for sign, _ in signs.most_common(1):  # dollars among euros are refused
            words = words.str.replace(sign, "", literal=True)
        return words.str.replace_many(_SPELLINGS).str.replace(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", "-$1$2")

    def _read_spelled(self, column: pl.Series) -> pl.Series:
        words = self._words(column)
        mark = self.decimal_marks[column.name] = self._given or self._decimal_mark(column, words)
        numbers = _parse(words, mark)
        if (wrong := numbers.is_null() & words.is_not_null()).any():
            leave = f"leave {quote(column.name)} out of --channels"
            advice = f"if it marks a missing value, give it to --missing, or {leave}"
            if re.match(_BEYOND_RANGE, words.filter(wrong)[0]):
                advice = f"it is a reading beyond the range, not a gap. Write a number such as the limit, or {leave}"
            self._sheet.refuse(column, wrong, lambda cell: f"expected a number, found {cell}; {advice}", "bad_number")
        return numbers

    def _decimal_mark(self, column: pl.Series, words: pl.Series) -> str:
        """What the column shows, or else the table's other numbers. Where neither does, 1,234 is refused."""
        is_either, has_comma = words.str.contains(_EITHER), words.str.contains(",", literal=True)
        marks = _proven_marks(words)
        if not marks and is_either.any() and (has_comma.any() or self._sheet.dots != "decimal"):
            marks = self._marks_in_table
        if not marks and self._sheet.dots == "decimal" and column.str.contains("[$£¥₹]").any():
            return "."
        if len(marks) == 1:
            return next(iter(marks))
        # Whoever writes 987 without decimals would not write 1.050 with three.
        is_grouped = words.str.contains(r"^-?\d{3}$").any() and words.str.contains(r"\.\d\d0$").any()
        has_doubt = self._sheet.dots == "doubtful" or (self._sheet.dots == "likely" and (is_grouped or bool(marks)))
        problem = "{} may be a fraction or thousands; give --decimal ',' or --decimal '.'"
        self._sheet.refuse(column, is_either & (has_comma | has_doubt), problem.format, "ambiguous_number")
        return "."

    @cached_property
    def _marks_in_table(self) -> set[str]:
        frame = self._sheet.frame
        texts = [each for each in frame if each.dtype == pl.String and each.count() >= min(2, frame.height)]
        samples = [self._words(_sample(each)) for each in texts if self.is_numeric(each.name)]
        return set().union(*map(_proven_marks, samples))


def _without(values: Floats, marks: list[float]) -> Floats:
    return np.where(np.isin(values, marks), np.nan, values) if marks else values


def _sample(column: pl.Series) -> pl.Series:
    if len(column) <= _SAMPLE:
        return column
    filled = column.drop_nulls()
    return filled.gather_every(len(filled) // _SAMPLE + 1)


def _proven_marks(words: pl.Series) -> set[str]:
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
