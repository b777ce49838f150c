"""What is asked of a model, and what it answers, whichever interface it came through."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Annotated, Any, NamedTuple, TypeVar

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from gapcast.bundle.card import Card
from gapcast.bundle.manifest import Manifest
from gapcast.bundle.signature import Task
from gapcast.errors import InputError
from gapcast.guides.faults import fault_spans
from gapcast.series.arrays import Bools, Floats, Ints
from gapcast.series.kinds import Kind
from gapcast.series.series import Series
from gapcast.series.spelling import ChannelBounds, Kinds, Texts


def _not_one(passes: int) -> int:
    if passes == 1:
        raise ValueError("expected 0, or 2 to 64")
    return passes


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    passes: Annotated[int, AfterValidator(_not_one)] = Field(
        10, ge=0, le=64, description="K masked passes, 2 to 64; 0 is the fast path. Timeflies ignores it."
    )
    level: float = Field(0.9, ge=0.5, le=0.99, description="The coverage of `lower`..`upper`.")
    horizon: int | None = Field(None, ge=1, description="Steps ahead; at most and by default the model's.")
    max_gap: int | None = Field(None, ge=0, lt=2**30, description="Gaps of more steps than this stay null.")
    imputation: bool = Field(False, description="Adds the `/impute` answer to a class or a UASA forecast.")
    anomalies: bool = Field(False, description="Adds `anomaly` and `faults` to an imputation; needs 10 passes or more.")
    kinds: Kinds = Field({}, description="By channel: number, counter, angle or state. By default they are inferred.")
    bounds: ChannelBounds = Field({}, description="By channel, the least and the greatest answer; null for none.")
    non_negative: Texts = Field(None, description="Channels whose `bounds` are [0, null].")

    @property
    def all_bounds(self) -> dict[str, list[float | None]]:
        return {name: [0.0, None] for name in self.non_negative or []} | self.bounds

    def steps_ahead(self, model: Card | Manifest) -> int:
        """The horizon that was asked for, or else the model's default; 0 for a model that does not forecast."""
        return self.horizon or model.default_horizon or 0


@dataclass(frozen=True)
class Query:
    task: Task
    series: list[Series]
    channels: list[str] | None = None
    """The names of the series' columns; by default, all of the model's in order."""
    options: Options = field(default_factory=Options)
    notes: list[str] = field(default_factory=list)
    """What reading the input did to it."""


@dataclass(frozen=True)
class Filled:
    """Each field is steps × channels."""

    values: Floats
    mask: Bools
    uncertainty: Floats
    lower: Floats
    upper: Floats
    anomaly: Floats | None = None
    fault: Ints | None = None
    """Indexes `faults.FAULTS`."""
    mean: Floats | None = None
    """The probability of a state's higher value; NaN for other channels, and None without any state."""

    def faults(self, series: Series, channels: Sequence[str]) -> list[dict[str, Any]]:
        """Each begins and ends on a stamp of the `series`, or on a step where it has none."""
        spans = [] if self.fault is None else fault_spans(self.fault, self.mask)
        ends = series.spelled(np.array([(first, last) for _, first, last, _ in spans], int).ravel())
        return [
            {"channel": channels[channel], "start": start, "end": end, "kind": kind}
            for (channel, *_, kind), start, end in zip(spans, ends[::2], ends[1::2], strict=True)
        ]


@dataclass(frozen=True)
class Classified:
    """One row a window; the last ends on the series' last step and stands for the series."""

    starts: Ints
    ends: Ints
    probabilities: Floats


@dataclass(frozen=True)
class Future:
    """Each field is horizon × channels."""

    values: Floats
    lower: Floats
    upper: Floats
    existence: Floats
    mean: Floats | None = None
    """As an imputation's."""


class Traits(NamedTuple):
    """What a series' channels were taken to be. Bounds are 1 × channel, and infinite where there is none."""

    kinds: tuple[Kind, ...]
    floor: Floats
    ceiling: Floats


Rows = TypeVar("Rows", Filled, Classified)


@dataclass(frozen=True)
class SeriesAnswer:
    """Holds none of the three where the series has no observed cell."""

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


def _end_to_end(parts: list[Rows]) -> Rows | None:
    if not parts:
        return None
    names = [name for name, field in vars(parts[0]).items() if field is not None]
    return replace(parts[0], **{name: np.concatenate([getattr(each, name) for each in parts]) for name in names})


def require_readings(series: Sequence[Series]) -> None:
    if all(np.isnan(each.values).all() for each in series):
        raise InputError("series: expected at least one observed cell, found none", "no_observations")
