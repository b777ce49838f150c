"""A Parquet file of millions of rows, read so that each column is held once and is freed as soon as it is done with.

Polars reads a column in pieces, which NumPy has to copy, and keeps the memory that it frees.
"""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import polars as pl

from gapcast.series.names import Names
from gapcast.tables.sheet import Sheet, distinct_in

FEWEST_ROWS = 5_000_000
_PIECE_ROWS = 100_000


def read_large(file: Any, keys: Collection[str]) -> Sheet:
    """`keys` name columns of few distinct values, such as ids, which are held in as few bytes as will do."""
    import pyarrow

    types, finder = pl.DataFrame(file.schema_arrow.empty_table()).schema, Names(keys)
    columns = [
        (_compact if finder.find(name) else _contiguous)(file, name, kind).alias(name) for name, kind in types.items()
    ]
    pyarrow.default_memory_pool().release_unused()
    return Sheet(pl.DataFrame(columns), stored_types=dict(types))


def _pieces(file: Any, name: str) -> Iterator[tuple[slice, pl.Series]]:
    start = 0
    for batch in file.iter_batches(_PIECE_ROWS, columns=[name], use_threads=False):
        yield slice(start, start + len(batch)), pl.Series(batch.column(0))
        start += len(batch)


def _as_it_is(file: Any, name: str) -> pl.Series:
    return pl.concat(piece for _, piece in _pieces(file, name))


def _contiguous(file: Any, name: str, kind: pl.DataType) -> pl.Series:
    """A column of floats has NaN for null."""
    if not (kind in (pl.Float32, pl.Float64, pl.Datetime, pl.Date) or kind.is_integer()):
        return _as_it_is(file, name)
    cells = np.empty(file.metadata.num_rows, pl.Series(dtype=kind).to_physical().to_numpy().dtype)
    for rows, piece in _pieces(file, name):
        if piece.has_nulls() and not kind.is_float():
            return _as_it_is(file, name)
        cells[rows] = piece.to_physical().to_numpy()
    return pl.Series(cells).cast(kind)


def _compact(file: Any, name: str, kind: pl.DataType) -> pl.Series:
    if not (kind == pl.String or kind.is_integer()):
        return _as_it_is(file, name)
    distinct = distinct_in(piece for _, piece in _pieces(file, name)).drop_nulls()
    if kind.is_integer():
        return _contiguous(file, name, distinct.shrink_dtype().dtype)
    known = pl.Enum(distinct.sort())
    return pl.concat(piece.cast(known) for _, piece in _pieces(file, name))
