"""A line's power spectrum, as a sum of simple ones: noise of each memory and smoothness, and seasons that drift."""

from functools import lru_cache
from itertools import pairwise

import numpy as np

from gapcast.series.arrays import Floats

_MEMORIES = {1: 2.0 * 3 ** np.arange(7), 2: 2.0 ** np.arange(7), 3: 2.0 ** np.arange(3)}  # steps, by smoothness
_HARMONICS = (1, 2, 3, 4, 5, 6, 8, 10, 13, 25)  # those from one entry to the next share a weight
_DRIFTS = (1.5, 8, 60)  # cycles over which a season changes its shape
_LONG_HARMONICS = (1, 3, 7, 14, 21, 35, 63, 119)
_LONG_DRIFT = 15
_ROUNDS = 6
_FLOOR = 1e-10
_BY_CHANCE = 3.0  # five neighbouring frequencies seldom have this many times the power that is expected of them


def fit_spectrum(lines: Floats, size: int, periods: tuple[int, ...]) -> Floats:
    """Line × frequency, for transforms of `size` steps, from lines without gaps. By Whittle's likelihood."""
    length = lines.shape[1]
    from_the_ends = np.minimum(np.arange(1, length + 1), np.arange(length, 0, -1), dtype=np.float32)
    taper = np.minimum(from_the_ends / min(100, length / 8), 1)
    waves = np.fft.rfft(lines * taper, size, norm="ortho")  # with no norm, NumPy goes through float64
    power = (waves.real**2 + waves.imag**2) * (size / np.vecdot(taper, taper))
    power += _FLOOR * (1 + power.max(axis=1, keepdims=True))

    atoms, squares = _atoms(size, periods)
    # Each starts about as high as fits under the periodogram, which its peaks decide.
    weights = (np.square(1 / _smooth(power)) @ squares.T) ** -0.5
    for _ in range(_ROUNDS):
        inverse = 1 / (weights @ atoms)
        weights *= ((power * inverse * inverse) @ atoms.T) / (inverse @ atoms.T)
    spectrum: Floats = weights @ atoms
    # A cycle that is none of the periods', such as a tide's.
    spectrum *= np.maximum(_smooth(power / spectrum) - _BY_CHANCE + 1, 1)
    return spectrum


def _smooth(power: Floats) -> Floats:
    padded = np.concatenate([power[:, 2:0:-1], power, power[:, -2:-4:-1]], axis=1)
    smooth: Floats = (padded[:, :-4] + padded[:, 1:-3] + power + padded[:, 3:-1] + padded[:, 4:]) / 5
    return smooth


@lru_cache(maxsize=12)
def _atoms(size: int, periods: tuple[int, ...]) -> tuple[Floats, Floats]:
    """Atom × frequency, each with a peak of 1, and their squares."""
    chord = 2 * np.sin(np.pi * np.arange(size // 2 + 1) / size)
    atoms: list[Floats] = [np.ones((1, len(chord)))]
    atoms += [(1 + np.outer(memories, chord) ** 2) ** -smoothness for smoothness, memories in _MEMORIES.items()]
    for period, harmonics, drifts in zip(
        periods, (_HARMONICS, _LONG_HARMONICS), (_DRIFTS, [_LONG_DRIFT]), strict=False
    ):
        atoms += [_season_atoms(size, period, harmonics, drift) for drift in drifts]
    stacked = np.concatenate(atoms)
    scaled = np.maximum(stacked / stacked.max(axis=1, keepdims=True), 1e-12).astype(np.float32)
    return scaled, scaled * scaled


def _season_atoms(size: int, period: int, harmonics: tuple[int, ...], drift: float) -> Floats:
    """The periodograms to expect of waves whose correlation fades over `drift` cycles."""
    orders, lags = np.arange(period // 2 + 1), np.arange(size)
    groups = [(first <= orders) & (orders < stop) for first, stop in pairwise(harmonics) if first <= orders[-1]]
    cycle = np.fft.irfft(np.array(groups) / np.maximum(orders, 1), period)
    covariance = cycle.take(lags % period, axis=1) * (np.exp(-lags / (drift * period)) * (1 - lags / size))
    atoms: Floats = 2 * np.fft.rfft(covariance).real - covariance[:, :1]
    return atoms
