"""Columns of two states, such as true and false: read as 0 and 1, and answered in their own type and spelling."""

import polars as pl

from gapcast.series.kinds import Kind
from gapcast.tables.sheet import as_text, first_texts, null_where
from gapcast.tables.vocabulary import MISSING_WORDS

_WORDS = [("false", "true"), ("off", "on"), ("no", "yes"), ("closed", "open")]
_SAMPLE = 50


def state_labels(column: pl.Series, kind: Kind | None) -> pl.Series | None:
    """What the column writes for 0 and for 1, if it is a state. Other words than true and false need the `kind`."""
    if kind not in (None, "state"):
        return None
    if (stored := type(column.dtype)) is pl.Boolean:
        return pl.Series([False, True])
    if stored not in (pl.String, pl.Categorical, pl.Enum) or (len(column) and str(column[0])[:1].isdigit()):
        return None
    first = {text.lower() for text in first_texts(column)}
    for words in _WORDS if kind else _WORDS[:1]:
        if first <= {*words, *MISSING_WORDS} and (spelled := _spells(column, words)):
            like = next(iter(spelled.values()))
            same_case = str.upper if like.isupper() else str.title if like.istitle() else str.lower
            return pl.Series([spelled.get(word, same_case(word)) for word in words])
    return None


def as_numbers(column: pl.Series, labels: pl.Series) -> pl.Series:
    if column.dtype == pl.Boolean:
        return column.cast(pl.Float64)
    words = as_text(column).str.to_lowercase()
    return words.replace_strict(labels.str.to_lowercase(), [0.0, 1.0], default=None, return_dtype=pl.Float64)


def as_categories(column: pl.Series) -> pl.Series:
    """In one letter case, and null where a word says that it is missing."""
    words = as_text(column).str.normalize("NFKC").str.to_lowercase()
    return null_where(words, words.is_in(MISSING_WORDS))


def as_states(numbers: pl.Series, labels: pl.Series) -> pl.Series:
    return labels.gather((numbers >= 0.5).cast(pl.UInt32)).alias(numbers.name)


def _spells(column: pl.Series, words: tuple[str, str]) -> dict[str, str] | None:
    """How each of the words is written, if the column holds no others."""
    spelled = {text.lower(): text for text in as_text(column.unique(maintain_order=True)).drop_nulls().head(_SAMPLE)}
    if not spelled.keys() <= {*words, *MISSING_WORDS}:
        return None
    return {word: spelled[word] for word in words if word in spelled}
