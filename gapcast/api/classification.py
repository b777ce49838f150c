"""What `classify` returns. A field that was not asked for is None."""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from gapcast.api.arrays import ArrayInput
from gapcast.api.results import Result
from gapcast.series.arrays import Floats


class Classification(Result):
    """The figures are those of each series' last window with readings; `to_frame()` has a row for every window."""

    @property
    def classes(self) -> list[str]:
        return self._card.classes

    @cached_property
    def probabilities(self) -> Any:
        """A column for each of `classes`."""
        return self._by_series(self.classes, self._overall) if self._query.options.wants("probabilities") else None

    @cached_property
    def label(self) -> Any:
        """The most probable class."""
        labels = [None if np.isnan(each[0]) else self.classes[each.argmax()] for each in self._overall]
        return self._one_each("label", labels, pl.String())

    @cached_property
    def stale(self) -> Any:
        """The steps since the last reading, which is the label's age."""
        ages = [each.classified and int(each.classified.stale(each.series)[-1]) for each in self._answers]
        return self._one_each("stale", ages, pl.Int64())

    @cached_property
    def explanation(self) -> Any:
        """By how much the label's probability falls without each of `channels` and of `steps`, the largest first.

        Several series give a list. Those of a table also have their `id`.
        """
        if not self._query.options.explain:
            return None
        explanations = (each.classified.explanation if each.classified else None for each in self._answers)
        found = [
            own.ranked(each.series, self.channels) if own else None
            for each, own in zip(self._answers, explanations, strict=True)
        ]
        if isinstance(self._source, ArrayInput):
            return found if self._source.container else found[0]
        return [own and {"id": each.name, **own} for each, own in zip(self._answers, found, strict=True)]

    @cached_property
    def _overall(self) -> list[Floats]:
        unknown = np.full(len(self.classes), np.nan)
        return [own.probabilities[own.overall] if (own := each.classified) else unknown for each in self._answers]

    def _one_each(self, field: str, items: list[Any], kind: pl.DataType) -> Any:
        if not self._query.options.wants(field):
            return None
        if isinstance(self._source, ArrayInput):
            return self._source.gather(items)
        return self._with_ids([pl.Series(field, items, kind)])
