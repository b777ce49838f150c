"""The seasonal prior that both forecasters correct.

A network with a free map from history to horizon overfits a year of data. This head shares its few weights
across the horizon, and starts as the seasonal mean of the values and of the mask.
"""

from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional as F

from gapcast.data.timeline import CALENDAR_FEATURES
from gapcast.models.layers import Forecast, fold, weighted_mean

_MEMORIES = (0.7, 4.0, 32.0)  # readings over which "recently" fades
_FLOOR = 1e-5


class History(NamedTuple):
    """A window standardised per channel, with zeros where nothing was observed."""

    values: Float[Tensor, "batch channel step"]
    mask: Float[Tensor, "batch channel step"]
    present: Float[Tensor, "batch 1 step"]
    mean: Float[Tensor, "batch channel 1"]
    deviation: Float[Tensor, "batch channel 1"]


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
    deviation = weighted_mean((values - mean).square(), counted).sqrt() + _FLOOR
    return History(((values - mean) / deviation).clamp(-10, 10) * seen, seen, real, mean, deviation)


def restore(history: History, prior: Prior, value: Tensor, existence: Tensor) -> Forecast:
    """Adds a network's corrections to the prior, and undoes the standardisation."""
    relative, absolute = prior.spreads[..., :2], prior.spreads[..., 2:]
    # The absolute part lets a band open after a window that was constant.
    below, above = (relative * history.deviation[..., None] + absolute).unbind(-1)
    median = (prior.value + value) * history.deviation + history.mean
    return Forecast(*(field.transpose(1, 2) for field in (median, below, above, existence)))


class SeasonalPrior(nn.Module):
    def __init__(self, channels: int, horizon: int, periods: tuple[int, ...], width: int) -> None:
        super().__init__()
        self.horizon, self.periods = horizon, periods
        guesses = 2 * len(periods) + len(_MEMORIES) + 2
        features = guesses + 5 * len(periods) + 2 * len(_MEMORIES) + 5 + CALENDAR_FEATURES
        self.embed = nn.Linear(features, width)
        self.channel = nn.Parameter(torch.zeros(channels, 1, width))
        self.hidden = nn.Linear(width, width)
        self.out = nn.Linear(width, guesses + 6)
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)

    def forward(self, history: History, calendar: Float[Tensor, "batch horizon calendar"]) -> Prior:
        values, mask, present = history.values, history.mask, history.present.expand_as(history.mask)
        length = values.shape[-1]
        # Each period's profile refines the shorter one's, as far as it has readings to do so.
        fitted = torch.zeros_like(values)
        expected = weighted_mean(mask, present).expand_as(mask)
        value, rate = fitted[..., :1], expected[..., :1]
        guesses, evidence = [], []
        for period in self.periods:
            cycles, seen, real = (fold(line, period) for line in (values, mask, present))
            age = torch.arange(cycles.shape[-2] - 1, -1, -1, device=values.device)[:, None]
            weights = seen / (1 + age / 8)
            mean = weighted_mean(cycles, weights, -2)
            robust = weighted_mean(cycles, weights / ((cycles - mean).abs() + 0.1), -2)
            count = seen.sum(-2, keepdim=True)
            trust = count / (count + (0.01 if period == self.periods[0] else 1))
            rates = weighted_mean(seen, real / (1 + age / 8), -2)
            scatter = weighted_mean((cycles - robust).abs(), seen, -2)
            latest = weighted_mean(cycles, seen * 0.3 ** age.clamp(max=8), -2)
            lately = weighted_mean(seen, real * 0.3 ** age.clamp(max=8), -2)
            known = real.amax(-2, keepdim=True)

            profiles = torch.cat([robust, trust, rates, latest, scatter, lately, known], dim=-2)
            past = profiles[..., :3, :][..., torch.arange(-length, 0) % period]
            ahead = profiles[..., torch.arange(self.horizon) % period].unbind(-2)
            fitted = torch.lerp(fitted, past[..., 0, :], past[..., 1, :])
            value = value + ahead[1] * (ahead[0] - value)
            if period == self.periods[0]:
                expected, rate = past[..., 2, :], rate + ahead[6] * (ahead[2] - rate)
            guesses += [ahead[0] * ahead[1], ahead[3] * ahead[1]]
            evidence += [ahead[1], ahead[2], *ahead[4:]]

        readings_since = mask.sum(-1, keepdim=True) - mask.cumsum(-1)
        steps_since = torch.arange(length - 1, -1, -1, device=values.device)
        surprise = values - fitted
        for memory in _MEMORIES:
            recent = mask * (-readings_since / memory).clamp(min=-30).exp()
            guesses.append(weighted_mean(surprise, recent))
            evidence.append(weighted_mean(surprise.abs(), recent))
            evidence.append(weighted_mean(mask - expected, present * (-steps_since / memory).clamp(min=-30).exp()))
        guesses += [weighted_mean(values, mask * (readings_since == 0)), value]
        silence = (present * (readings_since == 0)).sum(-1, keepdim=True)
        lead = torch.arange(1, self.horizon + 1, device=values.device, dtype=values.dtype)
        logit = (0.005 + 0.99 * rate).logit()
        evidence += [(1 + silence).log() / 3, lead.log() / 3, 1 / lead, logit / 3]
        evidence.append((history.deviation + 0.01).log() / 3)

        features = torch.stack([each.expand(*values.shape[:2], self.horizon) for each in guesses + evidence], dim=-1)
        dated = torch.cat([features, calendar[:, None].expand(-1, values.shape[1], -1, -1)], dim=-1)
        hidden = F.silu(self.embed(dated) + self.channel)
        out = self.out(hidden + F.silu(self.hidden(hidden)))
        gates, shifts, spreads = out.split([len(guesses), 2, 4], dim=-1)
        value = value + (gates * features[..., : len(guesses)]).sum(-1) + shifts[..., 0]
        spreads = F.softplus(2 * spreads + spreads.new_tensor([0, 0, -5, -5]))
        return Prior(value, logit + 4 * shifts[..., 1], spreads)
