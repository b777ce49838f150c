"""Imputation error and the coverage of its intervals."""

import time

import numpy as np

from benchmarks import datasets
from benchmarks.harness import Bench, coverage_row, peer, row, stack
from benchmarks.outages import outage_steps
from gapcast.bundle.storage import general_bundle
from gapcast.evaluation.backtest import Backtest, combine
from gapcast.evaluation.coverage import measure_coverage
from gapcast.evaluation.hiding import hide_evenly
from gapcast.evaluation.scores import score_values, units
from gapcast.inference.options import Options
from gapcast.inference.predictor import Predictor
from gapcast.inference.query import Query
from gapcast.series.dataset import Dataset
from gapcast.series.series import Series

QUESTIONS = {"10%": (0.1, 1), "50%": (0.5, 1), "90%": (0.9, 1), "20% in runs of 12": (0.2, 12)}


def icu(bench: Bench) -> None:
    dataset = datasets.icu(bench.data, labelled=False)
    train, test = next(datasets.folds(dataset.series))
    backtest = bench.train("impute", dataset, train)
    _report("ICU", backtest, test)


def icu_brief(bench: Bench) -> None:
    """How soon it passes SAITS's final error."""
    dataset = datasets.icu(bench.data, labelled=False)
    train, test = next(datasets.folds(dataset.series))
    began = time.monotonic()
    backtest = bench.train("impute", dataset, train)
    seconds, cells = (
        time.monotonic() - began,
        backtest.impute(test, _hidden(test, *QUESTIONS["10%"]), Options(passes=0)),
    )
    row(f"ICU, 10% hidden, after {seconds:.0f} s in all", score_values(cells, backtest.manifest)["mae"].model)


def icu_saits(bench: Bench) -> None:
    """The same stays and the same hidden cells as `icu`, in deviations of its whole training set."""
    train, test = next(datasets.folds(datasets.icu(bench.data, labelled=False).series))
    known, truth = (stack([each.values for each in part]) for part in (train, test))
    mean, deviation = np.nanmean(known, axis=(0, 1)), np.nanstd(known, axis=(0, 1))
    known, truth = ((each - mean) / np.where(deviation > 0, deviation, 1) for each in (known, truth))
    hidden = stack(_hidden(test, *QUESTIONS["10%"]), False)
    filled = peer("saits", train=known, test=np.where(hidden, np.nan, truth), minutes=bench.minutes)
    row("ICU, 10% hidden", "SAITS-base", float(np.abs(filled - truth)[hidden].mean()))


def beijing(bench: Bench) -> None:
    _by_time(bench, "Beijing", datasets.beijing(bench.data, side_by_side=True), 38 * datasets.MONTH)


def etth1(bench: Bench) -> None:
    _by_time(bench, "ETTh1", datasets.etth1(bench.data), 19 * datasets.MONTH)


def _by_time(bench: Bench, name: str, dataset: Dataset, cut: int) -> None:
    (series,) = dataset.series
    backtest, test = bench.train("impute", dataset, [series.cut(0, cut)]), [series.cut(cut, len(series))]
    _report(name, backtest, test)
    _beside_general(name, backtest, test)


def _beside_general(name: str, trained: Backtest, test: list[Series]) -> None:
    """MAE, trained and general, also on outages that take every channel."""
    general = Backtest(Predictor.of(general_bundle("impute"), "cpu"), trained.names, test)
    questions = {question: _hidden(test, *shape) for question, shape in QUESTIONS.items()}
    for length in (6, 24, 72, 240):
        questions[f"outages of {length}"] = [each.mask & outage_steps(len(each), length)[:, None] for each in test]
    for question, hidden in questions.items():
        found = (each.impute(test, hidden, Options(passes=0)) for each in (trained, general))
        row(f"{name}, {question}", *(score_values(each, trained.manifest)["mae"].model for each in found))


def _hidden(test: list[Series], rate: float, run: int) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    return [hide_evenly(each.mask, rate, run, rng) for each in test]


def _report(name: str, backtest: Backtest, test: list[Series]) -> None:
    manifest, found = backtest.manifest, []
    for question, shape in QUESTIONS.items():
        found.append(backtest.impute(test, _hidden(test, *shape), Options()))
        score = score_values(found[-1], manifest)["mae"]
        row(f"{name}, {question} hidden", score.model, "linear", score.baseline)
        coverage_row(f"{name}, {question} hidden", measure_coverage(found[-1], manifest, 0.9))
    coverage_row(f"{name}, all four", measure_coverage(combine(found), manifest, 0.9))
    mixed = [singles | runs for singles, runs in zip(_hidden(test, 0.1, 1), _hidden(test, 0.2, 12), strict=True)]
    for passes, level in ((0, 0.9), (2, 0.9), (64, 0.9), (0, 0.5), (0, 0.8), (0, 0.99)):
        cells = backtest.impute(test[:400], mixed[:400], Options(passes=passes, level=level))
        coverage_row(f"{name}, K = {passes}", measure_coverage(cells, manifest, level))
    _anomalies(name, backtest, test[:400])


def _anomalies(name: str, backtest: Backtest, test: list[Series]) -> None:
    """Adds five deviations to one reading in 500."""

    def scores(series: list[Series]) -> np.ndarray:
        answers = backtest.predictor.answer(Query("impute", series, options=Options(anomalies=True)))
        return np.concatenate([each.filled.anomaly if each.filled else each.series.values for each in answers])

    spikes = _hidden(test, 0.002, 1)
    spiked = [Series(each.values + 5 * units(backtest.manifest) * at) for each, at in zip(test, spikes, strict=True)]
    normal, found = scores(test), scores(spiked)[np.concatenate(spikes)]
    row(
        f"{name}, anomaly over 0.99",
        f"normal {np.mean(normal[~np.isnan(normal)] > 0.99):.1%}",
        f"spikes {np.mean(found > 0.99):.1%}",
    )
