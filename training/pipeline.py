"""Training from end to end: split, size, fit, export, calibrate, score."""

import time
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from gapcast.data.dataset import Dataset
from gapcast.errors import EngineError, InputError
from gapcast.evaluation.evaluate import evaluate
from gapcast.evaluation.trials import Trials
from gapcast.inference.bundle import Bundle
from gapcast.inference.engine import Engine, parse_device, usable_cores
from gapcast.inference.manifest import Manifest, Task
from gapcast.inference.predictor import Predictor
from gapcast.inference.query import Options
from gapcast.training.calibration import calibrate
from gapcast.training.design import build_network, choose_horizon, default_batch, draft_manifest
from gapcast.training.export import export
from gapcast.training.fit import Course, fit
from gapcast.training.objectives import Objective
from gapcast.training.sampling import Sampler
from gapcast.training.settings import Settings
from gapcast.training.split import Split, split


def train_bundle(
    task: Task,
    dataset: Dataset,
    settings: Settings,
    non_negative: Collection[str] | None = None,
    report: Callable[[float, str], None] = lambda share, status: None,
) -> Bundle:
    if task == "classify" and len(dataset.classes) < 2:
        raise InputError(f"a classifier needs a --label with two classes or more, found {len(dataset.classes)}")
    device = _device(settings.device)
    rng = np.random.default_rng(settings.seed)
    horizon = choose_horizon(dataset, task, settings)
    parts = split(dataset, task, horizon, rng)
    manifest = draft_manifest(dataset, parts.train.series, task, horizon, settings)
    Sampler(parts.calibration, manifest, dataset.labels_vary, augment=False)  # if it is to fail, then before the fit

    torch.set_num_threads(min(torch.get_num_threads(), usable_cores()))
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(settings.seed)
        network = _fitted(manifest, parts, dataset.labels_vary, settings, device, rng, report)
    report(1, "exporting and calibrating")
    bundle = export(network, manifest, "draft")
    engine = Engine(bundle, "cpu")

    def trials(**update: object) -> Trials:
        return Trials(Predictor(replace(bundle, manifest=manifest.model_copy(update=update)), engine))

    # Calibration reads the error scale off the bounds, so nothing may clip them yet.
    unbounded = [channel.model_copy(update={"non_negative": False}) for channel in manifest.channels]
    finished = {
        "calibration": calibrate(trials(channels=unbounded), parts, rng),
        "channels": [
            channel
            if non_negative is None
            else channel.model_copy(update={"non_negative": channel.name in non_negative})
            for channel in manifest.channels
        ],
        "credit": settings.config.credit,
    }
    evaluation = evaluate(trials(**finished), parts.validation.series, parts.validation.firsts, Options(passes=0))
    scores = next(iter(evaluation.scores.values()))
    return replace(bundle, manifest=manifest.model_copy(update={**finished, "scores": scores}))


def _fitted(
    manifest: Manifest,
    parts: Split,
    labels_vary: bool,
    settings: Settings,
    device: torch.device,
    rng: np.random.Generator,
    report: Callable[[float, str], None],
) -> nn.Module:
    """Fits end to end. A task's loss levels off long before the imputation's, so the imputer then goes on alone."""
    config, began, budget = settings.config, time.monotonic(), 60 * settings.minutes

    def course(task: Task) -> Course:
        planned = manifest.model_copy(update={"task": task})
        training = Sampler(parts.train, planned, labels_vary, augment=True)
        validation = Sampler(parts.validation, planned, labels_vary, augment=False)
        objective = Objective(config.loss, device, training.class_boost)
        return Course(objective, training, validation, config.fit.batch or default_batch(planned), config.fit, rng)

    main, has_second = course(manifest.task), len(manifest.tasks) > 1
    first = 0.8 if has_second else 1.0
    network = build_network(manifest, parts.train.series, main.training.draw(32 * main.batch, rng)).to(device)
    finished = fit(network, main, first * budget, lambda share, status: report(first * share, status))
    spent = time.monotonic() - began
    if finished and has_second and spent < budget:
        seconds = budget - spent if config.fit.steps else min(budget - spent, spent)
        imputer = network.get_submodule("imputer")
        fit(imputer, course("impute"), seconds, lambda share, status: report(first + (1 - first) * share, status))
    return network


def _device(name: str) -> torch.device:
    gpu = parse_device(name)
    if gpu is not None and gpu < torch.cuda.device_count():
        return torch.device("cuda", gpu)
    if name.startswith("cuda"):
        raise EngineError(f"--device {name}: torch sees {torch.cuda.device_count()} GPUs")
    return torch.device("cpu")
