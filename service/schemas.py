"""The JSON contract. Arrays are declared here for OpenAPI, but read and written by NumPy, which is far faster."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

from gapcast.bundle.card import ServedCard
from gapcast.inference.options import Options
from gapcast.series.kinds import Kind
from gapcast.series.spelling import Combine


def _list_of(item: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "minItems": 1, "items": item}


def _cells(cell: dict[str, Any]) -> WithJsonSchema:
    return WithJsonSchema({"anyOf": [_list_of(_list_of(cell)), _list_of(cell)]})


Numbers = Annotated[list[Any], _cells({"type": ["number", "null"]})]
Readings = Annotated[list[Any], _cells({"type": ["number", "boolean", "null"]})]
Flags = Annotated[list[Any], _cells({"enum": [0, 1, False, True]})]
Timestamps = Annotated[
    list[Any], WithJsonSchema({"anyOf": [_list_of({"type": "string"}), _list_of({"type": "integer"})]})
]
Entries = Annotated[list[Any], WithJsonSchema(_list_of({"type": ["number", "boolean", "string", "null"]}))]
Id = Annotated[Any, WithJsonSchema({"type": ["string", "integer", "null"]})]


class SeriesIn(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    id: Id = Field(None, description="Echoed in the answer.")
    values: Readings = Field(description="Steps × channels, with null where missing. A flat list is one channel.")
    mask: Flags | None = Field(None, description="The same shape, 1 where observed.")
    timestamps: Timestamps | None = Field(
        None, description="ISO 8601 or integers, in any order. By default, consecutive steps."
    )
    known: dict[str, Entries] | None = Field(
        None, description="Known inputs by name: an entry for each row of `values`, then one for each step ahead."
    )


class Addressed(Options):
    model: str | None = Field(None, description="May be left out where one model serves the endpoint.")
    now: Annotated[Any, WithJsonSchema({"type": ["string", "integer", "null"]})] = Field(
        None, description="A forecast begins on the first step after this stamp; `each` is every series' own last step."
    )


class JsonRequest(Addressed):
    model_config = ConfigDict(strict=True)

    series: list[SeriesIn] = Field(min_length=1, fail_fast=True)
    channels: list[str] | None = Field(
        None, min_length=1, fail_fast=True, description="The names of the columns of `values`."
    )
    freq: Annotated[Any, WithJsonSchema({"type": ["string", "integer", "null"]})] = Field(
        None, description="The grid step, for a model that has none of its own."
    )
    combine: Combine | None = Field(None, description="For readings that share a step. By default, their mean.")


class Error(BaseModel):
    code: str
    detail: str


class SeriesOut(BaseModel):
    id: Id
    freq: str | None = Field(None, description="The series' own step, where the series do not share one.")
    error: Error | None = Field(None, description="In place of results, for a series that cannot be answered.")


class DescribedSeries(SeriesOut):
    kinds: dict[str, Kind] | None = Field(None, description="As given or inferred. Send them back to pin them.")
    bounds: dict[str, list[float | None]] | None = Field(None, description="The same.")


class Fault(BaseModel):
    channel: str
    start: str | int
    end: str | int = Field(description="The fault's last step.")
    kind: Literal["spike", "frozen", "zero", "shifted"]


class Totals(BaseModel):
    start: Timestamps = Field(description="Where each period begins.")
    steps: list[int] = Field(description="How many steps each has.")
    values: Numbers = Field(description="Periods × channels: the expected sum, or a counter's rise.")
    lower: Numbers
    upper: Numbers


class Chances(BaseModel):
    steps: Numbers = Field(description="For each cell, shaped as `values`.")
    any: list[float | None] = Field(description="For each channel: that any filled or future cell is.")


class Distribution(BaseModel):
    quantiles: dict[str, Readings] | None = Field(
        None, description="Those that were asked for, each shaped as `values`."
    )
    samples: list[Readings] | None = Field(
        None, description="Joint draws, each shaped as `values`. In a forecast, null where no reading arrives."
    )
    totals: Totals | None = None
    below: Chances | None = None
    above: Chances | None = None


class Imputation(Distribution):
    timestamps: Timestamps | None = Field(None, description="The grid's, where the request had any.")
    values: Readings | None = Field(None, description="Filled, with observed cells exactly as sent.")
    mask: Flags | None = None
    uncertainty: Numbers | None = Field(
        None, description="About one standard deviation of the error; 0 where observed."
    )
    lower: Readings | None = None
    upper: Readings | None = None
    anomaly: Numbers | None = Field(None, description="The share of normal errors that are smaller than this cell's.")
    faults: list[Fault] | None = None
    mean: Numbers | None = Field(
        None, description="With a state among the channels: the probability of its higher value, and null for others."
    )


class ImputedSeries(Imputation, DescribedSeries):
    pass


class Window(BaseModel):
    start: str | int
    end: str | int = Field(description="The window's last step.")
    label: str | None = Field(description="Null for a window with no reading.")
    probabilities: dict[str, float] | None = None


class Effect(BaseModel):
    start: str | int
    end: str | int = Field(description="The stretch's last step.")
    effect: float


class Explanation(BaseModel):
    """By how much the label's probability falls when each is hidden, with the largest first."""

    channels: dict[str, float]
    steps: list[Effect]


class ClassifiedSeries(DescribedSeries):
    label: str | None = None
    probabilities: dict[str, float] | None = None
    windows: list[Window] | None = Field(None, description="For a series longer than the model's window.")
    peak: dict[str, float] | None = Field(None, description="Each class's highest probability among the windows.")
    stale: int | None = Field(None, description="The steps since the last reading, which is the age of `label`.")
    explanation: Explanation | None = None
    imputation: Imputation | None = None


class ForecastSeries(Distribution, DescribedSeries):
    timestamps: Timestamps | None = None
    values: Readings | None = Field(None, description="Horizon × channels: the median of a reading that does arrive.")
    lower: Readings | None = None
    upper: Readings | None = None
    existence: Numbers | None = Field(None, description="The probability that a reading will arrive.")
    mean: Numbers | None = Field(None, description="Adds up over steps. A state's is the chance of its higher value.")
    silent: list[float | None] | None = Field(None, description="For each channel: that no reading arrives at all.")
    imputation: Imputation | None = None


class JsonAnswer(BaseModel):
    model: str
    version: str = Field(description="A hash of the bundle.")
    channels: list[str]
    freq: str | None = Field(None, description="The grid step, where the request had timestamps that share one.")
    notes: list[str] = Field(description="Whatever was done to the input, in words.")


class ImputeAnswer(JsonAnswer):
    series: list[ImputedSeries]


class ClassifyAnswer(JsonAnswer):
    series: list[ClassifiedSeries]


class ForecastAnswer(JsonAnswer):
    series: list[ForecastSeries]


class Models(BaseModel):
    models: list[ServedCard]


class Health(BaseModel):
    status: str
