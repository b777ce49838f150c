"""From an answer to a JSON body."""

import math
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from gapcast.inference.answers import LIKE_READINGS, Answer, Classified, Filled, Future, SeriesAnswer
from gapcast.inference.options import FIELDS, Options
from gapcast.series.arrays import Floats
from gapcast.series.series import Series
from gapcast.series.stamps import spell_stamps

_CELLS_A_CALL = 20_000
_ORDER = {
    Filled: ("values", "mask", "uncertainty", "lower", "upper", "anomaly", "mean"),
    Future: ("values", "lower", "upper", "existence", "mean"),
}
# NaN is written as null, which is wanted: the predictor has refused any NaN that is not a gap.
_dump = partial(orjson.dumps, option=orjson.OPT_SERIALIZE_NUMPY)


class Shapes(NamedTuple):
    """How the values were sent, which is how they go back."""

    flat: Sequence[bool]
    """The series that were a flat list."""
    flags: Collection[int]
    """The channels that were true and false."""


def encode_answer(answer: Answer, options: Options, classes: Sequence[str], shapes: Shapes) -> bytes:
    body: dict[str, Any] = {"model": answer.model, "version": answer.version, "channels": answer.channels}
    writer = _Writer(answer.channels, options, classes, shapes.flags)
    items = [writer.series(each, is_flat) for each, is_flat in zip(answer.series, shapes.flat, strict=True)]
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
    grids = [
        (item, each.timeline.grid)
        for item, each in zip(items, series, strict=True)
        if each.timeline and not each.refusal
    ]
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


class _Writer:
    def __init__(self, channels: list[str], options: Options, classes: Sequence[str], flags: Collection[int]) -> None:
        self._channels, self._options, self._classes, self._flags = channels, options, classes, flags
        self._wanted = {name for names in FIELDS.values() for name in names if options.wants(name)}

    def series(self, answer: SeriesAnswer, is_flat: bool) -> dict[str, Any]:
        series, traits = answer.series, answer.traits
        if error := answer.error:
            return {"id": series.id, "error": {"code": error.code, "detail": error.detail}}
        assert traits
        shaped = partial(_shaped, is_flat=is_flat)
        flags = [channel for channel in self._flags if traits.kinds[channel] == "state"]
        results = self._classified(answer.classified, series) if answer.classified else {}
        if answer.future:
            results = self._cells(answer.future, series, shaped, flags, self._wanted)
        if answer.filled and (answer.classified or answer.future):
            results["imputation"] = self._cells(answer.filled, series, shaped, flags, FIELDS["impute"])
        elif answer.filled:
            results = self._cells(answer.filled, series, shaped, flags, self._wanted)
        if (answer.filled or answer.future) and "kinds" in self._wanted:
            results["kinds"] = dict(zip(self._channels, traits.kinds, strict=True))
        if (answer.filled or answer.future) and "bounds" in self._wanted:  # orjson writes an infinite one as null
            pairs = zip(traits.floor[0].tolist(), traits.ceiling[0].tolist(), strict=True)
            results["bounds"] = dict(zip(self._channels, pairs, strict=True))
        return {"id": series.id, **results}

    def _cells(
        self,
        said: Filled | Future,
        series: Series,
        shaped: Callable[..., Any],
        flags: list[int],
        wanted: Collection[str],
    ) -> dict[str, Any]:
        cells: dict[str, Any] = {}
        if series.timeline:
            cells["timestamps"] = series.spelled(len(series) * isinstance(said, Future) + np.arange(len(said.values)))
        for name in _ORDER[type(said)]:
            if name in wanted and (array := getattr(said, name)) is not None:
                cells[name] = shaped(array, flags if name in LIKE_READINGS else [])
        if said.quantiles is not None:
            asked = enumerate(self._options.quantiles or [])
            cells["quantiles"] = {str(each): shaped(said.quantiles[..., index], flags) for index, each in asked}
        if isinstance(said, Filled) and said.fault is not None and "faults" in wanted:
            cells["faults"] = said.faults(series, self._channels)
        if isinstance(said, Future) and said.silent is not None and "silent" in wanted:
            cells["silent"] = said.silent.tolist()
        if said.samples is not None:
            draws = np.moveaxis(said.samples, -1, 0)
            size = _CELLS_A_CALL // said.values.size
            cells["samples"] = _in_pieces([shaped(each, flags) for each in np.ascontiguousarray(draws)], 1 + size)
        if totals := said.totals:
            sums = {name: shaped(getattr(totals, name), []) for name in ("values", "lower", "upper")}
            cells["totals"] = {"start": spell_stamps(totals.starts), "steps": totals.steps, **sums}
        for side in self._options.thresholds:
            cells[side] = {"steps": shaped(getattr(said, side), []), "any": getattr(said, f"{side}_any").tolist()}
        return cells

    def _classified(self, classified: Classified, series: Series) -> dict[str, Any]:
        rows, overall = list(map(self._window, classified.probabilities.tolist())), classified.overall
        results = dict(rows[overall])
        if len(rows) > 1 and "windows" in self._wanted:
            spans = zip(series.spelled(classified.starts), series.spelled(classified.ends), rows, strict=True)
            results["windows"] = [{"start": start, "end": end, **row} for start, end, row in spans]
        if len(rows) > 1:
            results["peak"] = dict(zip(self._classes, np.fmax.reduce(classified.probabilities).tolist(), strict=True))
        results["stale"] = int(classified.stale(series)[-1])
        if classified.explanation:
            results["explanation"] = classified.explanation.ranked(series, self._channels)
        return {name: each for name, each in results.items() if name in self._wanted}

    def _window(self, probabilities: list[float]) -> dict[str, Any]:
        if math.isnan(probabilities[0]):
            return {"label": None}
        named = dict(zip(self._classes, probabilities, strict=True))
        return {"label": max(named, key=named.__getitem__), "probabilities": named}


def _shaped(array: NDArray[Any], flags: list[int], *, is_flat: bool) -> Any:
    """Step × channel as it was sent, with those channels as true and false."""
    rows: NDArray[Any] = array.view(np.uint8) if array.dtype == bool else array
    if flags:
        rows = _with_flags(rows, flags)
    rows = np.ascontiguousarray(rows[:, 0] if is_flat else rows)
    return _in_pieces(rows.tolist() if flags else rows, 1 + _CELLS_A_CALL // array.shape[1])


def _with_flags(values: Floats, flags: list[int]) -> Any:
    cells, states = values.astype(object), values[:, flags]
    cells[:, flags] = np.where(np.isnan(states), cells[:, flags], (states >= 0.5).astype(object))
    return cells
