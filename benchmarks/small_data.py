"""The usual case: 200 labelled series, or three months of one sensor, against the simple baselines."""

import numpy as np

from benchmarks import datasets
from benchmarks.harness import Bench, row
from gapcast.evaluation.evaluate import Evaluation, evaluate
from gapcast.inference.options import Options


def run(bench: Bench) -> None:
    for name, dataset in (
        ("Gait", datasets.gait(bench.data)),
        ("ICU mortality", datasets.icu(bench.data, labelled=True)),
    ):
        series = [dataset.series[each] for each in np.random.default_rng(0).permutation(len(dataset.series))[:1800]]
        backtest = bench.train("classify", dataset, series[:200])
        _print(
            f"{name}, 200 series",
            evaluate(backtest, series[200:], [0] * 1600, Options(passes=0)),
            "accuracy",
            "log_loss",
        )

    quarter = 3 * datasets.MONTH
    for name, dataset, start in (
        ("ETTh1 OT", datasets.etth1(bench.data, "OT"), 0),
        ("Metro", datasets.metro(bench.data), 40_000),
    ):
        series = [dataset.series[0].cut(start, start + 2 * quarter)]
        for task in ("impute", "forecast"):
            backtest = bench.train(task, dataset, [series[0].cut(0, quarter)])
            _print(f"{name}, {task}, 3 months", evaluate(backtest, series, [quarter], Options()), "mae")


def _print(name: str, evaluation: Evaluation, *metrics: str) -> None:
    scores = next(iter(evaluation.scores.values()))
    covered = [f"covers {evaluation.coverage.overall.covered:.1%}"] if evaluation.coverage else []
    for metric in metrics:
        row(name, metric, scores[metric].model, evaluation.baseline, scores[metric].baseline, *covered)
