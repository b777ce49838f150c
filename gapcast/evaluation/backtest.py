"""Asks a predictor questions whose answers are known, and collects what it said beside the truth."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import TypeVar

import numpy as np

from gapcast.bundle.manifest import describe_channels
from gapcast.errors import InputError
from gapcast.evaluation.baselines import linear_fill, seasonal_forecast, usual_change
from gapcast.guides.known.by_lead import LONGEST_LOOK_BACK
from gapcast.inference.predictor import Predictor
from gapcast.inference.query import Filled, Future, Options, Query, SeriesAnswer
from gapcast.intervals import WHOLE_CHANNEL, reach
from gapcast.series.angles import nearest_turn
from gapcast.series.arrays import Bools, Floats, Ints
from gapcast.series.gaps import measure_gaps
from gapcast.series.known import padded
from gapcast.series.names import match_channels
from gapcast.series.scaling import Scaler
from gapcast.series.series import Series

_WINDOWS = 3000  # of a long recording, which has one for every step


@dataclass(frozen=True)
class Estimates:
    """One entry for each cell whose truth is known, in the user's units."""

    truth: Floats
    value: Floats
    lower: Floats
    upper: Floats
    baseline: Floats
    channel: Ints
    """An index into the model's channels."""
    reach: Ints


@dataclass(frozen=True)
class Imputed(Estimates):
    uncertainty: Floats


@dataclass(frozen=True)
class Forecasts(Estimates):
    """Also has the cells where no reading arrived; their truth is NaN."""

    existence: Floats
    baseline_existence: Floats
    missingness: Floats
    """The share of the cell's channel that is missing in its series."""
    usual_change: Floats
    """MASE's unit: how far that channel is from its reading one season before. NaN if it never changes."""


@dataclass(frozen=True)
class Labelled:
    truth: Ints
    probabilities: Floats


Cells = TypeVar("Cells", bound=Estimates)
Item = TypeVar("Item")


def select(cells: Cells, chosen: Bools) -> Cells:
    return type(cells)(*(getattr(cells, field.name)[chosen] for field in fields(cells)))


def combine(parts: Sequence[Cells]) -> Cells:
    return type(parts[0])(
        *(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(parts[0]))
    )


class Backtest:
    """A model with no channels of its own is scored in the units of `series`."""

    def __init__(self, predictor: Predictor, channels: list[str] | None = None, series: Sequence[Series] = ()) -> None:
        self.predictor, self.manifest = predictor, predictor.manifest
        if not self.manifest.channels:
            values = np.concatenate([each.values for each in series])
            described = describe_channels(predictor.card.names_for(channels, values.shape[1]), values)
            self.manifest = self.manifest.model_copy(update={"channels": described})
        self.names = channels or self.manifest.reading_names
        self._columns = np.array(match_channels(self.manifest.channel_names, self.names))
        self._medians = self.manifest.scaler.center[self._columns]

    def impute(self, series: Sequence[Series], hidden: Sequence[Bools], options: Options) -> Imputed:
        """Hides those cells and asks for them."""
        shown = [each.hide(cells) for each, cells in zip(series, hidden, strict=True)]
        found = []
        answers = self.predictor.answer(Query("impute", shown, self.names, options))
        for whole, cells, answer in zip(series, hidden, answers, strict=True):
            if filled := answer.filled:
                rows = np.where(filled.mask.any(axis=0), reach(measure_gaps(filled.mask).length), WHOLE_CHANNEL)
                baseline = linear_fill(answer.series.values, self._medians)
                channel = np.broadcast_to(self._columns, cells.shape)
                every = (*_on_a_line(answer, filled, whole.values, baseline), channel, rows)
                cells = cells & ~np.isnan(filled.values)  # a channel with no scale is not guessed
                found.append([field[cells] for field in (*every, filled.uncertainty)])
        return Imputed(*map(np.concatenate, zip(*found, strict=True)))

    def forecast(self, series: Sequence[Series], origins: Sequence[tuple[int, int]], options: Options) -> Forecasts:
        """Each origin is a series' index and the first step to forecast; all before it is history."""
        options = options.model_copy(update={"horizon": (horizon := options.steps_ahead(self.manifest))})
        periods = list(map(self._shortest_season, series))
        histories = [self._history(series[index], step, horizon, options) for index, step in origins]
        changes = [usual_change(each) for each in series]
        missingness = [1 - each.mask.mean(axis=0) for each in series]
        found = []
        for (index, step), answer in zip(
            origins, self.predictor.answer(Query("forecast", histories, self.names, options)), strict=True
        ):
            if future := answer.future:
                truth = series[index].values[step : step + len(future.values)]
                value, existence = seasonal_forecast(answer.series.values, periods[index], len(truth), self._medians)
                rows = reach(np.arange(1, len(truth) + 1))[:, None]
                every = [*_on_a_line(answer, future, truth, value), self._columns[None], rows]
                every += [future.existence, existence, missingness[index][None], changes[index]]
                found.append([np.broadcast_to(field[: len(truth)], truth.shape).ravel() for field in every])
        if not found:
            raise InputError("no forecast can be scored: no origin has readings before it")
        cells = Forecasts(*map(np.concatenate, zip(*found, strict=True)))
        return select(cells, ~np.isnan(cells.value))

    def classify(self, series: Sequence[Series], options: Options) -> Labelled:
        """Asks about the windows that end on a labelled step."""
        ends = [
            (each, int(step) + 1, each.labels[step])
            for each in series
            if each.labels is not None
            for step in np.flatnonzero(each.labels >= 0)
        ]
        ends = _spread(ends, max(len(series), _WINDOWS))
        windows = [each.cut(max(end - self.manifest.window, 0), end) for each, end, _ in ends]
        answers = self.predictor.answer(Query("classify", windows, self.names, options))
        found = [
            (label, each.classified.probabilities[0])
            for (*_, label), each in zip(ends, answers, strict=True)
            if each.classified
        ]
        return Labelled(*map(np.array, zip(*found, strict=True)))

    def _history(self, series: Series, step: int, horizon: int, options: Options) -> Series:
        """Known inputs' effects are fitted on more than the window, and are unknown past the series' end."""
        is_explained = series.known or options.holidays or self.manifest.holidays
        history = series.cut(max(step - (LONGEST_LOOK_BACK if is_explained else self.manifest.window), 0), step)
        known = {name: padded(rows, len(history) + horizon) for name, rows in history.known.items()}
        return replace(history, known=known)

    def _shortest_season(self, series: Series) -> int:
        """That of most of its channels."""
        periods = self.manifest.periods_of("forecast", [series], series.values[None], Scaler.fit(series.values))
        return int(np.bincount(periods[0, :, 0]).argmax())


def _on_a_line(answer: SeriesAnswer, said: Filled | Future, truth: Floats, baseline: Floats) -> list[Floats]:
    """The first fields of `Estimates`. An angle's are taken within half a turn of its value, so that they subtract."""
    value, lower, upper = (each[: len(truth)] for each in (said.values, said.lower, said.upper))
    fields = [truth, value, lower, upper, baseline]
    if answer.traits and "angle" in answer.traits.kinds:
        return [np.where(np.equal(answer.traits.kinds, "angle"), nearest_turn(each, value), each) for each in fields]
    return fields


def rolling_origins(series: Sequence[Series], firsts: Sequence[int], horizon: int, most: int) -> list[tuple[int, int]]:
    """Up to `most` origins from each series' step `first` on, spread evenly and over every phase of a season."""
    every = [
        (index, step)
        for index, (each, first) in enumerate(zip(series, firsts, strict=True))
        for step in range(max(first, 1), min(max(len(each) - horizon, first, 1) + 1, len(each)))
    ]
    return _spread(every, most)


def _spread(items: list[Item], most: int) -> list[Item]:
    """Multiples of the golden ratio spread out without falling into step with any period."""
    if len(items) <= most:
        return items
    return [items[pick] for pick in np.unique((np.arange(most) * 0.6180339887 % 1 * len(items)).astype(int))]
