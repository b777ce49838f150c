"""Users' files and frames as sheets, and answers back as the kind of frame that they gave."""

import os
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

import polars as pl

from gapcast.api.row_labels import with_row_labels
from gapcast.errors import InputError
from gapcast.series.arrays import Ints
from gapcast.series.names import unused_name
from gapcast.tables.formats import read_path
from gapcast.tables.options import TableOptions
from gapcast.tables.sheet import Sheet


def is_table(data: Any) -> bool:
    return isinstance(data, str | os.PathLike | pl.DataFrame | pl.LazyFrame | pl.Series) or is_pandas(data)


def to_sheet(data: Any, options: TableOptions | None = None, channels: Collection[str] = ()) -> Sheet:
    """`channels` are a model's, by which a header of numbers is known."""
    if isinstance(data, str | os.PathLike):
        return read_path(Path(data), options or TableOptions(), channels)
    if is_pandas(data):
        return Sheet(_from_pandas(data))
    if isinstance(data, pl.Series):
        return Sheet(data.to_frame(data.name or "value"))
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return Sheet(data.collect() if isinstance(data, pl.LazyFrame) else data)
    raise InputError(f"expected a path, or a pandas or Polars frame, found {type(data).__name__}")


def like(original: Any, frame: pl.DataFrame, rows: Ints | None = None, keys: Collection[str] = ()) -> Any:
    """pandas for pandas, with the index that it had; Polars for all else.

    `rows` has the position in `original` of each of the frame's rows, or -1 for a new one. `keys` are the
    columns of ids and stamps.
    """
    if not is_pandas(original):
        return frame
    table = _as_frame(original)
    answer = frame.to_pandas()
    if not_text := {str(name): name for name in table.columns.tolist() if not isinstance(name, str)}:
        answer = answer.rename(columns=not_text)
    levels = {name: level for name, level in _index_columns(table).items() if name in answer.columns}
    if levels:
        answer = answer.set_index(list(levels)).rename_axis(list(levels.values()))
    if rows is None:
        return answer
    return with_row_labels(answer, table.index, rows, is_keyed=any(name in keys for name in levels))


def is_pandas(data: Any) -> bool:
    pandas = sys.modules.get("pandas")  # whoever has a pandas frame has imported it
    return pandas is not None and isinstance(data, pandas.DataFrame | pandas.Series)


def _as_frame(data: Any) -> Any:
    return data.to_frame(data.name or "value") if data.ndim == 1 else data


def _index_columns(table: Any) -> dict[str, Any]:
    """The index's levels that mean something, by the column that each becomes."""
    index = table.index
    if index.names == [None]:
        is_dated = index.dtype.kind == "M" or hasattr(index, "to_timestamp")
        return {unused_name("time", table.columns): None} if is_dated else {}
    return {f"level_{position}" if name is None else str(name): name for position, name in enumerate(index.names)}


def _from_pandas(data: Any) -> pl.DataFrame:
    table = _as_frame(data)
    columns = [
        (name, table.index.get_level_values(level))
        for level, name in enumerate(_index_columns(table))
        if name not in table.columns
    ]
    columns += [(str(name), column) for name, column in table.items()]
    if len(dict(columns)) < len(columns):
        raise InputError("the frame has two columns of the same name", "duplicate_column")
    return pl.DataFrame([_from_pandas_column(column).alias(name) for name, column in columns])


def _from_pandas_column(column: Any) -> pl.Series:
    if hasattr(column.array, "to_timestamp"):
        column = sys.modules["pandas"].Index(column.array.to_timestamp())
    try:
        return pl.Series(column)
    except (TypeError, ValueError, pl.exceptions.PolarsError):  # mixed types are read as text, like a file
        return pl.Series(column.astype("string"))
