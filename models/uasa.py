"""UASA, the Uncertainty-Aware Self-Attention model: imputes, then classifies or forecasts from the result.

Equation numbers are the paper's; docs/models.md lists where this departs from it.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn
from torch.nn import functional as F

from gapcast.models.channel_layers import ChannelLinear, ChannelPerceptron, Tokens
from gapcast.models.committee import Committee, Kind, Shape
from gapcast.models.features import CellFeatures
from gapcast.models.layers import MASKED, Count, Prediction, Share, Size, attention_weights, weighted_mean
from gapcast.models.seasonal import SeasonalPrior, restore, standardise
from gapcast.models.summary import Bins, SummaryHeads, summarise
from gapcast.series.scaling import CLIP

Values = Float[Tensor, "batch step channel"]
Mask = Bool[Tensor, "batch step channel"]
Hidden = Bool[Tensor, "batch passes step channel"]
Present = Bool[Tensor, "batch step"]
Context = Float[Tensor, "batch step channel context"]
Flags = Float[Tensor, "batch #channel 1 step"]

_STEP_WIDTH = 32


@dataclass(frozen=True)
class UasaConfig:
    channels: int
    window: int
    periods: tuple[Size, ...] = ()
    classes: int = 0
    horizon: int = 0
    layout: Literal["dense", "steps", "axial", "joint"] = "dense"
    width: Size = 4
    mixing: Size = 192
    layers: Size = 4
    attention_layers: Count = 1
    cell_mixing: Count = 0
    """The width of a hidden layer that each channel has to itself, on the way in and on the way out."""
    span: Size = 8
    """Attention along time stays within blocks of this many steps. A graph's length is a multiple of it."""
    memory: Size = 64
    dropout: Share = 0.0
    head_dropout: Share = 0.3
    summary_heads: Count = 4
    committee: bool = True
    """Whether training is to fit voters beside a classifier."""
    voters: tuple[tuple[Kind, Size], ...] = ()
    """Those that it fitted, with their sizes."""
    general: bool = False
    """Takes any channel, with what was fitted on its series as context."""
    guided: bool = False
    """Its imputation is weighed against the guides, by `weigher.Weigher`."""
    # The paper's ablations.
    heads: Size = 1
    pmd: bool = True
    uncertainty_map: bool = True
    end_to_end: bool = True

    def __post_init__(self) -> None:
        if self.width % self.heads:
            raise ValueError(f"width {self.width} is not a multiple of {self.heads} heads")


class Imputation(NamedTuple):
    value: Values
    """X̂, from the clean pass, for observed cells too."""
    scale: Values
    """The size of the error to expect."""
    uncertainty: Values
    """The root of Eq. 8; with no masked pass, the distilled map."""
    distilled: Values
    surprise: Values
    """An observed cell's error in the passes that hide it, over the error expected there."""


class Classification(NamedTuple):
    logits: Float[Tensor, "batch classes"]


def _by_channel(config: UasaConfig, inputs: int, outputs: int, gain: float = 1.0) -> nn.Module:
    if config.cell_mixing:
        return ChannelPerceptron(config.channels, inputs, outputs, config.cell_mixing, gain)
    return ChannelLinear(config.channels, inputs, outputs, gain)


class PmdAttention(nn.Module):
    """Multi-head attention in which a missing cell does not attend to itself (Eq. 2–4).

    Groups are many and tiny, so they go last, where products vectorise. Small matrix products are slower.
    """

    def __init__(self, config: UasaConfig) -> None:
        super().__init__()
        self.heads, self.pmd = config.heads, config.pmd
        self.project = nn.Parameter(torch.randn(3 * config.width, config.width) * config.width**-0.5)
        self.out = nn.Parameter(torch.zeros(config.width, config.width))

    def forward(
        self,
        tokens: Float[Tensor, "width token group"],
        missing: Float[Tensor, "token group"],
        padding: Float[Tensor, "token group"],
    ) -> Float[Tensor, "width token group"]:
        width, size = tokens.shape[:2]
        query, key, content = (
            (weight @ tokens.flatten(1)).view(self.heads, width // self.heads, size, -1)
            for weight in self.project.chunk(3)
        )
        # ONNX Runtime sums ten times as fast over an axis that has a longer one before it as over the first.
        key = key.transpose(1, 2) * (width // self.heads) ** -0.5
        scores = (key[:, :, :, None] * query[:, None]).sum(2)  # head × key × query × group
        allowed = 1 - padding[:, None]
        if self.pmd:
            allowed = allowed - torch.eye(size, device=tokens.device)[..., None] * (missing * (1 - padding))  # Eq. 3
        odds = scores.clamp(-8, 8).exp() * allowed  # Eq. 2
        attended = (content[:, :, :, None] * odds[:, None]).sum(2) / (odds.sum(1)[:, None] + 1e-6)
        return torch.mm(self.out, attended.reshape(width, -1)).view_as(tokens)  # Eq. 4


class CellAttention(nn.Module):
    """PMD attention among the cells of one channel, of one step, or of the whole window."""

    def __init__(self, config: UasaConfig, among: Literal["steps", "channels", "cells"]) -> None:
        super().__init__()
        self.among, self.span = among, config.span
        self.attention = PmdAttention(config)

    def forward(self, tokens: Tokens, missing: Flags, present: Flags) -> Tokens:
        _, channels, _, steps = tokens.shape
        order = (2, 0, 3, 1) if self.among == "channels" else (2, 0, 1, 3)
        size = {"steps": self.span, "channels": channels, "cells": channels * steps}[self.among]
        cells = torch.cat([tokens, missing, (1 - present).expand_as(missing)], dim=2).permute(order)
        groups = cells.reshape(cells.shape[0], -1, size).transpose(1, 2).contiguous()
        attended: Tensor = self.attention(groups[:-2], groups[-2], groups[-1])
        back = [order.index(axis) for axis in range(4)]
        return tokens + attended.transpose(1, 2).reshape(-1, *cells.shape[1:]).permute(back)


class StepAttention(nn.Module):
    """PMD attention among whole steps. The more of a step is missing, the less it attends to itself."""

    def __init__(self, config: UasaConfig) -> None:
        super().__init__()
        self.heads, self.pmd = config.heads, config.pmd
        self.project = nn.Conv2d(config.width * config.channels, 3 * _STEP_WIDTH, 1)
        self.out = nn.Conv2d(_STEP_WIDTH, config.width * config.channels, 1)
        self.fading = nn.Parameter(torch.full((config.heads, 1, 1), 0.1))

    def forward(self, tokens: Tokens, missing: Flags, present: Flags) -> Tokens:
        lines, steps = tokens.flatten(1, 2), torch.arange(tokens.shape[-1], device=tokens.device)
        projected = self.project(_normalised(lines, present[:, 0]))
        query, key, content = projected.reshape(lines.shape[0], 3 * self.heads, -1, lines.shape[-1]).chunk(3, dim=1)
        lag = (steps[:, None] - steps).abs().to(tokens.dtype)
        bias = MASKED * (1 - present) - self.fading * lag
        if self.pmd:
            bias = bias + (1 - lag.sign()) * (1.001 - missing.mean(1, keepdim=True)).log()  # Eq. 3
        weights = attention_weights(query.transpose(2, 3), key.transpose(2, 3), bias)  # Eq. 2
        attended = (content @ weights.transpose(2, 3)).reshape(lines.shape[0], _STEP_WIDTH, 1, -1)
        change: Tensor = self.out(attended)  # Eq. 4
        return tokens + change.reshape(tokens.shape)


def _normalised(lines: Float[Tensor, "line width step"], real: Tensor) -> Float[Tensor, "line width 1 step"]:
    return (lines * (real * ((lines * lines).mean(1, keepdim=True) + 1e-3).rsqrt()))[:, :, None]


class FeedForward(nn.Module):
    """Eq. 6's feed-forward layer, over 5 steps. In the dense layouts it spans all of a step's channels."""

    def __init__(self, config: UasaConfig) -> None:
        super().__init__()
        self.dense = config.layout in ("dense", "steps")
        inputs = config.width * config.channels if self.dense else config.width
        hidden = config.mixing if self.dense else 4 * config.width
        # Two-dimensional with one row, since ONNX Runtime has fast kernels for no other convolution.
        self.expand = nn.Conv2d(inputs, hidden, 1, bias=False)
        self.smooth = nn.Conv2d(hidden, hidden, (1, 5), padding=(0, 2), groups=hidden)
        self.dropout = nn.Dropout2d(config.dropout)
        self.shrink = nn.Conv2d(hidden, inputs, 1)

    def forward(self, tokens: Tokens, missing: Flags, present: Flags) -> Tokens:
        if self.dense:
            lines, real = tokens.flatten(1, 2), present[:, 0]
        else:
            lines, real = tokens.flatten(0, 1), present.expand_as(missing).flatten(0, 1)
        hidden = self.expand(_normalised(lines, real))
        change: Tensor = self.shrink(self.dropout(F.gelu(hidden + self.smooth(hidden))))
        return tokens + change.reshape(tokens.shape)


def _attention(config: UasaConfig) -> list[nn.Module]:
    if config.layout == "steps":
        return [StepAttention(config)]
    if config.layout == "axial":
        return [CellAttention(config, "steps"), CellAttention(config, "channels")]
    return [CellAttention(config, "cells" if config.layout == "joint" else "steps")]


class Upstream(nn.Module):
    """One pass: a token a cell, from its features to its value, error scale and distilled uncertainty."""

    def __init__(self, config: UasaConfig) -> None:
        super().__init__()
        self.features = CellFeatures(config.channels, config.periods, config.general)
        features, offsets = self.features.feature_count, self.features.offset_count
        self.embed = _by_channel(config, features, config.width)
        self.position = nn.Parameter(torch.zeros(config.width, config.window + config.span))
        self.layers = nn.ModuleList()
        for layer in range(config.layers):
            if 0 <= (layer - 1) % config.layers < config.attention_layers:
                self.layers.extend(_attention(config))
            self.layers.append(FeedForward(config))
        self.out = _by_channel(config, config.width + features, 3 + offsets, gain=0)

    def forward(
        self, values: Values, mask: Mask, present: Present, context: Context | None = None
    ) -> Float[Tensor, "batch 3 step channel"]:
        observed = mask.transpose(1, 2).contiguous()
        cells = self.features(values.transpose(1, 2).contiguous(), observed, context)
        tokens = self.embed(cells.features) + self.position[:, : values.shape[1]]  # Eq. 5
        missing, real = (~observed)[:, :, None].to(values.dtype), present[:, None, None].to(values.dtype)
        for layer in self.layers:  # Eq. 6
            tokens = layer(tokens, missing, real)
        out = self.out(torch.cat([tokens, cells.features], dim=2))  # Eq. 7, as a correction to the line
        shift, log_sizes, gates = out.split([1, 2, self.features.offset_count], dim=2)
        value = cells.interpolation + cells.unit * (shift[:, :, 0] + (gates * cells.offsets).sum(2))
        sizes = cells.own_unit[..., None] * log_sizes.clamp(-7, 7).exp()
        return torch.cat([value[:, :, None], sizes], dim=2).permute(0, 2, 3, 1)


class Imputer(nn.Module):
    """The clean pass and the K masked passes. `hidden` has K + 1 rows, of which the first hides nothing."""

    def __init__(self, config: UasaConfig) -> None:
        super().__init__()
        self.upstream = Upstream(config)

    def forward(
        self, values: Values, mask: Mask, present: Present, hidden: Hidden, context: Context | None = None
    ) -> Imputation:
        if self.training and hidden.shape[1] > 1:
            with torch.no_grad():
                masked = self._passes(values, mask, present, hidden[:, 1:], context)
            passes = torch.cat([self._passes(values, mask, present, hidden[:, :1], context), masked], dim=1)
        else:
            passes = self._passes(values, mask, present, hidden, context)
        value, scale, distilled = passes[:, 0].unbind(1)

        draws, draw_scales = passes.detach()[:, :, 0], passes.detach()[:, :, 1]
        is_masked = torch.arange(hidden.shape[1], device=values.device).sign().to(values.dtype).view(1, -1, 1, 1)
        variance = weighted_mean((draws - weighted_mean(draws, is_masked, 1)).square(), is_masked, 1)  # Eq. 8
        uncertainty = torch.where(is_masked.sum() > 0, variance[:, 0].sqrt(), distilled.detach()) * ~mask
        surprise = weighted_mean((draws - values[:, None]).abs() / draw_scales, hidden.to(values.dtype), 1)
        return Imputation(value, scale, uncertainty, distilled, surprise[:, 0])

    def _passes(
        self, values: Values, mask: Mask, present: Present, hidden: Hidden, context: Context | None
    ) -> Float[Tensor, "batch passes 3 step channel"]:
        def repeated(each: Tensor) -> Tensor:
            return each[:, None].expand(-1, hidden.shape[1], *[-1] * (each.ndim - 1)).flatten(0, 1)

        visible = (mask[:, None] & ~hidden).flatten(0, 1)
        passes: Tensor = self.upstream(
            repeated(values), visible, repeated(present), None if context is None else repeated(context)
        )
        return passes.reshape(hidden.shape[0], hidden.shape[1], 3, hidden.shape[2], hidden.shape[3])


class Downstream(nn.Module):
    """The LSTM over the filled series and its uncertainty (Eq. 9), summed up over the window."""

    def __init__(self, config: UasaConfig) -> None:
        super().__init__()
        self.config = config
        self.bins = Bins(config.channels, 16, 4)
        self.embed = nn.Linear(8 * config.channels, config.memory)
        self.lstm = nn.LSTM(config.memory, config.memory, batch_first=True)
        self.dropout = nn.Dropout(config.head_dropout)
        self.size = 4 * config.memory

    def forward(
        self, values: Values, mask: Mask, present: Present, imputation: Imputation
    ) -> Float[Tensor, "batch summary"]:
        estimate = imputation.value if self.config.end_to_end else imputation.value.detach()
        filled = torch.where(mask, values.clamp(-CLIP, CLIP), estimate)
        change = filled - torch.cat([filled[:, :1], filled[:, :-1]], dim=1)
        uncertainty = imputation.uncertainty * float(self.config.uncertainty_map)
        real = present[..., None].to(values.dtype)
        binned = self.bins(filled.flatten(0, 1)).reshape(values.shape[0], values.shape[1], -1)
        inputs = torch.cat([filled, 2 * change, uncertainty, mask.to(values.dtype), binned], dim=-1) * real
        steps = F.gelu(self.embed(inputs * self.dropout(torch.ones_like(inputs[:, :1]))))
        states, _ = self.lstm(steps)
        last = real * (real.cumsum(1) == real.sum(1, keepdim=True))
        peaks = (steps + MASKED * (1 - real)).amax(1, keepdim=True)
        pooled = [
            weighted_mean(states, last, 1),
            weighted_mean(states, real, 1),
            weighted_mean(steps, real, 1),
        ]
        summary: Tensor = self.dropout(torch.cat([*pooled, peaks], dim=-1)[:, 0])
        return summary


class Classifier(nn.Module):
    def __init__(self, config: UasaConfig) -> None:
        super().__init__()
        self.imputer, self.downstream = Imputer(config), Downstream(config)
        self.out = nn.Linear(self.downstream.size, config.classes)
        self.heads = (
            SummaryHeads(config.channels, config.classes, config.summary_heads) if config.summary_heads else None
        )
        shape = Shape(config.channels, config.window, config.classes)
        self.committee = Committee.blank(shape, config.voters) if config.voters else None

    def forward(self, values: Values, mask: Mask, present: Present, hidden: Hidden) -> Classification:
        logits = self.votes(values, mask, present, self.imputer(values, mask, present, hidden)).mean(0)
        return Classification(self.committee(logits, values, mask, present) if self.committee else logits)

    def votes(
        self, values: Values, mask: Mask, present: Present, imputation: Imputation
    ) -> Float[Tensor, "vote batch classes"]:
        """The LSTM's logits, counted twice, and those of the summary heads."""
        logits: Tensor = self.out(self.downstream(values, mask, present, imputation))[None]  # Eq. 10
        if self.heads is None:
            return logits
        return torch.cat([logits, logits, self.heads(summarise(values.clamp(-CLIP, CLIP), mask))])


class Forecaster(nn.Module):
    def __init__(self, config: UasaConfig) -> None:
        super().__init__()
        self.imputer, self.downstream = Imputer(config), Downstream(config)
        self.prior = SeasonalPrior(config.channels, config.periods, config.memory)
        self.out = nn.Linear(self.downstream.size, 2 * config.channels * config.horizon, bias=False)
        nn.init.zeros_(self.out.weight)

    def forward(
        self,
        values: Values,
        mask: Mask,
        present: Present,
        hidden: Hidden,
        calendar: Float[Tensor, "batch horizon calendar"],
    ) -> Prediction:
        return self.predict(values, mask, present, self.imputer(values, mask, present, hidden), calendar)

    def predict(
        self,
        values: Values,
        mask: Mask,
        present: Present,
        imputation: Imputation,
        calendar: Float[Tensor, "batch horizon calendar"],
    ) -> Prediction:
        history = standardise(values, mask, present)
        prior = self.prior(history, calendar)
        out = self.out(self.downstream(values, mask, present, imputation)) * self.downstream.size**-0.5
        value, existence = out.unflatten(-1, (2, values.shape[2], -1)).unbind(1)
        return restore(history, prior, value, prior.existence + existence)
