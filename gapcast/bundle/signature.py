"""How a bundle's graphs are called. All that differs between one kind of model and another is here, as data."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Task = Literal["impute", "classify", "forecast"]
Input = Literal[
    "values", "mask", "present", "hidden", "guides", "context", "calendar", "periods", "adjusted", "outlook"
]
Source = Literal["training", "series"]
"""Whether something was fitted once, on the training data, or is fitted on each series that is asked about."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Graph(Record):
    """docs/architecture.md gives each input's and output's shape."""

    inputs: tuple[Input, ...]
    outputs: tuple[str, ...]
    fixed_length: bool = False
    """Whether it takes only the whole window, and answers only the whole horizon."""


class Signature(Record):
    graphs: dict[Task, Graph] = Field(min_length=1)
    channels: Literal["together", "apart"] = "together"
    """Whether a graph takes a series' channels at once, or each as a series of its own."""
    scale: Source = "training"
    periods: Source = "training"
    bounds: Source | None = "training"
    """Where the channels' kinds and bounds are inferred."""
    clip: float | None = Field(None, gt=0)
    """The imputing graph takes a scaled value beyond this for one of this size."""
    cell_cost: float = Field(1.0, gt=0)
    """The memory that a cell takes in a graph, beside UASA's. It sizes the engine's calls."""
