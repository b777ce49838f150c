"""JSON in pieces. orjson holds the interpreter's lock for as long as a call lasts, and its text takes memory."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import orjson

ITEMS_A_CALL = 20_000
# NaN is written as null, which is wanted: the predictor has refused any NaN that is not a gap.
dump = partial(orjson.dumps, option=orjson.OPT_SERIALIZE_NUMPY)


class Long(NamedTuple):
    """A list whose entries are made only as they are written."""

    length: int
    items_each: int
    entries: Callable[[slice], Any]


def listed(length: int, items_each: int, entries: Callable[[slice], Any]) -> Any:
    """The entries themselves, if they are few."""
    return Long(length, items_each, entries) if length * items_each > ITEMS_A_CALL else entries(slice(0, length))


def by_rows(array: Any) -> Any:
    return listed(len(array), array.size // max(len(array), 1), lambda rows: np.ascontiguousarray(array[rows]))


def encode(body: dict[str, Any]) -> bytes | Iterator[bytes]:
    """In pieces, if any of the body's own values is `Long`."""
    return _pieces(body) if any(isinstance(each, Long) for each in body.values()) else dump(body)


def _pieces(value: Any) -> Iterator[bytes]:
    if isinstance(value, Long):
        size = max(ITEMS_A_CALL // value.items_each, 1)
        for start in range(0, value.length, size):
            entries = value.entries(slice(start, min(start + size, value.length)))
            yield b"," if start else b"["
            yield from _pieces(entries[0]) if size == 1 and isinstance(entries, list) else [dump(entries)[1:-1]]
        yield b"]"
    elif isinstance(value, dict) and any(isinstance(each, Long | dict) for each in value.values()):
        for place, (name, each) in enumerate(value.items()):
            yield b"%b%b:" % (b"," if place else b"{", dump(name))
            yield from _pieces(each)
        yield b"}"
    else:
        yield dump(value)
