"""From an answer to a JSON body."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson

from gapcast.data.arrays import Floats, Ints
from gapcast.data.series import Series
from gapcast.data.stamps import spell_stamps
from gapcast.inference.query import Answer, Classified, Filled, Future, SeriesAnswer


def encode_answer(answer: Answer, classes: Sequence[str], flat: Sequence[bool]) -> bytes:
    """`flat` marks the series that were sent as a flat list."""
    body: dict[str, Any] = {"model": answer.model, "version": answer.version, "channels": answer.channels}
    if timeline := next(filter(None, (each.series.timeline for each in answer.series)), None):
        body["freq"] = timeline.grid.freq
    body["series"] = [_series(each, classes, is_flat) for each, is_flat in zip(answer.series, flat, strict=True)]
    body["notes"] = answer.notes
    # orjson writes NaN as null, which is wanted: the predictor has refused any NaN that is not a gap.
    return orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY)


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
            cells[name] = np.ascontiguousarray(array[:, 0] if is_flat else array, np.uint8 if name == "mask" else None)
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
