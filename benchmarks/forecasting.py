"""Forecasts from rolling origins in the last fifth of the time, beside Chronos-2 and the seasonal mean."""

import numpy as np

from benchmarks import datasets
from benchmarks.harness import Bench, coverage_row, paired_interval, peer, row, stack
from gapcast.evaluation.backtest import Backtest, rolling_origins
from gapcast.evaluation.coverage import measure_coverage
from gapcast.evaluation.evaluate import evaluate
from gapcast.evaluation.metrics import roc_auc
from gapcast.inference.options import Options
from gapcast.series.dataset import Dataset
from gapcast.series.series import Series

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
    backtest = bench.train("forecast", dataset, [series.cut(0, 11_520)], window=96, horizon=96, model="timeflies")
    cells = backtest.forecast([series], rolling_origins([series], [11_520], 96, 2880), Options())
    deviation = series.values[:8640].std(axis=0)[cells.channel]
    ours, seasonal = (float(np.mean(((each - cells.truth) / deviation) ** 2)) for each in (cells.value, cells.baseline))
    row("ETTh1, 96 to 96", "MSE", ours, "seasonal mean", seasonal)
    coverage_row("ETTh1 forecast", evaluate(backtest, [series], [11_520], Options()).coverage)


def _compare(bench: Bench, name: str, dataset: Dataset, horizon: int, count: int) -> None:
    train, firsts = datasets.last_fifth(dataset.series)
    backtest = bench.train("forecast", dataset, train, window=WINDOW, horizon=horizon)
    against(backtest, name, dataset.series, horizon, count, ["chronos"])
    for level in (0.9, 0.5, 0.99):
        evaluation = evaluate(backtest, dataset.series, firsts, Options(level=level))
        coverage_row(f"{name} forecast", evaluation.coverage)
    row(name, "existence calibration error", evaluation.scores["all series"]["calibration_error"].model)


def against(
    backtest: Backtest, name: str, series: list[Series], horizon: int, count: int, peers: list[str]
) -> np.ndarray:
    """MAE and Brier score × gapcast, the peers and the seasonal mean, which all see the same 672 steps.

    Errors are in each series' own deviations before the test period.
    """
    _, firsts = datasets.last_fifth(series)
    origins = [
        (index, step)
        for index, step in rolling_origins(series, firsts, horizon, count)
        if step + horizon <= len(series[index]) and series[index].mask[max(step - WINDOW, 0) : step].any(axis=0).all()
    ]
    cuts = [series[index].cut(max(step - WINDOW, 0), step + horizon) for index, step in origins]
    cells = backtest.forecast(
        cuts, [(at, len(each) - horizon) for at, each in enumerate(cuts)], Options(horizon=horizon)
    )
    histories = stack([each.values[:-horizon] for each in cuts], np.inf, at_start=True)
    truth = np.stack([each.values[-horizon:] for each in cuts])
    arrived, deviation = (
        ~np.isnan(truth),
        np.array([np.nanstd(series[at].values[: firsts[at]], 0) for at, _ in origins]),
    )

    answers = {"gapcast": (cells.value, cells.existence)}
    answers |= {each: peer(each, history=histories, horizon=horizon) for each in peers}
    answers["seasonal mean"] = cells.baseline, cells.baseline_existence
    values, existences = np.array([np.reshape(each, (2, *truth.shape)) for each in answers.values()]).swapaxes(0, 1)
    losses = {"MAE": np.abs(values - truth) / deviation[:, None], "Brier": (existences - arrived) ** 2}
    for metric, each in losses.items():
        lead = paired_interval(lambda at, gap=each[0] - each[1]: np.nanmean(gap[at]), len(origins))
        row(name, metric, *(f"{who} {np.nanmean(loss):.4f}" for who, loss in zip(answers, each, strict=True)), lead)
    row(name, "AUC", *(roc_auc(arrived.ravel(), each.ravel()) for each in existences))
    row(name, f"90% covers {measure_coverage(cells, backtest.manifest, 0.9).overall.covered:.1%} from these origins")
    return np.nanmean(list(losses.values()), axis=(2, 3, 4))
