"""Where the table lies among the rows: below titles, comments and units, and above totals and remarks."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise
from typing import Literal, NamedTuple

import polars as pl

from gapcast.errors import InputError, count_is, counted, quote
from gapcast.tables.dates import DATE_OR_CLOCK
from gapcast.tables.sheet import UNNAMED, Sheet
from gapcast.tables.vocabulary import MISSING_WORDS, PARTS, UNIT, meaning

HEAD_ROWS = 500
"""The header lies within so many rows."""
TAIL_ROWS = 8
"""So many of the last of those show what the columns hold."""

Row = Sequence[str]
Holds = Literal["time", "number"]

_TYPED_COLUMNS, _TYPED_ROWS = 6, 4
_LONGEST_FOOTER = 30
_NUMBER = re.compile(r"[-+−<>(]?[$€£¥₹]? ?-?[.,]?\d[\d.,' \u00a0\u202f]*(e[-+]?\d+)? ?[%$€£)]?", re.IGNORECASE)
_UNIT = re.compile(
    rf"{UNIT}|[(\[].*[)\]]|-|\d+[sdn]|utc|ts|rn|avg|smp|units?|#?yr|mo|dy|hr|mn|[ymdh]{{2,4}}[-/:.].*", re.IGNORECASE
)
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|mean|average)\b", re.IGNORECASE)
_YEAR = re.compile(r"(1[6-9]|2[01])\d\d")


@dataclass(frozen=True)
class Layout:
    names: list[str]
    """Empty for a column without one."""
    first: int
    """The first row of data, from 0."""
    holds: dict[int, Holds]
    notes: list[str]


class _Merit(NamedTuple):
    """How much a row looks like the header. Each field decides only where those before it tie."""

    fits_the_data: bool
    is_no_comment: bool
    is_no_row_of_units: bool
    distinct_names: int
    names_a_time: bool
    has_no_blank_row_below: bool
    place: int
    """Of comments the last is best, and of other rows the first."""


def find_layout(rows: Iterable[Row], tail: Sequence[Row], known: Collection[str]) -> Layout:
    """`rows` are read no further than the data's first. `known` are names that a header of numbers may have."""
    holds = _column_types(tail)
    above: list[Row] = []
    for cells in rows:
        above.append(row := [cell.strip() for cell in cells])
        if _is_data(row, holds):
            break
    else:
        above.append([])
    *above, first_row = above
    data = [first_row, *(row for row in tail[-_TYPED_ROWS:] if _is_data([cell.strip() for cell in row[:50]], holds))]
    if not any(map(any, [*above, first_row])):
        raise InputError("the table is empty", "empty_table")

    top = _header_row(above, data, holds)
    if _names_by_numbers(first_row, None if top is None else above[top], data[1:], known):
        top, above = len(above), [*above, first_row]
    if top is None:
        names = [f"column_{position + 1}" for position in range(max(map(_extent, data)))]
        is_data = (len(row) > max(holds, default=0) and _has_numbers(row, holds) for row in above)
        first = next(compress(range(len(above)), is_data), len(above))
        notes = [f"The table has no header, so its columns are named {quote(names[0])} and so on."]
    else:
        names, notes = list(above[top]), []
        first = _first_of_data(above, top, holds)
        if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
            raise InputError(f"row {top + 1}: two columns are named {quote(repeated[0])}", "duplicate_column")
        if units := sum(map(any, above[top + 1 : first])):
            notes.append(f"{count_is(units, 'row')} skipped below the header, as units or remarks.")
    if titles := sum(map(any, above[: first if top is None else top])):
        notes.insert(0, f"{count_is(titles, 'row')} skipped above the header.")
    return Layout(names, first, holds, notes)


def to_sheet(frame: pl.DataFrame, layout: Layout, first_row: int, has_comments: bool = False) -> Sheet:
    """Names the data's columns, and leaves out its footer."""
    notes = list(layout.notes)
    if footer := _footer_rows(frame, layout.holds):
        notes.append(f"{count_is(footer, 'row')} skipped below the data, as totals or remarks.")
    sheet = Sheet(frame[: frame.height - footer] if footer else frame, first_row, is_text=True, notes=notes)
    if has_comments and 0 in layout.holds:
        is_comment = sheet.frame.to_series().str.contains(r"^#($|[^A-Z])").fill_null(False)
        if is_comment.any():
            notes.append(f"{count_is(int(is_comment.sum()), 'row')} skipped among the data, as comments.")
            sheet = sheet.filter(~is_comment)

    problem = f"expected {counted(len(layout.names), 'cell')} as in the header, found also {{}}"
    columns = []
    for position, column in enumerate(sheet.frame.get_columns()):
        name = layout.names[position] if position < len(layout.names) else None
        if name or (column.null_count() < len(column) and (is_filled := column.str.strip_chars() != "").any()):
            if name is None:
                sheet.refuse(column.alias("past the last"), is_filled, problem.format, "ragged_row")
            columns.append(column.alias(name or UNNAMED.format(position + 1)))
    return Sheet(pl.DataFrame(columns), first_row, True, notes, sheet.kept)


def _holds(cell: str) -> Holds | None:
    if cell.replace(".", "", 1).isdecimal():
        return "number"
    if DATE_OR_CLOCK.match(cell):
        return "time"
    return "number" if _NUMBER.fullmatch(cell) else None


def _column_types(tail: Sequence[Row]) -> dict[int, Holds]:
    """Of the first few columns that hold times or numbers, by their last few cells."""
    types: dict[int, Holds] = {}
    rows = [row for row in reversed(tail) if any(row) and not _is_comment(row)]
    for position in range(max(map(len, rows[:2]), default=0)):
        cells = [cell for row in rows if position < len(row) and (cell := row[position].strip())]
        found = [_holds(cell) for cell in cells[:_TYPED_ROWS] if cell.lower() not in MISSING_WORDS]
        if found.count("time") > found.count("number"):
            types[position] = "time"
        elif found and (found[0] or 2 * found.count("number") >= len(found)):
            types[position] = "number"
        if len(types) == _TYPED_COLUMNS:
            break
    return types


def _cells(row: Row, holds: dict[int, Holds]) -> list[tuple[str, Holds]]:
    """The row's cells in the typed columns, but for those that are missing."""
    cells = ((row[position], kind) for position, kind in holds.items() if position < len(row))
    return [(cell, kind) for cell, kind in cells if cell and cell.lower() not in MISSING_WORDS]


def _is_data(row: Row, holds: dict[int, Holds]) -> bool:
    """It has a time where the table has times. If it has none, the row's first typed cell is a number."""
    cells = _cells(row, holds)
    if "time" in holds.values():
        cells = [each for each in cells if each[1] == "time"] if 2 * len(row) > max(holds) + 1 else []
    return bool(cells) and _holds(cells[0][0]) == cells[0][1] and not _is_comment(row)


def _has_numbers(row: Row, holds: dict[int, Holds]) -> bool:
    return not _is_comment(row) and any(_holds(cell) == kind for cell, kind in _cells(row, holds))


def _is_comment(row: Row) -> bool:
    return bool(row) and row[0].startswith(("#", "```")) and row[0].upper() not in ("#", "#N/A")


def _is_units(row: Row, holds: dict[int, Holds]) -> bool:
    cells = _cells(row, holds)
    others = [cell for cell, _ in cells if not _UNIT.fullmatch(cell)]
    return 2 * len(others) <= len(cells) > 0 and not any(map(meaning, others))


def _extent(row: Row) -> int:
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell.strip()), 0)


def _header_row(above: Sequence[Row], data: Sequence[Row], holds: dict[int, Holds]) -> int | None:
    """The row that fits the data's width and names most columns. Titles are sparser, and units come after it."""
    filled, width = max(map(_extent, data)), max(map(len, data))

    def could_be(row: Row) -> bool:
        has_words = any(_holds(cell) != kind for cell, kind in _cells(row, holds)) or not holds
        is_wide = len(row) >= filled if _is_comment(row) else 2 * sum(map(bool, row)) >= filled
        return any(row) and is_wide and (has_words or (not row[0] and holds.get(0) == "time"))

    def merit(line: int) -> _Merit:
        row = above[line]
        typed = (row[position] for position in holds if position < len(row))
        return _Merit(
            fits_the_data=len(row) >= filled and _extent(row) <= width,
            is_no_comment=not _is_comment(row),
            is_no_row_of_units=line - 1 not in lines or not _is_units(row, holds),
            distinct_names=len({cell for cell in row if cell and not _NUMBER.fullmatch(cell)}),
            names_a_time=any(meaning(name) in (*PARTS, "time") for name in typed),
            has_no_blank_row_below=all(map(any, above[line:])),
            place=line if _is_comment(row) else -line,
        )

    def is_last_word(line: int) -> bool:
        """A comment names the columns only from just above them."""
        return all(_extent(row) <= 1 or _is_units(row, holds) for row in above[line + 1 : line + 5])

    lines = [line for line, row in enumerate(above) if could_be(row) and (not _is_comment(row) or is_last_word(line))]
    return max(lines, key=merit) if len(lines) > 1 else next(iter(lines), None)


def _names_by_numbers(row: Row, header: Row | None, below: Sequence[Row], known: Collection[str]) -> bool:
    """Whether what looks like the first row of data is a header of years, positions or sensors' numbers."""
    if header is not None and not _YEAR.search("".join(row[-3:])):
        return False
    numbers = [cell for cell in row if _holds(cell)]
    if not numbers or not all(map(str.isdecimal, numbers)) or len(set(numbers)) < len(numbers):
        return False
    steps = {int(later) - int(earlier) for earlier, later in pairwise(numbers)}
    has_words = len(numbers) < sum(map(bool, row))
    if all(map(_YEAR.fullmatch, numbers)) and len(numbers) + has_words > 2:
        is_named = header is not None and len(set(filter(None, header))) >= len(numbers) + has_words
        return not is_named and (steps <= set(range(1, 11)) or steps <= set(range(-10, 0)))
    if header is not None:
        return False

    cells = [cell.strip() for each in below if list(each) != list(row) for cell in each if _holds(cell.strip())]
    has_fractions = 2 * sum(not cell.lstrip("-").isdecimal() for cell in cells) > len(cells)
    longest = max((len(re.split("[.,]", cell.lstrip("-"))[0]) for cell in cells), default=99)
    indexes = [int(each[0]) for each in below if each[0].isdecimal()]
    has_index = len(indexes) > 1 and all(later == earlier + 1 for earlier, later in pairwise(indexes))
    is_counting = steps == {1} and (numbers[0] == "0" or (numbers[0] == "1" and has_words))

    are_known = set(numbers) <= set(known)
    is_a_saved_pandas_series = list(row) == ["", "0"] and has_index
    are_positions = is_counting and (has_fractions or not row[0] or len(numbers) > 3)
    are_longer_than_readings = has_fractions and min(map(len, numbers)) > longest + 1
    return are_known or is_a_saved_pandas_series or are_positions or are_longer_than_readings


def _first_of_data(above: Sequence[Row], top: int, holds: dict[int, Holds]) -> int:
    """Without times, a row of words may be a step whose readings are wrong, so it has to look like units."""
    for line in range(top + 1, len(above)):
        row = above[line]
        is_blank = not any(row) and len(row) <= 1 < len(above[top])
        is_extra = ("time" in holds.values() or _is_units(row, holds)) and not _has_numbers(row, holds)
        if not (is_blank or _is_comment(row) or is_extra):
            return line
    return len(above)


def _footer_rows(frame: pl.DataFrame, holds: dict[int, Holds]) -> int:
    """Totals and remarks after the last row of data."""
    footer = 0
    for back in range(1, min(frame.height, _LONGEST_FOOTER)):
        row = [(cell or "").strip() for cell in frame.row(-back)]
        if not any(row):
            continue
        position, first = next((position, cell) for position, cell in enumerate(row) if cell)
        is_dated = "time" in holds.values() and _is_data(row, holds)
        is_total = _TOTAL.match(first) and not is_dated and _has_numbers(row, holds)
        is_total = is_total and (frame[:, position].str.strip_chars() == first).sum() == 1
        is_alone = _extent(row) == 1 and not _holds(first)
        is_remark = is_alone and (first.count(" ") > 1 or (holds.get(0) == "time" and not first[0].isdigit()))
        if not (is_total or _is_comment(row) or (is_remark and (0 in holds or ":" in first))):
            break
        footer = back
    return footer
