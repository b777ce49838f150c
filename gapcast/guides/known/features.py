"""The terms that known inputs may act through: straight, bent, late, together, and by the time of day."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from gapcast.guides.future.lines import running_sums
from gapcast.series.arrays import Floats
from gapcast.series.gaps import interpolate

_MOST_TERMS = 240
_READINGS_A_TERM = 4
_KNOTS = {False: (0.15, 0.5, 0.85), True: (0.05, 0.25, 0.5, 0.75, 0.95)}  # by whether the history is long
_LONG_HISTORY = 1000
_MEMORIES = (0.25, 1.5)  # days over which an input such as the temperature lingers
_RAREST_FLAG = 0.15  # a rarer flag's effect is thought no larger than that of one with this deviation
_HARMONICS = 4


class Terms(NamedTuple):
    values: Floats
    """Term × step."""
    doubts: Floats
    """For each term, how much less it is expected to matter than an input itself."""


class _Term(NamedTuple):
    rank: int
    """Terms of a later rank are dropped first, where there are few readings or many inputs."""
    doubt: float
    line: Floats
    factor: Floats | float = 1.0


def fill_unknown(inputs: Floats) -> Floats:
    """Step × column. A measurement is interpolated, and a flag that is unknown has its usual value."""
    if not (is_unknown := np.isnan(inputs)).any():
        return inputs
    filled = np.nan_to_num(interpolate(inputs))
    for column, given, unknown in zip(filled.T, inputs.T, is_unknown.T, strict=True):
        if not unknown.all() and is_flag(given[~unknown]):
            column[unknown] = np.quantile(given[~unknown], 0.5, method="lower")
    return filled


def is_flag(line: Floats) -> bool:
    return bool(((line == line.min()) | (line == line.max())).all())


def build_terms(inputs: Floats, details: Floats, length: int, day: int, readings: int) -> Terms:
    """Both are step × column, and go on past the `length` of the history. `day` is 1 unless steps are shorter."""
    candidates = list(_candidates(inputs, details, length, day))
    by_rank = np.bincount([each.rank for each in candidates], minlength=1).cumsum()
    ranks = max(int(np.count_nonzero(by_rank <= min(_MOST_TERMS, readings / _READINGS_A_TERM))), 1)
    kept = sorted((each for each in candidates if each.rank < ranks), key=lambda each: each.rank)[:_MOST_TERMS]
    values = np.empty((len(kept), len(inputs)), np.float32)
    for row, term in zip(values, kept, strict=True):
        np.multiply(term.line, term.factor, out=row)
    return Terms(values, np.array([each.doubt for each in kept]))


def _candidates(inputs: Floats, details: Floats, length: int, day: int) -> Iterator[_Term]:
    angles = np.arange(1, min(_HARMONICS, day // 3) + 1)[:, None] * (np.arange(day) * (2 * np.pi / day))
    one_day = np.stack([np.sin(angles), np.cos(angles)], axis=1).reshape(-1, day).astype(np.float32)
    waves = one_day.take(np.arange(len(inputs)) % day, axis=1)

    lines = list(_standardised(inputs, length))
    for line, flag in lines:
        yield _Term(0, 1, line)
        if day == 1:
            yield _Term(1, 20, np.append(line[0], line[:-1]))
        yield from (_Term(2, 3, line, wave) for wave in waves[: None if flag else 4])
        if not flag:
            yield from _bends(line, length, waves[:2], rank=1)
            for memory in _MEMORIES if day > 1 else ():
                lingering = _trailing_mean(line, max(round(memory * day), 2))
                yield _Term(2, 3, lingering)
                yield from _bends(lingering, length, waves[: 2 * (memory < 1)], rank=4)
    yield from (_Term(3, 20, first, second) for (first, _), (second, _) in combinations(lines[:12], 2))
    yield from (_Term(1, 8, line) for line, _ in _standardised(details, length))


def _standardised(inputs: Floats, length: int) -> Iterator[tuple[Floats, bool]]:
    """Those that varied, each with whether it is a flag. Ahead, none goes far beyond what the history has seen."""
    for line in np.ascontiguousarray(inputs.T):
        past = line[:length]
        if (span := (high := past.max()) - (low := past.min())) > 0:
            flag = is_flag(past)
            size = max(past.std(), flag * _RAREST_FLAG * span)
            yield ((line.clip(low - 2 * span, high + 2 * span) - past.mean()) / size).astype(np.float32), flag


def _bends(line: Floats, length: int, waves: Floats, rank: int) -> Iterator[_Term]:
    """Hinges that open toward either end."""
    shares, ordered = _KNOTS[length >= _LONG_HISTORY], np.sort(line[:length])
    for share in shares:
        knot = ordered[int(share * length)]
        hinge = np.maximum(line - knot if share >= 0.5 else knot - line, 0)
        yield _Term(rank, 5, hinge)
        yield from (_Term(rank + 2, 10, hinge, wave) for wave in waves)


def _trailing_mean(line: Floats, steps: int) -> Floats:
    sums = running_sums(np.append(np.full(steps, line[0]), line))
    mean: Floats = (sums[steps + 1 :] - sums[1:-steps]) / steps
    return mean
