"""Forecasts from rolling origins in the last fifth of the time, beside Chronos-2 and the seasonal mean."""

import numpy as np

from benchmarks import datasets
from benchmarks.harness import Bench, coverage_row, paired_interval, peer, row, stack
from gapcast.data.dataset import Dataset
from gapcast.evaluation.evaluate import evaluate
from gapcast.evaluation.metrics import roc_auc
from gapcast.evaluation.trials import rolling_origins
from gapcast.inference.query import Options

WINDOW = 672


def parking(bench: Bench) -> None:
    _compare(bench, "Parking", datasets.parking(bench.data), 48, 400)


def metro(bench: Bench) -> None:
    _compare(bench, "Metro traffic", datasets.metro(bench.data), 24, 300)


def beijing(bench: Bench) -> None:
    _compare(bench, "Beijing", datasets.beijing(bench.data), 24, 120)


def etth1(bench: Bench) -> None:
    """The usual protocol: every origin of 2,880 test steps, in deviations of the first 8,640."""
    dataset = datasets.etth1(bench.data)
    series = dataset.series[0].cut(0, 14_400)
    trials = bench.train("forecast", dataset, [series.cut(0, 11_520)], window=96, horizon=96)
    cells = trials.forecast([series], rolling_origins([series], [11_520], 96, 2880), Options())
    deviation = series.values[:8640].std(axis=0)[cells.channel]
    ours, seasonal = (float(np.mean(((each - cells.truth) / deviation) ** 2)) for each in (cells.value, cells.baseline))
    row("ETTh1, 96 to 96", "MSE", ours, "seasonal mean", seasonal)
    coverage_row("ETTh1 forecast", evaluate(trials, [series], [11_520], Options()).coverage)


def _compare(bench: Bench, name: str, dataset: Dataset, horizon: int, count: int) -> None:
    """All three see the same 672 steps. Errors are in each series' own deviations before the test period."""
    series = dataset.series
    train, firsts = datasets.last_fifth(series)
    trials = bench.train("forecast", dataset, train, window=WINDOW, horizon=horizon)
    origins = [
        (index, step)
        for index, step in rolling_origins(series, firsts, horizon, count)
        if step + horizon <= len(series[index]) and series[index].mask[max(step - WINDOW, 0) : step].any(axis=0).all()
    ]
    histories = stack(
        [series[index].values[max(step - WINDOW, 0) : step] for index, step in origins], np.inf, at_start=True
    )
    their_values, their_existence = peer("chronos", history=histories, horizon=horizon)
    cells = trials.forecast(series, origins, Options())
    shape = their_values.shape
    truth = cells.truth.reshape(shape)
    arrived = ~np.isnan(truth)
    deviations = np.array([np.nanstd(each.values[:first], axis=0) for each, first in zip(series, firsts, strict=True)])
    deviation = deviations[[index for index, _ in origins], None]

    errors = [np.abs(each.reshape(shape) - truth) / deviation for each in (cells.value, their_values, cells.baseline)]
    existences = [each.reshape(shape) for each in (cells.existence, their_existence, cells.baseline_existence)]
    for metric, (ours, theirs, seasonal) in {
        "MAE": errors,
        "Brier": [(each - arrived) ** 2 for each in existences],
    }.items():
        lead = paired_interval(lambda at, gap=ours - theirs: np.nanmean(gap[at]), len(origins))
        row(
            name, metric, np.nanmean(ours), "Chronos-2", np.nanmean(theirs), "seasonal mean", np.nanmean(seasonal), lead
        )
    row(name, "AUC", *(roc_auc(arrived.ravel(), each.ravel()) for each in existences))
    for level in (0.9, 0.5, 0.99):
        evaluation = evaluate(trials, series, firsts, Options(level=level))
        coverage_row(f"{name} forecast", evaluation.coverage)
    row(name, "existence calibration error", evaluation.scores["all series"]["calibration_error"].model)
