"""What is asked of a model, whichever interface it came through."""

from dataclasses import dataclass, field

import numpy as np

from gapcast.bundle.card import Card
from gapcast.bundle.manifest import Manifest
from gapcast.bundle.signature import Task
from gapcast.errors import InputError, quote
from gapcast.inference.options import Options
from gapcast.series.grid import Grid
from gapcast.series.known import check_known, steps_covered
from gapcast.series.periods import steps_in
from gapcast.series.series import Series
from gapcast.series.timeline import Timeline

STRETCHES = 8
"""That an explanation cuts a window into."""


@dataclass(frozen=True)
class Query:
    task: Task
    series: list[Series]
    channels: list[str] | None = None
    """The names of the series' columns; by default, all of the model's in order."""
    options: Options = field(default_factory=Options)
    notes: list[str] = field(default_factory=list)
    """What reading the input did to it."""
    step: Grid | None = None
    """What a duration is counted in for a series without stamps; by default, the model's step."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "options", self.options.for_task(self.task))

    def horizons(self, model: Card | Manifest) -> list[int]:
        """For each series: as asked, or as far as any known inputs reach, or the model's. 0 but for a forecast."""
        if self.task != "forecast":
            return [0] * len(self.series)
        if isinstance(asked := self.options.horizon, str):
            return [horizon_of(each, asked, self.step or model.grid) for each in self.series]
        if asked is None and (covered := steps_covered(self.series)) is not None:
            return [min(covered, model.horizon or 0)] * len(self.series)
        return [asked or model.default_horizon or 0] * len(self.series)

    def copies(self, channels: int) -> int:
        """How many times each cell counts toward the limits. Five quantiles or samples are as large as the rest."""
        options = self.options
        hidden = (channels + STRETCHES) * options.explain
        return 1 + (len(options.quantiles or []) + (options.samples or 0)) // 5 + options.is_joint + hidden

    def longest_gap(self, series: Series, model: Card | Manifest) -> int | None:
        """`max_gap` in steps. A month is 31 days, whenever the series begins."""
        if self.options.max_gap is None:
            return None
        grid = series.timeline.grid if series.timeline else self.step or model.grid
        return steps_in(self.options.max_gap, Timeline(grid, 0) if grid else None, 0, "max_gap")

    def check_series(self, model: Card | Manifest) -> None:
        """At least one can be answered, and each has its known inputs."""
        check_known(self.series, model.known, self.horizons(model) if self.task == "forecast" else None)
        if all(np.isnan(each.values).all() for each in self.series):
            refused = next((each.refusal for each in self.series if each.refusal), None)
            ids = [each.id for each in self.series if each.id is not None]
            whose = f" in series {quote(ids[0])}" if len(ids) == len(self.series) == 1 else ""
            detail = f"series: expected at least one observed cell, found none{whose}"
            raise refused or InputError(detail, "no_observations")


def horizon_of(series: Series, duration: int | str, step: Grid | None) -> int:
    """`step` serves a series without stamps."""
    timeline = series.timeline or (Timeline(step, 1 - len(series)) if step else None)
    if steps := steps_in(duration, timeline, len(series) - 1, "horizon"):
        return steps
    assert timeline
    raise InputError(f"horizon: expected at least one step, which is {timeline.grid.freq}, found {quote(duration)}")
