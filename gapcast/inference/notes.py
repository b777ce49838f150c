"""What users should know about how their series were answered."""

import copy
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from gapcast.errors import count_is, counted, listing
from gapcast.guides.history import History
from gapcast.inference.declared import Declared
from gapcast.inference.panel import Panel
from gapcast.inference.query import Query
from gapcast.inference.setup import Setup
from gapcast.series.arrays import Bools, Floats, Ints
from gapcast.series.bounds import Bounds
from gapcast.series.coding import Coding
from gapcast.series.periods import Periods
from gapcast.series.series import Series
from gapcast.series.stamps import spell_stamps
from gapcast.series.statistics import extremes

_REFUSALS_NAMED = 12
_A_KIND = {"counter": "a counter, which never falls", "angle": "an angle in degrees"}


class _Flagged(NamedTuple):
    remark: str
    members: Ints
    """The places in the query of the series that were looked at."""
    channels: Bools
    """Series × channel: where the remark holds."""


class Notes:
    """Gathered piece by piece. Channels are flagged by arrays of series × step × channel.

    Each remark is whole sentences, with `{}` where the channels are named. It is kept with the series that it is
    about, since a query may hold those of several requests.
    """

    def __init__(self, setup: Setup, declared: Declared, query: Query) -> None:
        self._setup, self._declared = setup, declared
        self._window = counted(setup.manifest.window, "step")
        self._members: Sequence[int] = range(len(query.series))
        self._flags: list[_Flagged] = []
        self._unanswered: set[int] = set()
        self._long_gaps: set[int] = set()
        # These two are not kept by series, so a query that can have them is never merged with another.
        self._unvaried: dict[str, None] = {}
        self._partial: dict[str | int, None] = {}

    def of(self, members: Sequence[int]) -> "Notes":
        """The same notes, taking arrays that have only those series."""
        view = copy.copy(self)
        view._members = members
        return view

    def unanswered(self, series: Bools) -> None:
        self._unanswered.update(compress(self._members, series.tolist()))

    def long_gaps(self, series: Bools) -> None:
        self._long_gaps.update(compress(self._members, series.tolist()))

    def coded(self, coding: Coding, has_answers: Bools) -> None:
        for kind in ("counter", "angle"):
            is_inferred = np.equal(coding.kinds, kind) & np.equal(self._declared.kinds, None)  # type: ignore[call-overload]
            remark = f"{{}} was taken for {_A_KIND[kind]}. To override that, give --kinds NAME=number."
            self._flag(remark, is_inferred & has_answers)

    def outside(self, bounds: Bounds, lowest: Floats, highest: Floats) -> None:
        remark = "{} has readings outside the bounds that were given. They come back as they were sent."
        self._flag(remark, (lowest < bounds.floor) | (highest > bounds.ceiling))

    def bounded(self, bounds: Bounds, fields: Floats, mask: Bools | None) -> None:
        """Before the fields are clipped. A bound that was given, or shown in training, is no news."""
        if self._setup.signature.bounds == "series":
            is_open = ~self._declared.has_bounds if mask is None else ~(self._declared.has_bounds | mask)
            override = "Giving --bounds NAME=: lifts that."
            self._flag(f"{{}} was taken never to be below 0. {override}", is_open & (fields[1] < bounds.floor))
            remark = f"{{}} was taken never to pass its highest reading. {override}"
            self._flag(remark, is_open & (fields[2] > bounds.ceiling))

    def unvaried(self, series: Sequence[Series]) -> None:
        for each in series:
            for name, rows in each.known.items():
                past_lowest, past_highest = extremes(rows[: len(each)])
                lowest, highest = extremes(rows)
                has_varied, will_have_varied = past_highest > past_lowest, highest > lowest
                if (will_have_varied & ~has_varied).any():
                    self._unvaried[name] = None

    def scaled(self, panel: Panel) -> None:
        if not panel.seen.all():
            self._flag("{} was never observed.", ~panel.seen & panel.seen.any(axis=2, keepdims=True))
        self._flag("{} lies far outside the training range, so it was rescaled.", panel.rescaled)
        remark = "{} is the same at every reading, so its interval is a guess from its size."
        self._flag(remark, panel.steady)

    def cleaned(self, history: History) -> None:
        self._flag("{} has rare, extreme readings, which the forecast ignores.", history.has_glitches)
        remark = "{} has moved far from its earlier readings, so it is forecast from those since the change."
        self._flag(remark, history.has_old_regime)

    def silent(self, channels: Bools, steps: int) -> None:
        remark = f"{{}} was silent for the last {counted(steps, 'step')}, so it is forecast from older readings."
        self._flag(remark, channels)

    def unordered(self, is_angle: Bools) -> None:
        self._flag("{} is an angle, so it has no total and is neither below nor above anything.", is_angle[None, None])

    def partial(self, every: Iterable[Periods]) -> None:
        for periods in every:
            if len(ends := np.array([0, -1])[list(periods.is_partial)]):
                self._partial |= dict.fromkeys(spell_stamps(periods.starts[ends]))

    def summed(self, is_gap: Bools, is_closed: Bools) -> None:
        self._flag("{} has gaps in the first period so far, which count in its total as usual readings.", is_gap)
        self._flag("{} is regularly never read at some steps, which count for nothing in the totals.", is_closed)

    def sentences(self, query: Query, first: int = 0) -> list[str]:
        """For a query whose series are the job's from `first` on."""
        own = range(first, first + len(query.series))
        unanswered = [member - first for member in self._unanswered if member in own]
        notes = [*query.notes, *unanswered_notes(query, unanswered), *self._setup.notes, *self._remarks(own)]
        if self._unvaried:
            remark = "These known inputs have a value ahead whose effect is unknown"
            notes.append(f"{remark}, since at least one series has not had it before: {listing(self._unvaried)}.")
        if self._partial:
            remark = "These periods are partial, so their totals have only some of their steps"
            notes.append(f"{remark}: {listing(self._partial)}.")
        if long_gaps := sum(member in own for member in self._long_gaps):
            subject = count_is(long_gaps, "series", "has", "have")
            notes.append(f"{subject} a gap longer than the window of {self._window}.")
        return notes

    def _remarks(self, own: range) -> list[str]:
        """Those that hold for any of these series, each with its channels named."""
        by_remark: dict[str, set[int]] = defaultdict(set)
        for remark, members, channels in self._flags:
            is_own = (own.start <= members) & (members < own.stop)
            by_remark[remark].update(np.flatnonzero(channels[is_own].any(axis=0)).tolist())
        return [remark.format(self._subject(named)) for remark, named in sorted(by_remark.items()) if named]

    def _subject(self, channels: Collection[int]) -> str:
        """Singular however many they are, and the same for a part of a query as for the whole."""
        names = listing(self._setup.names[index] for index in sorted(channels))
        return f"In at least one series, {'each of ' * (len(channels) > 1)}{names}"

    def _flag(self, remark: str, channels: Bools | None) -> None:
        if channels is not None and np.count_nonzero(channels):
            # An angle's sine comes after the user's channels, and fares as its cosine does.
            own = np.asarray(channels.any(axis=1))[:, : len(self._setup.names)]
            by_series = np.broadcast_to(own, (len(self._members), own.shape[1]))
            self._flags.append(_Flagged(remark, np.array(self._members), by_series))


def unanswered_notes(query: Query, members: Collection[int]) -> list[str]:
    if not members:
        return []
    series = {member: query.series[member] for member in sorted(members)}
    ids = [member if each.id is None else each.id for member, each in series.items() if not each.refusal]
    subject = count_is(len(ids), "series", "has no observed cell, so it was", "have no observed cell, so they were")
    notes = [f"{subject} not answered: {listing(ids)}."] if ids else []
    refusals = [each.refusal for each in series.values() if each.refusal]
    notes += [f"A series was not answered ({each.detail})." for each in refusals[:_REFUSALS_NAMED]]
    if (more := len(refusals) - _REFUSALS_NAMED) > 0:
        notes.append(f"Another {count_is(more, 'series')} not answered because of stamps.")
    return notes
