"""From an answer to a JSON body."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from gapcast.inference.query import LIKE_READINGS, Answer, Classified, Filled, Future, SeriesAnswer
from gapcast.series.arrays import Floats
from gapcast.series.series import Series

_CELLS_A_CALL = 20_000
# NaN is written as null, which is wanted: the predictor has refused any NaN that is not a gap.
_dump = partial(orjson.dumps, option=orjson.OPT_SERIALIZE_NUMPY)


class Shapes(NamedTuple):
    """How the values were sent, which is how they go back."""

    flat: Sequence[bool]
    """The series that were a flat list."""
    flags: Collection[int]
    """The channels that were true and false."""
    quantiles: Sequence[float] = ()


def encode_answer(answer: Answer, classes: Sequence[str], shapes: Shapes) -> bytes:
    body: dict[str, Any] = {"model": answer.model, "version": answer.version, "channels": answer.channels}
    items = [
        _series(each, answer.channels, classes, is_flat, shapes)
        for each, is_flat in zip(answer.series, shapes.flat, strict=True)
    ]
    _add_steps(body, items, [each.series for each in answer.series])
    body["series"] = _in_pieces(items, 8)
    body["notes"] = answer.notes
    return _dump(body)


def encode_series(channels: list[str], series: Sequence[Series], notes: list[str]) -> bytes:
    """As a request would hold them, with the notes on how they were read."""
    timeline = series[0].timeline
    items = [
        {"id": each.id, "values": _in_pieces(each.values, 1 + _CELLS_A_CALL // len(channels))}
        | ({"timestamps": each.spelled(np.arange(len(each)))} if timeline else {})
        for each in series
    ]
    body = {"channels": channels, "series": items, "notes": notes}
    _add_steps(body, items, series)
    return _dump(body)


def _add_steps(body: dict[str, Any], items: list[dict[str, Any]], series: Sequence[Series]) -> None:
    """The step that the series share, or else each one's own."""
    grids = [(item, each.timeline.grid) for item, each in zip(items, series, strict=True) if each.timeline]
    if len({(grid.line, grid.step) for _, grid in grids}) == 1:
        grids = [(body, grids[0][1])]
    for place, grid in grids:
        place["freq"] = grid.freq


def _in_pieces(items: Any, size: int) -> Any:
    """A long list, written `size` items at a time. orjson holds the interpreter's lock for as long as a call lasts."""
    if len(items) <= size:
        return items
    pieces = (memoryview(_dump(items[start : start + size]))[1:-1] for start in range(0, len(items), size))
    return orjson.Fragment(b"[%b]" % b",".join(pieces))


def _series(
    answer: SeriesAnswer, channels: list[str], classes: Sequence[str], is_flat: bool, shapes: Shapes
) -> dict[str, Any]:
    series, traits = answer.series, answer.traits
    if traits is None:
        return {"id": series.id, "error": {"code": "no_observations", "detail": "the series has no observed cell"}}
    flags = [channel for channel in shapes.flags if traits.kinds[channel] == "state"]
    results = _classes(answer.classified, series, classes) if answer.classified else {}
    if answer.future:
        results = _cells(answer.future, series, len(series), is_flat, flags, shapes.quantiles)
    if answer.filled:
        imputation = _cells(answer.filled, series, 0, is_flat, flags, shapes.quantiles)
        if answer.filled.fault is not None:
            imputation["faults"] = answer.filled.faults(series, channels)
        results = {**results, "imputation": imputation} if results else imputation
    if answer.filled or answer.future:
        results["kinds"] = dict(zip(channels, traits.kinds, strict=True))
        # orjson writes an infinite bound as null.
        results["bounds"] = dict(
            zip(channels, zip(traits.floor[0].tolist(), traits.ceiling[0].tolist(), strict=True), strict=True)
        )
    return {"id": series.id, **results}


def _cells(
    fields: Filled | Future, series: Series, first: int, is_flat: bool, flags: list[int], quantiles: Sequence[float]
) -> dict[str, Any]:
    def written(name: str, array: NDArray[Any]) -> Any:
        rows: NDArray[Any] = array.view(np.uint8) if name == "mask" else array
        if flags and name in LIKE_READINGS:
            rows = _with_flags(rows, flags)
        rows = np.ascontiguousarray(rows[:, 0] if is_flat else rows)
        return _in_pieces(rows.tolist() if rows.dtype == object else rows, 1 + _CELLS_A_CALL // array.shape[1])

    cells: dict[str, Any] = {}
    if series.timeline:
        cells["timestamps"] = series.spelled(first + np.arange(len(fields.values)))
    for name, array in vars(fields).items():
        if array is not None and name == "quantiles":
            cells[name] = {str(each): written(name, array[..., index]) for index, each in enumerate(quantiles)}
        elif array is not None and name != "fault":
            cells[name] = written(name, array)
    return cells


def _with_flags(values: Floats, flags: list[int]) -> Any:
    cells, states = values.astype(object), values[:, flags]
    cells[:, flags] = np.where(np.isnan(states), cells[:, flags], (states >= 0.5).astype(object))
    return cells


def _classes(classified: Classified, series: Series, classes: Sequence[str]) -> dict[str, Any]:
    def named(probabilities: Floats) -> dict[str, float]:
        return dict(zip(classes, probabilities.tolist(), strict=True))

    rows = [{"label": classes[each.argmax()], "probabilities": named(each)} for each in classified.probabilities]
    if len(rows) == 1:
        return rows[0]
    spans = zip(series.spelled(classified.starts), series.spelled(classified.ends), rows, strict=True)
    windows = [{"start": start, "end": end, **row} for start, end, row in spans]
    return {**rows[-1], "windows": windows, "peak": named(classified.probabilities.max(axis=0))}
