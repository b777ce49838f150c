"""Scores a model on series with known answers, beside the baseline of its task."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from gapcast.bundle.manifest import BASELINES, Score
from gapcast.errors import InputError
from gapcast.evaluation.backtest import Backtest, Estimates, combine, rolling_origins, select
from gapcast.evaluation.coverage import Coverage, measure_coverage
from gapcast.evaluation.hiding import hide_evenly
from gapcast.evaluation.scores import (
    Bin,
    confusion,
    judged_probability,
    reliability,
    score_classes,
    score_forecasts,
    score_values,
)
from gapcast.inference.query import Options
from gapcast.series.series import Series

_ORIGINS = 2000
_MISSINGNESS = {
    "no": (-1.0, 0.0),
    "low": (0.0, 0.1),
    "medium": (0.1, 0.4),
    "high": (0.4, 1.0),
}  # Timeflies' bands


class Evaluation(BaseModel):
    model: str
    version: str
    task: str
    baseline: str
    scores: dict[str, dict[str, Score]]
    """By the question that was put; the first is the headline."""
    coverage: Coverage | None = None
    reliability: list[Bin] = []
    """Of class probabilities, or of existence."""
    confusion: list[list[int]] = []


def evaluate(backtest: Backtest, series: Sequence[Series], firsts: Sequence[int], options: Options) -> Evaluation:
    """Scores each series from its step in `firsts` on. Earlier steps serve only as a forecast's history."""
    manifest, predictor = backtest.manifest, backtest.predictor
    rng = np.random.default_rng(0)
    later = [each.cut(first, len(each)) for each, first in zip(series, firsts, strict=True) if first < len(each)]
    if not later:
        raise InputError("no step is left to score")
    cells: Estimates | None = None
    bins, counts = [], []
    if manifest.task == "classify":
        cases = backtest.classify(later, options)
        scores, bins, counts = (
            {"as given": score_classes(cases)},
            reliability(*judged_probability(cases)),
            confusion(cases),
        )
        thinned = [each.hide(hide_evenly(each.mask, 0.5, 1, rng)) for each in later]
        scores["50% hidden"] = score_classes(backtest.classify(thinned, options))
    elif manifest.task == "impute":
        run = int(np.clip(manifest.window // 4, 2, 12))
        questions = {
            "10% hidden": (0.1, 1),
            "50% hidden": (0.5, 1),
            f"20% hidden in runs of {run}": (0.2, run),
        }
        found = {
            name: backtest.impute(later, [hide_evenly(each.mask, *shape, rng) for each in later], options)
            for name, shape in questions.items()
        }
        scores = {name: score_values(each, manifest) for name, each in found.items()}
        cells = combine(list(found.values()))
    else:
        origins = rolling_origins(series, firsts, options.steps_ahead(predictor.card), _ORIGINS)
        cells = forecasts = backtest.forecast(series, origins, options)
        scores = {"all series": score_forecasts(forecasts, manifest)}
        bins = reliability(~np.isnan(forecasts.truth), forecasts.existence)
        for name, (low, high) in _MISSINGNESS.items():
            band = (forecasts.missingness > low) & (forecasts.missingness <= high)
            if band.any():
                scores[f"{name} missingness"] = score_forecasts(select(forecasts, band), manifest)
    return Evaluation(
        model=predictor.name,
        version=predictor.version,
        task=manifest.task,
        baseline=BASELINES[manifest.task],
        scores=scores,
        coverage=measure_coverage(cells, manifest, options.level) if cells else None,
        reliability=bins,
        confusion=counts,
    )
