"""Tables in which time runs across the columns, turned so that it runs down the rows."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from gapcast.errors import InputError, counted, listing
from gapcast.series.names import Names, unused_name
from gapcast.tables.dates import DATE
from gapcast.tables.numbers import NumberReader
from gapcast.tables.options import TableOptions
from gapcast.tables.roles import Trained
from gapcast.tables.sheet import Sheet, Turned, as_text, is_blank
from gapcast.tables.time_columns import date_columns
from gapcast.tables.vocabulary import MISSING_WORDS, MONTHS, meaning

Labels = dict[str, int] | dict[str, str]
"""The time that each column stands for."""

_YEAR = re.compile(r"(?:[xy]|yr|fy)?((?:1[6-9]|2[01])\d\d)(?: \[\w+\])?", re.IGNORECASE)
_MONTH_ENDS = ["uary", "ruary", "ch", "il", "", "e", "y", "ust", "tember", "ober", "ember", "ember"]
_WITHIN_A_YEAR = {
    "month": {name + end: number + 1 for number, name in enumerate(MONTHS) for end in ("", _MONTH_ENDS[number])}
    | {"sept": 9},
    "quarter": {f"q{number}": number for number in range(1, 5)},
}


def turn(sheet: Sheet, options: TableOptions, trained: Trained) -> tuple[Sheet, TableOptions]:
    """A row for each cell under a time, and the options that read those rows. Other tables come back as they are."""
    frame = sheet.frame
    if options.across is False or (options.across is None and options.time == []):
        return sheet, options
    part, labels = _time_labels(frame.columns)
    others = [name for name in frame.columns if name not in labels]
    year = next((name for name in others if meaning(name) == "year"), None) if part in _WITHIN_A_YEAR else None
    if options.across is None:
        is_channel = any(map(Names(labels).find, [*trained.channels, *(options.channels or [])]))
        is_plain = len(labels) >= 3 and (year or part != "quarter")  # Q1 to Q4 may be questions
        if not is_plain or is_channel or options.time or _has_time(frame, [each for each in others if each != year]):
            return sheet, options
    elif not labels:
        raise InputError(f"--across: expected years, months or dates in the header, found {listing(others)}")
    if part in _WITHIN_A_YEAR and options.time:
        year = sheet.find(options.time[0], "--time")

    sheet = sheet.filter(~frame.select(pl.all_horizontal(map(is_blank, frame))).to_series())
    frame, numbers = sheet.frame, NumberReader(sheet, options)
    named = Names(filter(None, [options.id, options.variable, options.label, *(options.static or [])]))
    id = options.id if options.id is not None or options.variable else _id_column(sheet, others, year, numbers)
    kept = [name for name in others if name in (id, year) or named.find(name) or not numbers.is_numeric(name)]
    time, value = unused_name(part, kept), unused_name("value", kept)

    if options.id and not (options.variable or options.combine):
        ids = frame[sheet.find(options.id, "--id")]
        is_again = ~frame.select(pl.struct(ids.name, *filter(None, [year])).is_first_distinct()).to_series()
        problem = "{} has a row already; give --variable for the column that tells them apart, or --combine"
        sheet.refuse(ids, is_again, problem.format, "duplicate_id")

    turned, origin = _a_row_for_each_cell(sheet, kept, labels, time, value)
    if id is None and not (year or options.variable) and frame.height > 1:
        id = unused_name("row", kept)
        turned.insert_column(0, pl.Series(id, origin.rows + 1))
    notes = [*sheet.notes, f"Time runs across {counted(len(labels), 'column')}, so each cell became a row."]
    if left_out := [name for name in others if name not in kept]:
        notes.append(f"These columns stand for no time, so they were left out: {listing(left_out)}.")
    times = [*filter(None, [year]), time]
    sheet = _without_unread_end(replace(sheet, frame=turned, notes=notes, kept=None, turned=origin), times, value)
    roles = {"time": times, "id": id} | ({"value": value} if options.variable else {})
    return sheet, options.model_copy(update=roles)


def _a_row_for_each_cell(
    sheet: Sheet, kept: list[str], labels: Labels, time: str, value: str
) -> tuple[pl.DataFrame, Turned]:
    frame, cells = sheet.frame, sheet.frame.select(list(labels))
    if len(set(cells.dtypes)) > 1:
        cells = cells.cast(pl.Float64 if all(kind.is_numeric() for kind in cells.dtypes) else pl.String)
    rows, columns = np.divmod(np.arange(frame.height * len(labels)), len(labels))
    times = pl.Series(time, list(labels.values())).gather(columns)
    values = pl.concat(cells.get_columns()).gather(columns * frame.height + rows).alias(value)
    origin = Turned(rows if sheet.kept is None else sheet.kept.to_numpy()[rows], columns, list(labels), value)
    return pl.DataFrame([*(frame[name].gather(rows) for name in kept), times, values]), origin


def _time_labels(names: list[str]) -> tuple[str, Labels]:
    """What most of the header's times are, and the time that each of those columns stands for."""
    found: dict[str, Labels] = {
        "year": {name: int(match[1]) for name in names if (match := _YEAR.fullmatch(name))},
        "time": {name: name for name in names if DATE.match(name)},
    }
    for part, numbers in _WITHIN_A_YEAR.items():
        found[part] = {name: numbers[name.lower()] for name in names if name.lower() in numbers}
    return max(found.items(), key=lambda each: len(each[1]))


def _has_time(frame: pl.DataFrame, names: list[str]) -> bool:
    """A date that is the same on every row, such as that of the export, does not count."""
    columns = [frame[name] for name in names]
    times = date_columns(columns) + [each for each in columns if meaning(each.name) in ("year", "date", "time")]
    return any(each.n_unique() > 1 or len(each) == 1 for each in times)


def _id_column(sheet: Sheet, names: list[str], year: str | None, numbers: NumberReader) -> str | None:
    """The first column of names or codes that tells the rows apart, unless their years do."""
    keys = [] if year is None else [sheet.frame[year]]
    if keys and keys[0].is_unique().all():
        return None
    for name in names:
        if name != year and (not numbers.is_numeric(name) or meaning(name) in ("entity", "code")):
            ids = as_text(sheet.frame[name])
            if not ids.has_nulls() and pl.DataFrame([*keys, ids]).is_unique().all():
                return name
    return None


def _without_unread_end(sheet: Sheet, time: list[str], value: str) -> Sheet:
    """The rest of this year's months, or next year's column, is only room that has been left."""
    if sheet.frame.schema[time[-1]] == pl.String:
        return sheet
    parts = [as_text(sheet.frame[name]).cast(pl.Int64, strict=False) for name in time]
    order = parts[0] if len(parts) == 1 else parts[0] * 12 + parts[1]
    is_read = ~as_text(sheet.frame[value]).str.to_lowercase().is_in(MISSING_WORDS).fill_null(True)
    last = order.filter(is_read).max()
    return sheet if last is None else sheet.filter((order <= last).fill_null(True))
