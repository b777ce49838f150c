"""`manifest.json`: all that a bundle says about itself."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from pydantic import Field

from gapcast.bundle.signature import Record, Signature, Task
from gapcast.bundle.trained_on import TrainedOn
from gapcast.intervals import Bands
from gapcast.series.arrays import Floats, Ints
from gapcast.series.bounds import infer_bounds
from gapcast.series.coding import Holds
from gapcast.series.grid import Grid
from gapcast.series.kinds import Kind
from gapcast.series.scaling import Scaler
from gapcast.series.seasons import two_periods
from gapcast.series.series import Series
from gapcast.series.statistics import extremes, observed_deviation, reading_counts

FORMAT = 5
_USUAL_HORIZON = 24  # of a model that was trained for no data in particular

BASELINES: dict[Task, str] = {
    "impute": "linear interpolation",
    "classify": "majority class",
    "forecast": "seasonal mean",
}
"""What a task's scores are set beside."""
SHARES = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995, 0.999, 1)
"""The anomaly scores that are calibrated."""
PASS_CLASSES = (0, 2, 6)
"""Intervals are calibrated apart for each of these numbers of passes and up."""


class Channel(Record):
    name: str
    center: float
    spread: float = Field(gt=0)
    deviation: float = Field(ge=0)
    """The standard deviation in training."""
    lowest: float
    highest: float
    readings: int
    floor: float | None = None
    ceiling: float | None = None
    """Both were inferred in training, and are lifted for a series that passes them."""
    holds: Holds = "reading"


def describe_channels(names: Sequence[str], values: Floats) -> list[Channel]:
    """Of steps × channels."""
    scaler, readings = Scaler.fit(values), reading_counts(values)
    lowest, highest = extremes(values)
    bounds = infer_bounds(values, lowest, highest)
    fields: dict[str, Iterable[Any]] = {
        "name": names,
        "center": scaler.center[0],
        "spread": scaler.spread[0],
        "deviation": np.where(readings, observed_deviation(values), 1)[0],
        "lowest": np.nan_to_num(lowest[0]),
        "highest": np.nan_to_num(highest[0]),
        "readings": readings[0],
        "floor": _none_if_infinite(bounds.floor[0]),
        "ceiling": _none_if_infinite(bounds.ceiling[0]),
    }
    return [Channel(**dict(zip(fields, own, strict=True))) for own in zip(*fields.values(), strict=True)]


def _none_if_infinite(bounds: Floats) -> list[float | None]:
    return [None if math.isinf(each) else each for each in bounds.tolist()]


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
    """For each channel, the `SHARES` quantiles of the error at a reading that is hidden, over the error expected."""
    pass_surprises: list[float] = []
    """Their 90% quantile within the masked passes, for a model that scores readings with its guides fitted anew."""
    classes: Logistic = Logistic()
    existence: Logistic = Logistic()


class Score(Record):
    model: float
    baseline: float


class Contest(Record):
    """How the general forecaster and those that were fitted did on the data that was held out."""

    mase: dict[str, float]
    shipped: str


class Manifest(Record):
    format: int = FORMAT
    task: Task
    signature: Signature
    architecture: str
    config: dict[str, Any] = {}
    """The network's own configuration, for rebuilding it around the weights."""
    window: int = Field(gt=0)
    span: int = Field(1, gt=0)
    """The graphs take lengths that are multiples of this."""
    horizon: int | None = None
    periods: tuple[int, ...] = ()
    channels: list[Channel]
    """None at all for a model that takes any."""
    kinds: dict[str, Kind] = {}
    bounds: dict[str, tuple[float | None, float | None]] = {}
    """Both are as the options that it was trained with. `kinds` also has those that were inferred."""
    known: list[str] = []
    holidays: str | None = None
    """The known inputs and the calendar that it was trained with. A request must have those inputs too."""
    classes: list[str] = []
    grid: Grid | None = None
    table: dict[str, Any] = {}
    """The table options that it was trained with."""
    calibration: Calibration = Calibration()
    scores: dict[str, Score] = {}
    contest: Contest | None = None
    trained_on: TrainedOn = TrainedOn()
    credit: str | None = None
    files: dict[str, str] = {}
    """Each file's SHA-256. The manifest's own is that of its JSON, with keys sorted and without this entry."""

    @property
    def tasks(self) -> list[Task]:
        return list(self.signature.graphs)

    @property
    def makes_passes(self) -> bool:
        return "hidden" in self.signature.graphs[self.task].inputs

    @property
    def guides_forecasts(self) -> bool:
        return "outlook" in self.signature.graphs[self.task].inputs

    @property
    def graph_channels(self) -> int:
        return 1 if self.signature.channels == "apart" else len(self.channels)

    @property
    def default_horizon(self) -> int | None:
        return self.horizon if self.channels or not self.horizon else min(self.horizon, _USUAL_HORIZON)

    @property
    def channel_names(self) -> list[str]:
        return [channel.name for channel in self.channels]

    @property
    def reading_names(self) -> list[str]:
        """The channels as users know them."""
        return [channel.name for channel in self.channels if channel.holds != "sine"]

    @property
    def scaler(self) -> Scaler:
        return Scaler(*np.array([(channel.center, channel.spread) for channel in self.channels]).T)

    def run_length(self, task: Task, length: int) -> int:
        """The length, padding included, at which a window of a series this long is run."""
        steps = self.window if self.signature.graphs[task].fixed_length else min(length, self.window)
        return -(-steps // self.span) * self.span

    def run_horizon(self, asked: int) -> int:
        """The steps that the graph forecasts when this many are asked for."""
        most = self.horizon or 0
        return most if self.signature.graphs["forecast"].fixed_length else min(asked, most)

    def periods_of(self, task: Task, series: Sequence[Series], values: Floats, scaler: Scaler) -> Ints:
        """Series × channel × 2: the shortest season in steps, and a second one. `values` are those of the series."""
        if self.signature.periods == "series":
            return two_periods(series, values, scaler, pooled=task == "impute")
        return np.full((len(values), values.shape[2], 2), (*self.periods, 1, 1)[:2])
