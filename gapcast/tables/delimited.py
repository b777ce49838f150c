"""Text as spreadsheets and loggers save it, and as they can safely open it."""

import codecs
import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import IO

import polars as pl

from gapcast.errors import InputError, UnreadableError, quote
from gapcast.tables.header import HEAD_ROWS, TAIL_ROWS, Layout, find_layout, to_sheet
from gapcast.tables.sheet import ALIGNED, Dots, Sheet, Text, check_size, check_width, zone_of

_NO_SEPARATOR = "\x1f"
_SAMPLE_BYTES = 100_000
_FIRST_LINES = 20
_SEPARATORS = ",;\t|"
_FIRST_CELLS = re.compile(r'(?:(?:"[^"\n]*"|[^,;\t|\n]){0,200}+[,;\t|]){0,4}(?:"[^"\n]*"|[^,;\t|\n]){0,200}')
_REMARK = re.compile(r'#[^,;\t|]|```|"?sep=')
_DECIMAL_COMMA = re.compile(r"\s*(-?\d+(,\d+)?)?\s*")
_BLANKS_BETWEEN = re.compile(rb"(?<=[^\s#]) ++(?=\S)|(?<=\S#) +")  # but not those after a comment's sign
_DOTS: dict[str, Dots] = {",": "decimal", ";": "doubtful"}
_FORMULA = re.compile(r"^\s*[=+\-@]|^[\t\r]")
_NUMBER = r"^[-+]?[0-9][0-9.,]*([eE][-+]?[0-9]+)?$"


def read_text(content: bytes, encoding: str | None, known: Collection[str], most_cells: int | None) -> Sheet:
    """Every cell as text: what it means is decided by its column's role."""
    text, used = _decode(content, encoding)
    lines = _head(text)
    separator = given = _separator(lines)
    if separator == ALIGNED:
        text, separator = _BLANKS_BETWEEN.sub(b"\t", text), "\t"
        lines = _head(text)
    check_width(max((line.count(separator) + 1 for line in lines), default=0), most_cells)
    layout, first = _layout(lines, separator, known)
    if len(layout.names) == 1 and separator == "," and all(map(_DECIMAL_COMMA.fullmatch, lines[first:])):
        separator = given = _NO_SEPARATOR

    body = text[len("".join(lines[:first]).encode()) :].rstrip(b"\n")
    del text
    if (last := lines[-1]).count(separator + " ") == last.count(separator) > 0:  # the blank belongs to the separator
        body = re.sub(rb'("[^"]*")|(?<=%b) +' % re.escape(separator).encode(), rb"\1", body)
    width = max(len(layout.names), *(line.count(separator) + 1 for line in lines[-TAIL_ROWS:]))
    if most_cells:  # a blank line is as wide as any other, once read
        check_size(body.count(b"\n") * width, most_cells, "cells")
    # One column more, so that a longer row shows instead of being cut.
    sheet = to_sheet(_split(body, separator, width + 1), layout, first + 1, has_comments=b"\n#" in body)
    if encoding is None and not used.startswith("utf"):
        sheet.notes.append(f"The file was read as {used} text. If letters look wrong, give --encoding.")
    return replace(sheet, dots=_DOTS.get(separator, "likely"), text=Text(content, used, given, first, layout.names))


def write_text(frames: Iterable[pl.DataFrame], sink: IO[bytes], separator: str) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, in the header too."""
    for index, frame in enumerate(frames):
        if index == 0:
            header = io.StringIO()
            csv.writer(header, delimiter=separator, lineterminator="\n").writerow(map(_defused_name, frame.columns))
            sink.write(header.getvalue().encode())
        frame = frame.clone()
        for position, column in enumerate(frame.get_columns()):
            if (kind := type(column.dtype)) in (pl.String, pl.Categorical, pl.Enum):
                frame.replace_column(position, _defused(column.cast(pl.String)))
            elif kind is pl.Datetime:
                form = "%Y-%m-%dT%H:%M:%S%.f" + ("%:z" if zone_of(column.dtype) else "")
                frame.replace_column(position, column.dt.to_string(form))
        try:
            frame.write_csv(sink, include_header=False, separator=separator, time_format="%H:%M:%S%.f")
        except pl.exceptions.PolarsError as error:
            raise InputError(f"the answer has a column that CSV cannot hold; ask for Parquet ({error})") from None


def _defused_name(name: str) -> str:
    return "'" + name if _FORMULA.match(name) and not re.match(_NUMBER, name) else name


def _defused(text: pl.Series) -> pl.Series:
    first, last = str(text.min())[:1], str(text.max())[:1]
    if "0" <= first <= last <= "9" or "A" <= first <= last <= "z":  # which spares most columns the search
        return text
    if not (is_formula := text.str.contains(_FORMULA.pattern)).any():
        return text
    return ("'" + text).zip_with(is_formula & ~text.str.contains(_NUMBER), text).alias(text.name)


def _decode(content: bytes, encoding: str | None) -> tuple[bytes, str]:
    """As UTF-8 with one kind of line end, and the encoding that it had."""
    import chardet

    guess = encoding or chardet.detect(_words(content), encoding_era=chardet.EncodingEra.MODERN_WEB)["encoding"]
    try:
        name = codecs.lookup(guess or "utf-8").name
        text = content.decode(name).removeprefix("\ufeff").encode()
    except LookupError:
        raise InputError(f"--encoding: expected a name such as utf-8 or cp1251, found {quote(encoding)}") from None
    except ValueError as error:
        raise UnreadableError(f"the table is not text, or needs another --encoding: {str(error)[:200]}") from None
    if text.count(b"\0", 0, _SAMPLE_BYTES) > min(len(text), _SAMPLE_BYTES) // 20:
        raise UnreadableError("the table is not text, or needs another --encoding")
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text, name


def _words(content: bytes) -> bytes:
    """The distinct words around the first that is not ASCII. Among a table's digits, chardet misjudges most files."""
    if content.isascii():
        return b""
    start = max(next(re.finditer(rb"[\x80-\xff]", content)).start() - 1000, 0)
    stop = content.find(b"\n", start + _SAMPLE_BYTES) + 1 or None
    return b" ".join(dict.fromkeys(re.findall(rb"[^\s\d.,;:-]+", content[start:stop])))


def _separator(lines: list[str]) -> str:
    """CleverCSV is slow, so it is shown the first few cells of the first line, and of two that should be data."""
    from clevercsv import Detector

    filled = [line for line in lines[:_FIRST_LINES] + lines[_FIRST_LINES:][-TAIL_ROWS:] if line.strip(' ,;\t"\n')]
    filled = [line for line in filled if not _REMARK.match(line)] or filled
    inner = max(3 * len(filled) // 4 - 1, 1)
    sample = [match[0] for line in filled[:1] + filled[inner : inner + 2] if (match := _FIRST_CELLS.match(line))]
    dialect = Detector().detect("\n".join(sample), delimiters=_SEPARATORS, method="consistency")
    if dialect is None or dialect.delimiter:
        return str(dialect.delimiter) if dialect else ","
    return ALIGNED if len(sample) > 1 and all(len(line.split()) > 1 for line in sample) else ","


def _head(text: bytes) -> list[str]:
    return [line.decode() for line in islice(io.BytesIO(text), HEAD_ROWS)]


def _layout(lines: list[str], separator: str, known: Collection[str]) -> tuple[Layout, int]:
    """Also gives the line that the data begins on, since a quoted name may take several."""
    reader, starts = csv.reader(lines, delimiter=separator, skipinitialspace=True), [0]

    def rows() -> Iterator[list[str]]:
        for row in reader:
            starts.append(reader.line_num)
            yield row

    try:
        filled = list(islice((line for line in reversed(lines) if line.strip(separator + "\n")), TAIL_ROWS))
        tail = [next(csv.reader([line], delimiter=separator), []) for line in reversed(filled)]
        layout = find_layout(rows(), tail, known)
    except csv.Error as error:
        raise UnreadableError(f"the table is not CSV: {error}") from None
    return layout, starts[layout.first]


def _split(body: bytes, separator: str, width: int) -> pl.DataFrame:
    try:
        return pl.read_csv(
            body,
            has_header=False,
            separator=separator,
            schema=dict.fromkeys(map(str, range(width)), pl.String),
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
            raise_if_empty=False,
        )
    except pl.exceptions.PolarsError as error:
        detail = f"the table is not CSV; look for a stray quote: {str(error).splitlines()[0][:200]}"
        raise UnreadableError(detail) from None
