"""Which columns are measurements. Row counters, codes and the parts of a date are numbers too, but pass through."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from gapcast.errors import InputError, listing, quote
from gapcast.series.arrays import Ints
from gapcast.series.names import Names
from gapcast.tables.options import TableOptions
from gapcast.tables.roles import Roles, Trained
from gapcast.tables.sheet import as_text, first_texts
from gapcast.tables.time_columns import is_part_of_time
from gapcast.tables.vocabulary import meaning

_ROWS_THAT_SHOW_A_COUNTER = 30
_LONGEST_READING = 15  # digits; a float holds no more
_SAMPLE = 100_000


def named_channels(available: Sequence[str], options: TableOptions, trained: Trained) -> list[str] | None:
    """Those of the available names that are asked for or that the model knows; None leaves it open."""
    names = Names(available)
    if options.channels:
        asked = options.with_whole_names(available).channels or []
        for name in asked:
            if names.find(name) is None:
                detail = f"--channels: expected one of {listing(available)}, found {quote(name)}"
                raise InputError(detail, "unknown_column")
        return list(dict.fromkeys(str(names.find(name)) for name in asked))
    if not trained.channels:
        return None
    found = {names.find(name) for name in trained.channels}
    if found == {None}:
        detail = (
            f"expected at least one of the model's channels {listing(trained.channels)}, found {listing(available)}"
        )
        raise InputError(detail, "unknown_channel")
    return [name for name in available if name in found]


def no_measurements(
    numeric: Sequence[pl.Series], roles: Roles, series: Ints, declared: Collection[str], notes: list[str]
) -> list[str]:
    """The names of the numeric columns that pass through. `declared` have been given a kind, so are channels."""
    finder, reasons = Names(declared), dict[str, list[str]]()
    for column in numeric:
        if not finder.find(column.name) and (reason := _reason(column, series[:_SAMPLE], roles)):
            reasons.setdefault(reason, []).append(column.name)
    names = [name for each in reasons.values() for name in each]
    if len(names) == len(numeric):  # a table has something to answer
        names = [name for name in names if name != _likeliest(numeric)]
    for reason, found in reasons.items():
        if found := [name for name in found if name in names]:
            passed = f"These columns {reason}, so they were passed through: {listing(found)}."
            notes.append(f"{passed} To have them answered, give --channels.")
    return names


def _likeliest(numeric: Sequence[pl.Series]) -> str:
    return next((each.name for each in reversed(numeric) if not meaning(each.name)), numeric[-1].name)


def _reason(column: pl.Series, series: Ints, roles: Roles) -> str | None:
    named = meaning(column.name)
    if is_part_of_time(column, has_time=bool(roles.time)):
        if roles.time:
            return "were taken for parts of the time"
        return "are named as times, but are in no order for --time"
    if not (column.dtype.is_integer() or column.dtype == pl.String):
        return None
    texts = first_texts(column)
    if not texts or not all(map(str.isdecimal, texts)):
        return None
    is_padded_or_long = any((text[0] == "0" and len(text) > 2) or len(text) > _LONGEST_READING for text in texts)
    may_count = texts[0] in "01" and texts[1:2] == [str(int(texts[0]) + 1)]
    if not (named or is_padded_or_long or may_count):
        return None

    sample = as_text(column.head(_SAMPLE))
    if not sample.str.contains(r"^\d+$").all():
        return None
    rises = np.diff(sample.cast(pl.Float64).to_numpy())
    is_counter = len(rises) > 0 and not sample.has_nulls() and np.mean(np.abs(rises) == 1) >= 0.7
    runs_one_way = is_counter and max(np.mean(rises > 0), np.mean(rises < 0)) > 0.9
    if (
        (named == "row number" and (is_counter or sample.is_unique().all()))
        or (named in ("perhaps row number", "entity") and runs_one_way)
        or (may_count and len(rises) >= _ROWS_THAT_SHOW_A_COUNTER and (rises == 1).all())
    ):
        return "were taken for row numbers"

    is_fixed = pl.DataFrame([sample.alias("code"), pl.Series("series", series)]).n_unique() == len(np.unique(series))
    is_id = named == "entity" and column.name.lower().endswith(("id", "code", "no", "nr", "number"))
    if named == "code" or is_id or (is_fixed and (named == "entity" or is_padded_or_long)):
        return "were taken for codes"
    return None
