"""What users should know about how their series were answered."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from gapcast.errors import counted, listing
from gapcast.guides.history import History
from gapcast.inference.declared import Declared
from gapcast.inference.panel import Panel
from gapcast.inference.query import Query
from gapcast.inference.setup import Setup
from gapcast.series.arrays import Bools, Floats
from gapcast.series.bounds import Bounds
from gapcast.series.coding import Coding
from gapcast.series.periods import Periods
from gapcast.series.series import Series
from gapcast.series.stamps import spell_stamps
from gapcast.series.statistics import extremes

_REFUSALS_NAMED = 12
_A_KIND = {"counter": "a counter, which never falls,", "angle": "an angle in degrees"}


class Notes:
    """Gathered piece by piece. Channels are flagged by arrays of series × step × channel."""

    def __init__(self, setup: Setup, declared: Declared, query: Query) -> None:
        self._setup, self._declared, self._query = setup, declared, query
        self._window = counted(setup.manifest.window, "step")
        self._channels: dict[str, set[int]] = defaultdict(set)
        self.unanswered: list[int] = []
        self.long_gaps = 0
        self._unvaried: dict[str, None] = {}
        self._partial: dict[str | int, None] = {}

    def coded(self, coding: Coding, has_answers: Bools) -> None:
        for kind in ("counter", "angle"):
            is_inferred = np.equal(coding.kinds, kind) & np.equal(self._declared.kinds, None)  # type: ignore[call-overload]
            self._flag(
                f"taken for {_A_KIND[kind]} in at least one series; --kinds NAME=number overrides that",
                is_inferred & has_answers,
            )

    def outside(self, bounds: Bounds, lowest: Floats, highest: Floats) -> None:
        remark = "with readings outside the bounds that were given, which come back as they were sent"
        self._flag(remark, (lowest < bounds.floor) | (highest > bounds.ceiling))

    def bounded(self, bounds: Bounds, fields: Floats, mask: Bools | None) -> None:
        """Before the fields are clipped. A bound that was given, or shown in training, is no news."""
        if self._setup.signature.bounds == "series":
            is_open = ~self._declared.has_bounds if mask is None else ~(self._declared.has_bounds | mask)
            override = "in at least one series; --bounds NAME=: lifts that"
            self._flag(f"taken never to be below 0 {override}", is_open & (fields[1] < bounds.floor))
            self._flag(f"taken never to pass its highest reading {override}", is_open & (fields[2] > bounds.ceiling))

    def unvaried(self, series: Sequence[Series]) -> None:
        for each in series:
            for name, rows in each.known.items():
                past, ever = extremes(rows[: len(each)]), extremes(rows)
                if (~(past[1] > past[0]) & (ever[1] > ever[0])).any():
                    self._unvaried[name] = None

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

    def silent(self, channels: Bools, steps: int) -> None:
        remark = f"silent for the last {counted(steps, 'step')} in at least one series, so forecast from older readings"
        self._flag(remark, channels)

    def unordered(self, is_angle: Bools) -> None:
        self._flag("angles, which have no total and are neither below nor above anything", is_angle[None, None])

    def partial(self, every: Iterable[Periods]) -> None:
        for periods in every:
            if len(ends := np.array([0, -1])[list(periods.is_partial)]):
                self._partial |= dict.fromkeys(spell_stamps(periods.starts[ends]))

    def summed(self, is_gap: Bools, is_closed: Bools) -> None:
        self._flag("with gaps in the first period so far, which count in its total as usual readings", is_gap)
        self._flag("regularly never read at some steps, which count for nothing in the totals", is_closed)

    def sentences(self) -> list[str]:
        notes = [*self._query.notes, *unanswered_notes(self._query, self.unanswered), *self._setup.notes]
        for remark, channels in sorted(self._channels.items()):
            if channels:
                notes.append(f"{remark}: {listing(self._setup.names[index] for index in sorted(channels))}")
        if self._unvaried:
            remark = "with a value ahead whose effect is unknown, since at least one series has not had it before"
            notes.append(f"known inputs {remark}: {listing(self._unvaried)}")
        if self._partial:
            notes.append(f"partial periods, whose totals have only some of their steps: {listing(self._partial)}")
        if self.long_gaps:
            notes.append(f"with a gap longer than the window of {self._window}: {counted(self.long_gaps, 'series')}")
        return notes

    def _flag(self, remark: str, channels: Bools | None) -> None:
        if channels is not None and np.count_nonzero(channels):
            # An angle's sine comes after the user's channels, and fares as its cosine does.
            own = np.asarray(channels.any(axis=(0, 1)))[: len(self._setup.names)]
            self._channels[remark].update(np.flatnonzero(own).tolist())


def unanswered_notes(query: Query, members: Collection[int]) -> list[str]:
    series = {member: query.series[member] for member in sorted(members)}
    ids = [member if each.id is None else each.id for member, each in series.items() if not each.refusal]
    notes = [f"without an observed cell, so not answered: {counted(len(ids), 'series')}, {listing(ids)}"] if ids else []
    refusals = [each.refusal for each in series.values() if each.refusal]
    notes += [f"not answered: {each.detail}" for each in refusals[:_REFUSALS_NAMED]]
    if (more := len(refusals) - _REFUSALS_NAMED) > 0:
        notes.append(f"also not answered because of their stamps: {counted(more, 'series')}")
    return notes
