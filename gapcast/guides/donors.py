"""What a series itself can tell a network about its gaps.

A channel's *donors* are the channels that move with it, and its own other cycles. A *guide* is the robust
regression of the channel on them. Only its shape inside a gap counts, so donors and guides are held as changes from
step to step, in which a difference of level between two cycles cancels.
"""

from collections.abc import Iterator

import numpy as np

from gapcast.series.arrays import Bools, Floats, Ints
from gapcast.series.gaps import line_between, neighbouring_readings

GUIDES = 3
"""One fitted across long gaps, one across single cells, and the plain seasonal profile."""
CONTEXT = GUIDES + 4
"""The guides' changes; the first two's skill; the share of donor channels that were read; the roughness."""

_PROFILE, _SKILLS, _DONORS_READ, _ROUGHNESS = GUIDES - 1, GUIDES, CONTEXT - 2, CONTEXT - 1  # places in the context

_PEERS = 10
_SEASONAL_PEERS = 3
_CYCLES = (1, 4, 32)  # on either side, in each seasonal donor
_RUN = 13
_FEWEST_READINGS = 8
_CELLS_AT_ONCE = 20_000


def fit_donors(values: Floats, periods: Ints) -> Floats:
    """Series × step × channel × `CONTEXT`, from scaled values and each channel's two periods."""
    count, length, width = values.shape
    lines = np.ascontiguousarray(values.swapaxes(1, 2)).reshape(-1, length)
    context = _fit_lines(lines, periods.reshape(-1, 2), width)
    return context.reshape(CONTEXT, count, width, length).transpose(1, 3, 2, 0)


def _fit_lines(lines: Floats, periods: Ints, width: int) -> Floats:
    """`CONTEXT` × line × step. A line is one channel of one series, and each `width` of them are a series."""
    mask, steps = ~np.isnan(lines), np.arange(lines.shape[1])
    known = np.where(mask, lines, np.float32(0))
    previous, following = (each.T for each in neighbouring_readings(mask.T))
    after = np.where(mask, steps, following)
    context = np.zeros((CONTEXT, *known.shape), np.float32)
    line = line_between(known[..., None], previous, following)[..., 0]
    off_the_line = (np.abs(known - line) * mask).sum(1)
    context[_ROUGHNESS] = ((off_the_line + 1e-4) / np.maximum(mask.sum(1), 1) + 1e-5)[:, None]

    repeats = (periods >= 2) & (periods <= len(steps) / 2)
    season_counts = repeats.sum(axis=1)
    able = (mask.sum(1) >= _FEWEST_READINGS) & ((season_counts > 0) | (width > 1))
    if not repeats.any() and not able.any():
        return context
    levels = np.where(mask, known, line)
    changes = np.diff(levels, axis=1, prepend=levels[:, :1])
    # A change inside a gap is known only on average, and one beyond the ends not at all.
    trust = ((previous >= 0) & (after < len(steps))) / np.square(after - previous, dtype=np.float32)
    profiles = _profiles(changes, trust, np.where(repeats, periods, 0))
    if repeats.any():
        context[_PROFILE] = profiles[..., len(_CYCLES) - 1]

    peers, run_starts = _peers(changes, width), steps // _RUN * _RUN
    across_runs = previous[:, run_starts], following[:, np.minimum(run_starts + _RUN - 1, steps[-1])]
    across_cells = previous, following
    for seasons, some in _alike(season_counts, able, 1 + _CELLS_AT_ONCE // len(steps)):
        donors = [changes[peers[some]].transpose(0, 2, 1), profiles[some, :, : seasons * len(_CYCLES)]]
        if seasons:
            donors.append(context[_PROFILE][peers[some, :_SEASONAL_PEERS]].transpose(0, 2, 1))
        table = np.concatenate([changes[some, :, None], *donors], axis=2)
        paths = table.cumsum(axis=1)
        for guide, (first, last) in enumerate([across_runs, across_cells]):
            usable = mask[some] & (first[some] >= 0) & (last[some] < len(steps))
            weights, skill = _regress(paths - line_between(paths, first[some], last[some]), usable)
            context[guide, some] = (table[..., 1:] @ weights[..., None])[..., 0]
            context[_SKILLS + guide, some] = skill[:, None]
        peer_weights = np.abs(weights[:, None, : peers.shape[1]])  # those across single cells
        read_weight = (peer_weights @ mask[peers[some]])[:, 0]
        context[_DONORS_READ, some] = read_weight / (np.abs(weights).sum(1, keepdims=True) + 1e-6)
    return context


def _alike(season_counts: Ints, able: Bools, at_once: int) -> Iterator[tuple[int, Ints]]:
    """Lines that have as many seasons as each other, and so as many donors."""
    for seasons in np.unique(season_counts[able]).tolist():
        alike = np.flatnonzero(able & (season_counts == seasons))
        for start in range(0, len(alike), at_once):
            yield seasons, alike[start : start + at_once]


def _profiles(changes: Floats, trust: Floats, periods: Ints) -> Floats:
    """Line × step × donor: each line's other cycles, for each of its periods that is not 0."""
    profiles = np.zeros((*changes.shape, np.count_nonzero(periods, axis=1).max() * len(_CYCLES)), np.float32)
    for pair in np.unique(periods, axis=0):
        alike = np.flatnonzero((periods == pair).all(axis=1))
        for season, period in enumerate(pair[pair > 0].tolist()):
            columns = slice(season * len(_CYCLES), (season + 1) * len(_CYCLES))
            profiles[alike, :, columns] = _other_cycles(changes[alike], trust[alike], period)
    return profiles


def _other_cycles(changes: Floats, trust: Floats, period: int) -> Floats:
    """Channel × step × reach: the mean change at the same phase of the cycles around, without the step's own."""
    channels, length = changes.shape
    own = np.zeros((2, channels, length + -length % period), np.float32)
    own[0, :, :length], own[1, :, :length] = changes * trust, trust
    own = own.reshape(2, channels, -1, period)
    running = np.concatenate([np.zeros_like(own[:, :, :1]), own.cumsum(axis=2)], axis=2)
    cycles, means = np.arange(own.shape[2]), []
    for reach in _CYCLES:
        start, stop = (cycles - reach).clip(0), np.minimum(cycles + reach + 1, len(cycles))
        total, weight = running[:, :, stop] - running[:, :, start] - own
        means.append((total / (weight + 0.05)).reshape(channels, -1)[:, :length])
    return np.stack(means, axis=2)


def _peers(changes: Floats, width: int) -> Ints:
    """For each channel, the others of its series whose changes agree most with its own, best first."""
    channels, length = changes.shape
    tamed = (np.sign(changes) * np.sqrt(np.abs(changes))).reshape(-1, width, length)
    tamed /= np.linalg.norm(tamed, axis=2, keepdims=True) + 1e-9
    agreement = np.abs(tamed @ tamed.swapaxes(1, 2)) - 2 * np.eye(width, dtype=np.float32)
    best = np.argsort(-agreement.reshape(channels, width), axis=1, kind="stable")
    wanted = min(_PEERS, width - 1, 1 + length // 8)
    first_of_series = np.arange(channels) // width * width
    return best[:, :wanted] + first_of_series[:, None]


def _regress(table: Floats, usable: Bools) -> tuple[Floats, Floats]:
    """Ridge weights for the first column on the rest, near the least absolute error, and their skill.

    Each half of the rows is fitted apart and scored on the other. Skill is the log of the error that is left, so
    that 0 means none, and weights without skill are dropped.
    """
    channels, length, count = table.shape
    run = min(2 * _RUN, max(length // 4, 1))
    padded = np.zeros((channels, length + -length % (2 * run), count), np.float32)
    np.multiply(table, usable[..., None], out=padded[:, :length])
    halves = padded.reshape(channels, -1, 2, run, count).transpose(2, 0, 1, 3, 4).reshape(2, channels, -1, count)
    target, donors = halves[..., :1], halves[..., 1:]
    readings = np.maximum(usable.sum(1), 1)
    typical = (np.abs(target).sum((0, 2, 3)) / readings + 1e-9).astype(np.float32)[:, None, None]
    ridge = (1e-4 + 2 * count / readings)[:, None, None] * np.eye(count - 1)
    error = target
    for floor in (1.0, 0.3):
        moments = ((halves / np.maximum(np.abs(error) / typical, floor)).transpose(0, 1, 3, 2) @ halves).astype(float)
        gram = moments[..., 1:, 1:]
        steadied = gram + ridge * (0.1 * gram + 1e-12 + 1e-3 * moments[..., :1, :1])
        weights = np.linalg.solve(steadied, moments[..., 1:, :1]).astype(np.float32)
        error = target - donors @ weights
    guess = donors @ weights[::-1]
    shrinks = np.array([0, 0.3, 0.6, 1], np.float32)
    left = np.stack([np.abs(target - shrink * guess).sum((0, 2, 3)) for shrink in shrinks]) + 1e-9
    skill = np.log(np.maximum(left.min(0) / left[0], 0.02)) * readings / (readings + 10)
    return weights.mean(axis=0)[..., 0] * np.sqrt(shrinks[left.argmin(0)])[:, None], skill
