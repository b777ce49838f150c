"""How far each guide missed from earlier origins, at about each distance ahead."""

from typing import NamedTuple

import numpy as np

from gapcast.guides.future.lines import LINEAR, Lines
from gapcast.guides.future.questions import Questions
from gapcast.series.arrays import Floats

_STEP = np.log(3)
_MEASURED_AT = _STEP * np.arange(6)  # the logarithms of distances. Errors are interpolated between them
_LOG_DISTANCES = np.log(np.arange(1025).clip(1))[:, None]
_APART = np.abs(_LOG_DISTANCES - _MEASURED_AT)
_POOLING = (np.exp(-np.square(_APART)) + 1e-3 * np.exp(-_APART)).astype(np.float32)
"""Distance × measured distance: how much a miss at the one counts toward the error at the other."""
_APART_WITHIN = np.abs(_LOG_DISTANCES.clip(max=_MEASURED_AT[-1]) - _MEASURED_AT)
_BETWEEN = np.maximum(1 - _APART_WITHIN / _STEP, 0).astype(np.float32)
"""Distance × measured distance: the weights that interpolate. Beyond the last, its error holds."""
_UNKNOWN = 1e-9  # the weight of an error of one spread, which stands where nothing could be held out
_SMALLEST = 1e-4


class Errors(NamedTuple):
    """Logarithms, as line × step ahead × 1, but for the first, which has an entry for each guide."""

    relative: Floats
    """The mean absolute error over the unit."""
    unit: Floats
    """A little more than the best guide's."""
    distance: Floats
    """The distance that they were measured at, which is too short where the history is."""
    questions: Floats
    """How many they rest on."""
    next_unit: Floats
    """Line × 1: the unit one step ahead. It is no logarithm."""


def measure_errors(lines: Lines, questions: Questions, guesses: Floats) -> Errors:
    """`guesses` is guide × line × question."""
    known = slice(questions.held_out)
    steps, distance = questions.step[known], questions.distance[:, known]
    ends = questions.ends[questions.origin[known]]
    counted = lines.mask.take(steps, axis=1) * (lines.first < ends) * (steps / lines.length).astype(np.float32)
    weights = _POOLING.take(distance, axis=0, mode="clip").swapaxes(1, 2) * counted[:, None]
    total = weights.sum(axis=-1, keepdims=True) + _UNKNOWN

    misses = guesses[..., known] - lines.views[LINEAR].take(steps, axis=1)
    errors = (weights @ np.abs(misses, out=misses).transpose(1, 2, 0) + _UNKNOWN) / total + _SMALLEST
    logs = np.log(errors)
    geometric_mean = np.exp(logs.sum(axis=-1, keepdims=True) / len(guesses))
    unit = np.log(errors.min(axis=-1, keepdims=True) + 0.02 * geometric_mean)
    measured_at = weights @ np.log(distance, dtype=np.float32)[..., None] / total
    table = np.concatenate([logs - unit, unit, measured_at, np.log(total + 0.01)], axis=-1)

    ahead = _BETWEEN.take(questions.distance[:, known.stop :], axis=0, mode="clip") @ table
    return Errors(
        relative=ahead[..., :-3],
        unit=ahead[..., -3:-2],
        distance=ahead[..., -2:-1],
        questions=ahead[..., -1:],
        next_unit=np.exp(unit[:, 0]),
    )
