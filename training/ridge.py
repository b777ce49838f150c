"""The committee's linear voters: their features are drawn at random, and weighed by ridge regression."""

import copy

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from gapcast.models.committee import DILATIONS, TAPS, THRESHOLDS, Description, Kernels, Linear, Ramps, Shape
from gapcast.training.cases import FOLDS, Cases, CrossFitted
from gapcast.training.stacking import stack

_RAMPS_A_STATISTIC = 4
_MOST_CHANNELS = 8  # that one kernel reads
_SHARPNESS = 8  # a response is fully over a threshold at this part of its deviation
_PENALTIES = (30.0, 6.0, 1.2, 0.25, 0.05, 0.01)  # times features over cases
_LEAST_PENALTY = 1e-3  # far above the rounding of a Gram matrix in single precision


def draw_ramps(shape: Shape, statistics: Tensor, most: int, rng: np.random.Generator) -> Ramps:
    ranks = torch.linspace(0.01, 0.99, _RAMPS_A_STATISTIC + 1) * len(statistics)
    edges = statistics.sort(0).values[ranks.long()]
    heights = edges.diff(dim=0)
    band, asked = (heights > 1e-3).nonzero().T
    chosen = np.sort(rng.permutation(len(asked))[:most])
    band, asked = band[chosen], asked[chosen]
    ramps = Ramps(shape, len(asked))
    ramps.asked, ramps.foot, ramps.slope = asked, edges[band, asked], 1 / heights[band, asked]
    return ramps


def draw_kernels(shape: Shape, examples: list[Description], count: int, rng: np.random.Generator) -> Kernels:
    """Most are blind to the level. Thresholds are quantiles of the responses to the `examples`."""
    each, channels = max(count // DILATIONS, 1), shape.channels
    weights = rng.normal(size=(DILATIONS, TAPS, channels, each))
    weights -= weights.mean(axis=1, keepdims=True) * (rng.random((DILATIONS, 1, 1, each)) < 0.75)
    read = np.floor((min(channels, _MOST_CHANNELS) + 1) ** rng.random((DILATIONS, 1, 1, each)))
    weights *= rng.random((DILATIONS, 1, channels, each)).argsort(axis=2) < read
    kernels = Kernels(shape, DILATIONS * each)
    kernels.weights = torch.from_numpy(weights).float().flatten(1, 2)

    responses = torch.cat([kernels.real_responses(example) for example in examples]).sort(0).values
    gain = _SHARPNESS / (responses.std(0, correction=0) + 1e-2)
    shares = (np.arange(THRESHOLDS)[:, None] + rng.random((THRESHOLDS, kernels.size))) / THRESHOLDS
    kernels.thresholds = gain * responses.gather(0, torch.from_numpy(shares * len(responses)).long())
    kernels.weights *= gain.view(DILATIONS, 1, each)
    return kernels


def regress(voter: Linear, features: Tensor, cases: Cases) -> CrossFitted:
    """On each class's indicator, with the penalty that does best on the folds left out. `features` is overwritten."""
    classes, shares = voter.votes.shape[1], cases.weights / cases.weights.sum()
    usual = shares @ features
    spread = (shares @ features.sub_(usual).square()).sqrt() + 1e-2
    features /= spread
    truth = F.one_hot(cases.labels, classes) - cases.log_prior(classes).exp()

    rows = [cases.folds == fold for fold in range(FOLDS)]
    weighted = (features[own] * shares[own, None].sqrt() for own in rows)
    grams = [each.T @ each for each in weighted]
    pulls = [features[own].T @ (truth[own] * shares[own, None]) for own in rows]
    gram, pull = (torch.stack(each).sum(0) for each in (grams, pulls))

    def fitted(penalty: float) -> tuple[float, Tensor, list[Tensor]]:
        logits, maps = torch.zeros_like(truth), []
        for own, own_gram, own_pull in zip(rows, grams, pulls, strict=True):
            system = (gram - own_gram).double()
            system.diagonal().add_(max(penalty * len(gram) / cases.distinct, _LEAST_PENALTY))
            maps.append(torch.cholesky_solve((pull - own_pull).double(), torch.linalg.cholesky(system)).float())
            logits[own] = features[own] @ maps[-1]
        return stack([logits], cases).loss, logits, maps

    best = fitted(_PENALTIES[0])
    for penalty in _PENALTIES[1:]:
        if (trial := fitted(penalty))[0] > best[0] + 1e-3:
            break
        best = trial
    _, logits, maps = best
    voter.usual, rehearsal = usual, copy.deepcopy(voter)
    rehearsal.usual, rehearsal.votes = usual.clone(), maps[0] / spread[:, None]
    voter.votes = torch.stack(maps).mean(0) / spread[:, None]
    return CrossFitted(logits, rehearsal, voter)
