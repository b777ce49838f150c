"""Guides that carry a level on, flat or with a trend: exponential smoothing, Theta, and lines by least squares."""

from itertools import accumulate, pairwise

import numpy as np

from gapcast.guides.future.lines import Lines
from gapcast.guides.future.questions import Questions
from gapcast.series.arrays import Floats, Ints

LEVELS = ("last", "level 1.5", "level 4", "level 12", "level 40", "mean", "median 5", "median 15")
"""A number is the steps over which the weights fade, or that a median is taken of."""
TRENDS = ("theta", "drift", "line", "line 14", "line 3")

_WINDOW = 80
_LEVEL_MEMORIES, _LINE_MEMORIES, _MEDIAN_STEPS = (1.5, 4, 12, 40), (14, 3), (5, 15)
_REACHES = np.array([1e6, 1e6, 1e6, 60, 7], np.float32)  # each trend levels off after so many steps

_TIME = np.arange(1 - _WINDOW, 1)
_LEVEL_FADING, _LINE_FADING = (
    np.exp(np.maximum(_TIME / np.array(memories)[:, None], -25)) for memories in (_LEVEL_MEMORIES, _LINE_MEMORIES)
)
_GROUPS = (_LEVEL_FADING, _LINE_FADING, _LINE_FADING * _TIME, _LINE_FADING * _TIME**2)
_KERNELS = np.vstack(_GROUPS).T.astype(np.float32, order="C")
"""Step × kernel, so that one product gives every weighted sum. The slices below find each group in it."""
_LEVEL, _LINE, _TIMED, _TIMED_TWICE = (slice(*ends) for ends in pairwise(accumulate(map(len, _GROUPS), initial=0)))


def carry_on(lines: Lines, questions: Questions, held: Floats, flat: Ints, sloped: Ints) -> Floats:
    """Guide × line × question. `held` is base × line × step, with each gap holding the last reading.

    `flat` has, for each guide, its place in `LEVELS` and then its base; `sloped` has the same for `TRENDS`.
    """
    levels, starts, slopes = _at_origins(lines, questions, held)
    guesses = questions.asked(np.concatenate([levels[*flat], starts[*sloped]]))
    reaches = _REACHES[:, None, None]
    spans = reaches * np.tanh(questions.distance.astype(np.float32) / reaches)
    guesses[flat.shape[1] :] += questions.asked(slopes[*sloped]) * spans[sloped[0]]
    return guesses


def _at_origins(lines: Lines, questions: Questions, held: Floats) -> tuple[Floats, Floats, Floats]:
    """Kind × base × line × origin: the levels, and the trends' starts and slopes."""
    read = np.concatenate([held * lines.mask, lines.mask[None]])
    windows = _windows(read, questions, _WINDOW)
    both = windows.reshape(-1, steps := windows.shape[-1]) @ _KERNELS[-steps:]
    both = np.ascontiguousarray(both.reshape(*windows.shape[:3], -1).transpose(3, 2, 0, 1))
    sums, weights = both[:, :-1], both[:, -1:]
    smoothed = sums[_LEVEL] / weights[_LEVEL]
    ends, slopes = _line(weights[_LINE], weights[_TIMED], weights[_TIMED_TWICE], sums[_LINE], sums[_TIMED])
    mean, end, slope = _whole_line(lines, questions, read)

    recent = _windows(held, questions, _MEDIAN_STEPS[-1]).transpose(2, 0, 1, 3)
    medians = [np.sort(recent[..., -steps:])[..., min(steps, lines.length) // 2] for steps in _MEDIAN_STEPS]
    last = recent[..., -1]
    levels = np.array([last, *smoothed, mean, *medians])  # in the order of `LEVELS`
    trend_starts = np.array([smoothed[0] + slope / 2, last, end, *ends])  # and these in that of `TRENDS`
    trend_slopes = np.array([slope / 2, slope, slope, *slopes])
    return levels, trend_starts, trend_slopes


def _windows(values: Floats, questions: Questions, steps: int) -> Floats:
    """Line × origin × base × step: those up to the origin's last reading, after zeros where the history is short."""
    bases, count, length = values.shape
    steps = min(steps, length)
    padded = np.zeros((bases, count, steps - 1 + length), np.float32)
    padded[..., steps - 1 :] = values
    by_base, by_line, by_step = padded.strides
    # As sliding_window_view, whose checks take longer than a short series' arithmetic.
    every = np.ndarray((count, length, bases, steps), np.float32, padded, strides=(by_line, by_step, by_base, by_step))
    return every[np.arange(count)[:, None], questions.latest]


def _line(count: Floats, time: Floats, square: Floats, value: Floats, product: Floats) -> tuple[Floats, Floats]:
    """From weighted sums: the least-squares line's height at time 0, and its slope."""
    centre = time / count
    slope = (product - centre * value) / (square - centre * time + 1e-4 * count)
    return value / count - slope * centre, slope


def _whole_line(lines: Lines, questions: Questions, read: Floats) -> Floats:
    """By origin, over all that it sees: the mean, the line's height at the last reading, and its slope."""
    time = np.arange(lines.length, dtype=np.float32) - lines.first.astype(np.float32)
    timed = read * time
    parts = np.add.reduceat(np.concatenate([read, timed, timed[-1:] * time]), questions.starts, axis=-1)
    sums, bases = parts.cumsum(axis=-1, dtype=np.float64), len(read) - 1
    count, values = np.maximum(sums[bases], 1), sums[:bases]
    start, slope = _line(count, sums[-2], sums[-1], values, sums[bases + 1 : -2])
    return np.array([values / count, start + slope * (questions.latest - lines.first), slope], np.float32)
