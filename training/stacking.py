"""How much each of several votes should count, by their logits on cases that they were not fitted to."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from gapcast.training.cases import Cases


class Stacked(NamedTuple):
    weights: Tensor
    offsets: Tensor
    loss: float


def stack(votes: Sequence[Tensor], cases: Cases, expected: Sequence[float] | None = None) -> Stacked:
    """By maximum likelihood. The fewer the cases, the nearer the weights stay to the `expected` ones.

    By default, those are what gives the votes equal say and their sum a spread of about 2.
    """
    logits = torch.stack(list(votes))
    logits, classes = logits - logits.mean(2, keepdim=True), logits.shape[2]
    spreads = logits.flatten(1).square().mean(1).sqrt() + 1e-6
    usual = 2 / len(votes) / spreads if expected is None else torch.tensor(expected)
    prior = cases.log_prior(classes) * (expected is None)
    change = torch.zeros(len(votes) + classes, requires_grad=True)
    optimiser = torch.optim.LBFGS([change], max_iter=30, line_search_fn="strong_wolfe")

    def stacked() -> tuple[Tensor, Tensor, Tensor]:
        weights, offsets = usual * change[: len(votes)].clamp(-20, 5).exp(), prior + change[len(votes) :]
        return weights, offsets, cases.loss(torch.tensordot(weights, logits, 1) + offsets)

    def penalised() -> Tensor:
        optimiser.zero_grad()
        doubt = 0.25 * change[: len(votes)].square().sum() + 4 * change[len(votes) :].square().sum()
        total = stacked()[2] + doubt / cases.distinct
        torch.autograd.backward(total)
        return total

    with torch.enable_grad():
        optimiser.step(penalised)  # type: ignore[no-untyped-call]
    weights, offsets, loss = (each.detach() for each in stacked())
    return Stacked(weights, offsets, loss.item())
