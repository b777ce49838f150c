"""A model that is trained on a file must not fill it worse than the general one does."""

import numpy as np

from gapcast.bundle.storage import Bundle
from gapcast.evaluation.backtest import Backtest
from gapcast.evaluation.scores import score_values
from gapcast.inference.predictor import Predictor
from gapcast.inference.query import Options
from gapcast.training.questions import ask_about
from gapcast.training.split import Split

_CELLS = 600_000
_MARGIN = 0.02  # a narrower lead on average is a loss on some shapes of gap
_MOST_QUESTIONS = 120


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
