"""Trains a general model on generated series: `python -m gapcast.training.pretraining TASK OUT STEPS CHECKPOINT`."""

import math
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from gapcast.bundle.manifest import Calibration, Manifest
from gapcast.bundle.signature import Task
from gapcast.bundle.storage import Bundle
from gapcast.console import progress_bar
from gapcast.engines.engine import usable_cores
from gapcast.guides.future.outlook import RECENT_STEPS
from gapcast.guides.future.seasons import LONGEST_HISTORY
from gapcast.intervals import LEVELS, REACHES, Bands
from gapcast.models.networks import new_network, signature_of
from gapcast.models.timeflies import TimefliesConfig
from gapcast.models.torch_engine import torch_device
from gapcast.models.uasa import UasaConfig
from gapcast.series.series import Series
from gapcast.training.checkpoints import Checkpoint
from gapcast.training.fit import Course, Source, fit
from gapcast.training.future_batches import FutureBatches
from gapcast.training.gap_batches import GapBatches
from gapcast.training.generated_futures import generated_cuts
from gapcast.training.generated_gaps import generated_question
from gapcast.training.generator import Generator
from gapcast.training.objectives import Objective
from gapcast.training.pipeline import finish_bundle
from gapcast.training.settings import FitSettings, LossSettings
from gapcast.training.split import Part, Split

_IMPUTER = UasaConfig(1, 96, width=24, mixing=64, layers=3, span=8, general=True, guided=True)
_FORECASTER = TimefliesConfig(1, RECENT_STEPS, 1024, patch=16, width=48, prior_width=128, general=True, guided=True)
_POOL, _USES = 30_000, 4
_FUTURE_POOL = 200_000
_FUTURE_BATCH = {"cpu": 256, "cuda": 1024}
_VALIDATION_ROWS = 6400
_REAL_OVER_GENERATED = (1.03, 1.03, 1.05, 1.05, 1.05, 1.08, 1.08, 1.17, 1.17)
_OPEN_ENDS = 1.4
"""How much wider bands have to be on real series: by gap length, and at a short series' ends. See docs/models.md."""
_REAL_OVER_GENERATED_AHEAD = 1.05


def general_manifest(task: Task) -> Manifest:
    config = _IMPUTER if task == "impute" else _FORECASTER
    shape: dict[str, Any] = {"architecture": "uasa", "window": _IMPUTER.window, "span": _IMPUTER.span}
    if task == "forecast":
        shape = {
            "architecture": "timeflies",
            "window": LONGEST_HISTORY,
            "span": _FORECASTER.patch,
            "horizon": _FORECASTER.horizon,
        }
    signature, credit = signature_of(task, config), "Trained on generated series only."
    return Manifest(task=task, signature=signature, config=asdict(config), channels=[], credit=credit, **shape)


def pretrain(task: Task, steps: int, checkpoint: Path) -> Bundle:
    """Goes on from the `checkpoint`, if it exists."""
    rng, manifest, device = np.random.default_rng(0), general_manifest(task), torch_device("auto")
    torch.manual_seed(0)
    network = new_network(manifest).to(device)
    objective = Objective(manifest, LossSettings(reconstruction=0.002), device, np.ones(0))
    if task == "impute":
        source: Source = GapBatches(manifest, generated_question, _POOL, _USES)
        batch, settings = 64, FitSettings(weight_decay=0.01, steps=steps)
    else:
        torch.set_float32_matmul_precision("high")
        source = FutureBatches(manifest, generated_cuts, _FUTURE_POOL, _USES, device, usable_cores() - 1)
        batch, settings = _FUTURE_BATCH[device.type], FitSettings(weight_decay=0.02, steps=steps)
    course = Course(objective, source, source, batch, settings, rng, Checkpoint(checkpoint), _VALIDATION_ROWS // batch)
    with progress_bar("fitting") as show:
        if not fit(network, course, math.inf, show):
            raise KeyboardInterrupt
    return calibrated(network, manifest, rng)


def calibrated(network: nn.Module, manifest: Manifest, rng: np.random.Generator) -> Bundle:
    bundle = finish_bundle(network, manifest, Split(*(_part(manifest.task, rng) for _ in Split._fields)), rng)
    calibration = bundle.manifest.calibration
    if manifest.task == "forecast":  # its quantiles were fitted on far more series than it is scored on
        by_reach = [[_REAL_OVER_GENERATED_AHEAD] * len(LEVELS)] * len(REACHES)
        calibration = Calibration(forecast=Bands(by_reach=by_reach, by_channel=[[1.0] * len(LEVELS)]))
    else:
        impute = [each.widened(_REAL_OVER_GENERATED, _OPEN_ENDS) for each in calibration.impute]
        calibration = calibration.model_copy(update={"impute": impute})
    return replace(bundle, manifest=bundle.manifest.model_copy(update={"calibration": calibration}))


def _part(task: Task, rng: np.random.Generator) -> Part:
    """Series to calibrate and to score on."""
    series = []
    for _ in range(500):
        steps = int(np.exp(rng.uniform(4, 7.3) if task == "forecast" else rng.uniform(2.3, 8)))
        generator = Generator(rng, 1, steps, Generator.draw_periods(rng))
        line = generator.separate() if task == "forecast" else generator.related()
        values = np.where(generator.gaps(line, 0.5), np.nan, line).T.astype(float)
        varies = task == "forecast" or np.mean(np.diff(line) != 0) > 0.7  # any band holds a reading that repeats
        if varies and np.isfinite(values[: steps // 2]).any() and np.nanstd(values) > 0:
            series.append(Series(values / np.nanstd(values)))
    return Part(series, [len(each) // 2 if task == "forecast" else 0 for each in series])


if __name__ == "__main__":
    name, folder, budget, saved = sys.argv[1:]
    pretrain("impute" if name == "impute" else "forecast", int(budget), Path(saved)).write(Path(folder))
