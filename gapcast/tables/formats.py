"""Reading and writing a table in any of the formats."""

import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import polars as pl

from gapcast.errors import UnreadableError
from gapcast.tables.delimited import read_csv, write_csv
from gapcast.tables.media import Format
from gapcast.tables.sheet import Sheet, check_size

_BYTES_A_CELL = 10
_FRAME_MAGICS = (b"\x04\x22\x4d\x18", b"\x28\xb5\x2f\xfd")


def read_sheet(source: Path | bytes, format: Format, most_cells: int | None = None) -> Sheet:
    """`most_cells` refuses a small body that would expand hugely, before it does."""
    if isinstance(source, Path):
        source.open("rb").close()  # a file that is not there is not a damaged one
    if format is Format.CSV:
        return read_csv(source if isinstance(source, bytes) else source.read_bytes(), most_cells)
    try:
        frame = (_read_parquet if format is Format.PARQUET else _read_arrow)(source, most_cells)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError, NotImplementedError) as error:
        raise UnreadableError(f"the table is not {format.name.title()}: {str(error)[:200]}") from None
    if most_cells:  # equal texts are stored once, but written out each time
        sizes = [each.cast(pl.Binary).bin.size() for each in frame if each.dtype in (pl.String, pl.Binary)]
        sizes += [each.cat.len_bytes() for each in frame if each.dtype in (pl.Categorical, pl.Enum)]
        check_size(sum(int(each.cast(pl.Int64).sum()) for each in sizes), _BYTES_A_CELL * most_cells, "bytes of text")
    return Sheet(frame)


def _read_parquet(source: Path | bytes, most_cells: int | None) -> pl.DataFrame:
    if most_cells:
        from pyarrow import parquet

        footer = parquet.read_metadata(io.BytesIO(source) if isinstance(source, bytes) else source)
        groups = map(footer.row_group, range(footer.num_row_groups))
        chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
        check_size(max(sum(each.num_values for each in chunks), footer.num_rows), most_cells, "cells")
        check_size(sum(each.total_uncompressed_size for each in chunks), _BYTES_A_CELL * most_cells, "bytes")
    return pl.scan_parquet(source, glob=False).collect()


def _read_arrow(source: Path | bytes, most_cells: int | None) -> pl.DataFrame:
    import pyarrow  # slow to import, but it validates what Polars would trust

    content = source if isinstance(source, bytes) else source.read_bytes()
    if most_cells:
        check_size(_inflated_bytes(content), _BYTES_A_CELL * most_cells, "bytes")
    try:
        table = (pyarrow.ipc.open_file if content.startswith(b"ARROW1") else pyarrow.ipc.open_stream)(
            content
        ).read_all()
        if most_cells:  # a column of nulls takes no bytes at all
            check_size(
                max(table.num_rows, sum(_cells(each) for column in table for each in column.chunks)),
                most_cells,
                "cells",
            )
        table.validate(full=True)
    except pyarrow.ArrowException as error:
        raise ValueError(error) from None
    return pl.DataFrame(table)


def _cells(array: Any) -> int:
    """With those that its lists and structs hold."""
    inner = [array.values] if hasattr(array, "values") else [array.field(each) for each in range(array.type.num_fields)]
    return max(len(array), sum(map(_cells, inner)))


def _inflated_bytes(content: bytes) -> int:
    """Each compressed buffer of Arrow's is its full length, then an LZ4 or Zstandard frame. PyArrow does not tell."""
    starts = (match.start() for magic in _FRAME_MAGICS for match in re.finditer(re.escape(magic), content))
    lengths = (int.from_bytes(content[start - 8 : start], "little") for start in starts)
    return sum(length for length in lengths if length < 2**40)  # a larger one is a number that looks like a frame


def write_frames(frames: Iterable[pl.DataFrame], sink: IO[bytes], format: Format) -> None:
    """Writes one table a piece at a time."""
    if format is Format.CSV:
        for index, frame in enumerate(frames):
            write_csv(frame, sink, header=index == 0)
        return
    writer = None
    for frame in frames:
        table = frame.to_arrow()
        writer = writer or _binary_writer(sink, table.schema, format)
        writer.write_table(table)
    if writer:
        writer.close()


def _binary_writer(sink: IO[bytes], schema: Any, format: Format) -> Any:
    if format is Format.ARROW:
        from pyarrow import ipc

        return ipc.new_stream(sink, schema)
    from pyarrow import parquet

    return parquet.ParquetWriter(sink, schema, use_dictionary=False)
