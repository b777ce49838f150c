"""Reading and writing a table in any of the formats."""

from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import polars as pl

from gapcast.data.tables.delimited import read_csv, write_csv
from gapcast.data.tables.media import Format
from gapcast.data.tables.sheet import Sheet
from gapcast.errors import TooLargeError, UnreadableError

_POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


def read_sheet(source: Path | bytes, format: Format, most_cells: int | None = None) -> Sheet:
    """`most_cells` refuses a Parquet table by its footer, before it expands."""
    if isinstance(source, Path):
        source.open("rb").close()  # a file that is not there is not a damaged one
    if format is Format.PARQUET:
        return Sheet(_read_parquet(source, most_cells))
    content = source if isinstance(source, bytes) else source.read_bytes()
    return read_csv(content) if format is Format.CSV else Sheet(_read_arrow(content))


def _read_parquet(source: Path | bytes, most_cells: int | None) -> pl.DataFrame:
    try:
        table = pl.scan_parquet(source, glob=False)
        if most_cells and (cells := table.select(pl.len()).collect().item() * len(table.collect_schema())) > most_cells:
            raise TooLargeError(f"the table has {cells:,} cells, and the limit is {most_cells:,}", "too_many_cells")
        return table.collect()
    except (*_POLARS_ERRORS, OSError) as error:
        raise UnreadableError(f"the table is not Parquet: {str(error)[:200]}") from None


def _read_arrow(content: bytes) -> pl.DataFrame:
    import pyarrow  # slow to import, but it validates what Polars would trust

    try:
        table = (pyarrow.ipc.open_file if content.startswith(b"ARROW1") else pyarrow.ipc.open_stream)(
            content
        ).read_all()
        table.validate(full=True)
        return pl.DataFrame(table)
    except (*_POLARS_ERRORS, pyarrow.ArrowException, OSError, ValueError) as error:
        raise UnreadableError(f"the table is not Arrow: {str(error)[:200]}") from None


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
