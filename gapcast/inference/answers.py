"""What a model answers, whichever interface it goes out through."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from gapcast.errors import GapcastError, InputError, quote
from gapcast.guides.faults import fault_spans
from gapcast.inference.options import Options
from gapcast.inference.query import Query
from gapcast.series.arrays import Bools, Floats, Ints
from gapcast.series.kinds import Kind
from gapcast.series.series import Series
from gapcast.series.stamps import Stamps

LIKE_READINGS = ("values", "lower", "upper", "quantiles", "samples")
"""The fields of an answer that are in a reading's own type."""


class Totals(NamedTuple):
    """An entry for each period; the last three are period × channel."""

    starts: Stamps
    steps: Ints
    values: Floats
    lower: Floats
    upper: Floats


@dataclass(frozen=True, kw_only=True)
class Estimated:
    """What an imputation and a forecast share. Fields are step × channel, unless they say otherwise."""

    values: Floats
    lower: Floats
    upper: Floats
    mean: Floats | None = None
    """For a state, the probability of its higher value. An imputation has NaN for other channels, or None."""
    quantiles: Floats | None = None
    """Step × channel × quantile."""
    samples: Floats | None = None
    """Step × channel × draw."""
    below: Floats | None = None
    above: Floats | None = None

    below_any: Floats | None = None
    above_any: Floats | None = None
    totals: Totals | None = None
    """These three are of the whole series, and come with its last stretch. The first two are by channel."""


_OF_THE_WHOLE = ("below_any", "above_any", "totals")


@dataclass(frozen=True, kw_only=True)
class Filled(Estimated):
    mask: Bools
    uncertainty: Floats
    anomaly: Floats | None = None
    fault: Ints | None = None
    """Indexes `faults.FAULTS`."""

    @classmethod
    def blank(cls, values: Floats, options: Options) -> "Filled":
        """For a series that was not answered."""
        own: dict[str, Any] = {"mask": ~np.isnan(values), "fault": np.zeros(values.shape, np.int8)}
        return cls(uncertainty=values, anomaly=values, **own, **_blank(values, options))

    def faults(self, series: Series, channels: Sequence[str]) -> list[dict[str, Any]]:
        """Each begins and ends on a stamp of the `series`, or on a step where it has none."""
        spans = [] if self.fault is None else fault_spans(self.fault, self.mask)
        ends = series.spelled(np.array([(first, last) for _, first, last, _ in spans], int).ravel())
        return [
            {"channel": channels[channel], "start": start, "end": end, "kind": kind}
            for (channel, *_, kind), start, end in zip(spans, ends[::2], ends[1::2], strict=True)
        ]


@dataclass(frozen=True, kw_only=True)
class Future(Estimated):
    existence: Floats
    silent: Floats | None = None
    """By channel: the probability that no reading arrives at all."""

    @classmethod
    def blank(cls, horizon: int, channels: int, options: Options) -> "Future":
        nothing = np.full((horizon, channels), np.nan)
        return cls(existence=nothing, silent=nothing[0], **_blank(nothing, options))


def _blank(cells: Floats, options: Options) -> dict[str, Any]:
    counts = {"quantiles": len(options.quantiles or []), "samples": options.samples or 0}
    return {
        **dict.fromkeys(("values", "lower", "upper", "mean", "below", "above"), cells),
        **dict.fromkeys(("below_any", "above_any"), cells[0]),
        **{name: np.broadcast_to(cells[..., None], (*cells.shape, count)) for name, count in counts.items()},
    }


class Explanation(NamedTuple):
    """By how much the label's probability falls when each channel is hidden, and when each stretch is."""

    channels: Floats
    starts: Ints
    ends: Ints
    stretches: Floats

    def ranked(self, series: Series, channels: Sequence[str]) -> dict[str, Any]:
        """As JSON has it, with the largest effects first."""
        by_channel = sorted(zip(channels, self.channels.tolist(), strict=True), key=lambda each: -each[1])
        spans = zip(series.spelled(self.starts), series.spelled(self.ends), self.stretches.tolist(), strict=True)
        steps = [{"start": start, "end": end, "effect": effect} for start, end, effect in spans]
        return {"channels": dict(by_channel), "steps": sorted(steps, key=lambda each: -each["effect"])}


@dataclass(frozen=True)
class Classified:
    """One row a window; the last ends on the series' last step."""

    starts: Ints
    ends: Ints
    probabilities: Floats
    """NaN for a window with no reading."""
    explanation: Explanation | None = None
    """Of the window that stands for the series."""

    @property
    def overall(self) -> int:
        """The window that stands for the series: the last that has readings."""
        return len(self.starts) - 1 - int(np.isnan(self.probabilities[::-1, 0]).argmin())

    def stale(self, series: Series) -> Ints:
        """For each window, the steps from the last reading to its end; -1 before the first reading."""
        read = np.append(-1, np.flatnonzero(series.mask.any(axis=1)))
        latest = read[read.searchsorted(self.ends, "right") - 1]
        return np.where(latest < 0, -1, self.ends - latest)


class Traits(NamedTuple):
    """What a series' channels were taken to be. Bounds are 1 × channel, and infinite where there is none."""

    kinds: tuple[Kind, ...]
    floor: Floats
    ceiling: Floats


@dataclass(frozen=True)
class SeriesAnswer:
    """Holds none of the three where the series has an `error`."""

    series: Series
    """The query's series, or the stretch of it that this answers."""
    member: int
    """The series' place in the query."""
    start: int
    """The step that the stretch starts on."""
    filled: Filled | None = None
    classified: Classified | None = None
    future: Future | None = None
    traits: Traits | None = None

    @property
    def name(self) -> str | int:
        return self.member if self.series.id is None else self.series.id

    @property
    def error(self) -> GapcastError | None:
        if self.filled or self.classified or self.future:
            return None
        return self.series.refusal or InputError(f"series {quote(self.name)} has no observed cell", "no_observations")

    def estimated(self, options: Options, horizon: int) -> Filled | Future:
        """Its forecast if there is a `horizon`, and else its imputation. It is blank where there is an error."""
        if horizon:
            return self.future or Future.blank(horizon, self.series.values.shape[1], options)
        return self.filled or Filled.blank(self.series.values, options)


@dataclass(frozen=True)
class Answer:
    model: str
    version: str
    channels: list[str]
    series: list[SeriesAnswer]
    notes: list[str]


def whole_series(query: Query, answers: Iterable[SeriesAnswer]) -> list[SeriesAnswer]:
    """One answer for each series, from those for its stretches."""
    found = []
    for member, group in groupby(answers, lambda answer: answer.member):
        first, *rest = parts = list(group)
        if rest:
            filled = _end_to_end([each.filled for each in parts if each.filled])
            classified = _end_to_end([each.classified for each in parts if each.classified])
            first = SeriesAnswer(query.series[member], member, 0, filled, classified, traits=first.traits)
        found.append(first)
    return found


def _end_to_end(parts: list[Any]) -> Any:
    if not parts:
        return None
    names = [name for name, field in vars(parts[-1]).items() if isinstance(field, np.ndarray)]
    by_step = [name for name in names if name not in _OF_THE_WHOLE]
    return replace(parts[-1], **{name: np.concatenate([getattr(each, name) for each in parts]) for name in by_step})
