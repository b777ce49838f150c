"""Stretches in which a sensor was shifted or rescaled: they begin with a jump, hold, and end with one or with the line.

Readings are set beside the seasonal profile of the other cycles, and indexed without the gaps.
"""

from typing import NamedTuple

import numpy as np

from gapcast.guides.profiles import fit_profile
from gapcast.series.arrays import Bools, Floats, Ints

_SPANS = (2, 6, 24)  # readings on either side of a jump
_JUMP = 3.5  # usual changes over the same span
_SEEDS = 24
_SHORTEST = 8
_LARGEST_SHARE = 0.6
_FLANK = 24
_SEAM = 12  # the readings that a jump of the right size counts for, in placing an end
_OFFSET = 3.5  # usual differences between a stretch that long and its flanks
_LEAST_OFFSET = 1.5  # usual changes from one pair of readings to the next
_ABRUPT = 0.5  # the least share of the offset that comes at once


class _Stretch(NamedTuple):
    start: int
    stop: int
    offset: Floats
    """The fault's fitted effect at every reading of the line."""


class _Line:
    def __init__(self, line: Floats, periods: list[int]) -> None:
        self._mask, self._periods = ~np.isnan(line), periods
        readings = line[self._mask]
        self._scaled = np.where(self._mask, (line - np.median(readings)) / np.ptp(readings), 0).astype(np.float32)
        self.readings = self._scaled[self._mask].astype(float)
        self.expected = self._profile(self._mask)
        self.steps_apart = np.diff(np.flatnonzero(self._mask), prepend=-1)

    def expected_without(self, start: int, stop: int) -> Floats:
        """A fault of several cycles draws the profile towards itself."""
        if not self._periods or stop - start < 4 * self._periods[0]:
            return self.expected
        shown = self._mask.copy()
        shown[np.flatnonzero(self._mask)[start:stop]] = False
        return self._profile(shown)

    def _profile(self, shown: Bools) -> Floats:
        profile = fit_profile((self._scaled * shown)[None], shown[None], self._periods)
        return np.asarray(profile.value[0, self._mask], float)


def shifted_readings(line: Floats, periods: list[int]) -> Bools:
    """For each step of one channel. On a log scale, a factor is a shift."""
    mask = ~np.isnan(line)
    found = np.zeros(len(line), bool)
    if np.count_nonzero(mask) >= 3 * _SPANS[-1] and np.mean(np.diff(line[mask]) != 0) > 0.1:  # else a setting
        found[mask] = _shifted(_Line(line, periods))
        if np.ptp(sizes := np.abs(line[mask])) > 0.2 * (typical := np.median(sizes)) > 0:
            found[mask] |= _shifted(_Line(np.arcsinh(5 * line / typical), periods))
    return found


def _shifted(line: _Line) -> Bools:
    is_shifted, stretches = np.zeros(len(line.readings), bool), 0
    for seed in _jumps(line.readings - line.expected):
        if is_shifted[max(seed - 2, 0) : seed + 2].any():
            continue
        if faults := [each for direction in (1, -1) if (each := _fault_from(line, seed, direction))]:
            start, stop, _ = min(faults, key=lambda each: each.stop - each.start)
            is_shifted[start:stop] = True
            stretches += 1
    is_habit = stretches > 5 + len(is_shifted) // 2000 or is_shifted.mean() > _LARGEST_SHARE
    return np.zeros_like(is_shifted) if is_habit else is_shifted


def _fault_from(line: _Line, seed: int, direction: int) -> _Stretch | None:
    expected = line.expected
    stretch = _grow(line.readings - expected, expected, seed, direction)
    if stretch and (expected := line.expected_without(stretch.start, stretch.stop)) is not line.expected:
        stretch = _grow(line.readings - expected, expected, seed, direction)
    return stretch if stretch and _is_fault(line.readings - expected, stretch, line.steps_apart) else None


def _jumps(rest: Floats) -> list[int]:
    """The readings at which the level changes most, largest first."""
    sizes = np.zeros(len(rest))
    for span in _SPANS:
        changes = np.abs(_changes(rest, span))
        sizes[span : len(rest) - span + 1] = np.maximum(sizes[span : len(rest) - span + 1], changes / _usual(changes))
    seeds: list[int] = []
    while len(seeds) < _SEEDS and sizes.max() > _JUMP:
        seeds.append(seed := int(sizes.argmax()))
        sizes[max(seed - _SPANS[1], 0) : seed + _SPANS[1]] = 0
    return seeds


def _grow(rest: Floats, expected: Floats, seed: int, direction: int) -> _Stretch | None:
    """From a jump onward or back, as far as one shift and one factor explain the readings better than none."""
    clean = rest[max(seed - _FLANK, 0) : seed] if direction > 0 else rest[seed : seed + _FLANK]
    rest = rest - np.median(clean)
    rises = np.diff(rest, prepend=rest[0])
    start, stop = sorted((seed, int(np.clip(seed + direction * _SHORTEST, 0, len(rest)))))
    for _ in range(3):
        inside, middle = slice(start, stop), expected[start:stop].mean()
        wave = expected[inside] - middle
        factor = wave @ rest[inside] / (wave @ wave + len(wave) * 0.05 * expected.var() + 1e-12)
        offset = np.median(rest[inside] - factor * wave) + factor * (expected - middle)
        gains = np.append(0, (np.abs(rest) - np.abs(rest - offset)).cumsum())
        anchor = int(np.clip(seed + direction * _SHORTEST // 2, 0, len(rest)))
        opens, closes = (_SEAM * np.append(np.abs(rises) - np.abs(rises - each), 0) for each in (offset, -offset))
        start, stop = int((gains - opens)[: anchor + 1].argmin()), anchor + int((gains + closes)[anchor:].argmax())
        if not _SHORTEST <= stop - start <= _LARGEST_SHARE * len(rest):
            return None
    return _Stretch(start, stop, offset)


def _is_fault(rest: Floats, stretch: _Stretch, steps_apart: Ints) -> bool:
    """Weather also takes a channel far from its profile, but gradually, and not to one distance."""
    start, stop, offset = stretch
    if start < _SHORTEST:
        return False
    size, mended = np.abs(offset[start:stop]).mean(), rest.copy()
    mended[start:stop] -= offset[start:stop]
    ends = np.array([each for each in (start, stop) if each <= len(rest) - 2])
    seams = np.abs(_changes(rest, 2))[ends - 2] / np.sqrt(np.maximum(steps_apart[ends] / np.median(steps_apart) - 1, 1))
    moves = np.abs(_changes(mended, 2))
    move = _usual(moves)
    is_abrupt = (moves[ends - 2] <= np.maximum((1 - _ABRUPT) * np.abs(offset[ends]), 2.5 * move)).all()
    inside, outside = mended[start:stop], np.delete(rest, np.s_[start:stop])
    holds = _scatter(inside) < max(0.45 * size, 1.3 * min(_scatter(outside), move))
    # Either the offset is beyond the channel's usual wandering, or the jumps are beyond nearly all of its others.
    wandering = _usual(np.abs(_changes(mended, min(stop - start, len(rest) // 16, 4 * _FLANK))))
    rare_move = np.quantile(moves, 0.995)
    stands_out = size > _OFFSET * wandering * (1 + (stop - start) / len(rest)) or (
        seams.min() > rare_move * (1.4 if len(ends) == 2 else 2) and size > wandering
    )
    is_habit = size > 4 * move and np.count_nonzero(np.abs(np.diff(mended)) > 0.7 * size) > 12 + len(rest) // 500
    is_large = size > max(_LEAST_OFFSET * move, 0.55 * rare_move)
    return bool(is_abrupt and holds and stands_out and is_large and not is_habit)


def _scatter(values: Floats) -> float:
    return float(np.abs(values - np.median(values)).mean())


def _changes(rest: Floats, span: int) -> Floats:
    """At each reading from `span` on, the mean of that many from it, less that of as many before it."""
    running = np.append(0, rest.cumsum())
    changes: Floats = (running[2 * span :] - 2 * running[span:-span] + running[: -2 * span]) / span
    return changes


def _usual(sizes: Floats) -> float:
    """A standard deviation that a few faults do not move, and that heavy tails do."""
    return float(np.quantile(sizes, 0.85)) / 1.44 + 1e-6
