"""Kriging: the likeliest values of the gaps, given every reading, for a Gaussian process with a known spectrum.

The series is laid on a circle, with a gap that keeps its ends apart. The precision matrix is then a product in the
frequency domain, and conjugate gradients solve for all gaps at once in a few Fourier transforms.
Arrays are series × channel × step.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gapcast.series.arrays import Bools, Floats, Ints

_ROUNDS = 10
_BANDS = (1 / 200, 1 / 40, 1 / 12, 1 / 5)  # cycles a step; channels may agree on slow changes and not on fast ones
_FEWEST_FREQUENCIES = 12  # in a band
_RIDGE = 0.02
_TEMPER = 1000.0  # the preconditioner's largest gain

Operator = Callable[[Floats], Floats]


class Ties(NamedTuple):
    """How channels move together once each is whitened."""

    bands: list[slice]
    precisions: Floats
    """Band × series × channel × channel: the inverse of their correlation."""


def circle_size(length: int, period: int) -> int:
    """Whole periods, so that a season meets itself, and a number of them that is quick to transform."""
    cycles = (length + min(length // 4, 400)) / period
    power: int = 2 ** max(int(np.log2(cycles)) - 3, 0)
    return period * power * next(each for each in (1, 2, 3, 4, 5, 6, 8, 9, 10, 12, 15, 16) if each * power >= cycles)


def fit_ties(filled: Floats, spectra: Floats) -> Ties:
    """From lines on the circle whose gaps hold a guess."""
    size, channels = filled.shape[2], filled.shape[1]
    waves = np.fft.rfft(filled.astype(float), norm="ortho") / np.sqrt(spectra)
    white = waves.view(float)  # each frequency's two parts side by side
    edges = [0, *(2 * round(each * size) for each in _BANDS if each * size >= _FEWEST_FREQUENCIES), white.shape[2]]
    bands = [slice(*each) for each in pairwise(edges)]
    products = np.array([white[..., band] @ white[..., band].swapaxes(1, 2) for band in bands])
    # A constant channel whitens to rounding errors, which must not pass for a signal.
    norms = np.sqrt(np.einsum("...ii->...i", products) + 1e-3 * np.diff(edges)[:, None, None])
    correlations = products / norms[..., None] / norms[..., None, :]
    ridges = _RIDGE + 2 * channels / np.diff(edges).reshape(-1, 1, 1, 1)
    return Ties(bands, np.linalg.inv(correlations + ridges * np.eye(channels)))


def krige(guess: Floats, gaps: Bools, spectra: Floats, ties: Ties | None = None) -> Floats:
    """Improves the `guess` in the `gaps`, each channel alone or else all together. Both are on the circle."""
    # In single precision, conjugate gradients magnify rounding until it shows in the answer.
    size, inverse, is_gap = guess.shape[2], 1 / spectra.astype(float), gaps.astype(float)
    whitening = np.sqrt(inverse)
    gain = 1 / (inverse + inverse.mean(axis=2, keepdims=True) / _TEMPER)
    if ties:
        gain /= np.einsum("...ii->...i", ties.precisions).mean(axis=0)[..., None]

    def precision(lines: Floats) -> Floats:
        waves = np.fft.rfft(lines)
        if ties:
            white = (waves * whitening).view(float)
            parts = [each @ white[..., band] for band, each in zip(*ties, strict=True)]
            waves = np.concatenate(parts, axis=2).view(complex)
        found: Floats = np.fft.irfft(waves * (whitening if ties else inverse), size) * is_gap
        return found

    def precondition(lines: Floats) -> Floats:
        found: Floats = np.fft.irfft(np.fft.rfft(lines) * gain, size) * is_gap
        return found

    solved = _conjugate_gradients(guess.astype(float), precision, precondition, together=ties is not None)
    return solved.astype(np.float32)


def _conjugate_gradients(guess: Floats, precision: Operator, precondition: Operator, *, together: bool) -> Floats:
    """Changes the `guess` in place."""

    def dot(first: Floats, second: Floats) -> Floats:
        each: Floats = np.vecdot(first, second)[..., None]
        return each.sum(axis=1, keepdims=True) if together else each

    residual = -precision(guess)
    direction: Floats = np.zeros_like(guess)
    before: Floats = np.ones(1)
    for _ in range(_ROUNDS):
        steepest = precondition(residual)
        left = dot(residual, steepest) + 1e-20
        direction, before = steepest + left / before * direction, left
        change = precision(direction)
        step = left / (np.abs(dot(direction, change)) + 1e-12)
        guess += step * direction
        residual -= step * change
    return guess


def kriging_error(spectra: Floats, before: Ints, after: Ints) -> Floats:
    """The standard error of kriging from just the two readings that are those many steps away."""
    covariance = np.fft.irfft(spectra.astype(float))[..., : spectra.shape[2] - 1]
    variance = covariance[..., :1]
    correlation = np.minimum.accumulate((covariance / variance).clip(0, 1 - 1e-9), axis=2)
    left, right, across = (
        np.take_along_axis(correlation, np.minimum(lag, correlation.shape[2] - 1), axis=2)
        for lag in (before, after, before + after)
    )
    explained = (left**2 + right**2 - 2 * left * right * across) / (1 - across**2)
    error: Floats = np.sqrt(variance * np.maximum(1 - explained, (1 - np.maximum(left, right)) / 4), dtype=np.float32)
    return error
