"""A request that has been read, and the way back to its own kind of answer."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from gapcast.bundle.signature import Task
from gapcast.inference.answers import Answer
from gapcast.inference.predictor import Predictor
from gapcast.inference.query import Query

Choose = Callable[[str | None, Task], Predictor]
"""Gives the model of that name for that task."""


class Reply(NamedTuple):
    body: bytes | memoryview | Iterator[bytes]
    """A large one may be written as it is sent."""
    media_type: str
    headers: Mapping[str, str] = {}


class Asked(NamedTuple):
    predictor: Predictor
    query: Query
    write: Callable[[Answer], Reply]
    row_bytes: int | None = None
    """For an answer that is built whole before it is sent: the text that each of its rows may hold."""
