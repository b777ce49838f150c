"""Both papers' ablations: the mean and standard deviation over three seeds, at a fixed number of steps."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks import datasets
from benchmarks.classification import thinned
from benchmarks.harness import Bench, row
from gapcast.evaluation.evaluate import evaluate
from gapcast.evaluation.hiding import hide_evenly
from gapcast.evaluation.scores import score_classes, score_values
from gapcast.inference.options import Options
from gapcast.series.dataset import Dataset

SEEDS = range(3)
UASA = {
    "default": {},
    "no PMD": {"pmd": False},
    "no uncertainty map": {"uncertainty_map": False},
    "4 heads": {"heads": 4},
    "trained separately": {"end_to_end": False},
    "joint layout": {"layout": "joint"},
    "LSTM alone": {"summary_heads": 0},
    "with the committee": {"committee": True},
}
SWITCHES = ("missing_interval", "mask_aware_norm", "guided_attention", "patch_reliability", "residual_fusion")
TIMEFLIES: dict[str, dict[str, Any]] = {
    "default": {},
    **{f"no {switch}": {"model": {switch: False}} for switch in SWITCHES},
    "focal loss": {"loss": {"focal": True}},
    "values only": {"loss": {"existence": 0}, "model": {"residual_fusion": False}},
}


def uasa(bench: Bench) -> None:
    """Gait with half of the cells hidden: accuracy, log loss, and the imputation's MAE."""
    dataset = datasets.gait(bench.data)
    train, test = next(datasets.folds(dataset.series))
    rng = np.random.default_rng(0)
    hidden = [hide_evenly(each.mask, 0.5, 1, rng) for each in test]
    for name, switches in UASA.items():
        found = defaultdict(list)
        for seed in SEEDS:
            backtest = bench.train(
                "classify",
                dataset,
                train,
                seed=seed,
                config={"model": {"committee": False, **switches}, "fit": {"steps": 400}},
            )
            error = score_values(backtest.impute(test, hidden, Options(passes=0)), backtest.manifest)["mae"].model
            for passes in (10, 0, 3, 5, 20) if name == "default" else (10,):
                scores = score_classes(backtest.classify(thinned(0.5)(test), Options(passes=passes)))
                found[passes].append([scores["accuracy"].model, scores["log_loss"].model, error])
        for passes, figures in found.items():
            _print(f"{name}, K = {passes}", figures)


def timeflies(bench: Bench) -> None:
    """MAE, Brier score and AUC: on parking, then on a complete series with half taken out."""
    parking = datasets.parking(bench.data)
    for name, config in TIMEFLIES.items():
        _forecast(bench, name, parking, config, window=336, horizon=48, model="timeflies")
    _forecast(bench, "UASA as forecaster", parking, {}, window=336, horizon=48, model="uasa")

    whole = datasets.etth1(bench.data, "HUFL")
    steps = np.arange(len(whole.series[0]))[:, None]
    for gaps, lost in {
        "random": np.random.default_rng(0).random(steps.shape) < 0.5,
        "structured": steps % 24 < 12,
    }.items():
        holed = replace(whole, series=[whole.series[0].hide(lost)])
        for name in ("default", "values only"):
            _forecast(bench, f"{gaps} gaps, {name}", holed, TIMEFLIES[name], window=168, horizon=24, model="timeflies")


def _forecast(bench: Bench, name: str, dataset: Dataset, config: dict[str, Any], **settings: Any) -> None:
    train, firsts = datasets.last_fifth(dataset.series)
    figures = []
    for seed in SEEDS:
        backtest = bench.train(
            "forecast", dataset, train, seed=seed, config={**config, "fit": {"steps": 300}}, **settings
        )
        scores = evaluate(backtest, dataset.series, firsts, Options(passes=0)).scores["all series"]
        figures.append([scores[metric].model for metric in ("mae", "brier", "auc")])
    _print(name, figures)


def _print(name: str, figures: list[list[float]]) -> None:
    row(name, *(f"{np.mean(each):.4f} ± {np.std(each, ddof=1):.4f}" for each in zip(*figures, strict=True)))
