"""The table formats, by media type, by file extension, and by their first bytes where there is neither."""

from enum import Enum
from pathlib import PurePath

from gapcast.errors import UnsupportedTypeError, listing, quote


class Format(Enum):
    CSV = "text/csv"
    TSV = "text/tab-separated-values"
    PARQUET = "application/vnd.apache.parquet"
    ARROW = "application/vnd.apache.arrow.stream"
    ARROW_FILE = "application/vnd.apache.arrow.file"
    EXCEL = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
    JSON_LINES = "application/x-ndjson"
    GZIP = "application/gzip"
    ZIP = "application/zip"

    @classmethod
    def of(cls, path: PurePath) -> "Format":
        if path.suffix.lower() not in EXTENSIONS:
            raise UnsupportedTypeError(f"{quote(path.name)}: expected a file ending in {listing(EXTENSIONS, 20)}")
        return EXTENSIONS[path.suffix.lower()]

    @classmethod
    def of_content(cls, content: bytes) -> "Format":
        """For standard input, and for what was compressed."""
        if content.startswith(b"PK\x03\x04"):
            return cls.EXCEL if b"xl/workbook." in content else cls.ZIP
        return next((format for magic, format in _MAGICS.items() if content.startswith(magic)), cls.CSV)

    @property
    def is_text(self) -> bool:
        return self in (Format.CSV, Format.TSV)

    @property
    def is_compressed(self) -> bool:
        return self in (Format.GZIP, Format.ZIP)


EXTENSIONS = {
    ".csv": Format.CSV,
    ".tsv": Format.TSV,
    ".txt": Format.CSV,
    ".dat": Format.CSV,
    ".xlsx": Format.EXCEL,
    ".parquet": Format.PARQUET,
    ".arrow": Format.ARROW_FILE,
    ".feather": Format.ARROW_FILE,
    ".arrows": Format.ARROW,
    ".jsonl": Format.JSON_LINES,
    ".ndjson": Format.JSON_LINES,
    ".gz": Format.GZIP,
    ".zip": Format.ZIP,
}
_MAGICS = {
    b"PAR1": Format.PARQUET,
    b"ARROW1": Format.ARROW_FILE,
    b"\xff\xff\xff\xff": Format.ARROW,
    b"\x1f\x8b": Format.GZIP,
    b"{": Format.JSON_LINES,
}
