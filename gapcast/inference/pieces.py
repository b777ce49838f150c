"""The one splitter. The server, the commands and the client all answer a large input a piece at a time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Stretch(NamedTuple):
    """Some steps of a query's series."""

    member: int
    """The series' place in the query."""
    steps: range


def split(lengths: Sequence[int], room: int, *, least: int = 1, stretch: int | None = None) -> Iterator[list[Stretch]]:
    """Pieces of at most `room` steps, in order, where a series counts for `least` steps or more.

    A longer series is a piece of its own or, given a `stretch`, is cut along time into pieces of that many steps.
    """
    piece: list[Stretch] = []
    used = 0
    for member, length in enumerate(lengths):
        cost = max(length, least)
        if piece and used + cost > room:
            yield piece
            piece, used = [], 0
        if stretch and length > room:
            for start in range(0, length, stretch):
                yield [Stretch(member, range(start, min(start + stretch, length)))]
        else:
            piece.append(Stretch(member, range(length)))
            used += cost
    if piece:
        yield piece
