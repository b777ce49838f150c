"""Trains with the command for two minutes a task, serves the bundles, and scores held-out data through HTTP.

`python -m benchmarks.end_to_end DATA`
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import gapcast
from benchmarks import datasets
from benchmarks.harness import row
from gapcast.evaluation.backtest import rolling_origins
from gapcast.evaluation.baselines import interpolate, seasonal_forecast
from gapcast.evaluation.metrics import roc_auc
from tests.serving import GAPCAST, running


def main(data: Path, folder: Path) -> None:
    def train(task: str, frame: pl.DataFrame, options: str = "") -> None:
        frame.write_csv(folder / "data.csv")
        command = ["train", task, folder / "data.csv", "--out", folder / task, "--minutes", "2", *options.split()]
        subprocess.run([*GAPCAST, *command], check=True, stderr=subprocess.DEVNULL)

    rng = np.random.default_rng(0)
    power = pl.read_csv(data / "ETTh1.csv")
    train("impute", power[: len(power) * 4 // 5])
    walks = pl.read_csv(data / "gait.csv")
    is_held = pl.col("window").is_in(rng.permutation(walks["window"].unique().sort().to_numpy())[:360].tolist())
    train("classify", walks.filter(~is_held), "--id window --time step --label mode")
    parks = pl.read_csv(data / "parking.csv").filter(pl.col("LastUpdated") < "2016-12-04 09")
    train("forecast", parks, "--id SystemCodeNumber --channels Occupancy")

    with running(folder) as http, gapcast.Client(str(http.base_url)) as client:
        known, truth = np.split(power.drop("date").to_numpy(), [len(power) * 4 // 5])
        hidden = rng.random(truth.shape) < 0.1
        holed = np.where(hidden, np.nan, truth)
        guesses = client.model("impute").impute(holed).values, interpolate(holed, known.mean(axis=0))
        row(
            "ETTh1 MAE, and linear's",
            *(np.mean((np.abs(each - truth) / known.std(axis=0))[hidden]) for each in guesses),
        )

        held = walks.filter(is_held)
        labels = client.model("classify").classify(held).label["label"]
        row("Gait accuracy", (labels == held.filter(step=0).sort("window")["mode"]).mean())
        _forecast(client.model("forecast"), data)


def _forecast(model: gapcast.Model, data: Path) -> None:
    series = datasets.parking(data).series
    _, firsts = datasets.last_fifth(series)
    origins = [each for each in rolling_origins(series, firsts, 48, 1000) if each[1] + 48 <= len(series[each[0]])]
    histories = [series[index].values[:step] for index, step in origins]
    truth = np.stack([series[index].values[step : step + 48] for index, step in origins])
    deviation = np.array([np.nanstd(series[index].values[: firsts[index]]) for index, _ in origins])[:, None, None]
    ours = model.forecast(histories)
    seasonal = np.stack([seasonal_forecast(each[-672:], 48, 48, np.nanmean(each)) for each in histories], axis=1)
    for name, (values, existence) in {"Parking": (ours.values, ours.existence), "Seasonal mean": seasonal}.items():
        area = roc_auc(~np.isnan(truth).ravel(), np.ravel(existence))
        row(f"{name} MAE and AUC", np.nanmean(np.abs(values - truth) / deviation), area)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
