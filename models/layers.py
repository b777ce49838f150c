"""What both networks are built from. Time is the last axis throughout, which CPUs vectorise best."""

from typing import Annotated, NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from pydantic import Field
from torch import Tensor

# What a configuration's fields may be set to.
Size = Annotated[int, Field(ge=1)]
Count = Annotated[int, Field(ge=0)]
Share = Annotated[float, Field(ge=0, lt=1)]

MASKED = -1e4
"""Stands for -∞ in attention. It is finite in half precision, so a wholly masked row stays a number."""


class Neighbours(NamedTuple):
    """The nearest marked step strictly before and after each step; -1 where there is none."""

    before: Int[Tensor, "*batch step"]
    after: Int[Tensor, "*batch step"]


class Prediction(NamedTuple):
    """The median, the distances to the 5% and 95% quantiles, and the logit that a reading arrives."""

    value: Float[Tensor, "batch horizon channel"]
    below: Float[Tensor, "batch horizon channel"]
    above: Float[Tensor, "batch horizon channel"]
    existence: Float[Tensor, "batch horizon channel"]


def neighbours(marked: Bool[Tensor, "*batch step"]) -> Neighbours:
    """Lists the marked steps by rank and looks each rank's neighbours up, since `cummax` does not export."""
    ones = marked.long()
    rank = ones.cumsum(-1)
    steps = torch.arange(1, marked.shape[-1] + 1, device=marked.device)
    # Unmarked steps all write 0 to slot 0, which therefore means "none", as do the unused slots.
    slots = torch.zeros_like(torch.cat([rank, rank[..., :1], rank[..., :1]], -1))  # CUDA has no Pad for integers
    listed = slots.scatter(-1, rank * ones, steps * ones) - 1
    return Neighbours(listed.gather(-1, rank - ones), listed.gather(-1, rank + 1))


class Crossing(NamedTuple):
    """For each cell, the straight line between the readings before and after it, with the cell itself left out."""

    first: Int[Tensor, "*batch step"]
    last: Int[Tensor, "*batch step"]
    share_after: Float[Tensor, "*batch step"]
    near_before: Float[Tensor, "*batch step"]
    near_after: Float[Tensor, "*batch step"]
    """One over the steps to that reading, or 0 where there is none."""
    any_reading: Float[Tensor, "*batch step"]

    @classmethod
    def of(cls, mask: Bool[Tensor, "*batch step"], dtype: torch.dtype) -> "Crossing":
        steps = torch.arange(mask.shape[-1], device=mask.device, dtype=dtype)
        before, after = neighbours(mask)
        near_before = (before >= 0) / (steps - before).abs().clamp(min=1)
        near_after = (after >= 0) / (after - steps).abs().clamp(min=1)
        nearness = near_before + near_after
        # With one neighbour, both ends of the line are that reading.
        last = torch.maximum(before, after).clamp(min=0)
        first = torch.where(before >= 0, before, last)
        return cls(first, last, near_after / nearness.clamp(min=1e-6), near_before, near_after, nearness.sign())

    def across(self, line: Float[Tensor, "*batch step"]) -> tuple[Tensor, Tensor]:
        """The straight line's value, and its rise from end to end."""
        start = line.gather(-1, self.first)
        rise = line.gather(-1, self.last) - start
        return (start + self.share_after * rise) * self.any_reading, rise


def fold(line: Float[Tensor, "*batch step"], size: int) -> Float[Tensor, "*batch row size"]:
    """Rows of `size` steps, the last of which ends on the last step. The first is padded with zeros."""
    padded = torch.nn.functional.pad(line, (-line.shape[-1] % size, 0))
    return padded.reshape(*line.shape[:-1], -1, size)


def weighted_mean(values: Float[Tensor, "..."], weights: Float[Tensor, "..."], dim: int = -1) -> Float[Tensor, "..."]:
    """Keeps the dimension, and is 0 where all weights are."""
    return (values * weights).sum(dim, keepdim=True) / weights.sum(dim, keepdim=True).clamp(min=1e-6)


def attention_weights(
    query: Float[Tensor, "*batch token width"],
    key: Float[Tensor, "*batch token width"],
    bias: Float[Tensor, "*#batch #token token"],
) -> Float[Tensor, "*batch token token"]:
    return torch.softmax(query * query.shape[-1] ** -0.5 @ key.transpose(-1, -2) + bias, dim=-1)
