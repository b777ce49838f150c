"""Each period's sum and its interval, in closed form. Arrays are series × step × channel."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gapcast.intervals import normal_factor
from gapcast.joint.dependence import Chains
from gapcast.series.arrays import Bools, Floats, Ints
from gapcast.series.counters import was_reset

_MOST_SKEW = 2.5
_UNSEEN_RESET = 0.3  # of the rise in the step of a reset that no reading shows


class Summands(NamedTuple):
    """What is to be known of each cell. A reading has no deviation, and is all of its own bounds."""

    mean: Floats
    deviation: Floats
    skew: Floats
    """Its skewness times its deviation."""
    lower: Floats
    upper: Floats
    floor: Floats
    ceiling: Floats


class Summing:
    """Takes the cells a stretch at a time, in order. A counter's cells are its levels, and its total is their rise."""

    def __init__(self, firsts: Sequence[Ints], is_counter: Bools) -> None:
        """`firsts` has, for each series, the step that each of its periods begins on, and then the one after all."""
        self._firsts, self._is_counter = firsts, is_counter
        self._offsets = np.cumsum([0, *(len(each) - 1 for each in firsts)])
        self._sums = np.zeros((1 + len(Summands._fields), self._offsets[-1], len(is_counter)))
        """The variance, and then the sum of each of `Summands`."""
        self._shared: Floats | float = 0.0
        self._before: tuple[Floats, Floats] | None = None
        """The last step's mean, and its error's parts."""

    def add(self, cells: Summands, chains: Chains, steps: range) -> None:
        periods = self._offsets[:-1, None] - 1 + self._periods(np.arange(steps.start - 1, steps.stop + 1))
        is_boundary = (periods[:, 1:] != periods[:, :-1])[..., None]
        is_first, is_last = is_boundary[:, :-1], is_boundary[:, 1:]

        errors, links = np.nan_to_num(cells.deviation) * chains.weights, np.exp(chains.links)
        inherited, variance = 0 * errors[1:], np.zeros(cells.mean.shape)
        if self._is_counter.any():
            means, earlier = self._with_earlier(cells.mean, errors)
            opening = earlier * (is_first & self._is_counter)
            inherited, variance = -links * opening[1:], np.square(opening).sum(axis=0)
            errors = errors * (is_last | ~self._is_counter)
            cells, doubt = self._as_rises(cells, means, earlier.sum(axis=0) > 0)
            variance += doubt
        shared = self._running(errors[1:] + inherited, links * ~is_first)
        variance += np.square(errors[0]) + (errors[1:] * (2 * shared - errors[1:])).sum(axis=0)

        rows = periods[:, 1:-1].ravel()
        begins = np.flatnonzero(np.diff(rows, prepend=-1))
        every = np.array([variance, *cells]).reshape(len(self._sums), len(rows), -1)
        self._sums[:, rows[begins]] += np.add.reduceat(every, begins, axis=1)

    def totals(self, level: float) -> Iterator[Floats]:
        """For each series, the expected sums, the lower bounds and the upper bounds, as 3 × period × channel.

        The fewer independent errors a sum has, the more its bounds are the sums of its cells' own. The more it has,
        the more they are a gamma distribution's with its first three moments.
        """
        deviation, sums = np.sqrt(self._sums[0].clip(0)), Summands(*self._sums[1:])
        alike = np.where(self._is_counter, 0, np.minimum(deviation / (sums.deviation + 1e-200), 1))
        skewness = (alike * sums.skew / (sums.deviation + 1e-200)).clip(-_MOST_SKEW, _MOST_SKEW)
        scores = normal_factor(level) * np.array([-1, 1])[:, None, None]
        of_many = deviation * _gamma_quantile(scores, skewness)
        of_one = alike * (np.array([sums.lower, sums.upper]) - sums.mean)
        lower, upper = sums.mean + of_many + alike**2 * (of_one - of_many)
        is_exact = deviation == 0
        lower = np.where(is_exact, sums.mean, np.minimum(np.maximum(lower, sums.floor), sums.mean))
        upper = np.where(is_exact, sums.mean, np.maximum(np.minimum(upper, sums.ceiling), sums.mean))
        return iter(np.split(np.array([sums.mean, lower, upper]), self._offsets[1:-1], axis=1))

    def _periods(self, steps: Ints) -> Ints:
        return np.array([each.searchsorted(steps, "right") for each in self._firsts])

    def _running(self, errors: Floats, links: Floats) -> Floats:
        """At each step, what its part shares with all of the period's errors up to it: s = link · s + error."""
        errors[:, :, :1] += links[:, :, :1] * self._shared
        span = 1
        while span < errors.shape[2] and links[:, :, span:].any():  # a scan by doubling
            errors[:, :, span:] += links[:, :, span:] * errors[:, :, :-span]
            links[:, :, span:] *= links[:, :, :-span]
            span *= 2
        self._shared = errors[:, :, -1:]
        return errors

    def _with_earlier(self, means: Floats, errors: Floats) -> tuple[Floats, Floats]:
        """Both, of the step before each. A series' first step has not risen."""
        first = self._before or (means[:, :1], errors[:, :, :1])
        self._before = means[:, -1:], errors[:, :, -1:]
        means, errors = (
            np.concatenate([start, each[..., :-1, :]], axis=-2)
            for start, each in zip(first, (means, errors), strict=True)
        )
        return means, errors

    def _as_rises(self, cells: Summands, earlier: Floats, was_unread: Bools) -> tuple[Summands, Floats]:
        """And the variance that resets add."""
        is_reset = was_reset(earlier, cells.mean)
        rises = np.where(is_reset, cells.mean, cells.mean - earlier)
        is_unseen = self._is_counter & is_reset & (was_unread | (cells.deviation > 0))
        own = Summands(rises, cells.deviation, cells.skew, rises, rises, np.minimum(rises, 0), np.inf + rises)
        chosen = Summands._make(np.where(self._is_counter, *each) for each in zip(own, cells, strict=True))
        return chosen, np.where(is_unseen, np.square(_UNSEEN_RESET * rises), 0)


def _gamma_quantile(scores: Floats, skewness: Floats) -> Floats:
    """In deviations from the mean, by Wilson and Hilferty's cube, multiplied out so that 0 is no special case."""
    sixth = skewness / 6
    shifted = scores - sixth
    quantile: Floats = shifted * (1 + sixth * shifted + np.square(sixth * shifted) / 3)
    return quantile
