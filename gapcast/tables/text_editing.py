"""Changing cells and adding rows in a text file, so that every other line is kept to the byte."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from gapcast.tables.sheet import ALIGNED, UNNAMED, Text

Cells = Mapping[str, str | None]

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_LINE_END = "\r\n"


class TextEditor:
    """Rows are numbered from the first of the data."""

    def __init__(self, text: Text) -> None:
        lines = _LINE.findall(text.content.decode(text.encoding))
        self._text, self._head, self._rows = text, "".join(lines[: text.first_line]), _rows(lines[text.first_line :])
        self._ending = lines[0][len(lines[0].rstrip(_LINE_END)) :] or "\n"
        self._places = {name or UNNAMED.format(place + 1): place for place, name in enumerate(text.names)}
        self._added: dict[int, list[str]] = defaultdict(list)

    def change(self, row: int, cells: Cells) -> None:
        line = self._rows[row].rstrip(_LINE_END)
        self._rows[row] = self._edited(line, cells) + self._rows[row][len(line) :]

    def add(self, cells: Cells, *, after: int, like: int) -> None:
        """A new row that is quoted and spaced as another is. After -1 is before the first."""
        self._added[after].append(self._edited(self._rows[like].rstrip(_LINE_END), cells) + self._ending)

    def content(self) -> bytes:
        parts = []
        for row, line in enumerate([self._head, *self._rows], -1):
            added = self._added.get(row, [])
            is_unended = line and line[-1] not in _LINE_END
            parts += [line, self._ending if added and is_unended else "", *added]
        if self._text.encoding == "utf-16" and self._text.content.startswith(b"\xfe\xff"):
            return "".join(["\ufeff", *parts]).encode("utf-16-be")  # Python would write the machine's byte order
        return "".join(parts).encode(self._text.encoding)

    def _edited(self, line: str, cells: Cells) -> str:
        """A cell keeps its quotes, and the blanks before it."""
        separator, is_aligned = re.escape(self._text.separator), self._text.separator == ALIGNED
        fields = re.findall(r" *\S+" if is_aligned else rf'(?:^|(?<={separator}))(?:"[^"]*"|[^{separator}])*', line)
        for name, given in cells.items():
            place, cell = self._places[name], (given or "").strip()
            if is_aligned and not cell:  # an empty one would shift those after it
                cell = "NA"
            fields += [""] * (place + 1 - len(fields))
            old = fields[place]
            indent = old[: len(old) - len(old.lstrip(" "))]
            if is_aligned and place > 0 and not indent:
                indent = " "
            is_quoted = old.strip().startswith('"') and old.strip('" ').lower() != "nan"
            if is_quoted or re.search(rf'["\r\n{separator}]', cell):
                cell = '"' + cell.replace('"', '""') + '"'
            fields[place] = indent + cell if cell else ""
        return ("" if is_aligned else self._text.separator).join(fields)


def _rows(lines: Sequence[str]) -> list[str]:
    """A quoted cell may hold line breaks."""
    rows, is_open = list[str](), False
    for line in lines:
        if is_open:
            rows[-1] += line
        else:
            rows.append(line)
        is_open ^= line.count('"') % 2 == 1
    return rows
