"""A long fit's state on disk, so that it can be stopped and resumed."""

import copy
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn

from gapcast.training.optimiser import Optimiser

_SECONDS_APART = 120


@dataclass
class Progress:
    network: nn.Module
    average: nn.Module
    """A moving average of the network's weights."""
    optimiser: Optimiser
    step: int = 0
    best: float = float("inf")
    best_step: int = 0
    best_weights: dict[str, Any] | None = None

    def consider(self, score: float) -> None:
        """Keeps the average's weights if no validation loss was lower."""
        if score < self.best or self.best_weights is None:
            self.best, self.best_step, self.best_weights = score, self.step, copy.deepcopy(self.average.state_dict())


class Checkpoint:
    def __init__(self, path: Path) -> None:
        self._path, self._saved = path, time.monotonic()

    def restore(self, progress: Progress) -> None:
        """Does nothing if none was saved."""
        if self._path.exists():
            for name, saved in torch.load(self._path, weights_only=True).items():
                if isinstance(part := getattr(progress, name), nn.Module | Optimiser):
                    part.load_state_dict(saved)
                else:
                    setattr(progress, name, saved)

    def save_now_and_then(self, progress: Progress) -> None:
        if time.monotonic() > self._saved + _SECONDS_APART:
            self.save(progress)

    def save(self, progress: Progress) -> None:
        state = {
            name: part.state_dict() if isinstance(part, nn.Module | Optimiser) else part
            for name, part in vars(progress).items()
        }
        draft = self._path.with_suffix(".draft")
        torch.save(state, draft)
        draft.replace(self._path)
        self._saved = time.monotonic()
