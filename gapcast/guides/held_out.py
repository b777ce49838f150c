"""How far to trust each guide: its error at readings that were hidden behind shifted copies of the series' own gaps.

Arrays are series × channel × step.
"""

from typing import NamedTuple

import numpy as np

from gapcast.guides.guesses import GUESSES, Guesses
from gapcast.series.arrays import Bools, Floats, Ints

_SHIFTS = (0.382, 0.146, 0.764, 0.528, 0.910, 0.292)  # of the length: the golden ratio falls into step with no period
_GOLDEN = 0.6180339887
_WANTED, _MOST = 0.12, 0.3  # shares of a channel's readings
_SIZES = 10  # classes of gap length, which doubles from one to the next
_PRIOR = 0.3  # the cells' worth of belief that the model's own error is right

_LENGTH_CLASS, _HAS_DONORS = np.divmod(np.arange(2 * _SIZES), 2)
_KINSHIP = np.exp(
    -1.2 * np.abs(np.subtract.outer(_LENGTH_CLASS, _LENGTH_CLASS)) - 2.5 * np.not_equal.outer(_HAS_DONORS, _HAS_DONORS)
)
"""How much a cell of one class says about those of another."""


class Errors(NamedTuple):
    sizes: Floats
    """The mean absolute error to expect of each of `GUESSES`, first."""
    evidence: Floats
    """The number of independent cells that it was measured on."""


def shifted_gaps(mask: Bools) -> Bools:
    """The readings to hide. Channels that are lost together are hidden together."""
    length, readings = mask.shape[2], mask.sum(axis=2, keepdims=True)
    last_reading = np.maximum.accumulate(mask * np.arange(length), axis=2)
    lot = np.where(mask, np.inf, last_reading * _GOLDEN % 1).astype(np.float32)  # a gap is kept or left whole
    hidden = np.zeros_like(mask)
    for shift in _SHIFTS:
        wanted = _WANTED * readings - hidden.sum(axis=2, keepdims=True)
        if not np.any((wanted > 0.02 * readings) & (readings < length)):
            break
        lots = np.where(mask & ~hidden, np.roll(lot, round(shift * length), axis=2), np.inf)
        offered = np.isfinite(lots).sum(axis=2, keepdims=True)
        hidden |= (lots < wanted / np.maximum(offered, 1)) & (wanted > 0.02 * readings)
        lot += _GOLDEN
        lot -= lot >= 1
    within_limit: Bools = hidden & (hidden.cumsum(axis=2, dtype=np.int32) <= _MOST * readings)
    return within_limit


def held_out_errors(real: Guesses, trial: Guesses, truth: Floats, hidden: Bools) -> Errors:
    """The model's error at each cell, times what each guide made of it in the `trial`'s gaps of that sort."""
    count, channels, _ = truth.shape
    first_class = 2 * _SIZES * np.arange(count * channels).reshape(count, channels, 1)
    classes = (first_class + _class_of(trial))[hidden]
    weights = np.minimum((trial.before + trial.after)[hidden] - 1, 2**_SIZES) ** -0.5  # a gap's cells err together

    def by_class(figure: Floats) -> Floats:
        sums = np.bincount(classes, figure, 2 * _SIZES * count * channels).reshape(-1, 2 * _SIZES)
        return np.asarray(sums @ _KINSHIP, float).ravel()

    misses = np.abs(trial.values[:, hidden] - truth[hidden]) / (trial.error[hidden] + 1e-6)
    evidence = by_class(weights)
    ratios = (np.array([by_class(weights * each.clip(max=100)) for each in misses]) + _PRIOR) / (evidence + _PRIOR)
    table = np.vstack([ratios, evidence]).astype(np.float32).take(first_class + _class_of(real), axis=1)
    return Errors(table[: len(GUESSES)] * real.error, table[-1])


def _class_of(guesses: Guesses) -> Ints:
    _, doublings = np.frexp((guesses.before + guesses.after - 2).astype(np.float32))
    classes: Ints = 2 * np.minimum(doublings, _SIZES - 1) + (guesses.donors_read > 0.5)
    return classes
