"""The labelled windows that a committee learns from, dealt into folds."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn import functional as F

from gapcast.bundle.manifest import Manifest
from gapcast.models.committee import Voter
from gapcast.training.sample import Sample
from gapcast.training.sampling import Sampler
from gapcast.training.split import Split

FOLDS = 5
_MOST_COPIES, _MOST_CASES = 24, 30_000
_STEPS_A_BATCH = 4096


class Cases(NamedTuple):
    """A row for each copy of a case. Fold 0 is what the network was not fitted to."""

    labels: Int[Tensor, " row"]
    folds: Int[Tensor, " row"]
    weights: Float[Tensor, " row"]
    """Less for a copy that has lost most of its readings."""
    distinct: int

    def loss(self, logits: Float[Tensor, "row classes"]) -> Tensor:
        return F.cross_entropy(logits, self.labels, reduction="none") @ self.weights / self.weights.sum()

    def log_prior(self, classes: int) -> Float[Tensor, " classes"]:
        return (self.labels.bincount(self.weights, classes) + 1e-3).log().log_softmax(0)

    def held_out(self) -> "Cases":
        own = self.folds == 0
        return Cases(
            self.labels[own],
            self.folds[own],
            self.weights[own],
            max(round(self.distinct * own.float().mean().item()), 1),
        )


class CrossFitted(NamedTuple):
    logits: Float[Tensor, "row classes"]
    """Each row's, from the fit that left its fold out."""
    rehearsal: Voter
    """The fit that left fold 0 out."""
    voter: Voter
    """The mean of all the fits."""


def draw_cases(
    manifest: Manifest, parts: Split, labels_vary: bool, rows: int, rng: np.random.Generator
) -> Iterator[tuple[Sample, Cases]]:
    """In batches: each case once as it is, and then cut short and thinned as training does it, for about `rows`."""
    halves = parts.train, parts.validation.joined(parts.calibration)
    samplers = [[Sampler(part, manifest, labels_vary, augment=each) for each in (False, True)] for part in halves]
    total = sum(len(whole.labels) for whole, _ in samplers)
    share = min(min(rows // 2, _MOST_CASES) / total, 1) if labels_vary else min(_MOST_CASES / total, 1)
    copies = int(np.clip(rows / (total * share), 2, _MOST_COPIES))
    batch = max(_STEPS_A_BATCH // manifest.window, 8)
    for is_held_out, (whole, thinned) in enumerate(samplers):
        count = len(whole.labels)
        # Windows of one recording overlap, so a fold is a stretch of them. Series are dealt class by class.
        folds = np.arange(count) * (FOLDS - 1) // count
        if not labels_vary:
            folds[np.lexsort([rng.random(count), whole.labels])] = np.arange(count) % (FOLDS - 1)
        folds = (1 + folds) * (not is_held_out)
        chosen = rng.permutation(count)[: int(np.ceil(share * count))]
        readings = np.ones(count)
        for sampler, every in ((whole, chosen), (thinned, np.tile(chosen, copies - 1))):
            for picks in np.array_split(every, -(-len(every) // batch)):
                sample = sampler.take(picks, rng)
                kept = 1 + sample.inputs["mask"].sum(axis=(1, 2))
                if sampler is whole:
                    readings[picks] = kept
                own = whole.labels[picks].astype(int), folds[picks], np.sqrt(kept / readings[picks]).astype(np.float32)
                yield sample, Cases._make([*map(torch.from_numpy, own), len(picks) * (sampler is whole)])


def join_cases(parts: Sequence[Cases]) -> Cases:
    labels, folds, weights, counts = zip(*parts, strict=True)
    return Cases(torch.cat(labels), torch.cat(folds), torch.cat(weights), sum(counts))
