"""How far readings move over each lag, apart from their season and their trend. Arrays are line × step."""

from typing import NamedTuple

import numpy as np

from gapcast.series.arrays import Bools, Floats, Ints

_LAGS = np.array([1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024])
_FEWEST_CYCLES = 4
_LARGEST_MOVE = 3  # usual ones, in a correlation


class Variogram(NamedTuple):
    lags: Ints
    sizes: Floats
    """Line × lag: the square of the mean absolute move, which a spike changes less than it does the variance."""
    unit: Floats
    """Line × 1: the square root of `sizes` times this is about a standard deviation in the user's units."""
    pairs: Floats
    """Line × lag: how many moves that rests on."""
    moves: Floats
    """Line × lag × step, in the unit of that mean, and 0 where there is none."""


def measure_moves(lines: Floats, periods: Ints, longest: int, is_counter: Bools, is_angle: Bools) -> Variogram:
    """`periods` is line × 2. No lag is much over `longest`."""
    count, length = lines.shape
    lags = _LAGS[: max(_LAGS.searchsorted(min(2 * longest, length / 3), "right"), 1)]
    lines = lines - np.fmin.reduce(lines, axis=1, keepdims=True)
    size = np.fmax(np.fmax.reduce(lines, axis=1, keepdims=True), 1e-100)
    lines /= size
    moves = np.full((count, len(lags), length), np.nan, np.float32)
    for place, lag in enumerate(lags):
        np.subtract(lines[:, lag:], lines[:, :-lag], out=moves[:, place, lag:], casting="same_kind")
    if is_counter.any():  # where it falls, it was reset
        moves[is_counter] = np.where(moves[is_counter] < 0, np.nan, moves[is_counter])
    if is_angle.any():
        turn = 360 / np.maximum(size[is_angle, None], 1)
        moves[is_angle] = (moves[is_angle] + turn / 2) % turn - turn / 2

    seen_often = np.where((periods > 0) & (_FEWEST_CYCLES * periods <= length), periods, 1).max(axis=1)
    pairs = np.empty(moves.shape[:2])
    for period in set(seen_often.tolist()):
        own = seen_often == period
        moves[own], pairs[own] = _from_the_usual(moves[own], period)
    usual = np.abs(moves).sum(axis=-1) / np.maximum(pairs, 1)
    return Variogram(
        lags, np.square(usual), size * np.sqrt(np.pi / 2), pairs, moves / (usual[..., None] + 1e-30).astype(np.float32)
    )


def correlate_channels(moves: Floats) -> Floats:
    """From … × channel × step, the matrix that turns independent scores into ones as correlated as those moves."""
    is_known, moves = (moves != 0).astype(np.float32), moves.clip(-_LARGEST_MOVE, _LARGEST_MOVE)
    shared, power = is_known @ is_known.mT, np.square(moves) @ is_known.mT
    correlation = moves @ moves.mT / (np.sqrt(power * power.mT) + 1e-9) * (shared / (shared + 5))
    np.einsum("...ii->...i", correlation)[:] = 1
    # Each pair was measured on its own steps, so together they may be no correlation matrix.
    sizes, directions = np.linalg.eigh(correlation)
    root = (directions * np.sqrt(sizes.clip(0))[..., None, :]) @ directions.mT
    mixing: Floats = root / np.linalg.norm(root, axis=-1, keepdims=True)
    return mixing


def _from_the_usual(moves: Floats, period: int) -> tuple[Floats, Floats]:
    """Each move less the mean of those at its phase, enlarged by what that mean took from it; and their number."""
    *lines, length = moves.shape
    table = np.full((*lines, length + -length % period), np.nan, np.float32)
    table[..., :length] = moves
    table = table.reshape(*lines, -1, period)
    is_known = ~np.isnan(table)
    table[~is_known] = 0
    counts = is_known.sum(axis=-2, keepdims=True, dtype=np.float32)
    table -= table.sum(axis=-2, keepdims=True) / np.maximum(counts, 1)
    table *= is_known * np.sqrt(counts / np.maximum(counts - 1, 1))
    return table.reshape(*lines, -1)[..., :length], (counts * (counts > 1)).sum(axis=(-2, -1))
