"""Windows on their way to an engine: packed together, cut into calls, and handed back to their owners."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gapcast.bundle.signature import Task
from gapcast.engines.engine import Arrays, shape_of

_LINE_WORK, _LEAD_WORK = 100, 5  # in cells of history


@dataclass(frozen=True, eq=False)
class Batch:
    """Windows of one length, for one graph, with one number of passes."""

    task: Task
    passes: int
    inputs: Arrays

    def __len__(self) -> int:
        return len(self.inputs["values"])

    @cached_property
    def kind(self) -> object:
        """Batches of one kind can be joined."""
        return self.passes, shape_of(self.task, self.inputs)

    @cached_property
    def work(self) -> int:
        """Cells × passes, padding included, and what the guides of a forecast take."""
        guiding = _LINE_WORK * len(self) + _LEAD_WORK * self.inputs["leads"].size if "leads" in self.inputs else 0
        return self.inputs["values"].size * (1 + self.passes) + guiding

    def chunks(self, work: int) -> list["Batch"]:
        """Pieces of at most that much work, or else of one window."""
        size = max(1, work * len(self) // self.work)
        if size >= len(self):
            return [self]
        starts = range(0, len(self), size)
        return [Batch(self.task, self.passes, rows(self.inputs, start, start + size)) for start in starts]


Outputs = Mapping[Batch, Arrays]
"""What the engine said of each batch."""


def rows(arrays: Arrays, start: int, stop: int) -> Arrays:
    return {name: array[start:stop] for name, array in arrays.items()}


def concatenate(parts: Sequence[Arrays]) -> Arrays:
    if len(parts) == 1:
        return parts[0]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def group_by_kind(batches: Sequence[Batch]) -> list[list[Batch]]:
    kinds = defaultdict(list)
    for batch in batches:
        kinds[batch.kind].append(batch)
    return list(kinds.values())


def join(batches: Sequence[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    return Batch(batches[0].task, batches[0].passes, concatenate([batch.inputs for batch in batches]))


def share_out(outputs: Arrays, batches: Sequence[Batch]) -> Iterator[Arrays]:
    """The inverse of `join`, on the engine's outputs."""
    start = 0
    for batch in batches:
        yield rows(outputs, start, start + len(batch))
        start += len(batch)


def by_periods(batch: Batch) -> dict[Batch, list[int]]:
    """Periods decide shapes inside a graph and its guides, so a call's windows share them. Gives each batch's rows."""
    if len(batch) == 1 or "periods" not in batch.inputs:
        return {batch: list(range(len(batch)))}
    groups = defaultdict(list)
    for row, periods in enumerate(batch.inputs["periods"].tolist()):
        groups[tuple(periods)].append(row)
    if len(groups) == 1:
        return {batch: list(range(len(batch)))}
    return {
        Batch(batch.task, batch.passes, {name: array[own] for name, array in batch.inputs.items()}): own
        for own in groups.values()
    }


def reassemble(groups: Mapping[Batch, list[int]], outputs: Outputs) -> Arrays:
    """The inverse of `by_periods`, on the engine's outputs."""
    joined = concatenate([outputs[batch] for batch in groups])
    if len(groups) == 1:
        return joined
    order = np.argsort(np.concatenate(list(groups.values())))
    return {name: array[order] for name, array in joined.items()}
