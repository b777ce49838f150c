"""Small requests that arrive together and ask the same thing are answered as one query.

Most of a small request's time is the fixed cost of some hundreds of NumPy calls, which series of one query share.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from starlette.requests import ClientDisconnect

from gapcast.inference.predictor import Predictor
from gapcast.inference.query import Query

_MOST_CELLS = 40_000  # which hold the event loop for a few milliseconds
_MOST_SERIES = 64

Outcome = TypeVar("Outcome")


@dataclass(eq=False)
class _Party(Generic[Outcome]):
    predictor: Predictor
    query: Query
    """Its list of series grows as requests join."""
    cells: int
    guests: list[asyncio.Future[Outcome | None]] = field(default_factory=list)
    """One for each request that joined. It is given None if the shared query did not come to an end."""

    def takes(self, predictor: Predictor, query: Query, cells: int) -> bool:
        has_room = self.cells + cells <= _MOST_CELLS and len(self.query.series) + len(query.series) <= _MOST_SERIES
        return has_room and predictor is self.predictor and _question(query) == _question(self.query)

    def join(self, query: Query, cells: int) -> tuple[asyncio.Future[Outcome | None], int]:
        """The outcome to wait for, and the place in it of the query's first series."""
        first = len(self.query.series)
        self.query.series.extend(query.series)
        self.cells += cells
        shared = asyncio.get_running_loop().create_future()
        self.guests.append(shared)
        return shared, first

    def tell_guests(self, outcome: Outcome | None) -> None:
        for guest in self.guests:
            if not guest.done():  # or else its request was cancelled
                guest.set_result(outcome)


class Gatherer(Generic[Outcome]):
    """Nothing waits for company: a party is those that were read in one turn of the event loop."""

    def __init__(self) -> None:
        self._open: list[_Party[Outcome]] = []

    async def run(
        self, predictor: Predictor, query: Query, cells: int, run: Callable[[Query], Awaitable[Outcome]]
    ) -> tuple[Outcome, int]:
        """The outcome of a query that holds this one's series, and the place of the first of them.

        The first to arrive runs it for all. If that fails, or its client leaves, each runs its own.
        """
        # Totals and known inputs have notes, and a default horizon, that hang on all of a query's series.
        if query.options.is_joint or any(each.known for each in query.series):
            return await run(query), 0
        party = next((each for each in self._open if each.takes(predictor, query, cells)), None)
        if party is None:
            party = _Party(predictor, replace(query, series=[*query.series]), cells)
            return await self._host(party, query, run), 0
        shared, first = party.join(query, cells)
        outcome = await shared
        if outcome is None:
            return await run(query), 0
        return outcome, first

    async def _host(self, party: _Party[Outcome], own: Query, run: Callable[[Query], Awaitable[Outcome]]) -> Outcome:
        outcome = None
        try:
            self._open.append(party)
            try:
                await asyncio.sleep(0)  # the other requests of this turn join now
            finally:
                self._open.remove(party)
            outcome = await run(party.query)
        except Exception as error:
            if isinstance(error, ClientDisconnect) or not party.guests:  # or else the fault may lie with a guest
                raise
        finally:
            party.tell_guests(outcome)
        return await run(own) if outcome is None else outcome


def _question(query: Query) -> object:
    """All that two queries must have in common to be answered as one."""
    return query.task, query.channels, query.series[0].values.shape[1], query.step, vars(query.options)
