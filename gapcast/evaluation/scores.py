"""The figures that sum up a trial, each for the model and for its baseline."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from pydantic import BaseModel

from gapcast.bundle.manifest import Manifest, Score
from gapcast.evaluation import metrics
from gapcast.evaluation.backtest import Estimates, Forecasts, Labelled, select
from gapcast.series.arrays import Bools, Floats

_THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


class Bin(BaseModel):
    probability: float
    happened: float
    cases: int


class Threshold(BaseModel):
    threshold: float
    precision: float | None
    recall: float | None
    flagged: int


def at_thresholds(truth: Bools, probability: Floats) -> list[Threshold]:
    """A case is flagged from that probability on."""
    found = []
    for threshold in _THRESHOLDS:
        flagged, hits = (int(np.sum((probability >= threshold) & each)) for each in (True, truth))
        precision, recall = (hits / each if each else None for each in (flagged, int(truth.sum())))
        found.append(Threshold(threshold=threshold, precision=precision, recall=recall, flagged=flagged))
    return found


def reliability(truth: Bools, probability: Floats) -> list[Bin]:
    bins = metrics.tenths(probability)
    return [
        Bin(probability=probability[inside].mean(), happened=truth[inside].mean(), cases=inside.sum())
        for inside in (bins == each for each in np.unique(bins))
    ]


def judged_probability(cases: Labelled) -> tuple[Bools, Floats]:
    """What calibration is measured on: with two classes the second's probability, and with more the top class's."""
    if cases.probabilities.shape[1] == 2:
        return cases.truth == 1, cases.probabilities[:, 1]
    return cases.probabilities.argmax(axis=1) == cases.truth, cases.probabilities.max(axis=1)


def confusion(cases: Labelled) -> list[list[int]]:
    """A row for each true class, and a column for each answer."""
    classes = cases.probabilities.shape[1]
    pairs = np.bincount(cases.truth * classes + cases.probabilities.argmax(axis=1), minlength=classes**2)
    return [row.tolist() for row in pairs.reshape(classes, classes)]


def units(manifest: Manifest) -> Floats:
    """Errors are counted in each channel's standard deviations in training."""
    return np.array([channel.deviation or 1.0 for channel in manifest.channels])


def score_values(cells: Estimates, manifest: Manifest) -> dict[str, Score]:
    cells = select(cells, ~np.isnan(cells.truth))
    if not len(cells.truth):
        return {}
    errors = [(guess - cells.truth) / units(manifest)[cells.channel] for guess in (cells.value, cells.baseline)]
    return _score({"mae": lambda error: np.abs(error).mean(), "mse": lambda error: float(np.mean(error**2))}, *errors)


def score_forecasts(cells: Forecasts, manifest: Manifest) -> dict[str, Score]:
    """OVJE's two terms are `log_loss` and `smape`."""
    arrived = ~np.isnan(cells.truth)
    scores = score_values(cells, manifest)
    if arrived.any():
        relative = {"smape": lambda guess: metrics.smape(cells.truth[arrived], guess[arrived])}
        scores |= _score(relative, cells.value, cells.baseline)
    existence = {
        "auc": lambda guess: metrics.roc_auc(arrived, guess),
        "brier": lambda guess: metrics.brier(arrived, guess),
        "log_loss": lambda guess: metrics.log_loss(arrived, guess),
        "calibration_error": lambda guess: metrics.calibration_error(arrived, guess),
    }
    return scores | _score(existence, cells.existence, cells.baseline_existence)


def score_classes(cases: Labelled) -> dict[str, Score]:
    """The baseline knows each class's share of these very cases."""
    count, classes = cases.probabilities.shape
    shares = np.tile(np.bincount(cases.truth, minlength=classes) / count, (count, 1))
    # With two classes the rarer is the one to find; with more, each is, against the rest.
    positives = [int(shares[0].argmin())] if classes == 2 else np.unique(cases.truth).tolist()

    def against_the_rest(metric: Callable[..., float]) -> Callable[[Floats], float]:
        return lambda guess: float(np.mean([metric(cases.truth == each, guess[:, each]) for each in positives]))

    figures = {
        "accuracy": lambda guess: np.mean(guess.argmax(axis=1) == cases.truth),
        "roc_auc": against_the_rest(metrics.roc_auc),
        "pr_auc": against_the_rest(metrics.average_precision),
        "log_loss": lambda guess: metrics.log_loss(np.ones(count, bool), guess[np.arange(count), cases.truth]),
        "calibration_error": lambda guess: metrics.calibration_error(
            *judged_probability(replace(cases, probabilities=guess))
        ),
    }
    return _score(figures, cases.probabilities, shares)


def _score(figures: dict[str, Callable[[Floats], float]], model: Floats, baseline: Floats) -> dict[str, Score]:
    """Leaves out a figure that these cases do not define."""
    pairs = {name: (figure(model), figure(baseline)) for name, figure in figures.items()}
    return {
        name: Score(model=ours, baseline=theirs)
        for name, (ours, theirs) in pairs.items()
        if np.isfinite([ours, theirs]).all()
    }
