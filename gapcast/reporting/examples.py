"""A few of a model's answers, drawn beside the truth."""

from collections.abc import Iterator

import numpy as np
from plotly import graph_objects as go

from gapcast.evaluation.backtest import rolling_origins
from gapcast.evaluation.hiding import hide_evenly
from gapcast.evaluation.trials import Trial
from gapcast.inference.query import Query
from gapcast.reporting.answers import plot_answer
from gapcast.series.arrays import Floats
from gapcast.series.series import Series

_CANDIDATES = 60
_EXAMPLES = 2
_EXAMPLE_CHANNELS = 2
_EXAMPLE_STEPS = 240


def plot_examples(trial: Trial) -> Iterator[go.Figure]:
    """Evenly spaced, not chosen, on the channels that have the most readings."""
    backtest, manifest = trial.backtest, trial.backtest.manifest
    options = trial.options.model_copy(update={"imputation": manifest.task == "classify"})
    usable = list(_candidates(trial))
    for shown, truth in usable[len(usable) // 4 :: len(usable) // _EXAMPLES + 1]:
        answer = backtest.predictor.answer(Query(manifest.task, [shown], backtest.names, options))
        varies = np.fmax.reduce(shown.values) > np.fmin.reduce(shown.values)
        fullest = np.argsort(-shown.mask.sum(axis=0) * varies, kind="stable")
        prefix = "" if shown.id is None else f"{shown.id}: "
        channels = {int(each): prefix + backtest.names[each] for each in fullest[:_EXAMPLE_CHANNELS]}
        yield plot_answer(answer, channels, manifest.classes, truth)


def _candidates(trial: Trial) -> Iterator[tuple[Series, Floats]]:
    """Stretches as the model is to see them, each with the readings that are kept from it."""
    manifest, rng = trial.backtest.manifest, np.random.default_rng(0)
    horizon = trial.backtest.horizon(trial.series[0], trial.options)
    for index, step in rolling_origins(trial.series, trial.firsts, horizon, _CANDIDATES):
        series = trial.series[index]
        if horizon:
            start = max(step - manifest.window, 0)
            whole = series.cut(start, step + horizon)
            shown = whole.cut(0, step - start)
        else:
            start = max(min(step, len(series) - _EXAMPLE_STEPS), trial.firsts[index])
            whole = shown = series.cut(start, start + _EXAMPLE_STEPS)
        if manifest.task == "impute":
            run = int(np.clip(len(shown) // 8, 1, 12))
            shown = shown.hide(hide_evenly(shown.mask, 0.25, run, rng))
        truth = whole.values.copy()
        truth[: len(shown)][shown.mask] = np.nan
        if shown.mask.any():
            yield shown, truth
