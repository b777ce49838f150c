"""Formats whose columns have names and types: Parquet, Arrow and JSON lines."""

import io
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import numpy as np
import orjson
import polars as pl

from gapcast.errors import InputError, UnreadableError, quote
from gapcast.tables import large_parquet
from gapcast.tables.media import Format
from gapcast.tables.sheet import BYTES_A_CELL, Sheet, check_size, check_width

_FRAME_MAGICS = (b"\x04\x22\x4d\x18", b"\x28\xb5\x2f\xfd")
# A pandas period is a count since 1970: of so many of NumPy's units, after so many.
_PERIODS = {name: (name, 1, 0) for name in ("s", "h", "D", "M")} | {
    "min": ("m", 1, 0),
    "W-SUN": ("D", 7, -10),
    "Q-DEC": ("M", 3, 0),
    "Y-DEC": ("Y", 1, 0),
}
_PERIODS |= {old: _PERIODS[new] for old, new in (("S", "s"), ("T", "min"), ("H", "h"), ("A-DEC", "Y-DEC"))}


def read_parquet(source: Path | bytes, most_cells: int | None, keys: Collection[str] | None = None) -> Sheet:
    """Given the `keys`, the columns that tell series apart, a large file is read sparingly."""
    from pyarrow import parquet  # slow to import, but it knows pandas' periods and every time zone

    opened = io.BytesIO(source) if isinstance(source, bytes) else source
    with _refusing("Parquet"), parquet.ParquetFile(opened, pre_buffer=False) as file:
        check_width(file.metadata.num_columns, most_cells)
        if most_cells:
            groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
            chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
            check_size(max(sum(each.num_values for each in chunks), file.metadata.num_rows), most_cells, "cells")
            check_size(sum(each.total_uncompressed_size for each in chunks), BYTES_A_CELL * most_cells, "bytes")
        if any(map(_is_special, file.schema_arrow)):
            texts = [field.name for field in file.schema_arrow if re.search("string|binary", str(field.type))]
            frame = _checked(_from_arrow(parquet.ParquetFile(opened, read_dictionary=texts).read()), most_cells)
            return Sheet(frame.with_columns(pl.col(pl.Categorical).cast(pl.String)))
        if keys is not None and file.metadata.num_rows >= large_parquet.FEWEST_ROWS:
            return large_parquet.read_large(file, keys)
        return Sheet(_checked(pl.scan_parquet(source, glob=False).collect(), most_cells))


def read_folder(folder: Path) -> pl.DataFrame:
    """A folder named `site=a` gives its files that column."""
    frames = []
    for path in sorted(folder.rglob("*.parquet")):
        parts = path.relative_to(folder).parts
        if path.is_file() and not any(part.startswith((".", "_")) for part in parts):
            frame, keys = read_parquet(path, None).frame, dict(part.split("=", 1) for part in parts[:-1] if "=" in part)
            frames.append(frame.with_columns(pl.lit(unquote(keys[key])).alias(key) for key in keys if key not in frame))
    if not frames:
        raise InputError(f"expected Parquet files in the folder {quote(folder.name)}, found none", "empty_table")
    with _refusing("a folder of Parquet files that are alike"):
        return pl.concat(frames, how="diagonal_relaxed")


def read_arrow(content: bytes, most_cells: int | None) -> pl.DataFrame:
    from pyarrow import ipc  # it validates what Polars would trust

    if most_cells:
        check_size(_inflated_bytes(content), BYTES_A_CELL * most_cells, "bytes")
    with _refusing("Arrow"):
        table = (ipc.open_file if content.startswith(b"ARROW1") else ipc.open_stream)(content).read_all()
        check_width(table.num_columns, most_cells)
        if most_cells:  # a column of nulls takes no bytes at all
            cells = sum(_cells(each) for column in table for each in column.chunks)
            check_size(max(table.num_rows, cells), most_cells, "cells")
        table.validate(full=True)
        return _checked(_from_arrow(table), most_cells)


def read_json_lines(content: bytes, most_cells: int | None) -> pl.DataFrame:
    if most_cells:  # each object gets a cell for every key of any other
        keys = {match[1] for match in re.finditer(rb'"([^"]*)"\s*:', content)}
        check_width(len(keys), most_cells)
        check_size(len(keys) * content.count(b"{"), most_cells, "cells")
    content = content.removeprefix(b"\xef\xbb\xbf")
    if b"NaN" in content:  # which is no JSON, but is what Python writes for a gap
        content = re.sub(rb'("(?:[^"\\]|\\.)*+"?)|NaN', lambda match: match[1] or b"null", content)
    try:
        return pl.read_ndjson(content, infer_schema_length=None)
    except pl.exceptions.PolarsError as error:
        place = next((f"row {row}: " for row, line in enumerate(content.split(b"\n"), 1) if _is_no_object(line)), "")
        raise UnreadableError(f"{place}the table is not JSON lines, one object a line: {str(error)[:200]}") from None


def write_columns(frames: Iterable[pl.DataFrame], sink: IO[bytes], format: Format) -> None:
    writer = None
    for frame in frames:
        if format is Format.JSON_LINES:
            frame.write_ndjson(sink)
            continue
        if format is Format.ARROW_FILE:  # which allows one dictionary for all pieces
            frame = frame.with_columns(pl.col(pl.Categorical).cast(pl.String))
        table = frame.to_arrow()
        writer = writer or _writer(sink, table.schema, format)
        writer.write_table(table)
    if writer:
        writer.close()


def _is_no_object(line: bytes) -> bool:
    try:
        return bool(line.strip()) and not isinstance(orjson.loads(line), dict)
    except orjson.JSONDecodeError:
        return True


def _writer(sink: IO[bytes], schema: Any, format: Format) -> Any:
    if format is Format.PARQUET:
        from pyarrow import parquet

        return parquet.ParquetWriter(sink, schema, use_dictionary=False)
    from pyarrow import ipc

    return (ipc.new_stream if format is Format.ARROW else ipc.new_file)(sink, schema)


@contextmanager
def _refusing(format: str) -> Iterator[None]:
    from pyarrow import ArrowException

    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, ArrowException, OSError, ValueError) as error:
        raise UnreadableError(f"the table is not {format}: {str(error)[:200]}") from None


def _checked(frame: pl.DataFrame, most_cells: int | None) -> pl.DataFrame:
    if most_cells:  # equal texts are stored once, but written out each time
        sizes = [each.cast(pl.Binary).bin.size() for each in frame if each.dtype in (pl.String, pl.Binary)]
        sizes += [each.cat.len_bytes() for each in frame if each.dtype in (pl.Categorical, pl.Enum)]
        check_size(sum(int(each.cast(pl.Int64).sum()) for each in sizes), BYTES_A_CELL * most_cells, "bytes of text")
    return frame


def _from_arrow(table: Any) -> pl.DataFrame:
    for index, field in enumerate(table.schema):
        if _is_special(field):
            table = table.set_column(index, field.name, _as_stamps(field, table[index]).to_arrow())
    return pl.DataFrame(table)


def _is_special(field: Any) -> bool:
    """Polars has neither periods nor zones such as +05:30."""
    return bool(_period(field) or re.fullmatch(r"[+-]\d\d:(?!00)\d\d", getattr(field.type, "tz", None) or ""))


def _period(field: Any) -> str | None:
    """Where pandas has been imported, the type is its own; else the field's metadata describes it."""
    metadata = field.metadata or {}
    if metadata.get(b"ARROW:extension:name") == b"pandas.period":
        return str(orjson.loads(metadata[b"ARROW:extension:metadata"])["freq"])
    return getattr(field.type, "freq", None)


def _as_stamps(field: Any, column: Any) -> pl.Series:
    counts = pl.Series(column.cast("int64"))
    if (period := _period(field)) is None:
        zone = field.type.tz
        shift = np.timedelta64(int(zone[0] + "1") * (60 * int(zone[1:3]) + int(zone[4:])), "m")
        moments = counts.fill_null(0).to_numpy().astype(f"datetime64[{field.type.unit}]") + shift
    elif spelling := _PERIODS.get(period.lstrip("0123456789")):
        unit, size, start = spelling
        moments = (counts.fill_null(0).to_numpy() * size + start).astype(f"datetime64[{unit}]")
    else:
        raise InputError(f"column {quote(field.name)}: periods of {quote(period)} are not read; save them as dates")
    stamps = pl.Series(moments.astype("datetime64[us]")).set(counts.is_null(), None)
    return stamps if period else stamps.dt.to_string("%Y-%m-%dT%H:%M:%S%.f") + zone


def _cells(array: Any) -> int:
    """With those that its lists and structs hold."""
    inner = [array.values] if hasattr(array, "values") else [array.field(each) for each in range(array.type.num_fields)]
    return max(len(array), sum(map(_cells, inner)))


def _inflated_bytes(content: bytes) -> int:
    """Each compressed buffer of Arrow's is its full length, then an LZ4 or Zstandard frame. PyArrow does not tell."""
    starts = (match.start() for magic in _FRAME_MAGICS for match in re.finditer(re.escape(magic), content))
    lengths = (int.from_bytes(content[start - 8 : start], "little") for start in starts)
    return sum(length for length in lengths if length < 2**40)  # a larger one is a number that looks like a frame
