"""Weighs UASA's own imputation against the guides that were fitted on the series, and corrects the result.

It takes each channel alone, and only what it is told in units of the expected error, so one set of weights serves any
imputer. It runs on the clean pass alone.
"""

from typing import NamedTuple

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn

from gapcast.guides.guesses import GUESSES
from gapcast.guides.outages import FACTS
from gapcast.models.layers import MASKED
from gapcast.models.uasa import Context, FeedForward, Hidden, Imputer, Mask, Present, UasaConfig, Values
from gapcast.series.scaling import CLIP

Lines = Float[Tensor, "line 1 step"]

_SIZES = UasaConfig(1, 1, width=32, mixing=80, layers=3)
_SHARPNESS = 4.0  # before any learning, a guess weighs as its error to minus this power
_ERROR_PER_SCALE = 0.65  # UASA's scale is the 80% quantile of its error, and a guide's is the mean
_SCALE_PER_WIDTH = 0.375  # from a 90% interval to that quantile
_MEASURED = 1 + len(GUESSES)  # UASA's own guess and the guides'
_LANDMARKS = 3  # the median and the extremes, at which readings often rest
_LOCAL_FEATURES = 9


class GuidedImputation(NamedTuple):
    value: Values
    scale: Values
    skew: Values
    """From -1 to 1: the share by which the interval reaches further up than down."""
    uncertainty: Values
    distilled: Values
    surprise: Values


class Weighed(NamedTuple):
    value: Values
    below: Values
    above: Values
    """The distances to the 5% and 95% quantiles."""
    unit: Values
    """The error to expect of the guesses, weighed by their errors alone."""


class Weigher(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        guesses = _MEASURED + _LANDMARKS
        features = guesses + _MEASURED + len(FACTS) + _LOCAL_FEATURES
        self.embed = nn.Conv2d(features, _SIZES.width, 1)
        self.layers = nn.ModuleList(FeedForward(_SIZES) for _ in range(_SIZES.layers))
        self.out = nn.Parameter(torch.zeros(guesses + _MEASURED + 3, _SIZES.width))

    def forward(
        self, values: Values, mask: Mask, present: Present, own: Values, own_scale: Values, guides: Context
    ) -> Weighed:
        count, steps, channels = values.shape

        def as_lines(cells: Tensor) -> Tensor:
            return cells.transpose(1, 2).reshape(-1, 1, steps)

        seen, readings = as_lines(mask), as_lines(values.clamp(-CLIP, CLIP))
        sees_any = as_lines(mask.to(values.dtype).amax((1, 2), keepdim=True).expand_as(mask))
        told = guides.permute(0, 2, 3, 1).flatten(0, 1)
        guesses, errors, facts = torch.split(told, [len(GUESSES), len(GUESSES), len(FACTS)], dim=1)
        is_guided, ends = facts[:, :1], facts[:, -2:]

        # With neither a reading nor a guide, UASA's own guess is all that there is.
        usable = torch.cat([torch.maximum(sees_any, 1 - is_guided), is_guided.expand_as(errors)], dim=1)
        guesses = torch.cat([as_lines(own), guesses], dim=1)
        log_errors = (torch.cat([_ERROR_PER_SCALE * as_lines(own_scale), errors], dim=1) + 1e-5).log()
        prior = MASKED * (1 - usable) - _SHARPNESS * log_errors
        weights = prior.softmax(1)
        log_unit = (weights * log_errors).sum(1, keepdim=True)
        unit = log_unit.exp()
        start = torch.where(seen, readings, (weights * guesses).sum(1, keepdim=True))

        offsets = torch.cat([(guesses - start) * usable, -start, (ends - start) * is_guided], dim=1)
        relative = _squash(offsets / unit)
        local = _local_features(start, seen, log_unit, sees_any)
        features = torch.cat([relative, (log_errors - log_unit) * usable, facts, *local], dim=1)
        tokens = self.embed(features[:, :, None]).transpose(1, 2)
        real = as_lines(present[..., None].expand_as(mask))[:, None].to(values.dtype)
        for layer in self.layers:
            tokens = layer(tokens, real, real)

        logits, gates, shift, log_sizes = (self.out @ tokens[:, 0]).split([offsets.shape[1], _MEASURED, 1, 2], dim=1)
        landmarks = torch.cat([torch.zeros_like(unit), MASKED * (1 - is_guided).expand_as(ends)], dim=1) - 6
        chosen = (4 * logits + torch.cat([prior + _SHARPNESS * log_unit, landmarks], dim=1)).softmax(1)
        correction = shift + (gates * relative[:, :_MEASURED]).sum(1, keepdim=True)
        # A landmark that is chosen outright is the answer exactly, as 0 is for the sun at night.
        freedom = chosen[:, :_MEASURED].sum(1, keepdim=True)
        value = start + (chosen * offsets).sum(1, keepdim=True) + freedom * unit * correction
        sizes = 2 * unit * log_sizes.clamp(-7, 7).exp()
        answer = torch.cat([value, sizes, unit], dim=1).reshape(count, channels, 4, steps)
        return Weighed(*answer.permute(2, 0, 3, 1).unbind())


class GuidedImputer(nn.Module):
    def __init__(self, config: UasaConfig) -> None:
        super().__init__()
        self.imputer, self.weigher = Imputer(config), Weigher()

    def forward(
        self,
        values: Values,
        mask: Mask,
        present: Present,
        hidden: Hidden,
        guides: Context,
        context: Context | None = None,
    ) -> GuidedImputation:
        own = self.imputer(values, mask, present, hidden, context)
        value, below, above, _ = self.weigher(values, mask, present, own.value, own.scale, guides)
        scale, skew = _SCALE_PER_WIDTH * (below + above), (above - below) / (above + below)
        # The passes move UASA's own guess, which counts for little where the guides err less.
        share = (scale / own.scale).clamp(max=1)
        return GuidedImputation(value, scale, skew, share * own.uncertainty, share * own.distilled, own.surprise)


def _local_features(start: Lines, seen: Bool[Tensor, "line 1 step"], log_unit: Lines, sees_any: Lines) -> list[Lines]:
    """`_LOCAL_FEATURES` of them: how the first answer, with the readings in place, moves around each step."""
    rise = torch.cat([start[..., :1], start, start[..., -1:]], dim=-1)
    rise = (rise[..., 1:] - rise[..., :-1]) / 2
    into, out_of = rise[..., :-1] * (-log_unit).exp(), rise[..., 1:] * (-log_unit).exp()
    is_read = seen.to(start.dtype)
    is_held = is_read * (into == 0)
    moves = [_squash(each) for each in (into, out_of, into - out_of)]
    return [*moves, start, log_unit / 3, is_read, is_held, is_read.mean(-1, keepdim=True).expand_as(start), sees_any]


def _squash(relative: Tensor) -> Tensor:
    squashed: Tensor = relative * (4 + relative * relative).rsqrt().sqrt() * (1 + relative.abs() / 16).rsqrt()
    return squashed
