"""Pins a bundle format: `python -m tests.released.write FOLDER`, with the release that introduced it.

Trains a tiny bundle of every sort, and keeps beside each a question, its truth, and that release's answer.
"""

import sys
from pathlib import Path

import numpy as np

import gapcast
from tests import generated

TINY_UASA = {"width": 4, "mixing": 16, "layers": 2, "memory": 8, "summary_heads": 1}
TINY_TIMEFLIES = {"width": 8, "prior_width": 16}
HORIZON = 12
FIELDS = {
    "impute": ["values", "lower", "upper"],
    "classify": ["probabilities"],
    "forecast": ["values", "lower", "upper", "existence"],
}


def weather(steps, seed, missing=0.15):
    return generated.weather(steps, seed, missing).select("time", "temp", "load")


def questions(task):
    """What is shown, as series × step × channel, and the truth."""
    if task == "classify":
        walks = [each.head(14) for each in generated.walks(30, seed=9).partition_by("walk")]
        shown = np.array([each.select("x", "y").to_numpy() for each in walks])
        return shown, np.array([each["pace"][0] == "slow" for each in walks], int)
    truth = np.array([weather(240, seed, missing=0).drop("time").to_numpy() for seed in range(9, 12)])
    shown = np.where(np.random.default_rng(9).random(truth.shape) < 0.15, np.nan, truth)
    return (shown, truth) if task == "impute" else (shown[:, :-HORIZON], truth[:, -HORIZON:])


def pin(folder, task, data, sizes=None, **options):
    config = {"fit": {"steps": 300 if sizes else 60}, "model": sizes or {}}
    model = gapcast.train(task, data, out=folder, config=config, quiet=True, **options)
    shown, truth = questions(task)
    result = getattr(model, task)(shown)
    answers = {field: getattr(result, field) for field in FIELDS[task]}
    np.savez_compressed(folder / "answers.npz", shown=shown, truth=truth, version=result.version, **answers)


def main(folder):
    data, ahead = weather(1200, seed=0), {"horizon": HORIZON}
    pin(folder / "imputer", "impute", data, TINY_UASA, window=48)
    pin(folder / "classifier", "classify", generated.walks(), TINY_UASA, id="walk", time="step", label="pace")
    pin(folder / "timeflies-forecaster", "forecast", data, TINY_TIMEFLIES, window=96, **ahead)
    pin(folder / "uasa-forecaster", "forecast", data, TINY_UASA, window=96, model="uasa", **ahead)
    pin(folder / "tuned-imputer", "impute", data, start="general")
    pin(folder / "tuned-forecaster", "forecast", data, start="general", **ahead)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
