"""From the protocol's tensors to a query, and from an answer back. An output's first axis is the series."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter
from typing import Any, cast, get_args

import numpy as np
from numpy.typing import NDArray

from gapcast.bundle.card import Card
from gapcast.bundle.signature import Task
from gapcast.errors import InputError, TooLargeError, checked, listing, quote
from gapcast.inference.answers import Answer
from gapcast.inference.options import Options
from gapcast.inference.query import Query
from gapcast.series.series import LARGEST_READING, Series
from gapcast.series.spelling import Texts
from gapcast.service.asked import Asked, Choose, Reply
from gapcast.service.json_pieces import dump
from gapcast.service.open_inference.messages import InferRequest, read_message, write_message
from gapcast.service.sizing import MOST_SERIES, check_names

_CELLS, _BY_CHANNEL, _STACKED = "steps channels", "channels", "many steps channels"
_OF_A_DISTRIBUTION = {
    "quantiles": _STACKED,
    "samples": _STACKED,
    "totals.steps": "periods",
    **dict.fromkeys(("totals.values", "totals.lower", "totals.upper"), "periods channels"),
    **{
        f"{side}.{part}": axes
        for side in ("below", "above")
        for part, axes in (("steps", _CELLS), ("any", _BY_CHANNEL))
    },
}
OUTPUTS: dict[Task, dict[str, str]] = {
    "impute": dict.fromkeys(("values", "mask", "uncertainty", "lower", "upper", "anomaly", "mean"), _CELLS)
    | _OF_A_DISTRIBUTION,
    "forecast": dict.fromkeys(("values", "lower", "upper", "existence", "mean"), _CELLS)
    | {"silent": _BY_CHANNEL}
    | _OF_A_DISTRIBUTION,
    "classify": {"label": "", "probabilities": "classes", "stale": "", "explanation.channels": _BY_CHANNEL},
}
"""Each one's axes after the series'."""
TYPES = {"mask": "BOOL", "label": "BYTES", "stale": "INT64", "totals.steps": "INT64"}
"""The others have the type of the input."""
_ATTRIBUTES = {"below.steps": "below", "above.steps": "above", "below.any": "below_any", "above.any": "above_any"}
_OF_THE_PROTOCOL = ("binary_data_output", "priority", "timeout", "task")


class Parameters(Options):
    channels: Texts = None


def read_tensors(model: str, own_task: Task, header_length: str | None, body: bytes, choose: Choose) -> Asked:
    request, tensors = read_message(body, header_length)
    if (task := request.parameters.get("task", own_task)) not in get_args(Task):
        raise InputError(f"task: expected one of {listing(get_args(Task))}, found {quote(task)}")
    predictor = choose(model, task := cast(Task, task))
    given: dict[str, Any] = {name: each for name, each in request.parameters.items() if name not in _OF_THE_PROTOCOL}
    for each in request.outputs:
        if each.name not in OUTPUTS[task]:
            raise InputError(f"outputs: expected some of {listing(OUTPUTS[task], 20)}, found {quote(each.name)}")
    if request.outputs:
        given["fields"] = [each.name.partition(".")[0] for each in request.outputs]
    options = checked(Parameters, **given)
    if options.imputation:
        raise InputError("imputation: an answer holds one task's tensors; ask again with the task impute")
    check_names(options.channels or [], "channels")
    values = _values(tensors, len(options.channels or predictor.card.channels))
    query = Query(task, list(map(Series, values)), options.channels, options)
    return Asked(
        predictor, query, partial(_write, request, predictor.card, query, tensors["values"].dtype), row_bytes=0
    )


def _values(tensors: dict[str, NDArray[Any]], channels: int) -> NDArray[np.float64]:
    if "values" not in tensors or tensors.keys() - {"values", "mask"}:
        raise InputError(f"inputs: expected 'values', and perhaps 'mask', found {listing(tensors)}")
    given, mask = tensors["values"], tensors.get("mask")
    if given.dtype.kind != "f":
        raise InputError("input 'values': expected the type FP32 or FP64")
    if given.ndim != 3 or not given.size or given.shape[2] != (channels or given.shape[2]):
        detail = f"expected series × steps × {channels or 'any'} channels, found the shape {list(given.shape)}"
        raise InputError(f"input 'values': {detail}", "shape_mismatch")
    if len(given) > MOST_SERIES:
        raise TooLargeError(
            f"the request has {len(given):,} series, and the limit is {MOST_SERIES:,}", "too_many_cells"
        )
    if mask is not None and (mask.shape != given.shape or not np.isin(mask, (0, 1)).all()):
        raise InputError(
            "input 'mask': expected the shape of 'values', with 1 where observed and else 0", "shape_mismatch"
        )
    with np.errstate(invalid="ignore"):  # bytes may spell a signalling NaN
        values = given.astype(float) if mask is None else np.where(mask, given.astype(float), np.nan)
    if (np.abs(values) >= LARGEST_READING).any():
        raise InputError(f"input 'values': expected numbers below {LARGEST_READING}, or NaN", "bad_number")
    return values


def _write(request: InferRequest, card: Card, query: Query, kind: np.dtype[Any], answer: Answer) -> Reply:
    """A series that was not answered has NaN throughout, an empty label, and a note."""
    asked = [each.name for each in request.outputs]
    names = asked or [name for name in OUTPUTS[query.task] if query.options.wants(name.partition(".")[0])]
    found = (
        _classified(answer, card, names) if query.task == "classify" else _estimated(answer, card, query, names, asked)
    )
    tensors = {name: each if name in TYPES else each.astype(kind, copy=False) for name, each in found}
    header = {"model_name": answer.model, "model_version": answer.version, **({"id": request.id} if request.id else {})}
    return write_message(header | {"parameters": {"notes": dump(answer.notes).decode()}}, tensors, request)


def _estimated(
    answer: Answer, card: Card, query: Query, names: list[str], asked: list[str]
) -> Iterator[tuple[str, NDArray[Any]]]:
    said = [
        each.estimated(query.options, horizon)
        for each, horizon in zip(answer.series, query.horizons(card), strict=True)
    ]
    answered = [own for own, each in zip(said, answer.series, strict=True) if not each.error]
    for name in names:
        get: Callable[[object], Any] = attrgetter(_ATTRIBUTES.get(name, name))
        if (example := get(answered[0])) is None and name not in asked:  # an imputation's mean, without a state
            continue
        example = answered[0].values if example is None else example
        blank = example if name == "totals.steps" else np.full(example.shape, False if name == "mask" else np.nan)
        parts = (None if each.error else get(own) for own, each in zip(said, answer.series, strict=True))
        every = np.array([blank if part is None else part for part in parts])
        yield name, np.moveaxis(every, -1, 1) if OUTPUTS[query.task][name] == _STACKED else every


def _classified(answer: Answer, card: Card, names: list[str]) -> Iterator[tuple[str, NDArray[Any]]]:
    count = len(answer.series)
    found: dict[str, NDArray[Any]] = {
        "label": np.full(count, "", object),
        "probabilities": np.full((count, len(card.classes)), np.nan),
        "stale": np.full(count, -1),
        "explanation.channels": np.full((count, len(answer.channels)), np.nan),
    }
    for row, each in enumerate(answer.series):
        if own := each.classified:
            found["probabilities"][row] = own.probabilities[own.overall]
            found["label"][row] = card.classes[own.probabilities[own.overall].argmax()]
            found["stale"][row] = own.stale(each.series)[-1]
            found["explanation.channels"][row] = own.explanation.channels if own.explanation else np.nan
    return ((name, found[name]) for name in names)
