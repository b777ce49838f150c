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

from gapcast.models.layers import Prediction, fold, weighted_mean
from gapcast.series.timeline import CALENDAR_FEATURES

_MEMORIES = (0.7, 4.0, 32.0)  # readings over which "recently" fades
_LAGS = (1, 4, 16)
_FLOOR = 1e-5


class History(NamedTuple):
    """A window standardised per channel, with zeros where nothing was observed."""

    values: Float[Tensor, "batch channel step"]
    mask: Float[Tensor, "batch channel step"]
    present: Float[Tensor, "batch 1 step"]
    mean: Float[Tensor, "batch channel 1"]
    deviation: Float[Tensor, "batch channel 1"]

    def last(self, steps: int) -> "History":
        """Cut or padded to that length."""
        values, mask, present = (F.pad(line, (steps, 0))[..., -steps:] for line in self[:3])
        return History(values, mask, present, self.mean, self.deviation)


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
        guesses = 2 * len(periods) + len(_MEMORIES) + 2 + general * (len(_MEMORIES) + 2)
        features = guesses + 5 * len(periods) + 2 * len(_MEMORIES) + 5
        features += 6 * len(periods) + 2 * len(_LAGS) + len(_MEMORIES) + 3 if general else CALENDAR_FEATURES
        self.embed = nn.Linear(features, width)
        self.channel = nn.Parameter(torch.zeros(channels, 1, width))
        self.hidden = nn.ModuleList(nn.Linear(width, width) for _ in range(1 + general))
        self.out = nn.Linear(width, guesses + 6)
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)

    def forward(
        self, history: History, calendar: Float[Tensor, "batch horizon calendar"], periods: Sequence[Any] = ()
    ) -> Prior:
        values, mask, present = history.values, history.mask, history.present.expand_as(history.mask)
        length, horizon = values.shape[-1], calendar.shape[1]
        lead = torch.arange(1, horizon + 1, device=values.device).to(values.dtype)
        # Each period's profile refines the shorter one's, as far as it has readings to do so.
        fitted = torch.zeros_like(values)
        expected = weighted_mean(mask, present).expand_as(mask)
        value, rate = fitted[..., :1], expected[..., :1]
        guesses, evidence = [], []
        for index, period in enumerate(periods or self.periods):
            cycles, seen, real = (fold(line, period) for line in (values, mask, present))
            age = torch.arange(cycles.shape[-2] - 1, -1, -1, device=values.device)[:, None]
            weights = seen / (1 + age / 8)
            mean = weighted_mean(cycles, weights, -2)
            robust = weighted_mean(cycles, weights / ((cycles - mean).abs() + 0.1), -2)
            count = seen.sum(-2, keepdim=True)
            trust = count / (count + (1 if index else 0.01))
            rates = weighted_mean(seen, real / (1 + age / 8), -2)
            scatter = weighted_mean((cycles - robust).abs(), seen, -2)
            latest = weighted_mean(cycles, seen * 0.3 ** age.clamp(max=8), -2)
            lately = weighted_mean(seen, real * 0.3 ** age.clamp(max=8), -2)
            known = real.amax(-2, keepdim=True)

            profiles = torch.cat([robust, trust, rates, latest, scatter, lately, known], dim=-2)
            ahead = profiles[..., torch.arange(horizon, device=values.device) % period].unbind(-2)
            fitted = torch.lerp(fold(fitted, period), robust, trust).flatten(-2)[..., -length:]
            value = value + ahead[1] * (ahead[0] - value)
            if not index:
                expected, rate = rates.expand_as(seen).flatten(-2)[..., -length:], rate + ahead[6] * (ahead[2] - rate)
            guesses += [ahead[0] * ahead[1], ahead[3] * ahead[1]]
            evidence += [ahead[1], ahead[2], *ahead[4:]]
            if self.general:
                evidence += [*_changes(history, period), (lead / period).log() / 3]
                evidence += [(0.02 + weighted_mean((values - fitted).abs(), mask)).log() / 2]
                evidence += [count.mean(-1).log1p() / 2, (ahead[4] + 0.02).log() / 2]

        readings_since = mask.sum(-1, keepdim=True) - mask.cumsum(-1)
        steps_since = torch.arange(length - 1, -1, -1, device=values.device)
        surprise = values - fitted
        recents = [mask * (-readings_since / memory).clamp(min=-30).exp() for memory in _MEMORIES]
        for memory, recent in zip(_MEMORIES, recents, strict=True):
            guesses.append(weighted_mean(surprise, recent))
            evidence.append(weighted_mean(surprise.abs(), recent))
            evidence.append(weighted_mean(mask - expected, present * (-steps_since / memory).clamp(min=-30).exp()))
        guesses += [weighted_mean(values, mask * (readings_since == 0)), value]
        silence = (present * (readings_since == 0)).sum(-1, keepdim=True)
        logit = (0.005 + 0.99 * rate).logit()
        evidence += [(1 + silence).log() / 3, lead.log() / 3, 1 / lead, logit / 3]
        evidence.append((history.deviation + 0.01).log() / 3)

        if self.general:
            guesses += [weighted_mean(values, recent) for recent in recents]
            guesses += [_trend(history, steps_since, memory, lead) for memory in (6, 400)]
            evidence += [each for lag in _LAGS for each in _changes(history, lag)]
            evidence += [(0.02 + each.abs()).log() / 2 for each in guesses[2 * len(periods) :][: len(_MEMORIES)]]
            evidence += [mask.sum(-1, keepdim=True).log1p() / 3, weighted_mean(values**3, mask).tanh()]
            evidence += [weighted_mean(mask, present)]

        shape = values.shape[0], values.shape[1], horizon
        features = torch.stack([each.expand(shape) for each in guesses + evidence], dim=2).transpose(2, 3)
        dates = calendar[:, None].expand(*shape, -1)
        hidden = F.silu(self.embed(features if self.general else torch.cat([features, dates], dim=-1)) + self.channel)
        for layer in self.hidden:
            hidden = hidden + F.silu(layer(hidden))
        gates, shifts, relative, absolute = self.out(hidden).split([len(guesses), 2, 2, 2], dim=-1)
        value = value + (gates * features[..., : len(guesses)]).sum(-1) + shifts[..., 0]
        spreads = F.softplus(torch.cat([2 * relative, 2 * absolute - 5], dim=-1))
        return Prior(value, logit + 4 * shifts[..., 1], spreads)


def _changes(history: History, lag: Any) -> list[Float[Tensor, "batch channel 1"]]:
    """How much values, and the mask, differ from those that many steps before; 1 where nothing tells."""
    changes = []
    for line, known in ((history.values, history.mask), (history.mask, history.present.expand_as(history.mask))):
        earlier, was_known = (F.pad(each, (lag, 0))[..., : each.shape[-1]] for each in (line, known))
        pairs = known * was_known
        mean = (((line - earlier).abs() * pairs).sum(-1, keepdim=True) + 0.1) / (pairs.sum(-1, keepdim=True) + 0.1)
        changes.append((mean + 0.01).log() / 2)
    return changes


def _trend(history: History, age: Tensor, memory: float, lead: Tensor) -> Float[Tensor, "batch channel horizon"]:
    """The rise of the least-squares line through recent readings, levelling off beyond their own span."""
    weights = history.mask * (-age / memory).clamp(min=-30).exp()
    time = weighted_mean(age, weights) - age
    variance = weighted_mean(time.square(), weights) + 0.01
    reach = 6 * variance.sqrt()
    return weighted_mean(time * history.values, weights) / variance * reach * (lead / reach).tanh()
