"""The first step: from a path or from bytes to a sheet. And the last: from frames to bytes."""

import gzip
import io
import sys
import zipfile
import zlib
from collections.abc import Collection, Iterable
from pathlib import Path, PurePath
from typing import IO

import polars as pl

from gapcast.errors import InputError, TooLargeError, UnreadableError, listing
from gapcast.tables import columnar, delimited, workbook
from gapcast.tables.media import EXTENSIONS, Format
from gapcast.tables.options import TableOptions
from gapcast.tables.sheet import Sheet

STANDARD_INPUT = Path("-")
_NO_OPTIONS = TableOptions()
_BYTES_ALWAYS_ALLOWED = 500_000_000
_BYTES_FOR_EACH_PACKED = 100


def read_path(path: Path, options: TableOptions = _NO_OPTIONS, channels: Collection[str] = ()) -> Sheet:
    """A file, a pipe, standard input or a folder of Parquet files."""
    if path.is_dir():
        return Sheet(columnar.read_folder(path))
    format = Format.of(path) if path.suffix else None
    if format is Format.PARQUET and path.is_file():
        keys = None if options.like_input else list(filter(None, [options.id, options.variable]))
        return columnar.read_parquet(path, None, keys)
    content = sys.stdin.buffer.read() if path == STANDARD_INPUT else path.read_bytes()
    return read_sheet(content, format or Format.of_content(content), options=options, channels=channels)


def read_sheet(
    content: bytes,
    format: Format,
    most_cells: int | None = None,
    *,
    most_bytes: int | None = None,
    options: TableOptions = _NO_OPTIONS,
    channels: Collection[str] = (),
) -> Sheet:
    """The limits refuse a small body that would expand hugely, before it does. `channels` are a model's."""
    if format.is_compressed:
        limit = most_bytes or max(_BYTES_ALWAYS_ALLOWED, _BYTES_FOR_EACH_PACKED * len(content))
        content = _unpack(content, format, limit)
        format = Format.of_content(content)
    known = [*channels, *(options.channels or [])]
    if format.is_text:
        return delimited.read_text(content, options.encoding, known, most_cells)
    if format is Format.EXCEL:
        return workbook.read_workbook(content, options.sheet, known, most_cells)
    if format.is_compressed:
        raise UnreadableError("the table is compressed twice; unpack it once")
    if format is Format.PARQUET:
        return columnar.read_parquet(content, most_cells)
    return Sheet(
        (columnar.read_json_lines if format is Format.JSON_LINES else columnar.read_arrow)(content, most_cells)
    )


def write_frames(frames: Iterable[pl.DataFrame], sink: IO[bytes], format: Format) -> None:
    """Writes one table a piece at a time."""
    if format.is_text:
        delimited.write_text(frames, sink, "\t" if format is Format.TSV else ",")
    elif format is Format.EXCEL:
        workbook.write_workbook(frames, sink)
    else:
        columnar.write_columns(frames, sink, format)


def _unpack(content: bytes, format: Format, limit: int) -> bytes:
    try:
        with gzip.open(io.BytesIO(content)) if format is Format.GZIP else _only_table(content) as file:
            unpacked = file.read(limit + 1)
    except (OSError, EOFError, RuntimeError, ValueError, zlib.error, zipfile.BadZipFile) as error:
        raise UnreadableError(f"the table is not {format.name.lower()}: {str(error)[:200]}") from None
    if len(unpacked) > limit:
        raise TooLargeError(f"the table expands past the limit of {limit:,} bytes", "body_too_large")
    return unpacked


def _only_table(content: bytes) -> IO[bytes]:
    archive = zipfile.ZipFile(io.BytesIO(content))
    files = [each for each in archive.infolist() if not each.is_dir() and PurePath(each.filename).name[:1] != "."]
    tables = [each for each in files if PurePath(each.filename).suffix.lower() in EXTENSIONS] or files
    tables = [each for each in tables if "readme" not in each.filename.lower()] or tables
    if len(tables) != 1:
        found = listing(each.filename for each in tables) or "none"
        raise InputError(f"expected one table in the zip file, found {found}; unpack the one that you mean")
    if tables[0].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # others expand without a limit
        raise ValueError("its compression is not Deflate")
    return archive.open(tables[0])
