"""The figures that planners go by, for the model and for what they might use in its place."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace

import numpy as np
from pydantic import BaseModel

from gapcast.bundle.manifest import BASELINES
from gapcast.bundle.storage import general_bundle
from gapcast.evaluation.backtest import Backtest, Estimates, combine, select
from gapcast.evaluation.trials import Trial
from gapcast.inference.predictor import Predictor
from gapcast.series.arrays import Floats, Ints

DECILES = [each / 10 for each in range(1, 10)]
MODEL, GENERAL = "model", "general model"
"""The methods that are no simple ones."""
_ROUNDING = 1e-6  # of a channel's readings, since graphs work in float32


class Figures(BaseModel):
    """WAPE and bias are shares of the readings' sum, averaged over channels. MASE and the loss are in usual changes."""

    mase: float | None
    wape: float | None
    bias: float | None
    quantile_loss: float | None
    mean_error: dict[str, float] = {}
    """By channel, in its own units."""
    interval_width: dict[str, float] = {}
    """The same, for a method that has intervals."""


def compare(
    trial: Trial, ours: Mapping[str, Estimates], general: Mapping[str, Estimates] | None = None
) -> dict[str, Figures]:
    """On the readings that all of them answered. The trial has to ask for `DECILES`."""
    own, theirs = in_common(ours, general or ours)
    names = trial.backtest.manifest.channel_names
    simple = {
        "last reading": own.last_reading,
        "seasonal naive": own.seasonal_naive,
        BASELINES[trial.task]: own.baseline,
    }
    figures = {MODEL: _of_a_model(own, names)}
    figures |= {name: _figures(own, each, np.abs(each - own.truth), names) for name, each in simple.items()}
    return figures | ({GENERAL: _of_a_model(replace(theirs, channel=own.channel), names)} if general else {})


def in_common(first: Mapping[str, Estimates], second: Mapping[str, Estimates]) -> tuple[Estimates, Estimates]:
    """Two models' answers to one trial, at the cells with a reading that both answered."""
    pairs = []
    for one, other in zip(first.values(), second.values(), strict=True):
        shared = np.intersect1d(one.cell[~np.isnan(one.truth)], other.cell)
        pairs.append([select(each, np.isin(each.cell, shared)) for each in (one, other)])
    ones, others = zip(*pairs, strict=True)
    return combine(ones), combine(others)


def general_trial(trial: Trial) -> Trial | None:
    """The same questions for the general model. None where the trial's own is one, classifies or sees further ahead."""
    ours = trial.backtest
    if not ours.predictor.manifest.channels or trial.task == "classify":
        return None
    general = Predictor.of(general_bundle(trial.task), ours.predictor.engine.device)
    if trial.task == "forecast" and int(trial.options.horizon or 0) > (general.manifest.horizon or 0):
        return None
    same = copy(trial)
    same.backtest = Backtest(general, ours.names, trial.series)
    return same


def _of_a_model(cells: Estimates, names: Sequence[str]) -> Figures:
    figures = _figures(cells, cells.value, cells.quantile_loss, names)
    figures.interval_width = _by_channel(cells.upper - cells.lower, cells, names)
    return figures


def _figures(cells: Estimates, value: Floats, quantile_loss: Floats, names: Sequence[str]) -> Figures:
    error, size = value - cells.truth, np.bincount(cells.channel, np.abs(cells.truth)).astype(float)
    return Figures(
        mase=finite_mean(np.abs(error) / cells.usual_change),
        wape=_share(np.abs(error), cells.channel, size),
        bias=_share(error, cells.channel, size),
        quantile_loss=finite_mean(quantile_loss / cells.usual_change),
        mean_error=_by_channel(np.abs(error) * (np.abs(error) > _ROUNDING * np.abs(cells.truth)), cells, names),
    )


def _by_channel(figures: Floats, cells: Estimates, names: Sequence[str]) -> dict[str, float]:
    counts, sums = np.bincount(cells.channel), np.bincount(cells.channel, figures)
    return {names[channel]: sums[channel] / counts[channel] for channel in np.flatnonzero(counts).tolist()}


def _share(errors: Floats, channels: Ints, sizes: Floats) -> float | None:
    return finite_mean(np.bincount(channels, errors)[sizes > 0] / sizes[sizes > 0])


def finite_mean(figures: Floats) -> float | None:
    return float(figures[is_finite].mean()) if (is_finite := np.isfinite(figures)).any() else None
