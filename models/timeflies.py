"""Timeflies ("Existence Precedes Value", arXiv 2606.13571): forecasts values, and whether they will exist.

Each channel is cut into patches that feed two streams, one of values and one of the observation pattern.
The paper's symbols are in the comments; docs/models.md lists where this departs from it.
"""

from dataclasses import dataclass

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn

from gapcast.models.layers import MASKED, Prediction, Share, Size, attention_weights, fold, neighbours
from gapcast.models.seasonal import SeasonalPrior, restore, standardise
from gapcast.models.seasonal_features import History

Patches = Float[Tensor, "batch channel patch width"]
Reliability = Float[Tensor, "batch channel patch 1"]
Padding = Float[Tensor, "batch 1 1 patch"]


@dataclass(frozen=True)
class TimefliesConfig:
    channels: int
    window: int
    horizon: int
    periods: tuple[Size, ...] = ()
    patch: Size = 24
    width: Size = 24
    layers: Size = 1
    prior_width: Size = 48
    dropout: Share = 0.3
    channel_context: bool = True
    general: bool = False
    """Takes any channel. Unless `guided`, as in released bundles, it takes a long history with its own two periods."""
    guided: bool = False
    """Weighs and corrects the guides, in place of the seasonal prior."""
    head_layers: Size = 3
    # The paper's ablations. The sixth, the focal loss, is a setting of the objective.
    missing_interval: bool = True
    mask_aware_norm: bool = True
    guided_attention: bool = True
    patch_reliability: bool = True
    residual_fusion: bool = True

    @property
    def patches(self) -> int:
        return -(-self.window // self.patch)


def missing_interval(missing: Bool[Tensor, "*batch step"]) -> Float[Tensor, "*batch step"]:
    """I = log(1 + δ), where δ counts the steps since the last missing one, and is 0 before the first."""
    before = neighbours(missing).before
    steps = torch.arange(missing.shape[-1], device=missing.device)
    return ((steps - before) * (~missing & (before >= 0))).float().log1p()


class PatchEmbedding(nn.Module):
    """Reliability-aware patch embedding."""

    def __init__(self, config: TimefliesConfig) -> None:
        super().__init__()
        self.config = config
        self.value, self.mask, self.interval = (nn.Linear(config.patch, config.width) for _ in range(3))
        self.fuse = nn.Linear(2 * config.width, config.width)
        self.reliability = nn.Linear(2, 1)
        self.inject = nn.Linear(config.width, config.width)
        self.position = nn.Parameter(0.02 * torch.randn(config.patches, config.width))

    def forward(self, history: History) -> tuple[Patches, Patches, Reliability]:
        missing = history.present - history.mask
        mask = self.cut(history.mask - missing)  # 1 observed, -1 missing, 0 padding
        interval = self.cut(missing_interval(missing > 0)) * float(self.config.missing_interval)
        embedded = self.interval(interval)
        fused = self.fuse(torch.cat([self.mask(mask), embedded], dim=-1))  # h_obs
        pattern = fused + fused.sigmoid() * embedded  # X_obs
        # ρ. The sigmoid keeps it positive, for the root that attention takes.
        reliability = self.reliability(torch.stack([mask.mean(-1), interval.mean(-1)], dim=-1)).sigmoid()
        if not self.config.patch_reliability:
            reliability = torch.ones_like(reliability)
        value = self.value(self.cut(history.values)) + self.inject(reliability * pattern)  # X_val
        position = self.position[-value.shape[-2] :]  # a guided network takes fewer patches of a short history
        return value + position, pattern + position, reliability

    def cut(self, line: Float[Tensor, "*batch step"]) -> Float[Tensor, "*batch patch step"]:
        return fold(line, self.config.patch)


class SelfAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))

    def forward(self, tokens: Patches, padding: Padding) -> Patches:
        query, key, content = self.project(tokens).chunk(3, dim=-1)
        return torch.add(tokens, attention_weights(query, key, padding) @ content)


class GuidedAttention(nn.Module):
    """Observation-guided value attention."""

    def __init__(self, width: int, guided: bool) -> None:
        super().__init__()
        self.guided = guided
        self.value = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.pattern = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2 * width))

    def forward(self, value: Patches, pattern: Patches, reliability: Reliability, padding: Padding) -> Patches:
        query, key, content = self.value(value).chunk(3, dim=-1)
        weights = attention_weights(query, key, padding)  # Softmax(A_val)
        if self.guided:
            query, key = self.pattern(pattern).chunk(2, dim=-1)
            root = (reliability + 1e-8).sqrt()
            # A = Softmax(A_val) + A_rel ⊙ Softmax(A_obs), with A_rel = √(ρ ρᵀ)
            weights = weights + root * root.transpose(-1, -2) * attention_weights(query, key, padding)
        return torch.add(weights @ content, value)  # Z_val


class Block(nn.Module):
    """Self-attention within each stream, then the observation stream guides the value stream."""

    def __init__(self, config: TimefliesConfig) -> None:
        super().__init__()
        width = config.width
        self.value_attention, self.pattern_attention = SelfAttention(width), SelfAttention(width)
        self.guided_attention = GuidedAttention(width, config.guided_attention)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.SiLU(), nn.Linear(2 * width, width)
        )

    def forward(
        self, value: Patches, pattern: Patches, reliability: Reliability, padding: Padding
    ) -> tuple[Patches, Patches]:
        value, pattern = self.value_attention(value, padding), self.pattern_attention(pattern, padding)
        value = self.guided_attention(value, pattern, reliability, padding)
        return value + self.feed_forward(value), pattern


class DualHead(nn.Module):
    """Existence first; then its probability gates what the observation stream adds to the values."""

    def __init__(self, config: TimefliesConfig) -> None:
        super().__init__()
        self.fusion = float(config.residual_fusion)
        self.size = config.patches * config.width
        self.dropout = nn.Dropout(config.dropout)
        self.value, self.pattern = (nn.Linear(self.size, config.horizon, bias=False) for _ in range(2))
        self.existence = nn.Linear(2 * config.horizon, config.horizon, bias=False)
        nn.init.zeros_(self.value.weight)
        nn.init.zeros_(self.pattern.weight)

    def forward(
        self, value: Patches, pattern: Patches, prior_logit: Float[Tensor, "batch channel horizon"]
    ) -> tuple[Float[Tensor, "batch channel horizon"], Float[Tensor, "batch channel horizon"]]:
        # Damped, so that these many weights learn more slowly than the prior's few.
        value = self.value(self.dropout(value.flatten(-2))) * self.size**-0.5  # Ẑ_val
        pattern = self.pattern(self.dropout(pattern.flatten(-2))) * self.size**-0.5  # Ẑ_obs
        horizon = prior_logit.shape[-1]
        logit = prior_logit + self.existence(torch.cat([value, pattern], dim=-1))[..., :horizon]  # Ô
        value, pattern = value[..., :horizon], pattern[..., :horizon]
        return value + logit.sigmoid() * pattern * self.fusion, logit  # Ŷ = Ẑ_val + p_obs ⊙ Ẑ_obs


class Timeflies(nn.Module):
    def __init__(self, config: TimefliesConfig) -> None:
        super().__init__()
        self.config = config
        self.embedding = PatchEmbedding(config)
        self.across_channels = nn.Parameter(torch.zeros(config.channels, config.channels))
        self.blocks = nn.ModuleList(Block(config) for _ in range(config.layers))
        self.head = DualHead(config)
        self.prior = SeasonalPrior(config.channels, config.periods, config.prior_width, config.general)

    def forward(
        self,
        values: Float[Tensor, "batch step channel"],
        mask: Bool[Tensor, "batch step channel"],
        present: Bool[Tensor, "batch step"],
        calendar: Float[Tensor, "batch horizon calendar"],
        periods: Int[Tensor, "batch 2"] | None = None,
    ) -> Prediction:
        """All of a batch share their `periods`."""
        recent = history = standardise(values, mask, present, self.config.mask_aware_norm)
        if self.config.general:
            recent = history.last(self.config.window)
        value, pattern, reliability = self.embedding(recent)
        if self.config.channel_context and self.config.channels > 1:
            value = value + (self.across_channels @ value.flatten(-2)).view_as(value)
        real = self.embedding.cut(recent.present).amax(-1, keepdim=True)
        padding = MASKED * (1 - real.transpose(-1, -2))
        for block in self.blocks:
            value, pattern = block(value, pattern, reliability, padding)
        prior = self.prior(history, calendar, () if periods is None else periods[0].unbind())
        return restore(history, prior, *self.head(value * real, pattern * real, prior.existence))
