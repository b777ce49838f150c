"""Trains a general model on generated series: `python -m gapcast.training.pretraining TASK OUT STEPS`."""

import math
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from gapcast.bundle.manifest import Manifest
from gapcast.bundle.signature import Task
from gapcast.bundle.storage import Bundle
from gapcast.console import progress_bar
from gapcast.models.networks import new_network, signature_of
from gapcast.models.timeflies import TimefliesConfig
from gapcast.models.torch_engine import torch_device
from gapcast.models.uasa import UasaConfig
from gapcast.series.series import Series
from gapcast.training.fit import Course, fit
from gapcast.training.generated_batches import GeneratedFutures, GeneratedGaps
from gapcast.training.generator import Generator
from gapcast.training.objectives import Objective
from gapcast.training.pipeline import finish_bundle
from gapcast.training.settings import FitSettings, LossSettings
from gapcast.training.split import Part, Split

_IMPUTER = UasaConfig(1, 96, width=24, mixing=64, layers=3, span=8, general=True)
_FORECASTER = TimefliesConfig(1, 384, 336, (1, 1), patch=32, width=16, prior_width=96, dropout=0.1, general=True)
_HISTORY = 2048


def general_manifest(task: Task) -> Manifest:
    config = _IMPUTER if task == "impute" else _FORECASTER
    shape: dict[str, Any] = {"architecture": "uasa", "window": _IMPUTER.window, "span": _IMPUTER.span}
    if task == "forecast":
        shape = {"architecture": "timeflies", "window": _HISTORY, "span": 32, "horizon": _FORECASTER.horizon}
    signature, credit = signature_of(task, config), "Trained on generated series only."
    return Manifest(task=task, signature=signature, config=asdict(config), channels=[], credit=credit, **shape)


def pretrain(task: Task, steps: int) -> Bundle:
    rng, manifest, device = np.random.default_rng(0), general_manifest(task), torch_device("auto")
    torch.manual_seed(0)
    network = new_network(manifest).to(device)
    source = GeneratedGaps(manifest) if task == "impute" else GeneratedFutures(manifest)
    objective = Objective(manifest, LossSettings(reconstruction=0.002), device, np.ones(0))
    with progress_bar("fitting") as show:
        fit(
            network,
            Course(objective, source, source, 64, FitSettings(weight_decay=0.01, steps=steps), rng),
            math.inf,
            show,
        )
    return finish_bundle(network, manifest, Split(*(_part(task, rng) for _ in Split._fields)), rng)


def _part(task: Task, rng: np.random.Generator) -> Part:
    """Series to calibrate and to score on."""
    series = []
    for _ in range(500):
        steps = int(np.exp(rng.uniform(4, 7.3)))
        generator = Generator(rng, 1, steps, Generator.draw_periods(rng))
        line = generator.separate()
        values = np.where(generator.gaps(line, 0.5), np.nan, line).T.astype(float)
        if np.isfinite(values[: steps // 2]).any() and np.nanstd(values) > 0:
            series.append(Series(values / np.nanstd(values)))
    return Part(series, [len(each) // 2 if task == "forecast" else 0 for each in series])


if __name__ == "__main__":
    name, folder, budget = sys.argv[1:]
    pretrain("impute" if name == "impute" else "forecast", int(budget)).write(Path(folder))
