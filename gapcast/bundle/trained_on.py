"""Which readings a bundle was trained on, so that it is not scored on them. It holds hashes, and no id or reading."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from pydantic import Field

from gapcast.bundle.signature import Record
from gapcast.series.arrays import Floats
from gapcast.series.series import Series


class Span(NamedTuple):
    """Of one series, in ticks, or in steps if it has no stamps."""

    first: int
    unfitted: int
    """The first that the weights were not fitted to."""
    stop: int
    marks: dict[int, str]
    """A few readings, which tell the series from another file's that has the same id and stamps."""


class TrainedOn(Record):
    spans: dict[str, Span] = Field(default_factory=dict)
    stopped_at: float | None = None
    """The share of its fit after which the run was stopped, if it was."""

    @classmethod
    def of(
        cls, series: Sequence[Series], fitted: Mapping[str | int | None, int], earlier: "TrainedOn | None"
    ) -> "TrainedOn":
        """`fitted` has, by id, how many steps the weights were fitted to. `earlier` is of the bundle that was tuned."""
        spans = dict(earlier.spans if earlier else {})
        for each in series:
            if not len(read := np.flatnonzero(each.mask.any(axis=1))):
                continue
            marked = read[[0, len(read) // 2, -1]].tolist()
            marks = {
                tick: _marks(each.values[step])[0] for step, tick in zip(marked, _ticks(each, marked), strict=True)
            }
            first, unfitted, stop = _ticks(each, [0, fitted.get(each.id, 0), marked[-1] + 1])
            if before := earlier._span(each) if earlier else None:
                first, unfitted, stop = min(first, before.first), max(unfitted, before.unfitted), max(stop, before.stop)
            spans[_key(each)] = Span(first, unfitted, stop, marks)
        return cls(spans=spans)

    def seen(self, series: Series) -> range:
        """The steps that training had at all. They may reach beyond the series at both ends."""
        return range(*_steps(series, [span.first, span.stop])) if (span := self._span(series)) else range(0)

    def fitted(self, series: Series) -> range:
        """Those of them that the weights were fitted to."""
        return range(*_steps(series, [span.first, span.unfitted])) if (span := self._span(series)) else range(0)

    def _span(self, series: Series) -> Span | None:
        """None if the series has other readings at all of the marks that it reaches."""
        if span := self.spans.get(_key(series)):
            marks = zip(_steps(series, list(span.marks)), span.marks.values(), strict=True)
            agree = [mark in _marks(series.values[step]) for step, mark in marks if 0 <= step < len(series)]
            return span if any(agree) or not agree else None
        return None


def _ticks(series: Series, steps: list[int]) -> list[int]:
    return list(series.timeline.grid.ticks(series.first + np.array(steps)).tolist()) if series.timeline else steps


def _steps(series: Series, ticks: list[int]) -> list[int]:
    return list((series.timeline.grid.nearest(np.array(ticks)) - series.first).tolist()) if series.timeline else ticks


def _key(series: Series) -> str:
    return _hash(f"{series.timeline and series.timeline.grid.dated} {series.id}")[:12]


def _marks(readings: Floats) -> list[str]:
    """Of one step."""
    return [_hash(f"{each:.6g}")[:3] for each in readings[~np.isnan(readings)]]


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
