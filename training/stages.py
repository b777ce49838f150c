"""The fits that make up one training run, and how they share its time."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
import torch
from torch import nn

from gapcast.bundle.manifest import Manifest
from gapcast.bundle.signature import Task
from gapcast.errors import InputError
from gapcast.models.weigher import GuidedImputer
from gapcast.training.distributed import agreed
from gapcast.training.fit import Course, fit
from gapcast.training.future_batches import FutureBatches
from gapcast.training.gap_batches import GapBatches
from gapcast.training.objectives import Objective
from gapcast.training.own_futures import OwnFutures
from gapcast.training.questions import ask_about
from gapcast.training.sampling import Sampler
from gapcast.training.settings import FitSettings, TrainingSettings, process_rank
from gapcast.training.sizing import default_batch
from gapcast.training.split import Split

Report = Callable[[float, str], None]

_FIRST_SHARE = 0.8
_POOL_CELLS = 500_000
_OUTLOOK_BATCH, _OUTLOOK_POOL = 128, 30_000
_USES = 4
_COOLS_FROM = 2500  # steps
_VALIDATION_BATCHES = 12


class Stages:
    def __init__(
        self,
        manifest: Manifest,
        parts: Split,
        labels_vary: bool,
        settings: TrainingSettings,
        device: torch.device,
        is_tuning: bool,
    ) -> None:
        self._manifest, self._parts, self._labels_vary = manifest, parts, labels_vary
        self._loss, self._budget, self._device = settings.config.loss, 60 * settings.minutes, device
        self._rng = np.random.default_rng([settings.seed, process_rank()])
        given = settings.config.fit
        self._gentle = (
            given
            if "learning_rate" in given.model_fields_set
            else given.model_copy(update={"learning_rate": given.learning_rate / 5})
        )
        self._fitting = self._gentle if is_tuning else given
        self.was_stopped = False

    def fit(self, network: nn.Module, report: Report) -> None:
        manifest = self._manifest
        if manifest.guides_forecasts:
            with suppress(InputError):  # where no history varies there is nothing to learn, and the weights stay
                self._fit(network, self._with_outlooks(), self._budget, report)
        elif "context" in manifest.signature.graphs[manifest.task].inputs:
            self._fit(network, self._with_guides(self._fitting), self._budget, report)
        elif isinstance(network, GuidedImputer):
            # The imputer learns from fresh gaps in every batch, for which guides could not be fitted fast enough.
            if seconds := self._first(network.imputer, report):
                steps = self._gentle.steps and max(self._gentle.steps // 4, 1)
                network.imputer.requires_grad_(False)
                self._second(
                    network, self._with_guides(self._gentle.model_copy(update={"steps": steps})), seconds, report
                )
        elif len(manifest.tasks) > 1:
            # A task's loss levels off long before the imputation's, so the imputer then goes on alone.
            if seconds := self._first(network, report):
                self._second(network.get_submodule("imputer"), self._plain("impute"), seconds, report)
        else:
            self._fit(network, self._plain(manifest.task), self._budget, report)

    def _fit(self, network: nn.Module, course: Course, seconds: float, report: Report) -> None:
        self.was_stopped = not fit(network, course, seconds, report)

    def _first(self, network: nn.Module, report: Report) -> float:
        """The seconds that are left for a second fit."""
        began, course = time.monotonic(), self._plain(self._manifest.task)
        self._fit(
            network, course, _FIRST_SHARE * self._budget, lambda share, status: report(_FIRST_SHARE * share, status)
        )
        if self.was_stopped:
            return 0
        spent = agreed(time.monotonic() - began)
        left = max(self._budget - spent, 0)
        return left if self._fitting.steps else min(left, spent)

    def _second(self, network: nn.Module, course: Course, seconds: float, report: Report) -> None:
        self._fit(
            network, course, seconds, lambda share, status: report(_FIRST_SHARE + (1 - _FIRST_SHARE) * share, status)
        )

    def _plain(self, task: Task) -> Course:
        """Of windows alone, with no guides."""
        graphs = {
            name: graph.model_copy(update={"inputs": tuple(each for each in graph.inputs if each != "guides")})
            for name, graph in self._manifest.signature.graphs.items()
        }
        signature = self._manifest.signature.model_copy(update={"graphs": graphs})
        planned = self._manifest.model_copy(update={"task": task, "signature": signature})
        training = Sampler(self._parts.train, planned, self._labels_vary, augment=True)
        validation = Sampler(self._parts.validation, planned, self._labels_vary, augment=False)
        objective = Objective(planned, self._loss, self._device, training.class_boost)
        batch = self._fitting.batch or default_batch(planned)
        course = Course(objective, training, validation, batch, self._fitting, self._rng)
        return course._replace(cools_from=_COOLS_FROM) if task == "impute" else course

    def _with_outlooks(self) -> Course:
        manifest, batch = self._manifest, self._fitting.batch or _OUTLOOK_BATCH
        own = [OwnFutures(part, manifest.window, manifest.horizon or 0) for part in self._parts[:2]]
        pool = int(np.clip(own[0].lines, 4 * batch, _OUTLOOK_POOL))
        training, validation = (FutureBatches(manifest, each, pool, 2 * _USES, self._device) for each in own)
        objective = Objective(manifest, self._loss, self._device, np.ones(0))
        batches = int(np.clip(own[1].lines // batch, 2, 2 * _VALIDATION_BATCHES))
        return Course(objective, training, validation, batch, self._fitting, self._rng, validation_batches=batches)

    def _with_guides(self, fitting: FitSettings) -> Course:
        manifest = self._manifest
        pool = max(_POOL_CELLS // (manifest.window * max(manifest.graph_channels, 4)), 64)
        training, validation = (GapBatches(manifest, partial(ask_about, part), pool, _USES) for part in self._parts[:2])
        objective, batch = (
            Objective(manifest, self._loss, self._device, np.ones(0)),
            fitting.batch or default_batch(manifest),
        )
        return Course(
            objective, training, validation, batch, fitting, self._rng, validation_batches=_VALIDATION_BATCHES
        )
