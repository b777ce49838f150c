"""The one fit loop."""

import copy
import math
import time
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import nn

from gapcast.training.checkpoints import Checkpoint, Progress
from gapcast.training.distributed import agreed, average_gradients
from gapcast.training.objectives import Objective, draw_passes
from gapcast.training.optimiser import Optimiser
from gapcast.training.sample import Sample
from gapcast.training.settings import FitSettings

_WARM_UP = 40
_STEADY = 0.3  # the share of the budget before the learning rate starts to fall
_PATIENCE = 600  # steps without a better score, and at least as many again as it took to reach the best


class Source(Protocol):
    def draw(self, count: int, rng: np.random.Generator) -> Sample: ...

    def held_out(self, batch: int, count: int, rng: np.random.Generator) -> list[Sample]:
        """About `count` batches to validate on."""


class Course(NamedTuple):
    """What a network is fitted to."""

    objective: Objective
    training: Source
    validation: Source
    batch: int
    settings: FitSettings
    rng: np.random.Generator
    checkpoint: Checkpoint | None = None
    validation_batches: int = 24
    cools_from: float = math.inf
    """The step from which the learning rate also falls as one over its root, for a fit that may be very long."""


def fit(network: nn.Module, course: Course, seconds: float, report: Callable[[float, str], None]) -> bool:
    """Leaves the network with the best weights that validation saw, and returns False if Ctrl-C ended the fit.

    What is validated is a moving average of the weights, which is about as good as a finished schedule
    at whichever step the fit ends.
    """
    objective, training, validation, batch, settings, rng, checkpoint, validation_batches, cools_from = course
    began = time.monotonic()
    held_out = validation.held_out(batch, validation_batches, rng)
    average = copy.deepcopy(network).eval().requires_grad_(False)
    for module in average.modules():
        if isinstance(module, nn.LSTM):  # a copy's weights are apart in memory, and cuDNN would join them on each call
            module.flatten_parameters()

    def validate() -> float:
        return agreed(float(np.mean([objective(average, sample, 0).task.item() for sample in held_out])))

    weights, averages = tuple(network.parameters()), tuple(average.parameters())
    progress = Progress(network, average, Optimiser(network, settings.weight_decay))
    if checkpoint:
        checkpoint.restore(progress)
    if progress.step:  # and not the same batches again
        rng = np.random.default_rng([int(rng.integers(2**32)), progress.step])
    progress.consider(validate())
    next_check, share = progress.step + 25, progress.step / (settings.steps or math.inf)
    network.train()
    try:
        while share < 1 and progress.step < progress.best_step + max(_PATIENCE, progress.best_step):
            progress.step = step = progress.step + 1
            rate = settings.learning_rate * min(step / _WARM_UP, 1, (1 - share) / (1 - _STEADY))
            rate *= min(cools_from / step, 1) ** 0.5
            network.zero_grad()
            torch.autograd.backward(objective(network, training.draw(batch, rng), draw_passes(rng)).total)
            average_gradients(weights)
            if nn.utils.clip_grad_norm_(weights, 1.0, foreach=True).isfinite():
                progress.optimiser.step(rate)
            with torch.no_grad():
                torch._foreach_lerp_(averages, weights, 1 / (1 + step / 10))

            share = agreed((time.monotonic() - began) / seconds)
            if settings.steps and share < 1:
                share = step / settings.steps
            if step >= next_check or share >= 1:
                next_check = step + max(50, step // 10)
                progress.consider(validate())
            if checkpoint:
                checkpoint.save_now_and_then(progress)
            report(min(share, 1), f"step {step}, best validation loss {progress.best:.4f}")
    except KeyboardInterrupt:
        return False
    finally:
        if checkpoint:
            checkpoint.save(progress)
        network.load_state_dict(progress.best_weights or {})
        network.eval()
    return True
