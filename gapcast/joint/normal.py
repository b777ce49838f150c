"""The standard normal distribution, on arrays. A cell's *score* is its value on this distribution's scale."""

from functools import cache
from statistics import NormalDist

import numpy as np

from gapcast.series.arrays import Floats

FARTHEST = 6.0


def share_below(scores: Floats) -> Floats:
    shares: Floats = np.interp(scores, *_table())
    return shares


def score_at(shares: Floats) -> Floats:
    scores: Floats = np.interp(shares, *_table()[::-1])
    return scores


@cache
def _table() -> tuple[Floats, Floats]:
    scores = np.linspace(-FARTHEST, FARTHEST, 1201)
    return scores, np.array(list(map(NormalDist().cdf, scores)))
