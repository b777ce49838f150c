"""Each guide's guess at every gap of a series, from its readings alone. Arrays are series × channel × step."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gapcast.guides.kriging import Ties, circle_size, fit_ties, krige, kriging_error
from gapcast.guides.profiles import fit_profile
from gapcast.guides.spectrum import fit_spectrum
from gapcast.series.arrays import Bools, Floats, Ints
from gapcast.series.gaps import line_between, nearest_readings

GUESSES = ("line", "profile", "anchored", "kriged", "joint")
"""The straight line; the seasonal profile; that, tied to the gap's edges by a line; that, with what it leaves
kriged; and the readings of all channels kriged together."""

_FEWEST_CYCLES = 1.8
_FADE = 48  # steps into a gap over which a first guess lets go of the readings at its edges
_DEEPEST = 20 * _FADE
_CYCLES_ON_THE_CIRCLE = 6  # a period that fits the series so often is worth rounding the circle up to
_SHORT_SPAN = 5  # steps between the readings on either side of a short gap


class Guesses(NamedTuple):
    values: Floats
    """One for each of `GUESSES`, first. All but the profile are the reading where there is one."""
    error: Floats
    """What a model of the series expects of `kriged`. Its shape across a gap is better than its size."""
    donors_read: Floats
    """The share of what other channels could tell of each cell that they were read to tell."""
    before: Ints
    after: Ints
    """The steps to the nearest other reading; more than the length where there is none."""


def guess(values: Floats, periods: Ints, usual: Ints) -> Guesses:
    """From scaled values with NaN in the gaps, series × channel × 2 periods, and the two that most channels have."""
    length, mask = values.shape[2], ~np.isnan(values)
    known, steps = np.where(mask, values, np.float32(0)), np.arange(length, dtype=np.int32)
    first, last = (each[..., 0] for each in nearest_readings(mask[..., None]))
    before, after = np.maximum(steps - first, 1), np.maximum(last - steps, 1)

    def line_of(lines: Floats) -> Floats:
        flat = line_between(lines.reshape(-1, length, 1), first.reshape(-1, length), last.reshape(-1, length))
        return flat.reshape(lines.shape)

    seasons = list(_alike(periods, length))
    profile, spread = np.empty((2, *values.shape), np.float32)
    for own, lines in seasons:
        profile[lines], spread[lines] = fit_profile(known[lines], mask[lines], list(own))
    line, rest = line_of(known), (known - profile) * mask
    rest_line = line_of(rest)

    short_periods = usual[(_CYCLES_ON_THE_CIRCLE * usual <= length) & (usual[0] > 1)].tolist()
    circle = _Circle(mask, circle_size(length, max([1, *short_periods])), seasons)
    depth = np.minimum(before, after).clip(max=_DEEPEST)
    faded = circle.lay(rest_line / spread * np.exp((1 - depth) / np.float32(_FADE), dtype=np.float32))
    spectra = circle.spectra(faded)
    kriged = profile + spread * krige(faded, circle.gaps, spectra)[..., :length]
    error = spread * kriging_error(spectra, before, after)

    # A profile is rough, and in a smooth line's short gaps that would pass for noise.
    is_smooth = _roughness(known, mask) < _roughness(rest, mask)
    joint, ties = _krige_together(circle, np.where(is_smooth & (before + after <= _SHORT_SPAN), line, kriged))
    stacked = np.array([line, profile, profile + rest_line, kriged, joint])
    return Guesses(stacked, error, _donors_read(ties, mask), before, after)


class _Circle(NamedTuple):
    mask: Bools
    size: int
    seasons: list[tuple[tuple[int, ...], Bools]]

    @property
    def gaps(self) -> Bools:
        return ~self.lay(self.mask).astype(bool)

    def lay(self, lines: Floats | Bools) -> Floats:
        laid = np.zeros((*lines.shape[:2], self.size), np.float32)
        laid[..., : lines.shape[2]] = lines
        return laid

    def spectra(self, laid: Floats) -> Floats:
        spectra = np.empty((*laid.shape[:2], self.size // 2 + 1), np.float32)
        for periods, lines in self.seasons:
            spectra[lines] = fit_spectrum(laid[lines, : self.mask.shape[2]], self.size, periods)
        return spectra


def _krige_together(circle: _Circle, guessed: Floats) -> tuple[Floats, Ties | None]:
    """About each line's trend. Guesses in the gaps hide how alike channels are, so that is fitted twice."""
    _, channels, length = guessed.shape
    slope = np.linspace(-1, 1, length, dtype=np.float32)
    trend = guessed.mean(axis=2, keepdims=True) + np.vecdot(guessed, slope)[..., None] / (slope @ slope) * slope
    laid, gaps, ties = circle.lay(guessed - trend), circle.gaps, None
    laid[..., length:] = np.linspace(laid[..., length - 1], laid[..., 0], circle.size - length, axis=2)
    for _ in range(min(channels, 2)):
        spectra = circle.spectra(laid)
        ties = fit_ties(laid, spectra) if channels > 1 else None
        laid = krige(laid, gaps, spectra, ties)
    return laid[..., :length] + trend, ties


def _donors_read(ties: Ties | None, mask: Bools) -> Floats:
    if ties is None:
        return np.zeros(mask.shape, np.float32)
    strength = np.square(ties.precisions, dtype=np.float32).mean(axis=0) * (1 - np.eye(mask.shape[1], dtype=np.float32))
    share: Floats = strength / (strength.sum(axis=2, keepdims=True) + 1e-9) @ mask.astype(np.float32)
    return share


def _roughness(lines: Floats, mask: Bools) -> Floats:
    bends = np.abs(np.diff(lines, 2)) * (mask[..., 2:] & mask[..., 1:-1] & mask[..., :-2])
    total: Floats = bends.sum(axis=2, keepdims=True)
    return total


def _alike(periods: Ints, length: int) -> Iterator[tuple[tuple[int, ...], Bools]]:
    """Each set of periods that repeat within the series, and the lines that have it."""
    for first, second in sorted(set(map(tuple, periods.reshape(-1, 2).tolist()))):
        distinct = dict.fromkeys((first, second)) if first > 1 else ()
        own = tuple(each for each in distinct if each > 1 and each * _FEWEST_CYCLES <= length)
        yield own, (periods == (first, second)).all(axis=2)
