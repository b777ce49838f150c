"""Fits the voters that stand beside a classifier's network, and decides how much each counts.

Each is fitted five times, without one fold, and so learns from every case and is judged on every case. The fit
without the held-out parts is the *rehearsal*, on which the bundle is calibrated and scored. The mean of the five ships.
"""

import copy
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gapcast.bundle.manifest import Manifest
from gapcast.inference.encoding import graph_inputs
from gapcast.models.committee import Committee, Description, Shape, Voter, describe
from gapcast.models.uasa import Classifier
from gapcast.training.boosting import boost
from gapcast.training.cases import Cases, CrossFitted, draw_cases, join_cases
from gapcast.training.ridge import draw_kernels, draw_ramps, regress
from gapcast.training.settings import TrainingSettings
from gapcast.training.split import Split
from gapcast.training.stacking import stack

# At full effort.
_ROWS, _STEPS, _CELLS = 24_000, 1_500_000, 40_000_000
_ROUNDS, _RAMPS, _KERNELS = 240, 2400, 256
_FULL_STEPS, _FULL_MINUTES = 1000, 1.0

_EXAMPLES = 3  # batches
_NEGLIGIBLE = 0.002  # of the loss
_EXPECTED = (0.25, 0.85)  # the network's weight, and that of the voters together
_INHERITED = 3  # voters of a bundle that is tuned


class Committees(NamedTuple):
    rehearsal: Committee
    final: Committee


def effort_for(settings: TrainingSettings) -> float:
    """A brief run gets a small committee. The clock plays no part, so every process of a run fits the same one."""
    steps = settings.config.fit.steps
    return min(steps / _FULL_STEPS if steps else settings.minutes / _FULL_MINUTES, 1)


@torch.no_grad()
def fit_committee(
    network: Classifier, manifest: Manifest, parts: Split, labels_vary: bool, effort: float, rng: np.random.Generator
) -> Committees:
    """The `network`, with any voters that it has already, is one vote."""
    shape = Shape(len(manifest.channels), manifest.window, len(manifest.classes))
    if network.committee:
        del network.committee.voters[:-_INHERITED]
    rows = effort * min(_ROWS, _STEPS / min(shape.window, 192), _CELLS / (shape.window * shape.channels))
    windows, batches, own_logits = [], [], []
    for sample, batch in draw_cases(manifest, parts, labels_vary, max(int(rows), 200), rng):
        inputs = [torch.from_numpy(each) for each in graph_inputs(manifest, "classify", sample.inputs, 0).values()]
        windows.append(describe(shape, *inputs[:3]))
        batches.append(batch)
        if batch.folds[0] == 0:
            own_logits.append(network(*inputs).logits)
    cases = join_cases(batches)

    fits = _useful(_cross_fit(shape, windows, cases, effort, rng), cases)
    among = stack([each.logits for each in fits], cases)
    together = torch.tensordot(among.weights, torch.stack([each.logits for each in fits]), 1) + among.offsets
    (trust, share), offsets, _ = stack([torch.cat(own_logits), together[cases.folds == 0]], cases.held_out(), _EXPECTED)

    def committee(voters: list[Voter]) -> Committee:
        earlier = copy.deepcopy(network.committee) or Committee(shape, [])
        for voter, weight in (
            *((each, trust) for each in earlier.voters),
            *zip(voters, share * among.weights, strict=True),
        ):
            voter.get_buffer("votes").mul_(weight)
        earlier.voters.extend(voters)
        earlier.trust, earlier.offsets = (
            trust * earlier.trust,
            trust * earlier.offsets + share * among.offsets + offsets,
        )
        return earlier

    return Committees(committee([each.rehearsal for each in fits]), committee([each.voter for each in fits]))


def _cross_fit(
    shape: Shape, windows: list[Description], cases: Cases, effort: float, rng: np.random.Generator
) -> list[CrossFitted]:
    def scaled(full: int) -> int:
        return max(round(full * effort), full // 16)

    statistics: Tensor = torch.cat([each.statistics for each in windows])
    ramps = draw_ramps(shape, statistics, scaled(_RAMPS), rng)
    kernels = draw_kernels(shape, windows[:_EXAMPLES], scaled(_KERNELS), rng)
    linear = (voter for voter in (ramps, kernels) if voter.size)
    fits = [regress(voter, torch.cat([voter.features(each) for each in windows]), cases) for voter in linear]
    return [*fits, boost(shape, statistics, cases, scaled(_ROUNDS), rng)]


def _useful(fits: list[CrossFitted], cases: Cases) -> list[CrossFitted]:
    """A voter takes time in every request, so it has to lower the loss."""
    for fit in list(fits):
        if others := [each for each in fits if each is not fit]:
            with_it, without = (stack([each.logits for each in some], cases).loss for some in (fits, others))
            fits = others if without < with_it * (1 + _NEGLIGIBLE) else fits
    return fits
