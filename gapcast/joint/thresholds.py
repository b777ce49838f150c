"""The chance that each cell is beyond a threshold, and that any is. Arrays are series × step × channel."""

from collections.abc import Mapping

import numpy as np

from gapcast.joint.dependence import Chains
from gapcast.joint.draws import Walk, generator
from gapcast.joint.marginals import Marginals
from gapcast.joint.normal import share_below
from gapcast.series.arrays import Bools, Floats
from gapcast.series.statistics import are_whole

_SIGNS = {"below": 1, "above": -1}
_DRAWS, _FEWEST_DRAWS, _DRAWN_CELLS = 1000, 64, 4_000_000
_OUT_OF_REACH = -4.3  # a score with a chance under one in 100,000


class Crossings:
    """Takes the cells a stretch at a time, in order."""

    def __init__(self, thresholds: Mapping[str, Floats], readings: Floats, horizon: int, seed: int) -> None:
        """`thresholds` has one for each channel under `below` or `above`, with NaN for none."""
        count, _, channels = readings.shape
        is_whole = are_whole(readings)
        self._limits = {side: _SIGNS[side] * each for side, each in thresholds.items()}
        # A count is under 1 when it is 0, which on a continuous scale is all that is under a half.
        self._between = {side: np.where(is_whole, np.ceil(each) - 0.5, each) for side, each in self._limits.items()}

        unknown = [horizon * channels or int(np.isnan(each).sum()) for each in readings]
        draws = [int(np.clip(_DRAWN_CELLS // max(each, 1), _FEWEST_DRAWS, _DRAWS)) for each in unknown]
        self._walks = [Walk(generator(seed, own), each, channels) for own, each in zip(readings, draws, strict=True)]
        self._crossed = {side: [np.zeros((channels, each), bool) for each in draws] for side in thresholds}
        self._likeliest = {side: np.zeros((count, channels)) for side in thresholds}
        self._summed = {side: np.zeros((count, channels)) for side in thresholds}

    def by_step(self, marginals: Marginals, chains: Chains, is_open: Bools) -> dict[str, Floats]:
        """`is_open` marks the cells that were filled or forecast."""
        chances, scores = {}, {}
        for side, limit in self._limits.items():
            own = marginals if _SIGNS[side] > 0 else marginals.negated()
            found = own.score_under(np.where(is_open, self._between[side], limit))
            chances[side] = share_below(found).round(4)
            scores[side] = np.where(is_open & ~np.isnan(found), found, -np.inf)
            open_chances = share_below(scores[side]).round(4)
            self._likeliest[side] = np.maximum(self._likeliest[side], open_chances.max(axis=1))
            self._summed[side] += open_chances.sum(axis=1) + 0 * limit
        is_undecided = [(each > _OUT_OF_REACH) & (self._likeliest[side][:, None] < 1) for side, each in scores.items()]
        for member, (walk, undecided) in enumerate(zip(self._walks, np.any(is_undecided, axis=(0, 3)), strict=True)):
            for steps, drawn in walk.scores(Chains(*(each[:, member] for each in chains)), np.flatnonzero(undecided)):
                for side, each in scores.items():
                    self._crossed[side][member] |= (_SIGNS[side] * drawn < each[member, steps, :, None]).any(axis=0)
        return chances

    def at_any_step(self) -> dict[str, Floats]:
        """Series × channel. The share of draws that crossed, within what the steps' own chances allow."""
        shares = {side: np.array([each.mean(axis=1) for each in crossed]) for side, crossed in self._crossed.items()}
        return {
            f"{side}_any": each.clip(self._likeliest[side], self._summed[side]).round(4)
            for side, each in shares.items()
        }
