"""Which cells each masked pass hides. The folds are fixed, so an answer is repeatable and needs no seed."""

from functools import lru_cache

import numpy as np

from gapcast.series.arrays import Bools, Ints

FOLDS = 10


def hidden_cells(mask: Bools, passes: int) -> Bools:
    """Window × (1 + passes) × step × channel. Ten passes hide each observed cell once; pass 0 hides none."""
    if not passes:
        return np.zeros((len(mask), 1, *mask.shape[1:]), bool)
    cells = mask.reshape(len(mask), -1)
    hidden = np.zeros((len(mask), 1 + passes, cells.shape[1]), bool)
    for first in range(0, passes, FOLDS):
        order, inverse = _shuffle(cells.shape[1], first)
        fold = (cells.take(order, axis=1).cumsum(axis=1, dtype=np.int32) % FOLDS).astype(np.int8)
        numbers = (np.arange(1, 1 + min(FOLDS, passes - first), dtype=np.int8) % FOLDS)[:, None]
        hidden[:, 1 + first : 1 + first + FOLDS] = cells[:, None] & (fold.take(inverse, axis=1)[:, None] == numbers)
    return hidden.reshape(len(mask), 1 + passes, *mask.shape[1:])


@lru_cache(maxsize=256)
def _shuffle(cells: int, seed: int) -> tuple[Ints, Ints]:
    # The legacy generator's stream is frozen, so no NumPy release changes an answer.
    order = np.random.RandomState(seed).permutation(cells)
    return order, np.argsort(order)
