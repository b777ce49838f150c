"""What is asked of a model, and what it answers, whichever interface it came through."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Annotated, Any, NamedTuple, TypeVar

import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from gapcast.bundle.card import Card
from gapcast.bundle.manifest import Manifest
from gapcast.bundle.signature import Task
from gapcast.errors import InputError
from gapcast.guides.faults import fault_spans
from gapcast.intervals import level_of
from gapcast.series.arrays import Bools, Floats, Ints
from gapcast.series.holidays import check_calendar
from gapcast.series.kinds import Kind
from gapcast.series.known import check_known, steps_covered
from gapcast.series.series import Series
from gapcast.series.spelling import ChannelBounds, Kinds, Texts, as_list

LIKE_READINGS = ("values", "lower", "upper", "quantiles")
"""The fields of an answer that are in a reading's own type."""


def _not_one(passes: int) -> int:
    if passes == 1:
        raise ValueError("expected 0, or 2 to 64")
    return passes


def _ascending(quantiles: list[float] | None) -> list[float] | None:
    return sorted(set(quantiles)) if quantiles else None


Quantile = Annotated[float, Field(ge=0.005, le=0.995)]


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    passes: Annotated[int, AfterValidator(_not_one)] = Field(
        10, ge=0, le=64, description="K masked passes, 2 to 64; 0 is the fast path. Timeflies ignores it."
    )
    level: float = Field(0.9, ge=0.5, le=0.99, description="The coverage of `lower`..`upper`.")
    quantiles: Annotated[list[Quantile] | None, BeforeValidator(as_list), AfterValidator(_ascending)] = Field(
        None, max_length=99, description="Adds these quantiles, from 0.005 to 0.995, to an imputation or a forecast."
    )
    horizon: int | None = Field(
        None, ge=1, description="Steps ahead; by default the model's, or as many as known inputs cover."
    )
    holidays: Annotated[str, AfterValidator(check_calendar)] | None = Field(
        None, max_length=20, description="A public calendar to take as known inputs, such as DE or US-CA."
    )
    max_gap: int | None = Field(None, ge=0, lt=2**30, description="Gaps of more steps than this stay null.")
    imputation: bool = Field(False, description="Adds the `/impute` answer to a class or a UASA forecast.")
    anomalies: bool = Field(False, description="Adds `anomaly` and `faults` to an imputation; needs 10 passes or more.")
    kinds: Kinds = Field({}, description="By channel: number, counter, angle or state. By default they are inferred.")
    bounds: ChannelBounds = Field({}, description="By channel, the least and the greatest answer; null for none.")
    non_negative: Texts = Field(None, description="Channels whose `bounds` are [0, null].")

    @property
    def all_bounds(self) -> dict[str, list[float | None]]:
        return {name: [0.0, None] for name in self.non_negative or []} | self.bounds

    @property
    def levels(self) -> tuple[float, ...]:
        """Of all the intervals whose bounds are asked for."""
        return self.level, *(level_of(each) for each in self.quantiles or [] if each != 0.5)

    @property
    def answers(self) -> int:
        """How many times each cell counts toward the limits. Five quantiles are as large as the other fields."""
        return 1 + len(self.quantiles or []) // 5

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

    def steps_ahead(self, model: Card | Manifest) -> int:
        """As the options have it, but by default as far as any known inputs reach. 0 unless this is a forecast."""
        if self.task != "forecast":
            return 0
        covered = None if self.options.horizon else steps_covered(self.series)
        return self.options.steps_ahead(model) if covered is None else min(covered, model.horizon or 0)

    def check_known(self, model: Card | Manifest) -> None:
        check_known(self.series, model.known, self.steps_ahead(model) if self.task == "forecast" else None)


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
    quantiles: Floats | None = None
    """Steps × channels × quantile."""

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
    mean: Floats
    """For a state, the probability of its higher value."""
    quantiles: Floats | None = None
    """Horizon × channels × quantile."""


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
