"""Gaps to put to an imputer, in the shapes that a file's own may have."""

import numpy as np

from gapcast.evaluation.hiding import hide_evenly, hide_mixed, hide_outages, spare_one
from gapcast.series.arrays import Bools
from gapcast.training.gap_batches import Question
from gapcast.training.split import Part

_CELLS = 100_000
_SHORTEST, _LONGEST = 1000, 3000  # steps; enough for the guides to see the seasons


def _hide_any(mask: Bools, rng: np.random.Generator) -> Bools:
    """Outages a third of the time, and else single cells or runs."""
    shape = rng.choice(3)
    if shape == 0:
        return spare_one(hide_outages(mask, rng), mask)
    if shape == 1:
        return spare_one(hide_mixed(mask[None], rng)[0], mask)
    return hide_evenly(mask, rng.uniform(0.05, 0.3), rng.choice([1, 1, 3, 12]), rng)


def ask_about(part: Part, rng: np.random.Generator) -> Question:
    """A stretch of the part, with what came before it as context."""
    lengths = np.array([len(each) for each in part.series])
    member = rng.choice(len(lengths), p=lengths / lengths.sum())
    series, own = (part.histories or part.series)[member], int(lengths[member])
    steps = int(np.clip(min(_CELLS // series.values.shape[1], 2 * own), _SHORTEST, _LONGEST))
    stop = len(series) - int(rng.integers(max(own - steps, 0) + 1))
    stretch = series.cut(max(stop - steps, 0), stop)
    first = max(len(stretch) - own, 0)
    hidden = np.zeros(stretch.values.shape, bool)
    hidden[first:] = _hide_any(stretch.mask[first:], rng)
    return Question(stretch, hidden, windows=32, first=first)
