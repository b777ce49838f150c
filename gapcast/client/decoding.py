"""From one series of a JSON answer back to arrays."""

from binascii import a2b_base64
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gapcast.guides.faults import FAULTS
from gapcast.inference.answers import Classified, Explanation, Filled, Future, Totals
from gapcast.inference.options import Options
from gapcast.series.arrays import Floats, Ints
from gapcast.series.series import Series
from gapcast.series.stamps import parse_stamps
from gapcast.series.windows import trailing_starts

Item = dict[str, Any]

_BY_CELL = ("values", "lower", "upper", "uncertainty", "anomaly", "existence", "mean")


def decode_future(item: Item, series: Series, horizon: int, options: Options) -> Future:
    fields = _estimates(item, series, slice(None))
    if "silent" in item:
        fields["silent"] = _numbers(item["silent"])
    if options.fields is None:
        return Future(**fields)
    return replace(Future.blank(horizon, series.values.shape[1], options), **fields)


def decode_filled(
    item: Item, series: Series, sent: Series, kept: slice, channels: list[str], options: Options
) -> Filled:
    """Of the `kept` steps of what was `sent`."""
    faults = np.zeros(sent.values.shape, np.int8)
    for fault in item.get("faults", []):
        start, end = _steps(sent, [fault["start"], fault["end"]])
        faults[start : end + 1, channels.index(fault["channel"])] = FAULTS.index(fault["kind"])
    fields: dict[str, Any] = {"mean": None, "fault": (faults * sent.mask)[kept], **_estimates(item, series, kept)}
    if options.fields is None:
        return Filled(mask=sent.mask[kept], **fields)
    return replace(Filled.blank(sent.values[kept], options), **fields)


def decode_classified(
    item: Item, sent: Series, first: int, window: int, classes: list[str], channels: list[str]
) -> Classified:
    """`first` is the step of the whole series that the `sent` part begins on."""
    size = min(len(sent), window)
    starts = first + trailing_starts(len(sent), size)
    named = [each.get("probabilities", {}) for each in item.get("windows", [item])]
    explanation = None
    if said := item.get("explanation"):
        spans = [first + _steps(sent, [each[end] for each in said["steps"]]) for end in ("start", "end")]
        order, effects = spans[0].argsort(), _numbers([each["effect"] for each in said["steps"]])
        by_channel = _numbers([said["channels"][name] for name in channels])
        explanation = Explanation(by_channel, spans[0][order], spans[1][order], effects[order])
    return Classified(
        starts, starts + size - 1, _numbers([list(map(each.get, classes)) for each in named]), explanation
    )


def _estimates(item: Item, series: Series, kept: slice) -> dict[str, Any]:
    cells = partial(_cells, channels=series.values.shape[1])
    fields: dict[str, Any] = {name: cells(item[name])[kept] for name in _BY_CELL if name in item}
    if "quantiles" in item:
        fields["quantiles"] = np.stack(list(map(cells, item["quantiles"].values())), axis=-1)[kept]
    if "samples" in item:
        fields["samples"] = np.stack(list(map(cells, item["samples"])), axis=-1)[kept]
    for side in item.keys() & {"below", "above"}:
        fields |= {side: cells(item[side]["steps"]), f"{side}_any": _numbers(item[side]["any"])}
    if totals := item.get("totals"):
        zone = series.timeline.zone if series.timeline else None
        starts = replace(parse_stamps(totals["start"], "totals"), is_local=bool(zone and zone.is_local))
        sums = (cells(totals[name]) for name in ("values", "lower", "upper"))
        fields["totals"] = Totals(starts, np.array(totals["steps"]), *sums)
    return fields


def _cells(rows: list[Any], channels: int) -> Floats:
    """Step × channel, from pieces of base64, or from numbers where a proxy has dropped the wish for those."""
    is_packed = isinstance(rows[0], str)
    cells = np.frombuffer(bytearray().join(map(a2b_base64, rows)), "<f8") if is_packed else _numbers(rows)
    return cells.reshape(-1, channels)


def _numbers(rows: Any) -> Floats:
    """A null becomes NaN."""
    return np.array(rows, float)


def _steps(series: Series, stamps: Sequence[str | int]) -> Ints:
    return series.timeline.steps(parse_stamps(stamps, "answer")) if series.timeline else np.array(stamps)
