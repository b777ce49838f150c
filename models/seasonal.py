"""The seasonal prior that both forecasters correct.

A network with a free map from history to horizon overfits a year of data. This head shares its few weights
across the horizon, and starts as the seasonal mean of the values and of the mask.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional as F

from gapcast.models.layers import Prediction, weighted_mean
from gapcast.models.seasonal_features import History, describe
from gapcast.series.timeline import CALENDAR_FEATURES

_FLOOR = 1e-5
_ROUNDING = 2e-5  # of a mean of some thousands of equal readings, in single precision


class Prior(NamedTuple):
    value: Float[Tensor, "batch channel horizon"]
    existence: Float[Tensor, "batch channel horizon"]
    spreads: Float[Tensor, "batch channel horizon 4"]


def standardise(
    values: Float[Tensor, "batch step channel"],
    mask: Tensor,
    present: Tensor,
    mask_aware: bool = True,
) -> History:
    seen = mask.transpose(1, 2).to(values.dtype)
    real = present[:, None].to(values.dtype)
    values = values.transpose(1, 2) * seen
    counted = seen if mask_aware else real.expand_as(seen)
    mean = weighted_mean(values, counted)
    spread = weighted_mean((values - mean).square(), counted).sqrt()
    deviation = spread + _FLOOR
    varies = spread > _ROUNDING * mean.abs()  # or else the mean's own rounding would be magnified into a signal
    return History(((values - mean) / deviation).clamp(-10, 10) * seen * varies, seen, real, mean, deviation)


def restore(history: History, prior: Prior, value: Tensor, existence: Tensor) -> Prediction:
    """Adds a network's corrections to the prior, and undoes the standardisation."""
    relative, absolute = prior.spreads[..., :2], prior.spreads[..., 2:]
    # The absolute part lets a band open after a window that was constant.
    below, above = (relative * history.deviation[..., None] + absolute).unbind(-1)
    median = (prior.value + value) * history.deviation + history.mean
    return Prediction(*(field.transpose(1, 2) for field in (median, below, above, existence)))


class SeasonalPrior(nn.Module):
    """A `general` one has no memory of how its series behave, so it is told more of what each window shows."""

    def __init__(self, channels: int, periods: tuple[int, ...], width: int, general: bool = False) -> None:
        super().__init__()
        self.periods, self.general = periods, general
        blank = torch.zeros(1, 1, 1)
        guesses, evidence, *_ = describe(History(blank, blank, blank, blank, blank), 1, periods, general)
        self.embed = nn.Linear(len(guesses) + len(evidence) + (0 if general else CALENDAR_FEATURES), width)
        self.channel = nn.Parameter(torch.zeros(channels, 1, width))
        self.hidden = nn.ModuleList(nn.Linear(width, width) for _ in range(1 + general))
        self.out = nn.Linear(width, len(guesses) + 6)
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)

    def forward(
        self, history: History, calendar: Float[Tensor, "batch horizon calendar"], periods: Sequence[Any] = ()
    ) -> Prior:
        shape = history.values.shape[0], history.values.shape[1], calendar.shape[1]
        guesses, evidence, value, logit = describe(history, calendar.shape[1], periods or self.periods, self.general)
        named = [*guesses.values(), *evidence.values()]
        features = torch.stack([each.expand(shape) for each in named], dim=2).transpose(2, 3)
        dates = calendar[:, None].expand(*shape, -1)
        hidden = F.silu(self.embed(features if self.general else torch.cat([features, dates], dim=-1)) + self.channel)
        for layer in self.hidden:
            hidden = hidden + F.silu(layer(hidden))
        gates, shifts, relative, absolute = self.out(hidden).split([len(guesses), 2, 2, 2], dim=-1)
        value = value + (gates * features[..., : len(guesses)]).sum(-1) + shifts[..., 0]
        spreads = F.softplus(torch.cat([2 * relative, 2 * absolute - 5], dim=-1))
        return Prior(value, logit + 4 * shifts[..., 1], spreads)
