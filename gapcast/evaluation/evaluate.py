"""Scores a model on series with known answers, beside the baseline of its task."""

from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import BaseModel

from gapcast.bundle.manifest import BASELINES, Score
from gapcast.evaluation.backtest import Backtest, Estimates, Forecasts, Labelled, combine, select
from gapcast.evaluation.coverage import Coverage, measure_coverage
from gapcast.evaluation.extremes import Widest, Worst, widest_bands, worst_series
from gapcast.evaluation.rivals import Figures
from gapcast.evaluation.scores import (
    Bin,
    Threshold,
    at_thresholds,
    confusion,
    judged_probability,
    reliability,
    score_classes,
    score_forecasts,
    score_values,
)
from gapcast.evaluation.trials import Trial
from gapcast.inference.options import Options
from gapcast.series.series import Series

_MISSINGNESS = {"no": (-1.0, 0.0), "low": (0.0, 0.1), "medium": (0.1, 0.4), "high": (0.4, 1.0)}  # Timeflies' bands


class Finding(BaseModel):
    passed: bool
    text: str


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
    thresholds: dict[str, list[Threshold]] = {}
    """For each class, against the rest."""
    methods: dict[str, Figures] = {}
    worst_series: list[Worst] = []
    widest_bands: list[Widest] = []
    verdict: list[Finding] = []
    notes: list[str] = []


def evaluate(backtest: Backtest, series: Sequence[Series], firsts: Sequence[int], options: Options) -> Evaluation:
    """Scores each series from its step in `firsts` on."""
    trial = Trial(backtest, series, firsts, options)
    return evaluate_cases(trial, trial.cases()) if trial.task == "classify" else evaluate_cells(trial, trial.cells())


def evaluate_cases(trial: Trial, found: Mapping[str, Labelled]) -> Evaluation:
    cases, classes = next(iter(found.values())), trial.backtest.manifest.classes
    evaluation = _scored(trial, {name: score_classes(each) for name, each in found.items()})
    evaluation.reliability, evaluation.confusion = reliability(*judged_probability(cases)), confusion(cases)
    evaluation.thresholds = {
        name: at_thresholds(cases.truth == index, cases.probabilities[:, index]) for index, name in enumerate(classes)
    }
    return evaluation


def evaluate_cells(trial: Trial, found: Mapping[str, Estimates]) -> Evaluation:
    cells, manifest = combine(list(found.values())), trial.backtest.manifest
    if isinstance(cells, Forecasts):
        evaluation = _scored(trial, dict.fromkeys(found, score_forecasts(cells, manifest)))
        evaluation.reliability = reliability(~np.isnan(cells.truth), cells.existence)
        for name, (low, high) in _MISSINGNESS.items():
            if (band := (cells.missingness > low) & (cells.missingness <= high)).any():
                evaluation.scores[f"{name} missingness"] = score_forecasts(select(cells, band), manifest)
    else:
        evaluation = _scored(trial, {name: score_values(each, manifest) for name, each in found.items()})
    evaluation.coverage = measure_coverage(cells, manifest, trial.options.level)
    evaluation.worst_series = worst_series(cells, trial.backtest, trial.series)
    evaluation.widest_bands = widest_bands(cells, trial.backtest, trial.series)
    return evaluation


def _scored(trial: Trial, scores: dict[str, dict[str, Score]]) -> Evaluation:
    predictor = trial.backtest.predictor
    return Evaluation(
        model=predictor.name, version=predictor.version, task=trial.task, baseline=BASELINES[trial.task], scores=scores
    )
