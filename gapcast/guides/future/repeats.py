"""Guides that repeat earlier cycles: as they were, with their drift, or moved to the present level."""

from functools import cache

import numpy as np

from gapcast.guides.future.lines import LINEAR, LOGS, Lines, fold
from gapcast.guides.future.questions import Questions
from gapcast.guides.future.seasons import MOST_CYCLES
from gapcast.series.arrays import Bools, Floats

LINEAR_REPEATS = ("last", "typical", "median", "last with drift", "last moved", "typical moved")
LOG_REPEATS = LINEAR_REPEATS[3:]
_FADES = (1e-3, 0.72)  # from one cycle to the one before it: for the last reading of a phase, and for a typical one


def repeat_cycles(lines: Lines, questions: Questions, period: int, settling: int) -> tuple[Floats, Floats, Bools]:
    """Guide × line × question in each view, and where the origin has seen that phase at all.

    The present level is that of the last `settling` steps.
    """
    table = fold(lines.read, period)
    sums = _earlier_cycles()[..., : table.shape[2], : table.shape[2]] @ table
    sums = sums.reshape(2, 3, lines.count, -1)[..., -lines.length :]
    profiles, is_known = sums[:, :2] / (sums[:, 2:] + np.float32(1e-30)), sums[0, 2] > 0

    # What the last cycle and a typical one missed, in each view.
    surprises = np.zeros((5, *lines.mask.shape), np.float32)
    compared = np.multiply(lines.mask[:, period:], is_known[:, :-period], out=surprises[4, :, period:])
    missed = surprises[:4].reshape(profiles.shape)[..., period:]
    np.multiply(lines.views[..., period:] - profiles[..., :-period], compared, out=missed)
    means = questions.recent_means(surprises, (period, settling, max(settling // 6, 1)))
    drift, moved, settled = means[:2, 0], means[:2, 2], means[2:, 1]

    cycles_ahead = -(-questions.lead // period)
    source = questions.step - period * cycles_ahead
    last, typical = profiles.take(source, axis=-1, mode="clip")
    in_both = np.array([last + drift * cycles_ahead.astype(np.float32), last + moved, typical + settled])

    second, third = (np.where(source >= back, source - back, source) for back in (period, 2 * period))
    earlier = profiles[0, LINEAR].take([second, third], axis=-1, mode="clip")
    earlier = np.where(is_known.take([second, third], axis=-1, mode="clip"), earlier, last[LINEAR, :, None])
    median = np.minimum(np.maximum(last[LINEAR], earlier.min(axis=1)), earlier.max(axis=1))
    linear = np.concatenate([[last[LINEAR], typical[LINEAR], median], in_both[:, LINEAR]])
    return linear, in_both[:, LOGS], is_known.take(source, axis=-1, mode="clip") & (source >= 0)


@cache
def _earlier_cycles() -> Floats:
    """Fade × 1 × 1 × cycle × cycle: what each takes from itself and from those before it."""
    age = np.subtract.outer(*[np.arange(MOST_CYCLES + 1)] * 2)
    weights: Floats = np.maximum(np.array(_FADES)[:, None, None] ** np.maximum(age, 0), 1e-18) * (age >= 0)
    return weights[:, None, None].astype(np.float32)
