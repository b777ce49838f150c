"""What lets UASA classify from little data: quantile bins, and small heads on each channel's summary.

Alone, an LSTM loses to gradient-boosted trees on a few thousand series, since it learns a sharp threshold
slowly. A value spread over its quantile bins makes any threshold linear (Gorishniy et al., 2022).
"""

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn
from torch.nn import functional as F

from gapcast.models.layers import MASKED, weighted_mean

STATISTICS = 9


class Bins(nn.Module):
    """Embeds each of several numbers by how far it has got through each of its quantile bins."""

    edges: Tensor

    def __init__(self, numbers: int, bins: int, width: int) -> None:
        super().__init__()
        self.register_buffer("edges", torch.linspace(-2, 2, bins + 1).repeat(numbers, 1, 1))
        self.weight = nn.Parameter(torch.randn(numbers, bins, width) * bins**-0.5)
        self.bias = nn.Parameter(torch.zeros(numbers, 1, width))

    def fit(self, examples: Float[Tensor, "case number"]) -> None:
        shares = torch.linspace(0, 1, self.edges.shape[-1], device=examples.device)
        for edges, column in zip(self.edges, examples.T, strict=True):
            if not column.isnan().all():
                edges.copy_(column.nanquantile(shares))

    def forward(self, numbers: Float[Tensor, "case number"]) -> Float[Tensor, "case number width"]:
        low, high = self.edges[..., :-1], self.edges[..., 1:]
        progress = ((numbers.T[..., None] - low) / (high - low + 1e-3)).clamp(0, 1)
        typical = torch.linspace(1, 0, low.shape[-1], device=numbers.device)
        return F.gelu((progress - typical) @ self.weight + self.bias).transpose(0, 1)


def summarise(
    values: Float[Tensor, "batch step channel"], mask: Bool[Tensor, "batch step channel"]
) -> Float[Tensor, "batch statistic"]:
    """Of each channel's readings: mean, highest, lowest, spread, first, last, recent mean, change and count."""
    seen = mask.transpose(1, 2).to(values.dtype)
    values = values.transpose(1, 2) * seen
    count, rank = seen.sum(-1, keepdim=True), seen.cumsum(-1)
    mean = weighted_mean(values, seen)
    highest, lowest = (
        sign * (sign * values + MASKED * (1 - seen)).amax(-1, keepdim=True) * count.sign() for sign in (1, -1)
    )
    spread = weighted_mean((values - mean).square(), seen).sqrt()
    first, last = weighted_mean(values, seen * (rank == 1)), weighted_mean(values, seen * (rank == count))
    recent = weighted_mean(values, seen * ((rank - count) / 4).clamp(min=-30).exp())
    return torch.cat([mean, highest, lowest, spread, first, last, recent, last - first, count], dim=-1).flatten(1)


class SummaryHeads(nn.Module):
    """Several small classifiers, each trained on its own, whose mean errs less than any one."""

    def __init__(self, channels: int, classes: int, heads: int, width: int = 48) -> None:
        super().__init__()
        self.bins = Bins(STATISTICS * channels, 32, 4)
        self.drop_statistics, self.dropout = nn.Dropout1d(0.4), nn.Dropout(0.2)
        self.embed = nn.Linear(STATISTICS * channels * 4, heads * width)
        self.hidden = nn.Parameter(torch.randn(heads, width, width) * width**-0.5)
        self.out = nn.Parameter(torch.zeros(heads, width, classes))
        self.bias = nn.Parameter(torch.zeros(heads, 1, classes))

    def forward(self, summary: Float[Tensor, "batch statistic"]) -> Float[Tensor, "head batch classes"]:
        embedded = self.embed(self.drop_statistics(self.bins(summary)).flatten(1))
        hidden = torch.unflatten(self.dropout(F.gelu(embedded)), 1, self.hidden.shape[:2]).transpose(0, 1)
        return (hidden + F.gelu(hidden @ self.hidden)) @ self.out + self.bias
