"""From an answer to a JSON body."""

import math
from binascii import b2a_base64
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gapcast.inference.answers import LIKE_READINGS, Answer, Classified, Filled, Future, SeriesAnswer
from gapcast.inference.options import FIELDS, Options
from gapcast.series.arrays import Floats
from gapcast.series.series import Series
from gapcast.series.stamps import spell_stamps
from gapcast.service.json_pieces import by_rows, encode, listed

_ITEMS_A_SERIES = 20
_EVERY_FIELD = {name for names in FIELDS.values() for name in names}
_ORDER = {
    Filled: ("values", "mask", "uncertainty", "lower", "upper", "anomaly", "mean"),
    Future: ("values", "lower", "upper", "existence", "mean"),
}


class Shapes(NamedTuple):
    """How the values were sent, which is how they go back."""

    flat: Sequence[bool]
    """The series that were a flat list."""
    flags: Collection[int]
    """The channels that were true and false."""
    packed: bool = False
    """Whether cells are wanted as base64 in place of either."""


def encode_answer(answer: Answer, options: Options, classes: Sequence[str], shapes: Shapes) -> bytes | Iterator[bytes]:
    writer = _Writer(answer.channels, options, classes, shapes)
    body = {"model": answer.model, "version": answer.version, "channels": answer.channels}
    copies = 1 + len(options.quantiles or []) + (options.samples or 0)
    steps = max(map(_steps_written, answer.series))
    size = steps * len(answer.channels) * copies + sum(map(len, answer.channels)) // 8
    series = [each.series for each in answer.series]
    return _encode(body, series, size, lambda at: writer.series(answer.series[at], shapes.flat[at]), answer.notes)


def _steps_written(answer: SeriesAnswer) -> int:
    """A forecast has the series' own steps only if it comes with an imputation."""
    if not answer.future:
        return len(answer.series)
    return len(answer.future.values) + (len(answer.series) if answer.filled else 0)


def encode_series(channels: list[str], series: Sequence[Series], notes: list[str]) -> bytes | Iterator[bytes]:
    """As a request would hold them, with the notes on how they were read."""

    def item(index: int) -> dict[str, Any]:
        own = series[index]
        fields = {"id": own.id, "values": by_rows(own.values)}
        if own.timeline:
            fields["timestamps"] = _stamps(own, 0, len(own))
        return fields

    return _encode({"channels": channels}, series, max(each.values.size for each in series), item, notes)


def _encode(
    body: dict[str, Any], series: Sequence[Series], size: int, item: Callable[[int], dict[str, Any]], notes: list[str]
) -> bytes | Iterator[bytes]:
    """No series has more than `size` cells. The step is given once if they share it, and else with each."""
    grids = {index: each.timeline.grid for index, each in enumerate(series) if each.timeline and not each.refusal}
    if len({(grid.line, grid.step) for grid in grids.values()}) == 1:
        body, grids = {**body, "freq": grids.popitem()[1].freq}, {}

    def items(some: slice) -> list[dict[str, Any]]:
        return [item(at) | {"freq": grids[at].freq} if at in grids else item(at) for at in range(some.start, some.stop)]

    return encode({**body, "series": listed(len(series), size + _ITEMS_A_SERIES, items), "notes": notes})


def _stamps(series: Series, first: int, count: int) -> Any:
    return listed(count, 1, lambda rows: series.spelled(first + np.arange(rows.start, rows.stop)))


class _Writer:
    def __init__(self, channels: list[str], options: Options, classes: Sequence[str], shapes: Shapes) -> None:
        self._channels, self._options, self._classes, self._shapes = channels, options, classes, shapes
        self._wanted = _EVERY_FIELD if options.fields is None else options.fields

    def series(self, answer: SeriesAnswer, is_flat: bool) -> dict[str, Any]:
        series, traits = answer.series, answer.traits
        if error := answer.error:
            return {"id": series.id, "error": {"code": error.code, "detail": error.detail}}
        assert traits
        shaped = _packed if self._shapes.packed else partial(_shaped, is_flat=is_flat)
        flags = [channel for channel in self._shapes.flags if traits.kinds[channel] == "state"]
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
            cells["timestamps"] = _stamps(series, len(series) * isinstance(said, Future), len(said.values))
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
            cells["samples"] = listed(
                len(draws), said.values.size, lambda some: [shaped(each, flags) for each in draws[some]]
            )
        if totals := said.totals:
            starts = listed(len(totals.steps), 1, lambda some: spell_stamps(totals.starts[some]))
            sums = {name: shaped(getattr(totals, name), []) for name in ("values", "lower", "upper")}
            cells["totals"] = {"start": starts, "steps": by_rows(totals.steps), **sums}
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
    cells: NDArray[Any] = array.view(np.uint8) if array.dtype == bool else array

    def entries(some: slice) -> Any:
        rows = _with_flags(cells[some], flags) if flags else cells[some]
        rows = np.ascontiguousarray(rows[:, 0] if is_flat else rows)
        return rows.tolist() if flags else rows

    return listed(len(cells), cells.shape[1], entries)


def _packed(array: NDArray[Any], flags: list[int]) -> Any:
    """Step × channel as little-endian doubles, in pieces of base64. A state is 0 or 1 there, whatever the `flags`."""

    def entries(some: slice) -> list[str]:
        return [b2a_base64(np.ascontiguousarray(array[some], "<f8").data, newline=False).decode()]

    return listed(len(array), array.shape[1], entries)


def _with_flags(values: Floats, flags: list[int]) -> Any:
    cells, states = values.astype(object), values[:, flags]
    cells[:, flags] = np.where(np.isnan(states), cells[:, flags], (states >= 0.5).astype(object))
    return cells
