"""A table of several series that was given no id."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from gapcast.errors import InputError, listing, quote
from gapcast.series.arrays import Ints
from gapcast.series.stamps import Stamps
from gapcast.tables.sheet import first_texts
from gapcast.tables.vocabulary import meaning

_ROWS_THAT_SHOW_SERIES = 5000
_MOST_SERIES = 500  # that are looked for among those rows


def check_for_forgotten_id(stamps: Stamps, variable: pl.Series | None, candidates: Sequence[pl.Series]) -> None:
    """Many series taken for one would be averaged into nonsense, or be put on a grid of seconds."""
    columns = [each for each in candidates if not each.dtype.is_nested() and each.dtype != pl.Object]
    instants = stamps.instants
    if columns and not (instants[1:] > instants[:-1]).all():
        keys = pl.DataFrame({"stamp": instants})
        _check_repeats(keys if variable is None else keys.with_columns(variable=variable), columns)
    for column in columns if variable is None else []:
        if _takes_turns(instants[:_ROWS_THAT_SHOW_SERIES], column.head(_ROWS_THAT_SHOW_SERIES)):
            name = column.name if column.name.isidentifier() else quote(column.name)
            detail = f"column {quote(column.name)} seems to tell several series apart, each with stamps of its own"
            raise InputError(f"{detail}; give --id {name}, or --id '' if it is one series", "repeated_stamps")


def _check_repeats(keys: pl.DataFrame, columns: Sequence[pl.Series]) -> None:
    if 2 * (repeats := int(keys.is_duplicated().sum())) <= keys.height:
        return
    counts = {column.name: column.n_unique() for column in columns}
    likely = [
        column.name
        for column in sorted(columns, key=lambda column: counts[column.name])
        if 1 < counts[column.name] <= keys.height / 2
        and 2 * keys.with_columns(id=column).is_duplicated().sum() < repeats
    ]
    likely = [name for name in likely if counts[name] <= 3 * counts[likely[0]]]  # readings differ too, but more
    if not likely:
        _check_joint_id(keys, [each for each in columns if 1 < counts[each.name] <= keys.height / 2])
    else:
        raise InputError(
            f"{repeats:,} of {keys.height:,} rows repeat a stamp. If the table holds several series, give --id;"
            f" likely columns: {listing(likely, 4)}. If one is the hour, give --time DATE,HOUR."
            " If it is one series, give --id '' to have repeats averaged, and --combine sum to have them added",
            "repeated_stamps",
        )


def _check_joint_id(keys: pl.DataFrame, columns: Sequence[pl.Series]) -> None:
    """Such as a store and a product, of which neither is an id alone."""
    names = [each for each in columns if meaning(each.name) in ("entity", "code") or _is_words(each)]
    if len(names) > 1 and not keys.with_columns(id=pl.DataFrame(names).hash_rows()).is_duplicated().any():
        raise InputError(
            f"most rows repeat a stamp, and {listing(each.name for each in names)} together tell them apart."
            " Join those into one column for --id, or give --id '' if it is one series",
            "repeated_stamps",
        )


def _is_words(column: pl.Series) -> bool:
    return not column.dtype.is_numeric() and any(text[0].isalpha() for text in first_texts(column))


def _takes_turns(instants: Ints, column: pl.Series) -> bool:
    """Whether each of the column's values has even stamps of its own, at the same time as the others have."""
    named = meaning(column.name)
    if named not in (None, "entity", "code") or not 1 < column.n_unique() <= min(len(column) / 3, _MOST_SERIES):
        return False
    codes = column.hash().to_numpy()
    steps, firsts, lasts = [], [], []
    for code in np.unique(codes):
        own = np.sort(instants[codes == code])
        intervals = np.diff(own)
        if len(own) < 2 or np.mean(np.abs(intervals - (step := np.median(intervals))) < 0.1 * step) < 0.6:
            return False
        steps.append(step)
        firsts.append(own[0])
        lasts.append(own[-1])
    are_bunched = 2 * len(steps) * np.quantile(np.diff(np.sort(instants)), 0.4) < min(steps)
    return bool(sorted(firsts)[1] < sorted(lasts)[-2] and (named == "entity" or are_bunched))
