"""What the seasonal prior is told of a history: profiles of its values and of its mask, and how it has gone lately."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn import functional as F

from gapcast.models.layers import fold, weighted_mean

_MEMORIES = (0.7, 4.0, 32.0)  # readings over which "recently" fades
_TREND_MEMORIES = (6.0, 400.0)  # steps
_LAGS = (1, 4, 16)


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


class Season(NamedTuple):
    """One period's profile at each step ahead, as batch × channel × horizon. Later cycles count for more."""

    typical: Tensor
    """A robust mean of the readings at that phase."""
    trust: Tensor
    """From 0 to 1, by how many readings it rests on."""
    rate: Tensor
    """How often a reading arrived."""
    latest: Tensor
    scatter: Tensor
    latest_rate: Tensor
    known: Tensor
    """Whether the history reaches that phase at all."""


class Features(NamedTuple):
    """What the prior's head is told of each step ahead, by name. The weights follow the order of the names."""

    guesses: dict[str, Tensor]
    """Candidates for the value, which the head gates and adds to the seasonal one."""
    evidence: dict[str, Tensor]
    value: Tensor
    logit: Tensor


def describe(history: History, horizon: int, periods: Sequence[Any], general: bool) -> Features:
    lead = torch.arange(1, horizon + 1, device=history.values.device).to(history.values.dtype)
    features, fitted, expected = _seasonal_features(history, lead, periods, general)
    _add_recent_features(features, history, lead, fitted, expected)
    if general:
        _add_general_features(features, history, lead)
    return features


def _seasonal_features(
    history: History, lead: Tensor, periods: Sequence[Any], general: bool
) -> tuple[Features, Tensor, Tensor]:
    """Each period's profile refines the shorter one's, as far as it has readings to do so.

    Also gives what the profiles expect at each step of the history: of the values, and of the mask.
    """
    values, mask, present = history.values, history.mask, history.present.expand_as(history.mask)
    length = values.shape[-1]
    fitted, expected = torch.zeros_like(values), weighted_mean(mask, present).expand_as(mask)
    value, rate = fitted[..., :1], expected[..., :1]
    guesses, evidence = {}, {}
    for index, period in enumerate(periods):
        profile, count = _profile(history, period, prior_readings=1 if index else 0.01)
        phases = torch.arange(lead.shape[0], device=lead.device) % period
        ahead = Season(*torch.cat(profile, dim=-2)[..., phases].unbind(-2))
        fitted = torch.lerp(fold(fitted, period), profile.typical, profile.trust).flatten(-2)[..., -length:]
        value = value + ahead.trust * (ahead.typical - value)
        if not index:
            expected = profile.rate.expand_as(fold(mask, period)).flatten(-2)[..., -length:]
            rate = rate + ahead.known * (ahead.rate - rate)

        name = f"season {index}"
        guesses[f"{name} typical"] = ahead.typical * ahead.trust
        guesses[f"{name} latest"] = ahead.latest * ahead.trust
        for field in ("trust", "rate", "scatter", "latest_rate", "known"):
            evidence[f"{name} {field}"] = getattr(ahead, field)
        if general:
            evidence[f"{name} value change"], evidence[f"{name} mask change"] = _changes(history, period)
            evidence[f"{name} cycles ahead"] = (lead / period).log() / 3
            evidence[f"{name} misfit"] = (0.02 + weighted_mean((values - fitted).abs(), mask)).log() / 2
            evidence[f"{name} readings"] = count.mean(-1).log1p() / 2
            evidence[f"{name} log scatter"] = (ahead.scatter + 0.02).log() / 2
    return Features(guesses, evidence, value, (0.005 + 0.99 * rate).logit()), fitted, expected


def _profile(history: History, period: Any, prior_readings: float) -> tuple[Season, Tensor]:
    """For each phase, as batch × channel × 1 × phase, and the number of readings at each."""
    lines = history.values, history.mask, history.present.expand_as(history.mask)
    cycles, seen, real = (fold(line, period) for line in lines)
    age = torch.arange(cycles.shape[-2] - 1, -1, -1, device=cycles.device)[:, None]
    weights, freshness = seen / (1 + age / 8), 0.3 ** age.clamp(max=8)
    mean = weighted_mean(cycles, weights, -2)
    typical = weighted_mean(cycles, weights / ((cycles - mean).abs() + 0.1), -2)
    count = seen.sum(-2, keepdim=True)
    season = Season(
        typical=typical,
        trust=count / (count + prior_readings),
        rate=weighted_mean(seen, real / (1 + age / 8), -2),
        latest=weighted_mean(cycles, seen * freshness, -2),
        scatter=weighted_mean((cycles - typical).abs(), seen, -2),
        latest_rate=weighted_mean(seen, real * freshness, -2),
        known=real.amax(-2, keepdim=True),
    )
    return season, count


def _add_recent_features(features: Features, history: History, lead: Tensor, fitted: Tensor, expected: Tensor) -> None:
    """How the last readings, and their arrival, depart from the seasons."""
    guesses, evidence = features.guesses, features.evidence
    values, mask, present = history.values, history.mask, history.present.expand_as(history.mask)
    readings_since, surprise = _readings_since(mask), values - fitted
    for memory in _MEMORIES:
        recent = mask * _fading(readings_since, memory)
        guesses[f"surprise {memory}"] = weighted_mean(surprise, recent)
        evidence[f"size of surprise {memory}"] = weighted_mean(surprise.abs(), recent)
        evidence[f"arrivals {memory}"] = weighted_mean(mask - expected, present * _fading(_age(mask), memory))
    guesses["last reading"] = weighted_mean(values, mask * (readings_since == 0))
    guesses["seasonal"] = features.value
    evidence["silence"] = (1 + (present * (readings_since == 0)).sum(-1, keepdim=True)).log() / 3
    evidence["lead"] = lead.log() / 3
    evidence["nearness"] = 1 / lead
    evidence["seasonal logit"] = features.logit / 3
    evidence["deviation"] = (history.deviation + 0.01).log() / 3


def _add_general_features(features: Features, history: History, lead: Tensor) -> None:
    """What a trained model remembers of its channels: their trends, roughness, skew and gaps."""
    guesses, evidence = features.guesses, features.evidence
    values, mask = history.values, history.mask
    for memory in _MEMORIES:
        guesses[f"level {memory}"] = weighted_mean(values, mask * _fading(_readings_since(mask), memory))
    for memory in _TREND_MEMORIES:
        guesses[f"trend {memory}"] = _trend(history, _age(mask), memory, lead)
    for lag in _LAGS:
        evidence[f"value change {lag}"], evidence[f"mask change {lag}"] = _changes(history, lag)
    for memory in _MEMORIES:
        evidence[f"log surprise {memory}"] = (0.02 + guesses[f"surprise {memory}"].abs()).log() / 2
    evidence["readings"] = mask.sum(-1, keepdim=True).log1p() / 3
    evidence["skew"] = weighted_mean(values**3, mask).tanh()
    evidence["share read"] = weighted_mean(mask, history.present.expand_as(mask))


def _readings_since(mask: Tensor) -> Tensor:
    return mask.sum(-1, keepdim=True) - mask.cumsum(-1)


def _age(line: Tensor) -> Tensor:
    return torch.arange(line.shape[-1] - 1, -1, -1, device=line.device)


def _fading(age: Tensor, memory: float) -> Tensor:
    return (-age / memory).clamp(min=-30).exp()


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
    weights = history.mask * _fading(age, memory)
    time = weighted_mean(age, weights) - age
    variance = weighted_mean(time.square(), weights) + 0.01
    reach = 6 * variance.sqrt()
    return weighted_mean(time * history.values, weights) / variance * reach * (lead / reach).tanh()
