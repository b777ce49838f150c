"""What UASA is told about each cell: how its channel behaves around it, with the cell itself left out."""

from typing import NamedTuple

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn

from gapcast.guides.donors import CONTEXT, GUIDES
from gapcast.models.layers import Crossing
from gapcast.series.scaling import CLIP

_MEMORIES = (2.0, 6.0, 40.0)  # steps over which each local mean fades
_PRIOR_READINGS = 8  # how many readings the training data's roughness counts for


class Cells(NamedTuple):
    interpolation: Float[Tensor, "batch channel step"]
    """The straight line between the previous and the next reading."""
    unit: Float[Tensor, "batch channel 1"]
    """How far this window's readings typically are from that line, going by all channels."""
    own_unit: Float[Tensor, "batch channel 1"]
    """The same, going by this channel alone."""
    offsets: Float[Tensor, "batch channel offset step"]
    """Other guesses at the cell, less the interpolation, in that unit."""
    features: Float[Tensor, "batch channel feature step"]


class CellFeatures(nn.Module):
    roughness: Tensor

    def __init__(self, channels: int, periods: tuple[int, ...], general: bool = False) -> None:
        super().__init__()
        self.periods = periods
        self.offset_count = 2 + len(_MEMORIES) + len(periods) + general * (GUIDES + len(_MEMORIES))
        self.feature_count = self.offset_count + 7 + general * (CONTEXT - GUIDES + 4)
        self.register_buffer("roughness", torch.ones(channels, 1))

    def forward(
        self,
        values: Float[Tensor, "batch channel step"],
        mask: Bool[Tensor, "batch channel step"],
        context: Float[Tensor, "batch step channel context"] | None = None,
    ) -> Cells:
        fitted = () if context is None else context.permute(3, 0, 2, 1).unbind()
        roughness = fitted[-1][..., :1] if fitted else self.roughness
        seen = mask.to(values.dtype)
        values = values.clamp(-CLIP, CLIP) * seen
        steps = torch.arange(values.shape[-1], device=values.device, dtype=values.dtype)
        crossing = Crossing.of(mask, values.dtype)
        near_before, near_after, any_reading = crossing.near_before, crossing.near_after, crossing.any_reading

        interpolation, slope = crossing.across(values)
        own = (values - interpolation) * seen
        paired = seen * any_reading
        bends, count = (own.abs() * paired / roughness).sum(-1, keepdim=True), paired.sum(-1, keepdim=True)
        own_gain = (bends + _PRIOR_READINGS) / (count + _PRIOR_READINGS)
        # One gain for all channels, so that a relation between two of them holds in every window.
        gain = (bends.sum(1, keepdim=True) + _PRIOR_READINGS) / (count.sum(1, keepdim=True) + _PRIOR_READINGS)
        unit = gain * roughness

        def mean(kernel: Tensor, line: Tensor = values, fallback: Tensor = interpolation) -> Tensor:
            return (line @ kernel + 1e-4 * fallback) / (seen @ kernel + 1e-4)

        lag = (steps[:, None] - steps).abs()
        others = lag.sign()
        fading = [(-lag / memory).clamp(min=-30).exp() * others for memory in _MEMORIES]
        offsets = [own, slope, *(mean(kernel) - interpolation for kernel in fading)]
        for period in self.periods:
            # How the same phase of other cycles departs from its own line across the same gap.
            profile = mean((lag % period == 0) * others / (1 + lag / (2 * period)))
            offsets.append(profile - crossing.across(profile)[0])
        rough = (own_gain / gain).log().expand_as(values)
        facts = [2 * interpolation, 2 * (interpolation + own), seen, near_before, near_after, any_reading, rough]
        if fitted:
            guides = [changes.cumsum(-1) for changes in fitted[:GUIDES]]
            offsets += [(guide - crossing.across(guide)[0]) * any_reading for guide in guides]
            rest = (values - guides[0]) * seen
            line = crossing.across(rest)[0]
            offsets += [mean(kernel, rest, line) - line for kernel in fading]
            sizes = [(near_before + near_after).clamp(min=0.01), gain.expand_as(values), unit.expand_as(values)]
            sizes += [0.05 + mean(fading[1], bend * paired, unit) / unit for bend in (own.abs(), (rest - line).abs())]
            facts += [*fitted[GUIDES:-1], *((size + 1e-6).log() / 2 for size in sizes)]
        relative = torch.stack(offsets, dim=2) / unit[..., None]
        squashed = relative * (4 + relative.abs()).rsqrt()
        return Cells(
            interpolation, unit, own_gain * roughness, relative, torch.cat([squashed, torch.stack(facts, dim=2)], dim=2)
        )
