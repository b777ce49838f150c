"""Classes, cross-validated, beside LightGBM on the same folds."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from benchmarks import datasets
from benchmarks.harness import Bench, paired_interval, peer, row, stack
from gapcast.evaluation.backtest import Labelled
from gapcast.evaluation.hiding import hide_evenly
from gapcast.evaluation.metrics import average_precision, roc_auc
from gapcast.evaluation.scores import score_classes
from gapcast.inference.options import Options
from gapcast.series.dataset import Dataset
from gapcast.series.series import Series

Change = Callable[[list[Series]], list[Series]]
METRICS = {
    "accuracy": lambda truth, guess: float(np.mean(guess.argmax(axis=1) == truth)),
    "roc_auc": lambda truth, guess: roc_auc(truth == 1, guess[:, 1]),
    "pr_auc": lambda truth, guess: average_precision(truth == 1, guess[:, 1]),
}


def mortality(bench: Bench) -> None:
    dataset = datasets.icu(bench.data, labelled=True)

    def first_day(series: list[Series]) -> list[Series]:
        return [replace(each.cut(0, 20), labels=each.labels[-20:]) for each in series]

    questions = {"48 hours": list, "20 hours": first_day}
    _compare(bench, "ICU mortality", dataset, datasets.folds(dataset.series), questions, ["roc_auc", "pr_auc"])


def gait(bench: Bench) -> None:
    dataset = datasets.gait(bench.data)
    questions = {f"{rate:.0%} hidden": thinned(rate) for rate in (0, 0.2, 0.5, 0.8)}
    _compare(bench, "Gait", dataset, datasets.folds(dataset.series), questions, ["accuracy"])


def falls(bench: Bench) -> None:
    dataset = datasets.gait(bench.data, falls=True)
    questions = {f"{rate:.0%} hidden": thinned(rate) for rate in (0.2, 0.35)}
    _compare(bench, "Falls", dataset, datasets.folds(dataset.series, 4, contiguous=True), questions, ["roc_auc"])


def archive(bench: Bench) -> None:
    """Sets of the UCR and UEA archives, on their own splits, with half of all cells hidden from training on."""
    for name in datasets.ARCHIVE:
        dataset, trained = datasets.archive(name)
        series = thinned(0.5)(dataset.series)
        _compare(bench, name, dataset, [(series[:trained], series[trained:])], {"half hidden": list}, ["accuracy"])
        row(name, "MiniRocket", minirocket(series[:trained], series[trained:]))


def minirocket(train: list[Series], test: list[Series]) -> float:
    known, asked = (stack([each.values for each in part]) for part in (train, test))
    labels, truth = (np.array([each.labels[-1] for each in part]) for part in (train, test))
    return METRICS["accuracy"](truth, peer("minirocket", train=known, labels=labels, test=asked))


def thinned(rate: float) -> Change:
    def change(series: list[Series]) -> list[Series]:
        rng = np.random.default_rng(len(series))
        return [each.hide(hide_evenly(each.mask, rate, 1, rng)) for each in series]

    return change


def _compare(
    bench: Bench,
    name: str,
    dataset: Dataset,
    folds: Iterable[tuple[list[Series], list[Series]]],
    questions: dict[str, Change],
    metrics: list[str],
) -> None:
    """One gapcast model a fold answers every question; LightGBM is trained for each."""
    found = defaultdict(list)
    for train, test in folds:
        backtest = bench.train("classify", dataset, train)
        for question, change in questions.items():
            known, asked = (stack([each.values for each in change(part)]) for part in (train, test))
            trees = peer("lightgbm", train=known, labels=[each.labels[-1] for each in train], test=asked)
            ours, fast = (backtest.classify(change(test), Options(passes=passes)) for passes in (10, 0))
            found[question].append((ours.truth, ours.probabilities, fast.probabilities, trees))
    for question, parts in found.items():
        truth, ours, fast, trees = map(np.concatenate, zip(*parts, strict=True))
        for metric in metrics:
            score = METRICS[metric]
            lead = paired_interval(
                lambda at, f=score, y=truth, a=ours, b=trees: f(y[at], a[at]) - f(y[at], b[at]), len(truth)
            )
            row(
                f"{name}, {question}",
                metric,
                score(truth, ours),
                "passes 0",
                score(truth, fast),
                "LightGBM",
                score(truth, trees),
                lead,
            )
        cases = Labelled(truth, ours, member=np.arange(len(truth)), step=np.zeros_like(truth))
        row(f"{name}, {question}", "calibration error", score_classes(cases)["calibration_error"].model)
