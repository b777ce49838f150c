"""Gradient boosting of oblivious trees: one run for each fold, in step, so that the folds' held-out loss stops them."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from gapcast.models.committee import DEPTH, Shape, Trees
from gapcast.training.cases import FOLDS, Cases, CrossFitted

_BINS = 32
_ROWS, _COLUMNS, _DIRECTIONS = 3000, 14, 4  # that a question is chosen on
_RATE = 0.3
_RIDGE = 1.5  # in cases
_MOST_CAUTION = 5
_PATIENCE = 40
_CASES_A_LEAF = 8


class _Tree(NamedTuple):
    asked: Tensor
    bins: Tensor
    votes: Tensor


def boost(shape: Shape, statistics: Tensor, cases: Cases, rounds: int, rng: np.random.Generator) -> CrossFitted:
    some = statistics[rng.permutation(len(statistics))[:4000]].sort(0).values
    lower, upper = (some[(torch.arange(1, _BINS) * len(some) // _BINS + each).clamp(min=0)] for each in (-1, 0))
    # Off any value that the statistic takes, so that another engine's rounding does not change an answer.
    edges = ((lower + upper) / 2 + 1e-4 * (1 + upper.abs())).T.contiguous()
    binned = torch.searchsorted(edges, statistics.T.contiguous()).to(torch.uint8)

    runs, logits, count = _grow_together(binned, cases, shape.classes, rounds, 1, rng)
    # Trees that soon begin to learn noise do better when they learn more slowly.
    if (caution := min(rounds / count, _MOST_CAUTION)) > 1.4:
        runs, logits, count = _grow_together(binned, cases, shape.classes, rounds, caution, rng)

    def joined(some: list[_Run]) -> Trees:
        asked, bins, votes = map(torch.stack, zip(*(tree for run in some for tree in run.trees[:count]), strict=True))
        voter = Trees(shape, len(asked))
        voter.asked, voter.thresholds = asked.T.flatten(), edges[asked, bins].T.flatten()
        voter.votes = votes.flatten(0, 1) / len(some)
        return voter

    return CrossFitted(logits, joined(runs[:1]), joined(runs))


def _grow_together(
    binned: Tensor, cases: Cases, classes: int, rounds: int, caution: float, rng: np.random.Generator
) -> tuple[list["_Run"], Tensor, int]:
    """Also gives the held-out logits at their best, and the number of trees then."""
    runs = [_Run(binned, cases, fold, classes, caution, rng) for fold in range(FOLDS)]
    best, best_count, best_logits = torch.inf, 0, torch.zeros(0)
    for count in range(1, rounds + 1):
        for run in runs:
            run.grow()
        logits = torch.stack([run.logits for run in runs])[cases.folds, :, torch.arange(len(cases.folds))]
        if (loss := cases.loss(logits + cases.log_prior(classes)).item()) < best:
            best, best_count, best_logits = loss, count, logits
        if count > best_count + _PATIENCE:
            break
    return runs, best_logits, best_count


class _Run:
    """Learns from all but one fold. Rows go last in its arrays."""

    def __init__(
        self, binned: Tensor, cases: Cases, fold: int, classes: int, caution: float, rng: np.random.Generator
    ) -> None:
        self._binned, self._rng = binned, rng
        self._weights = cases.weights * (cases.folds != fold)
        self._rows = np.flatnonzero(cases.folds != fold)
        self._truth, self._prior = F.one_hot(cases.labels, classes).T.contiguous(), cases.log_prior(classes)[:, None]
        self._rate, self._ridge = _RATE * caution**-0.7 * (classes - 1) / classes, _RIDGE * caution**2
        self._copies = float(cases.weights.sum()) / cases.distinct
        self._depth = int(np.clip(np.log2(cases.distinct / _CASES_A_LEAF), 3, DEPTH))
        self.logits = torch.zeros(classes, len(cases.labels))
        self.trees: list[_Tree] = []

    def grow(self) -> None:
        """Adds one tree, whose leaves each take a step of Newton's method."""
        chances = (self.logits + self._prior).softmax(0)
        pulls = (self._truth - chances) * self._weights
        curvature = (chances * (1 - chances)).mean(0) * self._weights
        asked, bins = self._questions(pulls, curvature)
        answers = (self._binned[asked] > bins[:, None].to(torch.uint8)).float()
        leaves = (2.0 ** torch.arange(DEPTH - 1, -1, -1) @ answers).long()
        *sums, stiffness = (leaves.bincount(each, 2**DEPTH) for each in (*pulls, curvature))
        votes = torch.stack(sums) * self._rate / (stiffness + self._ridge * self._copies)
        self.logits += votes.index_select(1, leaves)
        self.trees.append(_Tree(asked, bins, votes.T))

    def _questions(self, pulls: Tensor, curvature: Tensor) -> tuple[Tensor, Tensor]:
        """For each level, the statistic and the bin that gain most, among a few of each drawn at random."""
        rng = self._rng
        rows = torch.from_numpy(rng.choice(self._rows, min(_ROWS, len(self._rows) // 2 + 1)))
        pulls = pulls[: 1 if len(pulls) == 2 else None, rows]
        if len(pulls) > _DIRECTIONS:  # a few random mixtures of the classes stand for all
            pulls = torch.from_numpy(rng.normal(size=(_DIRECTIONS, len(pulls))).astype(np.float32)) @ pulls
        summed = torch.cat([pulls, curvature[None, rows]])[:, None].expand(-1, _COLUMNS, -1)
        asked, bins, leaves = [], [], torch.zeros_like(rows)
        for level in range(self._depth):
            columns = torch.from_numpy(rng.integers(len(self._binned), size=_COLUMNS))
            own = self._binned[columns].index_select(1, rows)
            slots = (own + leaves * _BINS).expand_as(summed)
            histograms = torch.zeros(*summed.shape[:2], _BINS << level).scatter_add_(2, slots, summed)
            below = histograms.view(*summed.shape[:2], -1, _BINS).cumsum(-1)
            sides = torch.stack([below, below[..., -1:] - below])[..., :-1]
            gains = (sides[:, :-1].square().sum(1) / (sides[:, -1] + self._ridge)).sum((0, 2))
            column, bin = divmod(int(gains.argmax()), _BINS - 1)
            asked.append(int(columns[column]))
            bins.append(bin)
            leaves = 2 * leaves + (own[column] > bin)
        spare = DEPTH - self._depth  # a question that is asked again parts nothing
        return torch.tensor(asked + asked[-1:] * spare), torch.tensor(bins + bins[-1:] * spare)
