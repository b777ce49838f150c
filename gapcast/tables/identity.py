"""Which rows make up each series."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from gapcast.errors import InputError, listing
from gapcast.series.arrays import Ints
from gapcast.series.stamps import Stamps
from gapcast.tables.sheet import Sheet, as_text, in_natural_order, stable_order


@dataclass(frozen=True)
class Identity:
    ids: pl.Series | None
    """Each series' id, in order and in the column's own type."""
    codes: Ints
    """Each row's series."""

    def __len__(self) -> int:
        return 1 if self.ids is None else len(self.ids)

    def order(self, stamps: Stamps | None) -> Ints:
        """The rows by series and time. Rows that tie stay in their order."""
        keys = [self.codes] if stamps is None else [self.codes, stamps.instants]
        later, same = self.codes[1:] > self.codes[:-1], self.codes[1:] == self.codes[:-1]
        if (later | (same & (keys[-1][1:] >= keys[-1][:-1]))).all():
            return np.arange(len(self.codes), dtype=np.uint32)
        return stable_order(*keys)


def identify(sheet: Sheet, name: str | None) -> Identity:
    if name is None:
        return Identity(None, np.zeros(sheet.frame.height, np.uint8))
    column = sheet.frame[name]
    keys = column if column.dtype.is_integer() else as_text(column)
    sheet.refuse(keys, keys.is_null(), "expected an id, found {}".format, "bad_id")
    distinct = in_natural_order(keys)
    codes = keys.replace_strict(distinct, pl.int_range(len(distinct), dtype=pl.UInt32, eager=True))
    return Identity(distinct.cast(column.dtype) if column.dtype.is_float() else distinct, codes.to_numpy())


def check_for_forgotten_id(frame: pl.DataFrame, stamps: Stamps, variable: str | None, others: Sequence[str]) -> None:
    """Many series taken for one would be averaged into nonsense."""
    if (np.diff(stamps.instants) > 0).all():
        return
    keys = [pl.Series("stamp", stamps.instants), *([frame[variable].alias("variable")] if variable else [])]

    def repeating(*more: pl.Series) -> int:
        return int(pl.DataFrame([*keys, *more]).is_duplicated().sum())

    if 2 * (repeats := repeating()) <= frame.height:
        return
    columns = [frame[name] for name in others if not frame[name].dtype.is_nested() and frame[name].dtype != pl.Object]
    counts = {column.name: column.n_unique() for column in columns}
    likely = [
        column.name
        for column in sorted(columns, key=lambda column: counts[column.name])
        if 1 < counts[column.name] <= frame.height / 2 and 2 * repeating(column.alias("id")) < repeats
    ]
    if likely:
        likely = [name for name in likely if counts[name] <= 3 * counts[likely[0]]]  # readings differ too, but more
        raise InputError(
            f"{repeats:,} of {frame.height:,} rows repeat a stamp. If the table holds several series, give --id;"
            f" likely columns: {listing(likely, 4)}. If one is the hour, give --time DATE,HOUR."
            " If it is one series, give --id '' to have repeats averaged",
            "repeated_stamps",
        )
