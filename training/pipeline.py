"""Training from end to end: split, size, fit, export, calibrate, score."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from gapcast.bundle.manifest import Contest, Manifest
from gapcast.bundle.signature import Task
from gapcast.bundle.storage import Bundle, general_bundle
from gapcast.bundle.trained_on import TrainedOn
from gapcast.engines.engine import usable_cores
from gapcast.engines.onnx_engine import OnnxEngine
from gapcast.errors import InputError
from gapcast.evaluation.backtest import Backtest
from gapcast.evaluation.evaluate import evaluate
from gapcast.inference.options import Options
from gapcast.inference.predictor import Predictor
from gapcast.models.committee import Committee
from gapcast.models.networks import load_network
from gapcast.models.uasa import Classifier
from gapcast.series.dataset import Dataset
from gapcast.series.series import Series
from gapcast.training.calibration import calibrate
from gapcast.training.committee import effort_for, fit_committee
from gapcast.training.contest import beats_general, best_of, forecast_errors
from gapcast.training.distributed import joined
from gapcast.training.export import export
from gapcast.training.kinds import Described
from gapcast.training.sampling import Sampler
from gapcast.training.settings import TrainingSettings, process_rank
from gapcast.training.sizing import build_network, choose_horizon, default_batch, draft_manifest
from gapcast.training.split import Split, split
from gapcast.training.stages import Report, Stages
from gapcast.training.tuning import continued, default_starts, leaves_the_imputer_open


class Trained(NamedTuple):
    bundle: Bundle
    rehearsal: Bundle
    """The one that was calibrated and scored. It differs where `bundle` has also learned from the held-out parts."""


def train_bundle(
    task: Task,
    dataset: Dataset,
    settings: TrainingSettings,
    given: Options | None = None,
    report: Report = lambda share, status: None,
    start: Bundle | None = None,
    on_fitted: Callable[[], None] = lambda: None,
) -> Trained:
    """From nothing, or from the weights of `start`. `given` has the options `kinds`, `bounds` and `holidays`."""
    if task == "classify" and len(dataset.classes) < 2:
        raise InputError(f"a classifier needs a --label with two classes or more, found {len(dataset.classes)}")
    described = Described(
        task, dataset, given or Options(), start.manifest if start and start.manifest.channels else None
    )
    rng, coded = np.random.default_rng(settings.seed), described.dataset
    starts = [start] if start else default_starts(task, coded, settings)
    candidates = [_plan(task, coded, settings, each, rng) for each in starts]
    networks, stopped_at = _fit_in_turn(candidates, coded, settings, report, rng)
    on_fitted()

    report(1, "exporting and calibrating")
    first, final = candidates[0], None
    if task == "forecast":
        bundle = _best_forecaster(candidates[: len(networks)], networks, rng, start is None and starts[0] is not None)
    elif isinstance(networks[0], Classifier) and first.manifest.config.get("committee", True):
        effort = effort_for(settings) * (1 if stopped_at is None else stopped_at)
        final, bundle = _with_committee(first, networks[0], coded.labels_vary, effort, rng)
    else:
        bundle = _unless_general_is_better(first, networks[0], coded, settings, report, rng)

    def remembering(own: Bundle, learned: list[Series]) -> Bundle:
        fitted = {each.id: len(each) for each in learned}
        trained_on = TrainedOn.of(dataset.series, fitted, start.manifest.trained_on if start else None)
        update = {"trained_on": trained_on.model_copy(update={"stopped_at": stopped_at})}
        return replace(own, manifest=described.remembered_by(own.manifest).model_copy(update=update))

    rehearsal = remembering(bundle, first.parts.train.histories or first.parts.train.series)
    return Trained(remembering(final, dataset.series) if final else rehearsal, rehearsal)


class Candidate(NamedTuple):
    manifest: Manifest
    parts: Split
    start: Bundle | None


def _with_committee(
    candidate: Candidate, network: Classifier, labels_vary: bool, effort: float, rng: np.random.Generator
) -> Trained:
    manifest, parts, _ = candidate
    committees = fit_committee(network.cpu(), manifest, parts, labels_vary, effort, rng)

    def seated(committee: Committee, manifest: Manifest) -> Manifest:
        network.committee = committee
        return manifest.model_copy(update={"config": manifest.config | {"voters": committee.sizes}})

    rehearsal = finish_bundle(network, seated(committees.rehearsal, manifest), parts, rng)
    return Trained(export(network, seated(committees.final, rehearsal.manifest), rehearsal.name), rehearsal)


def _unless_general_is_better(
    candidate: Candidate,
    network: nn.Module,
    dataset: Dataset,
    settings: TrainingSettings,
    report: Report,
    rng: np.random.Generator,
) -> Bundle:
    manifest, parts, start = candidate
    bundle = finish_bundle(network, manifest, parts, rng)
    if start or not leaves_the_imputer_open(manifest.task, settings):
        return bundle
    if beats_general(bundle, general := general_bundle(manifest.task), parts, rng):
        return bundle
    report(1, "the general model fills this data better; calibrating that")
    manifest, parts, _ = _plan(manifest.task, dataset, settings, general, rng)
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
) -> tuple[list[nn.Module], float | None]:
    """Each has an equal share of the time. Also gives the share that was done, if Ctrl-C ended it all."""
    torch.set_num_threads(min(torch.get_num_threads(), usable_cores()))
    own = settings.model_copy(update={"minutes": settings.minutes / len(candidates)})
    networks: list[nn.Module] = []
    done = 0.0

    def report_share(share: float, status: str) -> None:
        nonlocal done
        report(done := (len(networks) + share) / len(candidates), status)

    with joined(settings.device) as device, torch.random.fork_rng([device] if device.type == "cuda" else []):
        for manifest, parts, start in candidates:
            torch.manual_seed(settings.seed)
            if start:
                network = load_network(start)
            else:
                sampler = Sampler(parts.train, manifest, dataset.labels_vary, augment=True)
                network = build_network(manifest, parts.train.series, sampler.draw(32 * default_batch(manifest), rng))
            torch.manual_seed(settings.seed + process_rank())
            stages = Stages(manifest, parts, dataset.labels_vary, own, device, bool(start))
            stages.fit(network.to(device), report_share)
            networks.append(network)
            if stages.was_stopped:
                return networks, done
    return networks, None


def _best_forecaster(
    candidates: list[Candidate], networks: list[nn.Module], rng: np.random.Generator, is_open: bool
) -> Bundle:
    """Of those that were fitted and, if the choice `is_open`, the general model as it is."""
    general, (first, parts, _) = general_bundle("forecast"), candidates[0]
    entrants = {
        "tuned" if each.start else "new": (network, each.manifest)
        for each, network in zip(candidates, networks, strict=True)
    }
    bundles = {name: export(*each, name) for name, each in entrants.items()}
    if (first.horizon or 0) <= (general.manifest.horizon or 0):
        bundles = {"general": general} | bundles
    if is_open:
        entrants = {"general": (load_network(general), first)} | entrants
    errors = forecast_errors(bundles, parts, first.horizon or 0)
    network, manifest = entrants[winner := best_of({name: errors[name] for name in entrants})]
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
