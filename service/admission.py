"""Keeps the work in hand bounded. It refuses early, before the memory is taken, and only the event loop uses it."""

from collections.abc import Iterator
from contextlib import contextmanager

from gapcast.errors import BusyError

Costs = dict[str, int]


class Admission:
    def __init__(self, **capacities: int) -> None:
        self._capacities = capacities
        self.held: Costs = dict.fromkeys(capacities, 0)

    @contextmanager
    def claim(self) -> Iterator["Claim"]:
        """What a request takes through the claim is given back when it ends, however it ends."""
        claim = Claim(self.held, self._capacities)
        try:
            yield claim
        finally:
            for name, cost in claim.own.items():
                self.held[name] -= cost


class Claim:
    def __init__(self, held: Costs, capacities: Costs) -> None:
        self._held, self._capacities = held, capacities
        self.own: Costs = dict.fromkeys(capacities, 0)

    def take(self, name: str, cost: int) -> None:
        """A request that is alone is never refused: waiting would not make it fit."""
        if self._held[name] > self.own[name] and self._held[name] + cost > self._capacities[name]:
            raise BusyError("the queue is full; try again shortly")
        self._held[name] += cost
        self.own[name] += cost
