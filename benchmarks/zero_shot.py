"""The general models on real data, which they have never seen: as they are, and fine-tuned on a month of it."""

from dataclasses import replace

import numpy as np

from benchmarks import datasets
from benchmarks.forecasting import against
from benchmarks.harness import Bench, row
from gapcast.bundle.signature import Task
from gapcast.bundle.storage import general_bundle
from gapcast.evaluation.backtest import Backtest
from gapcast.evaluation.coverage import measure_coverage
from gapcast.evaluation.evaluate import evaluate
from gapcast.evaluation.hiding import hide_evenly
from gapcast.evaluation.scores import score_values
from gapcast.inference.options import Options
from gapcast.inference.predictor import Predictor
from gapcast.series.dataset import Dataset
from gapcast.series.series import Series


def imputation(bench: Bench) -> None:
    """MAE over linear interpolation's, with 20% hidden singly and in runs."""
    sets = {
        name: [each.series[0].cut(len(each.series[0]) - 3000, len(each.series[0]))]
        for name, each in _hourly(bench).items()
    }
    sets["Parking"] = [each.cut(2000, len(each)) for each in datasets.parking(bench.data).series if len(each) > 3000]
    sets["ICU"] = datasets.icu(bench.data, labelled=False).series[-1000:]
    sets["Gait"] = datasets.gait(bench.data).series[1::2]
    ratios = []
    for name, series in sets.items():
        backtest = _general("impute", series)
        for run in (1, min(12, len(series[0]) // 3)):
            rng = np.random.default_rng(0)
            cells = backtest.impute(series, [hide_evenly(each.mask, 0.2, run, rng) for each in series], Options())
            score, coverage = (
                score_values(cells, backtest.manifest)["mae"],
                measure_coverage(cells, backtest.manifest, 0.9),
            )
            ratios.append(score.model / score.baseline)
            row(name, f"runs of {run}", ratios[-1], f"covers {coverage.overall.covered:.1%}")
    row("geometric mean", np.exp(np.log(ratios).mean()))


def forecasts(bench: Bench) -> None:
    sets = [
        ("Parking", datasets.parking, 48, 400),
        ("Metro traffic", datasets.metro, 24, 300),
        ("Beijing", datasets.beijing, 24, 120),
        ("ETTh1", datasets.etth1, 48, 80),
    ]
    found = []
    for name, read, horizon, count in sets:
        series = read(bench.data).series
        found.append(against(_general("forecast", series), name, series, horizon, count, ["bolt", "chronos"]))
    errors, briers = np.array(found).swapaxes(0, 1)
    for metric, losses in (("MAE", errors), ("Brier, without ETTh1, which has no gaps", briers[:-1])):
        ratios = np.exp(np.log(losses[:, :1] / losses[:, 1:]).mean(axis=0))
        row(f"{metric}: geometric mean over Bolt's, Chronos-2's and the seasonal mean's", *ratios)


def fine_tuning(bench: Bench) -> None:
    """Trains on a month, and scores the two after it: MAE zero-shot, from nothing, and from the general model."""
    for name, dataset in _hourly(bench).items():
        series = dataset.series[0].cut(len(dataset.series[0]) - 3 * datasets.MONTH, len(dataset.series[0]))
        month = [series.cut(0, datasets.MONTH)]
        for task in ("impute", "forecast"):
            start = general_bundle(task)
            new = bench.train(task, dataset, month, model=start.manifest.architecture)
            models = [_general(task, month), new, bench.train(task, dataset, month, start)]
            found = []
            for backtest in models:
                backtest.manifest = backtest.manifest.model_copy(update={"channels": models[0].manifest.channels})
                scores = evaluate(backtest, [series], [datasets.MONTH], Options(passes=0)).scores
                found.append(
                    np.mean([each["mae"].model for each in list(scores.values())[: 1 if task == "forecast" else 3]])
                )
            row(name, task, *found)


def _general(task: Task, series: list[Series]) -> Backtest:
    return Backtest(Predictor.of(general_bundle(task), "cpu"), series=series)


def _hourly(bench: Bench) -> dict[str, Dataset]:
    air = datasets.beijing(bench.data)
    (station,), kept = (each for each in air.series if each.id == "Dongsi"), np.not_equal(air.channels, "RAIN")
    dongsi = Dataset(
        [replace(station, values=station.values[:, kept])], np.array(air.channels)[kept].tolist(), air.grid
    )
    return {"ETTh1": datasets.etth1(bench.data), "Beijing": dongsi, "Metro traffic": datasets.metro(bench.data)}
