"""Timeflies over the guides: its two streams read the history, and a head weighs and corrects the guesses.

The head sees one step ahead at a time, so any horizon can be asked for, and a short one begins a long one.
It works in the unit of the best guide's held-out error, so that a very regular series does not drown in its noise.
"""

from statistics import NormalDist
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn
from torch.nn import functional as F

from gapcast.guides.future.arrivals import ARRIVALS
from gapcast.guides.future.outlook import ADJUSTED, EVIDENCE, GUIDES
from gapcast.intervals import QUANTILES
from gapcast.models.layers import MASKED
from gapcast.models.seasonal_features import History
from gapcast.models.timeflies import Block, PatchEmbedding, TimefliesConfig

_SHARPNESS = 4.0  # before it learns, the head weighs each guide by this power of its error
_EXISTENCE_WIDTH = 48
_TAIL = len(QUANTILES) // 2

Steps = Float[Tensor, "batch horizon width"]
Summary = Float[Tensor, "batch 1 width"]


class GuidedPrediction(NamedTuple):
    quantiles: Float[Tensor, "batch horizon channel quantile"]
    existence: Float[Tensor, "batch horizon channel"]


class Streams(nn.Module):
    """The paper's two streams, over patches of the readings and of what the seasons leave of them."""

    def __init__(self, config: TimefliesConfig) -> None:
        super().__init__()
        self.config = config
        self.embedding = PatchEmbedding(config)
        self.adjusted = nn.Linear(ADJUSTED * config.patch, config.width)
        self.blocks = nn.ModuleList(Block(config) for _ in range(config.layers))
        self.norms = nn.ModuleList(nn.LayerNorm(config.width) for _ in range(2))

    def forward(
        self,
        values: Float[Tensor, "batch step 1"],
        mask: Bool[Tensor, "batch step 1"],
        present: Bool[Tensor, "batch step"],
        adjusted: Float[Tensor, "batch step 1 adjusted"],
    ) -> list[Summary]:
        """Of each stream: the last patch, beside the mean of all."""
        line, seen, begun = (each.float().flatten(1)[:, None] for each in (squash(values), mask, present))
        history = History(line, seen, begun, mean=torch.empty(0), deviation=torch.empty(0))
        value, pattern, reliability = self.embedding(history)
        value = value + self.adjusted(adjusted.reshape(values.shape[0], 1, -1, self.adjusted.in_features))
        real = self.embedding.cut(history.present).amax(-1, keepdim=True)
        padding = MASKED * (1 - real.transpose(-1, -2))
        for block in self.blocks:
            value, pattern = block(value, pattern, reliability, padding)
        shares = (real / real.sum(-2, keepdim=True)).transpose(-1, -2)
        normed = (norm(stream) for norm, stream in zip(self.norms, (value, pattern), strict=True))
        return [torch.cat([stream[:, :, -1], (shares @ stream)[:, 0]], dim=-1) for stream in normed]


class GatedLayer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.gate, self.content, self.out = (nn.Linear(width, width) for _ in range(3))

    def forward(self, steps: Steps) -> Steps:
        normed = self.norm(steps)
        return torch.add(steps, self.out(F.silu(self.gate(normed)) * self.content(normed)))


class ExistenceHead(nn.Module):
    def __init__(self, stream_width: int) -> None:
        super().__init__()
        self.arrivals = nn.Linear(len(ARRIVALS) + len(EVIDENCE), _EXISTENCE_WIDTH)
        self.pattern = nn.Linear(2 * stream_width, _EXISTENCE_WIDTH)
        self.layer = GatedLayer(_EXISTENCE_WIDTH)
        self.out = _silent(nn.Linear(_EXISTENCE_WIDTH, 1))

    def forward(self, arrivals: Steps, evidence: Steps, pattern: Summary) -> Float[Tensor, "batch horizon 1"]:
        hidden = F.silu(self.arrivals(torch.cat([3 * arrivals, evidence / 2], dim=-1)) + self.pattern(pattern))
        expected_loss = arrivals[..., ARRIVALS.index("expected"), None]
        return torch.add((0.995 - 0.99 * expected_loss).logit(), self.out(self.layer(hidden)))


class GuidedTimeflies(nn.Module):
    def __init__(self, config: TimefliesConfig) -> None:
        super().__init__()
        width, guides = config.prior_width, len(GUIDES)
        self.streams = Streams(config)
        self.existence = ExistenceHead(config.width)
        self.embed = nn.Linear(2 * guides + len(EVIDENCE) + len(ARRIVALS) + 2, width)
        self.value, self.pattern = (nn.Linear(2 * config.width, width) for _ in range(2))
        self.layers = nn.Sequential(*(GatedLayer(width) for _ in range(config.head_layers)), nn.LayerNorm(width))
        self.out = _silent(nn.Linear(width, guides + 2 + 2 * _TAIL))
        upper = torch.tensor([NormalDist().inv_cdf(each) for each in QUANTILES[_TAIL:]])
        self.register_buffer("normal_steps", upper.diff().repeat(2).log(), persistent=False)
        self.register_buffer("summing", _outward_sums(), persistent=False)

    def forward(
        self,
        values: Float[Tensor, "batch step 1"],
        mask: Bool[Tensor, "batch step 1"],
        present: Bool[Tensor, "batch step"],
        adjusted: Float[Tensor, "batch step 1 adjusted"],
        outlook: Float[Tensor, "batch horizon 1 outlook"],
    ) -> GuidedPrediction:
        guesses, errors, evidence, arrivals = split_outlook(outlook)
        value, pattern = self.streams(values, mask, present, adjusted)
        logit = self.existence(arrivals, evidence, pattern)  # Ô

        anchor, unit, disagreement = weigh_by_error(guesses, errors, evidence)
        departures = guesses - anchor
        seen = [squash(departures / unit), squash(2 * errors), evidence, arrivals, disagreement, squash(anchor)]
        # As Ŷ = Ẑ_val + p_obs ⊙ Ẑ_obs, but before the layers that weigh.
        context = self.value(value) + logit.detach().sigmoid() * self.pattern(pattern)
        hidden = self.layers(self.embed(torch.cat(seen, dim=-1)) + context)
        preferences, shift, size, steps = self.out(hidden).split([len(GUIDES), 1, 1, 2 * _TAIL], dim=-1)

        weights = torch.softmax(2 * preferences - _SHARPNESS * errors, dim=-1)
        median = anchor + (weights * departures).sum(-1, keepdim=True) + unit * shift
        widths = (size + steps + self.normal_steps).clamp(-12, 8).exp() * unit
        return GuidedPrediction((median + widths @ self.summing)[:, :, None], logit)


def split_outlook(outlook: Float[Tensor, "batch horizon 1 outlook"]) -> tuple[Steps, ...]:
    """The guesses, their errors, the evidence, and what is known of arrivals."""
    return torch.split(outlook[:, :, 0], [len(GUIDES), len(GUIDES), len(EVIDENCE), len(ARRIVALS)], dim=-1)


def weigh_by_error(guesses: Steps, errors: Steps, evidence: Steps) -> tuple[Steps, Steps, Steps]:
    """The guides' own forecast; the best one's error plus how far they disagree; and the log of what that adds."""
    weights = torch.softmax(-_SHARPNESS * errors, dim=-1)
    anchor = (weights * guesses).sum(-1, keepdim=True)
    log_unit = evidence[..., EVIDENCE.index("unit"), None]
    unit = log_unit.exp() + (weights * (guesses - anchor).abs()).sum(-1, keepdim=True)
    return anchor, unit, 3 * (unit.log() - log_unit)


def squash(values: Tensor) -> Tensor:
    """Nearly unchanged up to 1, and never beyond 5."""
    return values / (1 + values.abs() / 5)


def _outward_sums() -> Float[Tensor, "step quantile"]:
    """Adds the steps up from the median to each quantile, so that none can cross another."""
    sums, outward = torch.zeros(2 * _TAIL, len(QUANTILES)), torch.ones(_TAIL, _TAIL).triu()
    sums[:_TAIL, :_TAIL], sums[_TAIL:, _TAIL + 1 :] = -outward.flip(1), outward
    return sums


def _silent(layer: nn.Linear) -> nn.Linear:
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer
