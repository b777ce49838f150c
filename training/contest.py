"""A model that is trained on a file must not do worse on it than the general one does."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gapcast.bundle.storage import Bundle
from gapcast.evaluation.backtest import Backtest, rolling_origins
from gapcast.evaluation.metrics import brier
from gapcast.evaluation.scores import score_values
from gapcast.inference.options import Options
from gapcast.inference.predictor import Predictor
from gapcast.training.questions import ask_about
from gapcast.training.split import Split

_CELLS = 600_000
_MARGIN = 0.02  # a narrower lead on average is a loss on some shapes of gap
_MOST_QUESTIONS = 120
_LINES = 3000  # that each forecaster is asked about


def beats_general(trained: Bundle, general: Bundle, parts: Split, rng: np.random.Generator) -> bool:
    """By the mean log of their errors' ratio, over the same gaps of every shape in the data that was not trained on."""
    ours = Backtest(Predictor.of(trained, "cpu"))
    theirs = Backtest(Predictor.of(general, "cpu"), ours.names, parts.calibration.series)
    options = Options(passes=0, kinds=dict.fromkeys(ours.names, "number"))
    ratios, cells = [], 0
    for turn in range(_MOST_QUESTIONS):
        series, hidden, *_ = ask_about(parts.calibration if turn % 2 else parts.validation, rng)
        hidden &= series.hide(hidden).mask.any(axis=0)  # a general model says nothing of a channel that it never saw
        if hidden.any():
            found = (each.impute([series], [hidden], options) for each in (ours, theirs))
            errors = [score_values(each, ours.manifest)["mae"].model + 1e-3 for each in found]
            ratios.append(np.log(errors[0] / errors[1]))
        if (cells := cells + hidden.size) > _CELLS:
            break
    return not ratios or float(np.mean(ratios)) < -_MARGIN


class Errors(NamedTuple):
    mase: float
    brier: float

    @property
    def loss(self) -> float:
        """Existence counts too, as it does in training."""
        return self.mase + self.brier


def best_of(errors: Mapping[str, Errors]) -> str:
    """The general model stays unless another leads it by more than a tenth of the data may show by chance."""
    return min(errors, key=lambda name: errors[name].loss * (1 - _MARGIN * (name == "general")))


def forecast_errors(bundles: Mapping[str, Bundle], parts: Split, horizon: int) -> dict[str, Errors]:
    """From the same origins, in the data that was not trained on."""
    held_out = parts.validation.joined(parts.calibration)
    series, errors = held_out.series, {}
    names = next(each.manifest.channel_names for each in bundles.values() if each.manifest.channels)
    origins = rolling_origins(series, held_out.firsts, horizon, max(_LINES // len(names), 100))
    options = Options(passes=0, horizon=horizon, kinds=dict.fromkeys(names, "number"))
    for name, bundle in bundles.items():
        cells = Backtest(Predictor.of(bundle, "cpu"), names, series).forecast(series, origins, options)
        scaled = np.abs(cells.value - cells.truth) / cells.usual_change
        mase = scaled[np.isfinite(scaled)].sum() / max(np.isfinite(scaled).sum(), 1)
        errors[name] = Errors(float(mase), brier(~np.isnan(cells.truth), cells.existence))
    return errors
