"""What users should know about how their series were answered."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np

from gapcast.errors import counted, listing
from gapcast.guides.history import History
from gapcast.inference.panel import Panel
from gapcast.inference.query import Query
from gapcast.inference.setup import Setup
from gapcast.series.arrays import Bools


class Notes:
    """Gathered piece by piece. Channels are flagged by arrays of series × 1 × channel."""

    def __init__(self, setup: Setup, query: Query) -> None:
        self._setup, self._query = setup, query
        self._window = counted(setup.manifest.window, "step")
        self._channels: dict[str, set[int]] = defaultdict(set)
        self.unanswered: list[int] = []
        self.long_gaps = 0

    def scaled(self, panel: Panel) -> None:
        if not panel.seen.all():
            self._flag("never observed in at least one series", ~panel.seen & panel.seen.any(axis=2, keepdims=True))
        self._flag("far outside the training range in at least one series, so rescaled", panel.rescaled)
        remark = "the same at every reading in at least one series, so the interval is a guess from its size"
        self._flag(remark, panel.steady)

    def cleaned(self, history: History) -> None:
        self._flag(
            "with rare, extreme readings in at least one series, which the forecast ignores", history.has_glitches
        )
        remark = "far from its earlier readings in at least one series, so forecast from those since the change"
        self._flag(remark, history.has_old_regime)

    def silent(self, channels: Bools) -> None:
        remark = f"silent for the last {self._window} in at least one series, so forecast from older readings"
        self._flag(remark, channels)

    def sentences(self) -> list[str]:
        notes = [*self._query.notes, *unanswered_notes(self._query, self.unanswered), *self._setup.notes]
        for remark, channels in sorted(self._channels.items()):
            notes.append(f"{remark}: {listing(self._setup.names[index] for index in sorted(channels))}")
        if self.long_gaps:
            notes.append(f"with a gap longer than the window of {self._window}: {counted(self.long_gaps, 'series')}")
        return notes

    def _flag(self, remark: str, channels: Bools | None) -> None:
        if channels is not None and np.count_nonzero(channels):
            self._channels[remark].update(np.flatnonzero(channels.any(axis=(0, 1))).tolist())


def unanswered_notes(query: Query, members: Collection[int]) -> list[str]:
    ids = [member if query.series[member].id is None else query.series[member].id for member in sorted(members)]
    return [f"without an observed cell, so not answered: {counted(len(ids), 'series')}, {listing(ids)}"] if ids else []
