"""From a JSON body to a query, with each mistake named by its place."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, TypeVar

import numpy as np
import orjson
from pydantic import ValidationError

from gapcast.bundle.card import Card
from gapcast.bundle.signature import Task
from gapcast.errors import InputError, TooLargeError, UnreadableError, counted, explain, quote
from gapcast.inference.query import Query
from gapcast.series.arrays import Floats, Ints
from gapcast.series.clock_changes import with_clock_changes
from gapcast.series.grid import Grid
from gapcast.series.gridding import EACH, CellLimit, Readings, put_on_grid
from gapcast.series.known import by_step, read_entries
from gapcast.series.series import LARGEST_READING, Series
from gapcast.series.stamps import Stamps, parse_stamps
from gapcast.service.json_pieces import ITEMS_A_CALL
from gapcast.service.schemas import JsonRequest, SeriesIn
from gapcast.service.sizing import check_json, check_names

Read = TypeVar("Read")

_NUMBERS = {int, float, bool, type(None)}
_IN_RANGE = f"a number below {LARGEST_READING}"
_FLAGS = {int, bool, float}


def parse_request(body: bytes) -> JsonRequest:
    check_json(body)
    try:
        return JsonRequest.model_validate(orjson.loads(body))
    except orjson.JSONDecodeError as error:
        hint = "; write null for a missing value" if b"NaN" in body else ""
        raise UnreadableError(f"the body is not JSON: {error}{hint}", "invalid_json") from None
    except ValidationError as error:
        raise explain(error) from None


def to_query(request: JsonRequest, task: Task, card: Card, most_cells: int) -> tuple[Query, set[int]]:
    """Also gives the channels that were sent as true and false."""
    check_names(request.channels or [], "channels")
    check_names((name for each in request.series for name in (each.id, *(each.known or ()))), "an id or a known input")
    check_names([*request.kinds, *request.all_bounds], "a channel's name")
    first = next((each for each in request.series if each.values), request.series[0])
    row = next(iter(first.values), None)
    width = len(request.channels or card.channels) or max(len(row) if type(row) is list else 1, 1)
    for each in request.series if first.values else []:
        if not each.values and not each.timestamps:  # it stands as one empty step, and so gets an error of its own
            each.values, each.mask, each.known = [[None] * width], None, None
            each.timestamps = first.timestamps and first.timestamps[:1]
    flags: set[int] = set()
    readings = _of_each(request, lambda series, place: _readings(series, place, width, flags))
    if flags:
        _of_each(request, lambda series, place: _require_flags(series, place, width, flags))
        names = card.names_for(request.channels, width)
        request = request.model_copy(update={"kinds": {names[each]: "state" for each in flags} | request.kinds})
    stamps = _of_each(request, _stamps)
    ids, now = [series.id for series in request.series], request.now if task == "forecast" else None
    if not any(stamps) and now in (None, EACH):
        plain = _with_known(request, list(map(Series, readings, ids)), [None] * len(ids), task, most_cells)
        step = None if request.freq is None or not _has_duration(request) else Grid.parse(request.freq)
        return Query(task, plain, request.channels, request, step=step), flags

    every = np.concatenate(readings)
    rows = Readings(ids, stamps, list(map(len, readings)), lambda channel: every[:, channel], width)
    limit = CellLimit(most_cells, len(card.channels) or width)
    combine = request.combine or card.table.get("combine", "mean")
    end = EACH if now is None else now
    gridded = put_on_grid(rows, request.freq, card.grid, end, limit, combine=combine, own_steps=True, apart=True)
    placed = _with_known(request, gridded.series, [each.steps for each in gridded.placements], task, most_cells)
    return Query(task, placed, request.channels, request, gridded.notes), flags


def _has_duration(request: JsonRequest) -> bool:
    return isinstance(request.horizon, str) or isinstance(request.max_gap, str)


def _of_each(request: JsonRequest, read: Callable[[SeriesIn, str], Read]) -> list[Read]:
    """`read` is given each series and its place. Its errors also get the series' id."""
    found = []
    for index, series in enumerate(request.series):
        try:
            found.append(read(series, f"series[{index}]"))
        except InputError as error:
            whose = f", in series {quote(series.id)}" if type(series.id) in (str, int) else ""
            raise InputError(error.detail + whose, error.code) from None
    return found


def _with_known(
    request: JsonRequest, series: list[Series], steps: Sequence[Ints | None], task: Task, most_cells: int
) -> list[Series]:
    """`steps` has each row's, unless the rows are consecutive steps."""
    cells = 0
    for index, (sent, own, placed) in enumerate(zip(request.series, series, steps, strict=True)):
        known, count = {}, len(sent.values)
        for name, entries in ({} if own.refusal else sent.known or {}).items():
            place = f"series[{index}].known[{quote(name)}]"
            if len(entries) < count or task != "forecast":
                _require_steps(entries, place, count)
            rows = read_entries(entries, place)
            if (cells := cells + max(len(rows), len(own)) * rows.shape[1]) > most_cells:
                raise TooLargeError(
                    f"the known inputs have more than the limit of {most_cells:,} cells", "too_many_cells"
                )
            known[name] = rows if placed is None else np.vstack([by_step(rows[:count], placed, len(own)), rows[count:]])
        if known:
            series[index] = replace(own, known=known)
    return series


def _readings(series: SeriesIn, place: str, width: int, flags: set[int]) -> Floats:
    if type(series.id) not in (str, int, type(None)):
        raise InputError(f"{place}.id: expected a string or an integer, found {quote(series.id)}")
    values = _cells(series.values, f"{place}.values", width, _NUMBERS, "a number or null", flags)
    if series.mask is not None:
        _require_steps(series.mask, f"{place}.mask", len(values))
        mask = _cells(series.mask, f"{place}.mask", width, _FLAGS, "0 or 1", set())
        _refuse_cell((mask != 0) & (mask != 1), mask, series.mask, f"{place}.mask", "0 or 1")
        values[mask == 0] = np.nan
    _refuse_cell(np.abs(values) >= LARGEST_READING, values, series.values, f"{place}.values", _IN_RANGE)
    return values


def _cells(rows: list[Any], place: str, width: int, allowed: set[type], wanted: str, flags: set[int]) -> Floats:
    """Checks types and lengths at C speed, and looks for the culprit only once there is one.

    Adds the channels that hold true or false to `flags`.
    """
    if not rows:
        raise InputError(f"{place}: expected at least one step, found none", "shape_mismatch")
    is_flat = type(rows[0]) is not list
    if is_flat and width != 1:
        detail = f"{place}: expected steps × {width} channels, found a flat list; name its one channel in `channels`"
        raise InputError(detail, "shape_mismatch")
    if not is_flat and (set(map(type, rows)) != {list} or set(map(len, rows)) != {width}):
        step, row = next((step, row) for step, row in enumerate(rows) if type(row) is not list or len(row) != width)
        found = len(row) if type(row) is list else quote(row)
        raise InputError(f"{place}[{step}]: expected {counted(width, 'channel')}, found {found}", "shape_mismatch")
    numbers = np.empty(len(rows) * width)
    size = 1 + ITEMS_A_CALL // width  # no call lets go of the interpreter's lock
    for start in range(0, len(rows), size):
        cells = rows[start : start + size] if is_flat else list(chain.from_iterable(rows[start : start + size]))
        if not (types := set(map(type, cells))) <= allowed:
            index = next(index for index, cell in enumerate(cells) if type(cell) not in allowed)
            at = _index(start * width + index, width, is_flat)
            raise InputError(f"{place}{at}: expected {wanted}, found {quote(cells[index])}", "bad_number")
        if bool in types:
            flags.update(channel for channel in range(width) if bool in map(type, cells[channel::width]))
        numbers[start * width : start * width + len(cells)] = np.fromiter(cells, float, len(cells))
    return numbers.reshape(-1, width)


def _require_flags(series: SeriesIn, place: str, width: int, flags: set[int]) -> None:
    """A channel holds numbers, or true and false, and never both."""
    is_flat = type(series.values[0]) is not list
    for index, cell in enumerate(series.values if is_flat else chain.from_iterable(series.values)):
        if index % width in flags and type(cell) in (int, float):
            detail = f"expected true, false or null, as elsewhere in this channel, found {quote(cell)}"
            raise InputError(f"{place}.values{_index(index, width, is_flat)}: {detail}", "bad_number")


def _refuse_cell(wrong: Any, cells: Floats, rows: list[Any], place: str, wanted: str) -> None:
    if wrong.any():
        index = int(wrong.argmax())
        at = _index(index, cells.shape[1], type(rows[0]) is not list)
        raise InputError(f"{place}{at}: expected {wanted}, found {cells.flat[index]:g}", "bad_number")


def _index(index: int, width: int, is_flat: bool) -> str:
    return f"[{index}]" if is_flat else f"[{index // width}][{index % width}]"


def _stamps(series: SeriesIn, place: str) -> Stamps | None:
    if series.timestamps is None:
        return None
    _require_steps(series.timestamps, f"{place}.timestamps", len(series.values))
    return with_clock_changes(parse_stamps(series.timestamps, place + ".timestamps[{}]"))


def _require_steps(items: list[Any], place: str, steps: int) -> None:
    if len(items) != steps:
        raise InputError(
            f"{place}: expected {counted(steps, 'step')} as in values, found {len(items)}", "shape_mismatch"
        )
