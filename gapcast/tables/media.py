"""The three table formats, by media type or file extension."""

from enum import Enum
from pathlib import Path

from gapcast.errors import UnsupportedTypeError, listing, quote


class Format(Enum):
    CSV = "text/csv"
    PARQUET = "application/vnd.apache.parquet"
    ARROW = "application/vnd.apache.arrow.stream"

    @classmethod
    def of(cls, path: Path) -> "Format":
        if path.suffix.lower() not in _EXTENSIONS:
            raise UnsupportedTypeError(f"{quote(path.name)}: expected a file ending in {listing(_EXTENSIONS)}")
        return _EXTENSIONS[path.suffix.lower()]


_EXTENSIONS = {
    ".csv": Format.CSV,
    ".tsv": Format.CSV,
    ".txt": Format.CSV,
    ".parquet": Format.PARQUET,
    ".arrow": Format.ARROW,
    ".arrows": Format.ARROW,
}
