"""Asks a predictor questions whose answers are known, and collects what it said beside the truth."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

import numpy as np

from gapcast.bundle.manifest import describe_channels
from gapcast.errors import InputError
from gapcast.evaluation.baselines import calendar_season, linear_fill, naive_guesses, seasonal_forecast, usual_change
from gapcast.guides.known.by_lead import LONGEST_LOOK_BACK
from gapcast.inference.answers import Estimated, SeriesAnswer
from gapcast.inference.options import Options
from gapcast.inference.predictor import Predictor
from gapcast.inference.query import Query, horizon_of
from gapcast.intervals import WHOLE_CHANNEL, reach
from gapcast.series.angles import nearest_turn
from gapcast.series.arrays import Bools, Floats, Ints
from gapcast.series.gaps import measure_gaps
from gapcast.series.known import padded
from gapcast.series.names import match_channels
from gapcast.series.scaling import Scaler
from gapcast.series.series import Series

_WINDOWS = 3000  # of a long recording, which has one for every step
_FEWEST_FOR_A_UNIT = 12  # changes
_FORECAST_FIELDS = ["values", "lower", "upper", "existence"]

Fields = dict[str, Any]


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
    member: Ints
    step: Ints
    cell: Ints
    """Its number among all that were asked about, whichever model is asked."""
    usual_change: Floats
    """MASE's unit: how far that channel is from its reading one season before. NaN if it never changes."""
    last_reading: Floats
    seasonal_naive: Floats
    quantile_loss: Floats
    """Twice the mean pinball loss of the quantiles that were asked for, or else of the median."""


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
    lead: Ints


@dataclass(frozen=True)
class Labelled:
    truth: Ints
    probabilities: Floats
    member: Ints
    step: Ints
    """The window's last."""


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
        self.columns = np.array(match_channels(self.manifest.channel_names, self.names))
        """The place of each of `names` among the model's channels."""
        self._medians = self.manifest.scaler.center[self.columns]

    def horizon(self, series: Series, options: Options) -> int:
        """As asked, or else the model's default; 0 for a model that does not forecast."""
        card = self.predictor.card
        return horizon_of(series, options.horizon, card.grid) if options.horizon else card.default_horizon or 0

    def impute(self, series: Sequence[Series], hidden: Sequence[Bools], options: Options) -> Imputed:
        """Hides those cells and asks for them."""
        shown = [each.hide(cells) for each, cells in zip(series, hidden, strict=True)]
        found, asked = [], 0
        answers = self.predictor.answer(Query("impute", shown, self.names, options))
        for whole, cells, answer in zip(series, hidden, answers, strict=True):
            if filled := answer.filled:
                readings = answer.series.values
                naive = naive_guesses(readings, calendar_season(whole), 0, self._medians)
                every = _answered(answer, filled, whole.values, options, linear_fill(readings, self._medians), *naive)
                every |= self._places(answer.member, range(len(whole)), asked)
                every["reach"] = np.where(
                    filled.mask.any(axis=0), reach(measure_gaps(filled.mask).length), WHOLE_CHANNEL
                )
                every |= {
                    "usual_change": usual_change(whole, calendar_season(whole)),
                    "uncertainty": filled.uncertainty,
                }
                found.append(_at(every, cells & ~np.isnan(filled.values)))  # a channel with no scale is not guessed
            asked += cells.size
        return _joined(Imputed, found)

    def forecast(self, series: Sequence[Series], origins: Sequence[tuple[int, int]], options: Options) -> Forecasts:
        """Each origin is a series' index and the first step to forecast; all before it is history."""
        horizon = self.horizon(series[0], options)
        options = options.model_copy(
            update={"horizon": horizon, "fields": _FORECAST_FIELDS + ["quantiles"] * bool(options.quantiles)}
        )
        earliest = dict(sorted(origins, reverse=True))  # of each series, since a later pair replaces an earlier one
        of_series = {index: self._of_series(series[index], step) for index, step in earliest.items()}
        histories = [self._history(series[index], step, horizon, options) for index, step in origins]
        found = []
        answers = self.predictor.answer(Query("forecast", histories, self.names, options))
        for (index, step), answer in zip(origins, answers, strict=True):
            if future := answer.future:
                truth, history = series[index].values[step : step + horizon], answer.series.values
                (period, own), leads = of_series[index], np.arange(1, len(truth) + 1)[:, None]
                value, existence = seasonal_forecast(history, period, len(truth), self._medians)
                naive = naive_guesses(history, calendar_season(answer.series, period), len(truth), self._medians)
                every = _answered(answer, future, truth, options, value, *naive)
                every |= self._places(index, range(step, step + len(truth)), answer.member * future.values.size)
                every |= {"existence": future.existence[: len(truth)], "baseline_existence": existence}
                found.append(_at(every | own | {"reach": reach(leads), "lead": leads}, ~np.isnan(every["value"])))
        if not found:
            raise InputError("no forecast can be scored: no origin has readings before it")
        return _joined(Forecasts, found)

    def classify(self, series: Sequence[Series], options: Options) -> Labelled:
        """Asks about the windows that end on a labelled step."""
        ends = [
            (member, int(step), each.labels[step])
            for member, each in enumerate(series)
            if each.labels is not None
            for step in np.flatnonzero(each.labels >= 0)
        ]
        if not (ends := sorted(_spread(ends, max(len(series), _WINDOWS)))):
            raise InputError("no labelled step is left to score")
        windows = [series[member].cut(max(step + 1 - self.manifest.window, 0), step + 1) for member, step, _ in ends]
        answers = self.predictor.answer(Query("classify", windows, self.names, options))
        found = [
            (label, each.classified.probabilities[0], member, step)
            for (member, step, label), each in zip(ends, answers, strict=True)
            if each.classified
        ]
        return Labelled(*map(np.array, zip(*found, strict=True)))

    def _places(self, member: int, steps: range, first_cell: int) -> Fields:
        cells = first_cell + np.arange(len(steps) * len(self.names)).reshape(len(steps), -1)
        return {
            "channel": self.columns,
            "member": member,
            "step": np.arange(steps.start, steps.stop)[:, None],
            "cell": cells,
        }

    def _history(self, series: Series, step: int, horizon: int, options: Options) -> Series:
        """Known inputs' effects are fitted on more than the window, and are unknown past the series' end."""
        is_explained = series.known or options.holidays or self.manifest.holidays
        history = series.cut(max(step - (LONGEST_LOOK_BACK if is_explained else self.manifest.window), 0), step)
        known = {name: padded(rows, len(history) + horizon) for name, rows in history.known.items()}
        return replace(history, known=known)

    def _of_series(self, series: Series, first: int) -> tuple[int, Fields]:
        """The shortest season of most of its channels, and what holds for its forecasts from step `first` on."""
        periods = self.manifest.periods_of("forecast", [series], series.values[None], Scaler.fit(series.values))
        lag = calendar_season(series)
        # Taken over what is scored too, the unit would grow with the very surprise that it is to measure.
        before = usual_change(series.cut(0, max(first, lag + _FEWEST_FOR_A_UNIT)), lag)
        unit = np.where(np.isnan(before), usual_change(series, lag), before)
        own = {"missingness": 1 - series.mask.mean(axis=0), "usual_change": unit}
        return int(np.bincount(periods[0, :, 0]).argmax()), own


def _answered(answer: SeriesAnswer, said: Estimated, truth: Floats, options: Options, *baselines: Floats) -> Fields:
    """An angle's figures are taken within half a turn of its value, so that they subtract."""
    value, lower, upper = (each[: len(truth)] for each in (said.values, said.lower, said.upper))
    quantiles = value[None] if said.quantiles is None else np.moveaxis(said.quantiles[: len(truth)], -1, 0)
    names = ("truth", "lower", "upper", "quantiles", "baseline", "last_reading", "seasonal_naive")
    found = dict(zip(names, (truth, lower, upper, quantiles, *baselines), strict=True))
    if answer.traits and "angle" in answer.traits.kinds:
        is_angle = np.equal(answer.traits.kinds, "angle")
        found = {name: np.where(is_angle, nearest_turn(each, value), each) for name, each in found.items()}
    shares, errors = np.array(options.quantiles or [0.5])[:, None, None], found["truth"] - found.pop("quantiles")
    return {
        **found,
        "value": value,
        "quantile_loss": 2 * np.maximum(shares * errors, (shares - 1) * errors).mean(axis=0),
    }


def _at(every: Fields, cells: Bools) -> Fields:
    """Each field is step × channel, or broadcasts to that."""
    return {
        name: (each if np.shape(each) == cells.shape else np.full(cells.shape, each))[cells]
        for name, each in every.items()
    }


def _joined(kind: type[Cells], found: Sequence[Fields]) -> Cells:
    return kind(**{name: np.concatenate([each[name] for each in found]) for name in found[0]})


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
