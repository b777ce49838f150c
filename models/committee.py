"""The voters beside UASA's classifier, for what a network learns slowly from a few thousand series.

Trees find thresholds and their interactions, ramps a smooth effect of each statistic, and random kernels a shape
wherever it lies (Dempster et al., 2021). `training/committee.py` fits them; none has a gradient.
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn

from gapcast.models.layers import MASKED, Crossing, weighted_mean
from gapcast.models.summary import summarise
from gapcast.series.scaling import CLIP

Kind = Literal["trees", "ramps", "kernels"]
Logits = Float[Tensor, "batch classes"]

DEPTH = 6
DILATIONS, TAPS, THRESHOLDS = 8, 9, 4
_MOST_PLACES = 192  # at which a kernel is tried in one window


class Shape(NamedTuple):
    channels: int
    window: int
    classes: int


class Description(NamedTuple):
    """A window as the voters see it."""

    line: Float[Tensor, "batch step channel"]
    """The readings, joined by straight lines and flat beyond the ends."""
    real: Float[Tensor, "batch 1 step"]
    place: Float[Tensor, "batch 1 step"]
    """From 0 at the window's start to 1 at its end."""
    statistics: Float[Tensor, "batch statistic"]


def describe(
    shape: Shape,
    values: Float[Tensor, "batch step channel"],
    mask: Bool[Tensor, "batch step channel"],
    present: Bool[Tensor, "batch step"],
) -> Description:
    values, observed = values.clamp(-CLIP, CLIP), mask.transpose(1, 2).contiguous()
    readings, seen = values.transpose(1, 2).contiguous(), observed.to(values.dtype)
    line = torch.where(observed, readings, Crossing.of(observed, values.dtype).across(readings)[0])
    real = present[:, None].to(values.dtype)
    length = real.sum(-1, keepdim=True).clamp(min=1)
    place = (real.cumsum(-1) - 0.5) / length

    segments = min(shape.window, max(4, min(16, 160 // shape.channels)))
    centres = torch.arange(segments, device=values.device)[:, None] + 0.5
    tents = (1 - (place * segments - centres).abs()).clamp(min=0) * real
    by_segment = line @ (tents / (tents.sum(-1, keepdim=True) + 1e-6)).transpose(1, 2)
    moves = (line - torch.cat([line[..., :1], line[..., :-1]], dim=-1)).abs()
    by_channel = [
        by_segment,
        *(weighted_mean(each, real) for each in (line, line * (place - 0.5), moves)),
        (seen * place).amax(-1, keepdim=True),
        (seen * (place > 0.5)).sum(-1, keepdim=True),
    ]
    overall = [weighted_mean(seen.mean(1, keepdim=True), real)[:, 0], length[:, 0]]
    statistics = torch.cat([summarise(values, mask), torch.cat(by_channel, dim=-1).flatten(1), *overall], dim=1)
    return Description(line.transpose(1, 2), real, place, statistics)


class Voter(nn.Module):
    """Its logits are linear in `votes`, so a mean of several is one of them."""

    kind: Kind
    votes: Tensor

    def __init__(self, size: int, rows_each: int, classes: int) -> None:
        super().__init__()
        self.size = size
        self.register_buffer("votes", torch.zeros(size * rows_each, classes))


class Trees(Voter):
    """Oblivious trees: all of a level asks one question, so a leaf's number is the answers read as bits."""

    kind = "trees"
    asked: Int[Tensor, " depth*tree"]
    thresholds: Float[Tensor, " depth*tree"]

    def __init__(self, shape: Shape, size: int) -> None:
        super().__init__(size, 2**DEPTH, shape.classes)
        self.register_buffer("asked", torch.zeros(DEPTH * size, dtype=torch.long))
        self.register_buffer("thresholds", torch.zeros(DEPTH * size))

    def forward(self, described: Description) -> Logits:
        # Cases go last, so that a statistic is gathered as one row.
        statistics, device = described.statistics.T.contiguous(), self.votes.device
        answers = (statistics[self.asked] > self.thresholds[:, None]).to(statistics.dtype)
        bits = 2.0 ** torch.arange(DEPTH - 1, -1, -1, device=device)
        leaves = (bits[None] @ answers.reshape(DEPTH, -1)).reshape(self.size, -1).long()
        return self.votes[leaves + 2**DEPTH * torch.arange(self.size, device=device)[:, None]].sum(0)


class Linear(Voter):
    """A linear map of `features`, which are centred."""

    usual: Float[Tensor, " feature"]

    def __init__(self, size: int, features_each: int, classes: int) -> None:
        super().__init__(size, features_each, classes)
        self.register_buffer("usual", torch.zeros(size * features_each))

    def features(self, described: Description) -> Float[Tensor, "batch feature"]:
        raise NotImplementedError

    def forward(self, described: Description) -> Logits:
        return (self.features(described) - self.usual) @ self.votes


class Ramps(Linear):
    """Each says how far a statistic has got between two of its quantiles."""

    kind = "ramps"
    asked: Int[Tensor, " ramp"]
    foot: Float[Tensor, " ramp"]
    slope: Float[Tensor, " ramp"]

    def __init__(self, shape: Shape, size: int) -> None:
        super().__init__(size, 1, shape.classes)
        self.register_buffer("asked", torch.zeros(size, dtype=torch.long))
        self.register_buffer("foot", torch.zeros(size))
        self.register_buffer("slope", torch.zeros(size))

    def features(self, described: Description) -> Float[Tensor, "batch feature"]:
        return ((described.statistics[:, self.asked] - self.foot) * self.slope).clamp(0, 1)


class Kernels(Linear):
    """Of each kernel's response: its highest, and how often and how late it is over each of some thresholds."""

    kind = "kernels"
    weights: Float[Tensor, "dilation tap*channel kernel"]
    thresholds: Float[Tensor, "threshold kernel"]

    def __init__(self, shape: Shape, size: int) -> None:
        super().__init__(size, 1 + 2 * THRESHOLDS, shape.classes)
        self._stride = -(-shape.window // _MOST_PLACES)
        widest = max((shape.window - 1) / (TAPS - 1), 1)
        dilations = (widest ** torch.linspace(0, 1, DILATIONS)).long()
        self.register_buffer("offsets", dilations[:, None, None] * (torch.arange(TAPS) - TAPS // 2))
        self.register_buffer("weights", torch.zeros(DILATIONS, TAPS * shape.channels, size // DILATIONS))
        self.register_buffer("thresholds", torch.zeros(THRESHOLDS, size))

    def responses(self, described: Description) -> Float[Tensor, "batch place kernel"]:
        line = described.line
        steps = torch.arange(line.shape[1], device=line.device)
        tapped = torch.minimum((steps[:: self._stride, None] + self.get_buffer("offsets")).clamp(min=0), steps[-1])
        return (line[:, tapped].flatten(3) @ self.weights).transpose(1, 2).flatten(2)

    def features(self, described: Description) -> Float[Tensor, "batch feature"]:
        responses = self.responses(described)
        real, place = (each[..., :: self._stride] for each in (described.real, described.place))
        pools = torch.cat([real, real * (place - 0.5)], dim=1) / real.sum(-1, keepdim=True).clamp(min=1)
        shares = [pools @ (responses - each).clamp(-1, 1) for each in self.thresholds.unbind()]
        highest = (responses + MASKED * (1 - real.transpose(1, 2))).amax(1, keepdim=True)
        return torch.cat([*shares, highest], dim=1).flatten(1)

    def real_responses(self, described: Description) -> Float[Tensor, "place kernel"]:
        return self.responses(described)[described.real[:, 0, :: self._stride] > 0]


class Committee(nn.Module):
    """Adds its voters' logits to the network's, which count for `trust`."""

    trust: Tensor
    offsets: Float[Tensor, " classes"]

    def __init__(self, shape: Shape, voters: Iterable[Voter]) -> None:
        super().__init__()
        self.shape, self.voters = shape, nn.ModuleList(voters)
        self.register_buffer("trust", torch.ones(()))
        self.register_buffer("offsets", torch.zeros(shape.classes))

    @classmethod
    def blank(cls, shape: Shape, sizes: Iterable[tuple[Kind, int]]) -> "Committee":
        kinds = {each.kind: each for each in (Trees, Ramps, Kernels)}
        return cls(shape, (kinds[kind](shape, size) for kind, size in sizes))

    @property
    def sizes(self) -> list[list[str | int]]:
        """As `blank` takes them."""
        return [[each.kind, each.size] for each in self.voters if isinstance(each, Voter)]

    def forward(self, logits: Logits, values: Tensor, mask: Tensor, present: Tensor) -> Logits:
        described, total = describe(self.shape, values, mask, present), self.trust * logits + self.offsets
        for voter in self.voters:
            total = total + voter(described)
        return total
