"""The playground's trial: readings are hidden from the model, and its fills are set against them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel

from gapcast.inference.answers import SeriesAnswer
from gapcast.series.angles import nearest_turn
from gapcast.series.arrays import Bools
from gapcast.series.series import Series
from gapcast.series.stamps import Stamps, parse_stamp


class Stretch(BaseModel):
    """Both ends are stamps and not steps, so that it stays in place on another model's grid."""

    channel: str
    start: str | int
    end: str | int


def cells_in(stretches: Sequence[Stretch], series: Series, channels: list[str]) -> Bools:
    """A stretch of another channel, or on another kind of time axis, holds none."""
    steps, cells = np.arange(len(series)), np.zeros(series.values.shape, bool)
    stamps = series.timeline.stamps(steps) if series.timeline else Stamps(steps, dated=False)
    for stretch in stretches:
        start, end = parse_stamp(stretch.start, "hide"), parse_stamp(stretch.end, "hide")
        if stretch.channel in channels and start.dated == end.dated == stamps.dated:
            cells[:, channels.index(stretch.channel)] |= (start.ticks <= stamps.ticks) & (stamps.ticks <= end.ticks)
    return cells & series.mask


def score_hidden(whole: Series, hidden: Bools, answer: SeriesAnswer) -> list[dict[str, Any]]:
    """For each channel, its hidden steps and, if they were filled, how well."""
    scores: list[dict[str, Any]] = [{"steps": np.flatnonzero(each)} for each in hidden.T]
    if not (filled := answer.filled):
        return scores
    for channel, score in enumerate(scores):
        arrays = (whole.values, filled.values, filled.lower, filled.upper)
        truth, value, lower, upper = (each[score["steps"], channel] for each in arrays)
        if answer.traits and answer.traits.kinds[channel] == "angle":
            truth, lower, upper = (nearest_turn(each, value) for each in (truth, lower, upper))
        if len(errors := np.abs(value - truth)[~np.isnan(value)]):
            score |= {"inside": int(np.sum((lower <= truth) & (truth <= upper))), "error": float(errors.mean())}
    return scores
