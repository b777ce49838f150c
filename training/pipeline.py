"""Training from end to end: split, size, fit, export, calibrate, score."""

import time
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from gapcast.bundle.manifest import Manifest
from gapcast.bundle.signature import Task
from gapcast.bundle.storage import Bundle
from gapcast.engines.engine import usable_cores
from gapcast.engines.onnx_engine import OnnxEngine
from gapcast.errors import InputError
from gapcast.evaluation.backtest import Backtest
from gapcast.evaluation.evaluate import evaluate
from gapcast.inference.predictor import Predictor
from gapcast.inference.query import Options
from gapcast.models.networks import load_network
from gapcast.series.dataset import Dataset
from gapcast.training.calibration import calibrate
from gapcast.training.distributed import agreed, joined
from gapcast.training.export import export
from gapcast.training.fit import Course, fit
from gapcast.training.objectives import Objective
from gapcast.training.sampling import Sampler
from gapcast.training.settings import TrainingSettings, process_rank
from gapcast.training.sizing import build_network, choose_horizon, default_batch, draft_manifest
from gapcast.training.split import Split, split
from gapcast.training.tuning import continued, default_start

Report = Callable[[float, str], None]


def train_bundle(
    task: Task,
    dataset: Dataset,
    settings: TrainingSettings,
    non_negative: Collection[str] | None = None,
    report: Report = lambda share, status: None,
    start: Bundle | None = None,
) -> Bundle:
    """From nothing, or from the weights of `start`."""
    if task == "classify" and len(dataset.classes) < 2:
        raise InputError(f"a classifier needs a --label with two classes or more, found {len(dataset.classes)}")
    rng = np.random.default_rng(settings.seed)
    if start := start or default_start(task, dataset, settings):
        manifest, parts = continued(start, task, dataset, settings, rng)
    else:
        horizon = choose_horizon(dataset, task, settings)
        parts = split(dataset, task, horizon, rng)
        manifest = draft_manifest(dataset, parts.train.series, task, horizon, settings)
    Sampler(parts.calibration, manifest, dataset.labels_vary, augment=False)  # if it is to fail, then before the fit

    torch.set_num_threads(min(torch.get_num_threads(), usable_cores()))
    with joined(settings.device) as device, torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(settings.seed)
        if start:
            network = load_network(start)
        else:
            sampler = Sampler(parts.train, manifest, dataset.labels_vary, augment=True)
            network = build_network(manifest, parts.train.series, sampler.draw(32 * default_batch(manifest), rng))
        torch.manual_seed(settings.seed + process_rank())
        _fit(network.to(device), manifest, parts, dataset.labels_vary, settings, device, bool(start), report)
    report(1, "exporting and calibrating")
    channels = [
        each if non_negative is None else each.model_copy(update={"non_negative": each.name in non_negative})
        for each in manifest.channels
    ]
    credits = [settings.config.credit, *([f"Started from {start.name}.", start.manifest.credit] if start else [])]
    credit = " ".join(filter(None, credits)) or None
    return finish_bundle(network, manifest.model_copy(update={"channels": channels, "credit": credit}), parts, rng)


def finish_bundle(network: nn.Module, manifest: Manifest, parts: Split, rng: np.random.Generator) -> Bundle:
    """Exports a fitted network, then calibrates and scores it as it will be served."""
    bundle = export(network, manifest, "draft")
    engine = OnnxEngine(bundle, "cpu")

    def backtest(**update: object) -> Backtest:
        predictor = Predictor(replace(bundle, manifest=manifest.model_copy(update=update)), engine)
        return Backtest(predictor, series=parts.calibration.series)

    unbounded = manifest.signature.model_copy(update={"floor": None})  # the error scale is read off the bounds
    calibration = calibrate(backtest(signature=unbounded), parts, rng)
    calibration = calibration.model_copy(update={"probe": manifest.task == "impute" and not manifest.channels})
    validation = parts.validation
    evaluation = evaluate(backtest(calibration=calibration), validation.series, validation.firsts, Options(passes=0))
    scores = next(iter(evaluation.scores.values()))
    return replace(bundle, manifest=manifest.model_copy(update={"calibration": calibration, "scores": scores}))


def _fit(
    network: nn.Module,
    manifest: Manifest,
    parts: Split,
    labels_vary: bool,
    settings: TrainingSettings,
    device: torch.device,
    is_tuning: bool,
    report: Report,
) -> None:
    """Fits end to end. A task's loss levels off long before the imputation's, so the imputer then goes on alone."""
    config, began, budget = settings.config, time.monotonic(), 60 * settings.minutes
    rng, fitting = np.random.default_rng([settings.seed, process_rank()]), config.fit
    if is_tuning and "learning_rate" not in fitting.model_fields_set:
        fitting = fitting.model_copy(update={"learning_rate": fitting.learning_rate / 5})

    def course(task: Task) -> Course:
        planned = manifest.model_copy(update={"task": task})
        training = Sampler(parts.train, planned, labels_vary, augment=True)
        validation = Sampler(parts.validation, planned, labels_vary, augment=False)
        objective = Objective(planned, config.loss, device, training.class_boost)
        return Course(objective, training, validation, fitting.batch or default_batch(planned), fitting, rng)

    has_second = len(manifest.tasks) > 1
    first = 0.8 if has_second else 1.0
    finished = fit(network, course(manifest.task), first * budget, lambda share, status: report(first * share, status))
    if finished and has_second and (spent := agreed(time.monotonic() - began)) < budget:
        seconds = budget - spent if fitting.steps else min(budget - spent, spent)
        imputer = network.get_submodule("imputer")
        fit(imputer, course("impute"), seconds, lambda share, status: report(first + (1 - first) * share, status))
