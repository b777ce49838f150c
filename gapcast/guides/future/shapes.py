"""The shape of each season, as the other cycles show it, shrunk by how well they foretell each other."""

from functools import cache
from typing import NamedTuple

import numpy as np

from gapcast.guides.future.lines import LINEAR, Lines, running_sums
from gapcast.guides.future.seasons import MOST_CYCLES, Cycles, Seasons, lay_out
from gapcast.series.arrays import Floats

_MEMORY = 9.0  # cycles
_OUTLYING = 3.0  # mean absolute misfits, at which a reading counts half
_PEAK = 2.5  # mean absolute sizes of the rough part
_SMOOTH_PERIOD, _FEW_CYCLES = 20, 12  # a shape is worth smoothing if it is so long, and seen so seldom
_YEARS = (52, 260, 364)
_PRIOR_TRUST = np.array([0.6, 0.3, 0.6, 0.85], np.float32)[:, None, None, None]
_PRIOR_CYCLES = 0.1
_TINY = np.float32(1e-12)


class Shape(NamedTuple):
    """View × line × step, to the horizon's end."""

    shrunk: Floats
    whole: Floats
    scatter: Floats
    """Line × step ahead: how far that phase's readings lie from the shape, over how far all do."""
    trust: Floats
    """Part × line × 1: the share that is kept of the shape's smooth part, its rough part and its peaks."""


def fit_shapes(lines: Lines, seasons: Seasons, horizon: int) -> dict[int, Shape]:
    """By period. Each is fitted to what the shorter ones leave."""
    shapes, rest = {}, lines.views
    for period in sorted(filter(None, seasons.periods)):
        cycles = lay_out(seasons, period, lines.length, horizon)
        seen = _table(lines.mask, cycles)
        level = _level(lines, rest - _rough_shape(lines, rest, seen, cycles) if lines.has_gaps else rest, period)
        table = _table(rest - level, cycles) * seen
        shapes[period] = shape = _fit_shape(table, seen, cycles, lines.length, is_a_year=period in _YEARS)
        rest = (rest - shape.shrunk[..., : lines.length]) * lines.mask
    return shapes


def _table(values: Floats, cycles: Cycles) -> Floats:
    padded = np.concatenate([values, np.zeros((*values.shape[:-1], 1), np.float32)], axis=-1)
    return padded.take(cycles.steps, axis=-1)


def _rough_shape(lines: Lines, values: Floats, seen: Floats, cycles: Cycles) -> Floats:
    """Without it, the level of a day that lost its night would be too high."""
    counts = seen.sum(axis=-2)
    means = _table(values, cycles).sum(axis=-2) / np.maximum(counts, 1)
    is_seen = np.minimum(counts, 1)
    means -= np.vecdot(means, is_seen)[..., None] / np.maximum(is_seen.sum(axis=-1, keepdims=True), 1)
    rough: Floats = means.take(cycles.phase[: lines.length], axis=-1) * lines.mask
    return rough


def _level(lines: Lines, values: Floats, period: int) -> Floats:
    """The mean over the cycle around each step, carried on to both ends by its slope."""
    sums, counts = running_sums(values), lines.readings_before
    counts = counts[:, period:] - counts[:, :-period]
    means = (sums[..., period:] - sums[..., :-period]) / np.maximum(counts, 1)
    reach = min(period, means.shape[-1] - 1)
    pairs = [[0, -1 - reach], [reach, -1]]
    ends, is_known = means.take(pairs, axis=-1), counts.take(pairs, axis=-1).all(axis=1)
    slopes = (ends[..., 1, :] - ends[..., 0, :]) * (is_known / np.float32(period))
    before = np.arange(-(period // 2), 0, dtype=np.float32)
    after = np.arange(1, period - period // 2, dtype=np.float32)
    parts = [means[..., :1] + slopes[..., :1] * before, means, means[..., -1:] + slopes[..., 1:] * after]
    return np.concatenate(parts, axis=-1)


def _fit_shape(table: Floats, seen: Floats, cycles: Cycles, length: int, is_a_year: bool) -> Shape:
    """`table` is view × line × cycle × phase. Profiles have a further cycle, the next."""
    count, phases = cycles.steps.shape
    others = _other_cycles()[: count + 1, :count]
    support = others @ seen + _TINY
    misfit = np.abs(table - (others @ table / support)[..., :count, :]) * seen
    readings = _total(seen) + _TINY
    usual = _total(misfit) / readings + 1e-6
    weights = seen / (1 + np.square(misfit / (_OUTLYING * usual)))
    whole = others @ (table * weights) / (others @ weights + _TINY)

    parts = _split(whole, (support > 1e-6).astype(np.float32), is_a_year)
    earlier = parts[..., :count, :] * (seen * _recency()[-count:])
    agreement, power = _dot(earlier, table), _dot(earlier, parts[..., :count, :])
    prior = _PRIOR_CYCLES * np.square(parts[..., count:, :]).sum(axis=-1) + _TINY
    trust = np.minimum(np.maximum(agreement + prior * _PRIOR_TRUST[: len(parts)], 0) / (power + prior), 1)
    shrunk = (trust[..., None] * parts).sum(axis=0)

    cells = cycles.cycle * phases + cycles.phase
    scatter = (others[-1] @ misfit[LINEAR] + usual[LINEAR, :, 0]) / ((support[:, -1] + 1) * usual[LINEAR, :, 0])
    shrunk, whole = (each.reshape(*each.shape[:2], -1).take(cells, axis=-1) for each in (shrunk, whole))
    return Shape(shrunk, whole, scatter.take(cycles.phase[length:], axis=-1), trust[:3, LINEAR])


def _split(profiles: Floats, is_known: Floats, is_a_year: bool) -> Floats:
    """Into a smooth part, a rough part and peaks, which noise fakes with different ease; and a year's broad sweep."""
    parts = np.zeros((3 + is_a_year, *profiles.shape), np.float32)
    smooth, rough, peaks = parts[:3]

    def take_peaks() -> None:
        np.multiply(profiles - smooth, is_known, out=peaks)
        size = _dot(np.abs(peaks[..., -1:, :]), is_known[:, -1:]) / is_known[:, -1].sum(axis=-1, keepdims=True)
        np.minimum(np.maximum(peaks, -_PEAK * size[..., None], out=rough), _PEAK * size[..., None], out=rough)
        np.subtract(peaks, rough, out=peaks)

    count, phases = profiles.shape[-2:]
    if phases >= _SMOOTH_PERIOD and count <= _FEW_CYCLES:
        reach = 1 + phases // 90
        known = _around(is_known, reach) + 1e-3
        smooth[:] = _around(profiles, reach) / known
        take_peaks()
        smooth[:] = _around(profiles - peaks, reach) / known  # or a holiday would lower the days around it
    take_peaks()
    if is_a_year:
        reach, is_near_known = phases // 16, smooth != 0
        parts[3] = _around(smooth * is_known, reach) / (_around(is_known, reach) + 1e-3) * is_near_known
        smooth -= parts[3]
    return parts


def _around(profiles: Floats, reach: int) -> Floats:
    """The sum over the phases within reach, of which the last is next to the first."""
    phases = profiles.shape[-1]
    wrapped = np.concatenate([profiles[..., -reach:], profiles, profiles[..., :reach]], axis=-1)
    if reach <= 2:
        return sum((wrapped[..., shift : shift + phases] for shift in range(1, 2 * reach + 1)), wrapped[..., :phases])
    sums = running_sums(wrapped)
    return sums[..., 2 * reach + 1 :] - sums[..., :phases]


def _total(table: Floats) -> Floats:
    total: Floats = table.sum(axis=(-2, -1), keepdims=True)
    return total


def _dot(first: Floats, second: Floats) -> Floats:
    """Over cycles and phases, keeping one axis."""
    flat = (each.reshape(*each.shape[:-2], -1) for each in (first, second))
    product: Floats = np.vecdot(*flat)[..., None]
    return product


@cache
def _other_cycles() -> Floats:
    """What each cycle takes from each of the others. Later ones count for little, as a forecast has none."""
    age = np.subtract.outer(*[np.arange(MOST_CYCLES + 3)] * 2)
    weights: Floats = np.exp(-np.minimum(np.abs(age) / _MEMORY, 10)) * np.select([age > 0, age < 0], [1, 0.3])
    return weights.astype(np.float32)


@cache
def _recency() -> Floats:
    return (1 / (1 + np.arange(MOST_CYCLES + 3)[::-1, None] / (2 * _MEMORY))).astype(np.float32)
