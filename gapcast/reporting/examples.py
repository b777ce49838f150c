"""A few of a model's answers, drawn beside the truth."""

from collections.abc import Iterator

import numpy as np
from plotly import graph_objects as go

from gapcast.evaluation.backtest import rolling_origins
from gapcast.evaluation.hiding import hide_evenly
from gapcast.evaluation.trials import Trial
from gapcast.inference.query import Query
from gapcast.reporting.answers import plot_answer

_EXAMPLES = 2
_EXAMPLE_CHANNELS = 2
_EXAMPLE_STEPS = 240


def plot_examples(trial: Trial) -> Iterator[go.Figure]:
    """Evenly spaced, not chosen, on the channels that have the most readings."""
    backtest, series, firsts, options = trial.backtest, trial.series, trial.firsts, trial.options
    manifest, rng = backtest.manifest, np.random.default_rng(0)
    horizon = backtest.horizon(series[0], options)
    usable = []
    for index, step in rolling_origins(series, firsts, horizon, 60):
        start = (
            max(step - manifest.window, 0)
            if horizon
            else max(min(step, len(series[index]) - _EXAMPLE_STEPS), firsts[index])
        )
        whole = series[index].cut(start, step + horizon if horizon else start + _EXAMPLE_STEPS)
        shown = whole.cut(0, step - start) if horizon else whole
        if manifest.task == "impute":
            shown = shown.hide(hide_evenly(shown.mask, 0.25, int(np.clip(len(shown) // 8, 1, 12)), rng))
        truth = whole.values.copy()
        truth[: len(shown)][shown.mask] = np.nan
        if shown.mask.any():
            usable.append((shown, truth))
    for shown, truth in usable[len(usable) // 4 :: len(usable) // _EXAMPLES + 1]:
        wanted = options.model_copy(update={"imputation": manifest.task == "classify"})
        answer = backtest.predictor.answer(Query(manifest.task, [shown], backtest.names, wanted))
        fullest = np.argsort(
            -shown.mask.sum(axis=0) * (np.fmax.reduce(shown.values) > np.fmin.reduce(shown.values)), kind="stable"
        )
        prefix = "" if shown.id is None else f"{shown.id}: "
        channels = {int(each): prefix + backtest.names[each] for each in fullest[:_EXAMPLE_CHANNELS]}
        yield plot_answer(answer, channels, manifest.classes, truth)
