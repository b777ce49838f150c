"""Training from end to end: split, size, fit, export, calibrate, score."""

from dataclasses import replace

import numpy as np
import torch
from torch import nn

from gapcast.bundle.manifest import Manifest
from gapcast.bundle.signature import Task
from gapcast.bundle.storage import Bundle, general_bundle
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
from gapcast.training.contest import beats_general
from gapcast.training.distributed import joined
from gapcast.training.export import export
from gapcast.training.kinds import Described
from gapcast.training.sampling import Sampler
from gapcast.training.settings import TrainingSettings, process_rank
from gapcast.training.sizing import build_network, choose_horizon, default_batch, draft_manifest
from gapcast.training.split import Split, split
from gapcast.training.stages import Report, Stages
from gapcast.training.tuning import continued, default_start, leaves_the_imputer_open


def train_bundle(
    task: Task,
    dataset: Dataset,
    settings: TrainingSettings,
    given: Options | None = None,
    report: Report = lambda share, status: None,
    start: Bundle | None = None,
) -> Bundle:
    """From nothing, or from the weights of `start`. `given` has the options `kinds` and `bounds`."""
    if task == "classify" and len(dataset.classes) < 2:
        raise InputError(f"a classifier needs a --label with two classes or more, found {len(dataset.classes)}")
    described = Described(
        task, dataset, given or Options(), start.manifest if start and start.manifest.channels else None
    )
    bundle = _train(task, described.dataset, settings, report, start)
    return replace(bundle, manifest=described.remembered_by(bundle.manifest))


def _train(task: Task, dataset: Dataset, settings: TrainingSettings, report: Report, start: Bundle | None) -> Bundle:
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
        Stages(manifest, parts, dataset.labels_vary, settings, device, bool(start)).fit(network.to(device), report)
    report(1, "exporting and calibrating")
    bundle = finish_bundle(network, _credited(manifest, settings, start), parts, rng)
    if (
        start
        or not leaves_the_imputer_open(task, settings)
        or beats_general(bundle, general := general_bundle(task), parts, rng)
    ):
        return bundle
    report(1, "the general model fills this data better; calibrating that")
    manifest, parts = continued(general, task, dataset, settings, rng)
    return finish_bundle(load_network(general), _credited(manifest, settings, general), parts, rng)


def _credited(manifest: Manifest, settings: TrainingSettings, start: Bundle | None) -> Manifest:
    credits = [settings.config.credit, *([f"Started from {start.name}.", start.manifest.credit] if start else [])]
    return manifest.model_copy(update={"credit": " ".join(filter(None, credits)) or None})


def finish_bundle(network: nn.Module, manifest: Manifest, parts: Split, rng: np.random.Generator) -> Bundle:
    """Exports a fitted network, then calibrates and scores it as it will be served."""
    bundle = export(network, manifest, "draft")
    engine = OnnxEngine(bundle, "cpu")

    def backtest(**update: object) -> Backtest:
        predictor = Predictor(replace(bundle, manifest=manifest.model_copy(update=update)), engine)
        return Backtest(predictor, series=parts.calibration.series)

    unbounded = manifest.signature.model_copy(update={"bounds": None})  # the error scale is read off the bounds
    calibration = calibrate(backtest(signature=unbounded), parts, rng)
    validation = parts.validation
    evaluation = evaluate(backtest(calibration=calibration), validation.series, validation.firsts, Options(passes=0))
    scores = next(iter(evaluation.scores.values()))
    return replace(bundle, manifest=manifest.model_copy(update={"calibration": calibration, "scores": scores}))
