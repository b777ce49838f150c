"""What each task minimises."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gapcast.bundle.manifest import Manifest
from gapcast.guides.future.outlook import EVIDENCE
from gapcast.guides.guesses import GUESSES
from gapcast.guides.outages import IS_GUIDED
from gapcast.inference.encoding import graph_inputs
from gapcast.intervals import QUANTILES
from gapcast.models import uasa
from gapcast.models.guided_timeflies import GuidedPrediction, GuidedTimeflies, split_outlook
from gapcast.models.layers import Prediction, weighted_mean
from gapcast.models.weigher import GuidedImputer, Weighed
from gapcast.series.arrays import Floats
from gapcast.series.scaling import CLIP
from gapcast.training.sample import Sample
from gapcast.training.settings import LossSettings

_TAIL = 0.05  # the forecast's quantiles are this far from either end


class Loss(NamedTuple):
    total: Tensor
    task: Tensor
    """The part that validation watches."""


@dataclass(frozen=True)
class Objective:
    manifest: Manifest
    settings: LossSettings
    device: torch.device
    class_boost: Floats

    def __call__(self, network: nn.Module, sample: Sample, passes: int) -> Loss:
        """Eq. 11 for UASA; the joint loss for Timeflies."""
        inputs = self._tensors(graph_inputs(self.manifest, self.manifest.task, sample.inputs, passes))
        batch = self._tensors(
            {name: array for name, array in sample._asdict().items() if isinstance(array, np.ndarray | Tensor)}
        )
        batch |= inputs
        if isinstance(network, GuidedTimeflies):
            return self._guided_forecast(network(**inputs), batch)
        if not isinstance(network, uasa.Imputer | GuidedImputer | uasa.Classifier | uasa.Forecaster):
            return self._forecast(network(**inputs), batch)

        imputer = network if isinstance(network, uasa.Imputer) else network.imputer
        window = batch["values"], batch["mask"], batch["present"]
        imputation = imputer(*window, batch["hidden"], batch.get("context"))
        unit = _own_unit(batch) if "context" in batch else imputer.upstream.features.roughness.mean()
        upstream = self._impute(imputation, batch, unit, passes)
        if isinstance(network, uasa.Imputer):
            return upstream
        if isinstance(network, GuidedImputer):
            weighed = network.weigher(*window, imputation.value.detach(), imputation.scale.detach(), batch["guides"])
            main = self._weigh(weighed, batch, unit)
            return Loss(main.total + upstream.total, main.task)
        if isinstance(network, uasa.Classifier):
            main = self._classify(network.votes(*window, imputation), batch["label"].long(), network.training)
        else:
            main = self._forecast(network.predict(*window, imputation, batch["calendar"]), batch)
        return Loss(main.total + upstream.total, main.task)

    def _tensors(self, arrays: Mapping[str, Any]) -> dict[str, Tensor]:
        return {name: torch.as_tensor(array, device=self.device) for name, array in arrays.items()}

    def _impute(self, imputation: uasa.Imputation, batch: dict[str, Tensor], unit: Tensor, passes: int) -> Loss:
        """In units of the data's roughness, so that a smooth signal weighs as much as a noisy one."""
        error = (imputation.value - batch["truth"].clamp(-CLIP, CLIP)) / unit
        scored, shown = batch["observed"] & ~batch["mask"], batch["mask"]
        if "context" in batch:  # a general network that sees no reading has nothing to go on
            scored = scored & shown.any(1, keepdim=True)
        # Windows weigh the same, so that the few that hide nearly all do not drown the rest.
        # Those that hide only a handful count for less, being mostly noise.
        weights = scored / (scored.sum((1, 2), keepdim=True) + max(scored[0].numel() / 60, 4.0))
        masked = _mean(self._distance(error), weights)  # Eq. 15
        reconstruction = _mean(self._distance(error), shown)  # Eq. 17
        spread = _mean(_pinball(error.detach().abs() - imputation.scale / unit, 0.8), weights)
        if passes:
            missing = ~shown & batch["present"][..., None]
            spread = spread + _mean((imputation.distilled - imputation.uncertainty).abs() / unit, missing)
        total = self.settings.imputation * (masked + 0.3 * self.settings.spread * spread)
        total = total + self.settings.reconstruction * reconstruction
        return Loss(total, masked)

    def _weigh(self, weighed: Weighed, batch: dict[str, Tensor], unit: Tensor) -> Loss:
        """The log of each window's error, so that a long gap or a very regular series counts as much as any other."""
        scored = (batch["observed"] & ~batch["mask"]).flatten(1).float()
        error = batch["truth"].clamp(-CLIP, CLIP) - weighed.value
        bounds = _pinball(error.detach() + weighed.below, _TAIL) + _pinball(error.detach() - weighed.above, 1 - _TAIL)
        # The best guide's error, or else the window's own moves, keep a lucky few cells from counting for much.
        best = batch["guides"][..., len(GUESSES) : IS_GUIDED].amin(-1)
        usual = torch.where(batch["guides"][..., IS_GUIDED] > 0, best + 0.02 * unit, unit / 2)
        size, spread, floor = (weighted_mean(each.flatten(1), scored) for each in (error.abs(), bounds, usual))
        weights = scored.sum(1, keepdim=True) / (scored.sum(1, keepdim=True) + 4)
        task = _mean((size / (floor + 1e-6)).log1p(), weights)
        # Weighed by anything that the outcome decides, the bounds would learn to leave the worst cases out.
        in_own_width = weighted_mean((bounds / (weighed.below + weighed.above).detach()).flatten(1), scored)
        total = task + self.settings.spread * _mean(in_own_width, weights)
        return Loss(total, task + 0.5 * _mean((spread / (floor + 1e-6)).log1p(), weights))

    def _classify(self, votes: Tensor, labels: Tensor, is_training: bool) -> Loss:
        if is_training:  # rare classes are drawn more often, which must not make them more probable
            votes = votes + votes.new_tensor(np.log(self.class_boost))
        each = F.cross_entropy(votes.flatten(0, 1), labels.repeat(len(votes)))  # Eq. 12
        return Loss(each, F.cross_entropy(votes.mean(0), labels))

    def _forecast(self, forecast: Prediction, batch: dict[str, Tensor]) -> Loss:
        arrived = ~batch["future"].isnan()
        weight = batch["weight"]
        error = (batch["future"].nan_to_num() - forecast.value) * weight
        scored = arrived & batch["mask"].any(1, keepdim=True)
        value = _mean(self._distance(error), scored)
        bounds = _pinball(error.detach() + forecast.below * weight, _TAIL)
        bounds = bounds + _pinball(error.detach() - forecast.above * weight, 1 - _TAIL)
        entropy = self._entropy(forecast.existence, arrived)
        task = value + self.settings.existence * _mean(entropy, batch["due"].expand_as(entropy))
        total = task + self.settings.spread * _mean(bounds, scored)
        return Loss(total, total)

    def _guided_forecast(self, forecast: GuidedPrediction, batch: dict[str, Tensor]) -> Loss:
        """The pinball loss of each row, over a scale that its outcome has no part in, so that all count alike."""
        arrived, truth = ~batch["future"].isnan(), batch["future"].nan_to_num()[..., None]
        floor, quantiles = batch["floor"][..., None], forecast.quantiles
        # Below the floor, all quantiles answer alike; the loss still pulls them up where the truth is above it.
        error = truth - torch.where(truth <= floor, quantiles.maximum(floor), quantiles)
        shares, emphasis = _quantile_weights(self.device)
        losses = weighted_mean((_pinball(error, shares) @ emphasis).flatten(1), arrived.flatten(1))

        _, _, evidence, _ = split_outlook(batch["outlook"])
        best_guide = evidence[..., EVIDENCE.index("unit"), None].exp().mean(1)
        own_width = (quantiles[..., QUANTILES.index(0.9)] - quantiles[..., QUANTILES.index(0.1)]).detach().mean(1)
        is_scored = arrived.any(1)
        existence = self.settings.existence * self._entropy(forecast.existence, arrived).mean()
        total = _mean(losses / (best_guide / 2 + own_width / 6), is_scored) + existence
        return Loss(total, _mean((losses / best_guide).log1p(), is_scored) + existence / 2)

    def _entropy(self, logits: Tensor, arrived: Tensor) -> Tensor:
        entropy = F.binary_cross_entropy_with_logits(logits, arrived.float(), reduction="none")
        return entropy * (1 - (-entropy).exp()).square() if self.settings.focal else entropy

    def _distance(self, error: Tensor) -> Tensor:
        return error.abs() if self.settings.value == "l1" else error.square()


def _own_unit(batch: dict[str, Tensor]) -> Tensor:
    """For a general model, whose windows have nothing in common: how far each moves in one step and in four."""
    values, seen = batch["truth"].clamp(-CLIP, CLIP), batch["observed"].float()
    moves = [
        weighted_mean((values[:, lag:] - values[:, :-lag]).abs(), seen[:, lag:] * seen[:, :-lag], 1) for lag in (1, 4)
    ]
    return (moves[0] + moves[1] + batch["context"][:, :1, :, -1]) / 2 + 2e-3


def draw_passes(rng: np.random.Generator) -> int:
    """Mostly none, when the LSTM reads the distilled map; the steps with passes are the ones that teach it."""
    return int(rng.integers(2, 11)) if rng.random() < 0.06 else 0


@cache
def _quantile_weights(device: torch.device) -> tuple[Tensor, Tensor]:
    """The shares, and each one's weight: more for a tail, whose loss is small by nature, and for the median."""
    shares = torch.tensor(QUANTILES, device=device)
    emphasis = (shares * (1 - shares)) ** -0.4 * (1 + 2 * (shares == 0.5))
    return shares, 4 * emphasis / emphasis.sum()


def _pinball(error: Tensor, quantile: Tensor | float) -> Tensor:
    return torch.maximum(quantile * error, (quantile - 1) * error)


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / (weights.sum() + 1e-6)
