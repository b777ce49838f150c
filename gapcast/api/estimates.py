"""What `impute` and `forecast` return. A field that was not asked for is None."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gapcast.api.arrays import ArrayInput
from gapcast.api.results import Result, TableInput
from gapcast.inference.answers import Totals, whole_series
from gapcast.series.names import unused_name
from gapcast.tables.answer_columns import suffix_of


def _field(name: str, doc: str) -> Any:
    def get(self: "CellResult") -> Any:
        return self._cells(name) if self._query.options.wants(name) else None

    get.__doc__ = doc
    return cached_property(get)


class ByQuantile(dict[float, Any]):
    """Also takes a quantile as JSON spells it."""

    def __missing__(self, quantile: float | str) -> Any:
        if isinstance(quantile, str):
            return self[float(quantile)]
        raise KeyError(quantile)


class _ByName:
    """Its fields can also be taken as JSON's are."""

    def __getitem__(self, field: str) -> Any:
        return vars(self)[field]


@dataclass(frozen=True)
class PeriodTotals(_ByName):
    """An entry for each period. The last three are shaped as the result's `values`."""

    start: Any
    steps: Any
    values: Any
    lower: Any
    upper: Any


@dataclass(frozen=True)
class Chances(_ByName):
    steps: Any
    """For each cell, shaped as `values`."""
    any: Any
    """For each series and channel: that any filled or future cell is."""


class CellResult(Result):
    lower = _field("lower", "The calibrated interval's lower bound.")
    upper = _field("upper", "The calibrated interval's upper bound.")

    @cached_property
    def quantiles(self) -> ByQuantile | None:
        """Those that were asked for, each shaped as `values`."""
        if not (asked := self._query.options.quantiles):
            return None
        if isinstance(self._source, TableInput):
            return ByQuantile({each: self._columns(suffix_of(each), self._keys) for each in asked})
        every = self._of_each_series("quantiles")
        return ByQuantile(
            {each: self._arrays("quantiles", [own[..., at] for own in every]) for at, each in enumerate(asked)}
        )

    @cached_property
    def samples(self) -> Any:
        """Joint draws. Each series' array has a first axis for them, and a frame has a column, `sample`."""
        if not self._query.options.samples:
            return None
        if isinstance(self._source, TableInput):
            return self._columns("", ["sample", *self._keys], "samples")
        return self._arrays("samples", [np.moveaxis(each, -1, 0) for each in self._of_each_series("samples")])

    @cached_property
    def totals(self) -> PeriodTotals | None:
        """Each period's expected sum, with an interval for it."""
        if not self._query.options.totals:
            return None
        names = ("values", "lower", "upper")
        if isinstance(self._source, TableInput):
            frame, time = self._frame("totals"), next(iter(self._table.records.clock.columns))
            sums = (self._columns(suffix_of(name), self._keys, "totals") for name in names)
            return PeriodTotals(frame[time].to_numpy(), frame[unused_name("steps", self.channels)].to_numpy(), *sums)
        found = self._of_each_series("totals")
        found = [each or _blank_like(next(filter(None, found))) for each in found]
        return PeriodTotals(
            self._source.gather([each.starts.ticks for each in found]),
            self._source.gather([each.steps for each in found]),
            *(self._source.cells([getattr(each, name) for each in found]) for name in names),
        )

    @cached_property
    def below(self) -> Chances | None:
        """The probability of being under the threshold."""
        return self._chances("below")

    @cached_property
    def above(self) -> Chances | None:
        """The probability of being over the threshold."""
        return self._chances("above")

    def _chances(self, side: str) -> Chances | None:
        if side not in self._query.options.thresholds:
            return None
        return Chances(self._cells(side), self._by_series(self.channels, self._of_each_series(f"{side}_any")))

    def _cells(self, field: str) -> Any:
        if isinstance(self._source, ArrayInput):
            return self._arrays(field, self._of_each_series(field))
        keeps_others = field == "values" and self._query.task == "impute"
        return self._columns(suffix_of(field), self._table.records.frame.columns if keeps_others else self._keys)

    def _of_each_series(self, field: str) -> list[Any]:
        options, horizons = self._query.options, self._query.horizons(self._card)
        whole = whole_series(self._query, self._answers)
        return [getattr(each.estimated(options, horizons[each.member]), field) for each in whole]


class Imputation(CellResult):
    values = _field("values", "Filled, with observed cells exactly as given. A frame keeps its other columns.")
    mask = _field("mask", "True where observed.")
    uncertainty = _field("uncertainty", "About one standard deviation of the error; 0 where observed.")
    anomaly = _field("anomaly", "From 0 to 1 at observed cells. Needs `anomalies=True`.")

    @cached_property
    def mean(self) -> Any:
        """For each state, the probability of its higher value; None if no channel is one."""
        has_states = any(each.filled.mean is not None for each in self._answers if each.filled)
        return self._cells("mean") if has_states and self._query.options.wants("mean") else None

    @cached_property
    def faults(self) -> list[dict[str, Any]] | None:
        """Each fault's series `id`, `channel`, first and last step, and `kind`. Needs `anomalies=True`."""
        if not self._query.options.wants("faults"):
            return None
        return [
            {"id": each.name, **fault}
            for each in whole_series(self._query, self._answers)
            if each.filled
            for fault in each.filled.faults(each.series, self.channels)
        ]


class Forecast(CellResult):
    values = _field("values", "The median of a reading that does arrive.")
    existence = _field("existence", "The probability that a reading will arrive.")
    mean = _field("mean", "Its mean, which adds up over steps; for a state, the probability of its higher value.")

    @cached_property
    def silent(self) -> Any:
        """For each series and channel, the probability that no reading arrives at all."""
        wanted = self._query.options.wants("silent")
        return self._by_series(self.channels, self._of_each_series("silent")) if wanted else None


def _blank_like(other: Totals) -> Totals:
    """So that a series that was not answered keeps its place in an array."""
    return Totals(other.starts, other.steps, *np.full((3, *other.values.shape), np.nan))
