"""From an answer to a JSON body."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import orjson

from gapcast.inference.query import Answer, Classified, Filled, Future, SeriesAnswer
from gapcast.series.arrays import Floats, Ints
from gapcast.series.series import Series
from gapcast.series.stamps import spell_stamps

_CELLS_A_CALL = 20_000
# NaN is written as null, which is wanted: the predictor has refused any NaN that is not a gap.
_dump = partial(orjson.dumps, option=orjson.OPT_SERIALIZE_NUMPY)


def encode_answer(answer: Answer, classes: Sequence[str], flat: Sequence[bool]) -> bytes:
    """`flat` marks the series that were sent as a flat list."""
    body: dict[str, Any] = {"model": answer.model, "version": answer.version, "channels": answer.channels}
    if timeline := next(filter(None, (each.series.timeline for each in answer.series)), None):
        body["freq"] = timeline.grid.freq
    body["series"] = _in_pieces(
        [_series(each, classes, is_flat) for each, is_flat in zip(answer.series, flat, strict=True)], 8
    )
    body["notes"] = answer.notes
    return _dump(body)


def encode_series(channels: list[str], series: Sequence[Series], notes: list[str]) -> bytes:
    """As a request would hold them, with the notes on how they were read."""
    timeline = series[0].timeline
    items = [
        {"id": each.id, "values": _in_pieces(each.values, 1 + _CELLS_A_CALL // len(channels))}
        | ({"timestamps": _stamps(each, np.arange(len(each)))} if timeline else {})
        for each in series
    ]
    return _dump(
        {"channels": channels, "series": items, "notes": notes} | ({"freq": timeline.grid.freq} if timeline else {})
    )


def _in_pieces(items: Any, size: int) -> Any:
    """A long list, written `size` items at a time. orjson holds the interpreter's lock for as long as a call lasts."""
    if len(items) <= size:
        return items
    pieces = (memoryview(_dump(items[start : start + size]))[1:-1] for start in range(0, len(items), size))
    return orjson.Fragment(b"[%b]" % b",".join(pieces))


def _series(answer: SeriesAnswer, classes: Sequence[str], is_flat: bool) -> dict[str, Any]:
    series = answer.series
    results = None
    if answer.classified:
        results = _classes(answer.classified, series, classes)
    if answer.future:
        results = _cells(answer.future, series, len(series), is_flat)
    if answer.filled:
        imputation = _cells(answer.filled, series, 0, is_flat)
        results = {**results, "imputation": imputation} if results else imputation
    return {
        "id": series.id,
        **(results or {"error": {"code": "no_observations", "detail": "the series has no observed cell"}}),
    }


def _cells(fields: Filled | Future, series: Series, first: int, is_flat: bool) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    if series.timeline:
        cells["timestamps"] = _stamps(series, first + np.arange(len(fields.values)))
    for name, array in vars(fields).items():
        if array is not None:
            rows = array.view(np.uint8) if name == "mask" else array
            cells[name] = _in_pieces(
                np.ascontiguousarray(rows[:, 0] if is_flat else rows), 1 + _CELLS_A_CALL // array.shape[1]
            )
    return cells


def _classes(classified: Classified, series: Series, classes: Sequence[str]) -> dict[str, Any]:
    def named(probabilities: Floats) -> dict[str, float]:
        return dict(zip(classes, probabilities.tolist(), strict=True))

    rows = [{"label": classes[each.argmax()], "probabilities": named(each)} for each in classified.probabilities]
    if len(rows) == 1:
        return rows[0]
    spans = zip(_stamps(series, classified.starts), _stamps(series, classified.ends), rows, strict=True)
    windows = [{"start": start, "end": end, **row} for start, end, row in spans]
    return {**rows[-1], "windows": windows, "peak": named(classified.probabilities.max(axis=0))}


def _stamps(series: Series, steps: Ints) -> Any:
    return spell_stamps(series.timeline.stamps(steps)) if series.timeline else steps.tolist()
