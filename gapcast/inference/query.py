"""What is asked of a model, and what it answers, whichever interface it came through."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Annotated, TypeVar

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from gapcast.bundle.card import Card
from gapcast.bundle.manifest import Manifest
from gapcast.bundle.signature import Task
from gapcast.errors import InputError
from gapcast.series.arrays import Bools, Floats, Ints
from gapcast.series.series import Series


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
    anomalies: bool = Field(False, description="Adds `anomaly` to an imputation; needs 10 passes or more.")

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
            first = SeriesAnswer(query.series[member], member, 0, filled, classified)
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
