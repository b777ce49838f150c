"""`manifest.json`: all that a bundle says about itself."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from gapcast.series.arrays import Floats, Ints
from gapcast.series.grid import Grid
from gapcast.series.scaling import Scaler, extremes, stops_at_zero
from gapcast.series.seasons import observed_mean

FORMAT = 1
_GENERAL_HORIZON = 24
Task = Literal["impute", "classify", "forecast"]
Architecture = Literal["uasa", "timeflies"]

BASELINES: dict[Task, str] = {
    "impute": "linear interpolation",
    "classify": "majority class",
    "forecast": "seasonal mean",
}
"""What a task's scores are set beside."""
LEVELS = (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.925, 0.95, 0.97, 0.98, 0.99)
"""The coverages that are calibrated; those between are interpolated."""
SHARES = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995, 0.999, 1)
"""The anomaly scores that are calibrated."""
PASS_CLASSES = (0, 2, 6)
"""Intervals are calibrated apart for each of these numbers of passes and up."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Channel(Record):
    name: str
    center: float
    spread: float = Field(gt=0)
    deviation: float = Field(ge=0)
    """The standard deviation in training."""
    lowest: float
    highest: float
    readings: int
    non_negative: bool = False


def describe_channels(names: Sequence[str], values: Floats) -> list[Channel]:
    scaler, readings = Scaler.fit(values), np.count_nonzero(~np.isnan(values), axis=0)
    deviations = np.where(readings, np.sqrt(observed_mean((values - observed_mean(values)) ** 2)), 1)
    ends = np.nan_to_num(extremes(values))
    columns = zip(names, scaler.center, scaler.spread, deviations, *ends, readings, stops_at_zero(values), strict=True)
    return [Channel(**dict(zip(Channel.model_fields, column, strict=True))) for column in columns]


class Bands(Record):
    """Conformal factors that turn a network's error scale into an interval, a column for each of `LEVELS`."""

    by_reach: list[list[float]]
    """A row for each power of two of the gap's length, or of the steps ahead."""
    by_channel: list[list[float]]
    map_weight: float = 0.0
    """How much of the uncertainty map is added to the scale."""

    def factors(self, level: float, channels: Ints) -> Floats:
        """Reach × channel."""
        weights = np.array([np.interp(level, LEVELS, unit) for unit in np.eye(len(LEVELS))])
        table = np.array(self.by_reach)[:, None] * np.array(self.by_channel)[channels]
        factors: Floats = np.maximum.accumulate(table, axis=-1) @ weights
        return factors


class Logistic(Record):
    """Calibrated logits are `slope * logit + offsets`."""

    slope: float = 1.0
    offsets: list[float] = [0.0]


class Calibration(Record):
    """The defaults change nothing, which is how a model is run while it is being calibrated."""

    impute: list[Bands] = []
    """One for each of `PASS_CLASSES`."""
    forecast: Bands | None = None
    surprises: list[list[float]] = []
    """For each channel, the `SHARES` quantiles of the error at observed cells that a pass hides."""
    classes: Logistic = Logistic()
    existence: Logistic = Logistic()

    @property
    def is_fitted(self) -> bool:
        return bool(self.impute or self.forecast)


class Score(Record):
    model: float
    baseline: float


class Manifest(Record):
    format: int = FORMAT
    task: Task
    architecture: Architecture
    config: dict[str, Any]
    """The network's own configuration, for rebuilding it around the weights."""
    window: int = Field(gt=0)
    span: int = Field(gt=0)
    """The graphs take lengths that are multiples of this."""
    horizon: int | None = None
    periods: tuple[int, ...] = ()
    general: bool = False
    """Whether the network takes one channel at a time, with the scale and the periods of its own series."""
    channels: list[Channel]
    """None at all for a model that takes any."""
    classes: list[str] = []
    grid: Grid | None = None
    table: dict[str, Any] = {}
    """The table options that it was trained with."""
    calibration: Calibration = Calibration()
    scores: dict[str, Score] = {}
    credit: str | None = None
    files: dict[str, str] = {}
    """Each file's SHA-256. The manifest's own is that of its JSON, with keys sorted and without this entry."""

    @property
    def tasks(self) -> list[Task]:
        also_imputes = self.architecture == "uasa" and self.task != "impute"
        return [self.task, "impute"] if also_imputes else [self.task]

    @property
    def graph_channels(self) -> int:
        return 1 if self.general else len(self.channels)

    @property
    def default_horizon(self) -> int | None:
        return self.horizon if self.channels or not self.horizon else min(self.horizon, _GENERAL_HORIZON)

    @property
    def channel_names(self) -> list[str]:
        return [channel.name for channel in self.channels]

    @property
    def scaler(self) -> Scaler:
        return Scaler(*np.array([(channel.center, channel.spread) for channel in self.channels]).T)

    def padded(self, length: int) -> int:
        """The length at which a window of a series this long is run."""
        return -(-min(length, self.window) // self.span) * self.span

    def run_length(self, task: Task, length: int) -> int:
        """A forecaster's graph takes the whole window, unless it is a general one."""
        return self.padded(self.window if task == "forecast" and not self.general else length)
