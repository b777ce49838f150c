"""Which rows make up each series."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from gapcast.errors import InputError, listing, quote
from gapcast.series.arrays import Ints
from gapcast.series.clock_changes import with_clock_changes
from gapcast.series.stamps import DAY, HOUR, SAMPLE, Stamps
from gapcast.tables.sheet import Sheet, as_text, in_natural_order, stable_order
from gapcast.tables.vocabulary import meaning

_ROWS_THAT_SHOW_SERIES = 5000
_BLOCK = 250_000  # rows that are numbered at a time, since Polars keeps the memory that it has needed


@dataclass(frozen=True)
class Identity:
    ids: pl.Series | None
    """Each series' id, in order and in the column's own type."""
    codes: Ints
    """Each row's series."""

    def __len__(self) -> int:
        return 1 if self.ids is None else len(self.ids)

    def lengths(self) -> list[int]:
        blocks = (self.codes[start : start + SAMPLE] for start in range(0, len(self.codes), SAMPLE))
        return list(map(int, sum(np.bincount(each, minlength=len(self)) for each in blocks)))  # type: ignore[call-overload]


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
        as_text(column)
    blocks = [column.slice(start, _BLOCK) for start in range(0, len(column), _BLOCK)]
    written = pl.concat([each.unique() for each in blocks]).unique() if len(blocks) > 1 else _distinct(column)
    keys = written if column.dtype.is_integer() else as_text(written)
    if keys.has_nulls():
        sheet.refuse(column, as_text(column).is_null(), f"expected {expected}, found {{}}".format, code)
    distinct = keys if len(keys) == 1 else in_natural_order(keys)
    codes = np.zeros(len(column), np.min_scalar_type(len(distinct)))
    if len(distinct) > 1:
        numbers = keys.replace_strict(distinct, pl.Series(np.arange(len(distinct), dtype=codes.dtype)))
        for index, block in enumerate(blocks):
            codes[index * _BLOCK :][: len(block)] = block.replace_strict(written, numbers).to_numpy()
    kind = sheet.stored_types.get(name, column.dtype)
    return Identity(distinct.cast(kind) if kind.is_float() or kind.is_integer() else distinct, codes)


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


def check_for_forgotten_id(stamps: Stamps, variable: pl.Series | None, candidates: Sequence[pl.Series]) -> None:
    """Many series taken for one would be averaged into nonsense, or be put on a grid of seconds."""
    columns = [each for each in candidates if not each.dtype.is_nested() and each.dtype != pl.Object]
    instants = stamps.instants
    if columns and not (instants[1:] > instants[:-1]).all():
        _check_repeats(
            pl.DataFrame([pl.Series("stamp", instants), *([] if variable is None else [variable.alias("variable")])]),
            columns,
        )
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
    if likely:
        likely = [name for name in likely if counts[name] <= 3 * counts[likely[0]]]  # readings differ too, but more
        raise InputError(
            f"{repeats:,} of {keys.height:,} rows repeat a stamp. If the table holds several series, give --id;"
            f" likely columns: {listing(likely, 4)}. If one is the hour, give --time DATE,HOUR."
            " If it is one series, give --id '' to have repeats averaged, and --combine sum to have them added",
            "repeated_stamps",
        )


def _takes_turns(instants: Ints, column: pl.Series) -> bool:
    """Whether each of the column's values has even stamps of its own, at the same time as the others have."""
    named = meaning(column.name)
    if named not in (None, "entity", "code") or not 1 < (count := column.n_unique()) <= len(column) / 3:
        return False
    frame = pl.DataFrame({"id": column.alias("id"), "instant": instants}).sort("instant")
    each = frame.group_by("id").agg(
        first=pl.col("instant").min(), last=pl.col("instant").max(), intervals=pl.col("instant").diff().drop_nulls()
    )
    steps = each["intervals"].list.median()
    evenness = each["intervals"].list.eval((pl.element() / pl.element().median() - 1).abs() < 0.1).list.mean()
    if not ((evenness.fill_null(0) >= 0.6).all() and each["first"].sort()[1] < each["last"].sort()[-2]):
        return False
    return named == "entity" or 2 * count * np.quantile(np.diff(frame["instant"]), 0.4) < steps.min()  # type: ignore[operator]
