"""Training from end to end: split, size, fit, export, calibrate, score."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from gapcast.bundle.manifest import Contest, Manifest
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
from gapcast.training.contest import beats_general, forecast_errors
from gapcast.training.distributed import joined
from gapcast.training.export import export
from gapcast.training.kinds import Described
from gapcast.training.sampling import Sampler
from gapcast.training.settings import TrainingSettings, process_rank
from gapcast.training.sizing import build_network, choose_horizon, default_batch, draft_manifest
from gapcast.training.split import Split, split
from gapcast.training.stages import Report, Stages
from gapcast.training.tuning import continued, default_starts, leaves_the_imputer_open


def train_bundle(
    task: Task,
    dataset: Dataset,
    settings: TrainingSettings,
    given: Options | None = None,
    report: Report = lambda share, status: None,
    start: Bundle | None = None,
) -> Bundle:
    """From nothing, or from the weights of `start`. `given` has the options `kinds`, `bounds` and `holidays`."""
    if task == "classify" and len(dataset.classes) < 2:
        raise InputError(f"a classifier needs a --label with two classes or more, found {len(dataset.classes)}")
    described = Described(
        task, dataset, given or Options(), start.manifest if start and start.manifest.channels else None
    )
    bundle = _train(task, described.dataset, settings, report, start)
    return replace(bundle, manifest=described.remembered_by(bundle.manifest))


class Candidate(NamedTuple):
    manifest: Manifest
    parts: Split
    start: Bundle | None


def _train(task: Task, dataset: Dataset, settings: TrainingSettings, report: Report, start: Bundle | None) -> Bundle:
    rng = np.random.default_rng(settings.seed)
    starts = [start] if start else default_starts(task, dataset, settings)
    candidates = [_plan(task, dataset, settings, each, rng) for each in starts]
    networks = _fit_in_turn(candidates, dataset, settings, report, rng)
    report(1, "exporting and calibrating")
    if task == "forecast":
        return _best_forecaster(candidates, networks, rng)

    bundle = finish_bundle(networks[0], *candidates[0][:2], rng)
    if starts[0] or not leaves_the_imputer_open(task, settings):
        return bundle
    if beats_general(bundle, general := general_bundle(task), candidates[0].parts, rng):
        return bundle
    report(1, "the general model fills this data better; calibrating that")
    manifest, parts, _ = _plan(task, dataset, settings, general, rng)
    return finish_bundle(load_network(general), manifest, parts, rng)


def _plan(
    task: Task, dataset: Dataset, settings: TrainingSettings, start: Bundle | None, rng: np.random.Generator
) -> Candidate:
    if start:
        manifest, parts = continued(start, task, dataset, settings, rng)
    else:
        horizon = choose_horizon(dataset, task, settings)
        parts = split(dataset, task, horizon, rng)
        manifest = draft_manifest(dataset, parts.train.series, task, horizon, settings)
    Sampler(parts.calibration, manifest, dataset.labels_vary, augment=False)  # if it is to fail, then before the fit
    credits = [settings.config.credit, *([f"Started from {start.name}.", start.manifest.credit] if start else [])]
    return Candidate(manifest.model_copy(update={"credit": " ".join(filter(None, credits)) or None}), parts, start)


def _fit_in_turn(
    candidates: list[Candidate], dataset: Dataset, settings: TrainingSettings, report: Report, rng: np.random.Generator
) -> list[nn.Module]:
    """Each has an equal share of the time."""
    torch.set_num_threads(min(torch.get_num_threads(), usable_cores()))
    own = settings.model_copy(update={"minutes": settings.minutes / len(candidates)})
    networks: list[nn.Module] = []

    def report_share(share: float, status: str) -> None:
        report((len(networks) + share) / len(candidates), status)

    with joined(settings.device) as device, torch.random.fork_rng([device] if device.type == "cuda" else []):
        for manifest, parts, start in candidates:
            torch.manual_seed(settings.seed)
            if start:
                network = load_network(start)
            else:
                sampler = Sampler(parts.train, manifest, dataset.labels_vary, augment=True)
                network = build_network(manifest, parts.train.series, sampler.draw(32 * default_batch(manifest), rng))
            torch.manual_seed(settings.seed + process_rank())
            Stages(manifest, parts, dataset.labels_vary, own, device, bool(start)).fit(network.to(device), report_share)
            networks.append(network)
    return networks


def _best_forecaster(candidates: list[Candidate], networks: list[nn.Module], rng: np.random.Generator) -> Bundle:
    """Of those that were fitted and, unless one network was asked for, the general model as it is."""
    general, (first, parts, start) = general_bundle("forecast"), candidates[0]
    entrants = {
        "tuned" if each.start else "new": (network, each.manifest)
        for each, network in zip(candidates, networks, strict=True)
    }
    bundles = {name: export(*each, name) for name, each in entrants.items()}
    if (first.horizon or 0) <= (general.manifest.horizon or 0):
        bundles = {"general": general} | bundles
    if start and len(candidates) > 1:
        entrants = {"general": (load_network(general), first)} | entrants
    errors = forecast_errors(bundles, parts, first.horizon or 0)
    network, manifest = entrants[winner := min(entrants, key=lambda name: errors[name].loss)]
    contest = Contest(mase={name: round(each.mase, 4) for name, each in errors.items()}, shipped=winner)
    return finish_bundle(network, manifest.model_copy(update={"contest": contest}), parts, rng)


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
