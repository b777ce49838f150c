"""All that a guided forecaster is told: each guide's guess, its held-out error, and evidence to weigh them by."""

from typing import NamedTuple

import numpy as np

from gapcast.guides.future.arrivals import ARRIVALS, describe_losses
from gapcast.guides.future.autoregression import autoregress
from gapcast.guides.future.errors import Errors, measure_errors
from gapcast.guides.future.lines import LINEAR, LOGS, Lines
from gapcast.guides.future.questions import Questions
from gapcast.guides.future.repeats import LINEAR_REPEATS, LOG_REPEATS, repeat_cycles
from gapcast.guides.future.seasons import Seasons
from gapcast.guides.future.shapes import Shape, fit_shapes
from gapcast.guides.future.trends import LEVELS, TRENDS, carry_on
from gapcast.series.arrays import Floats, Ints

RECENT_STEPS = 256
"""What the network itself sees of a history."""
_FAR_FROM_ZERO = 20  # spreads. Few generated series lie further, and logarithms are then nearly a line
_GROWTH, _FARTHEST = 12, 200
"""A guess stays within so many of the readings' ranges for each length of the history ahead, and in all."""

_BASES = {
    "adjusted": (*LEVELS, *TRENDS),
    "adjusted logs": ("last", "level 1.5", "level 4", "level 12", "level 40", "median 5", *TRENDS[:4]),
    "wholly adjusted": ("last", "level 4", "level 40", "mean"),
    "wholly adjusted logs": ("level 1.5", "level 12", "mean"),
    "shortly adjusted": ("last", "level 4", "level 40", "median 15"),
    "readings": ("last", "level 4", "level 40", "line 3"),
}
"""What levels are carried on from, and by which guides: the readings less their seasons, shrunk or whole, or one."""
_BASE = {base: place for place, base in enumerate(_BASES)}
_LESS_SHRUNK = slice(_BASE["adjusted"], _BASE["adjusted logs"] + 1)
_LESS_WHOLE = slice(_BASE["wholly adjusted"], _BASE["wholly adjusted logs"] + 1)
_VIEWS = [LOGS if base.endswith("logs") else LINEAR for base in _BASES]

_LEVEL_GUIDES = [(name, base) for base, names in _BASES.items() for name in names if name in LEVELS]
_TREND_GUIDES = [(name, base) for base, names in _BASES.items() for name in names if name in TRENDS]
_FLAT = np.array([(LEVELS.index(name), _BASE[base]) for name, base in _LEVEL_GUIDES]).T
_SLOPED = np.array([(TRENDS.index(name), _BASE[base]) for name, base in _TREND_GUIDES]).T
_BASE_OF = np.concatenate([_FLAT[1], _SLOPED[1]])
_ON_LOGS = np.flatnonzero(np.take(_VIEWS, _BASE_OF))

_REPEATS = (*LINEAR_REPEATS, *(f"{name}, on logs" for name in LOG_REPEATS))
_OTHERS = ("autoregression", "median", "lowest", "highest")
GUIDES = (
    *(f"{name} of {base}" for name, base in (*_LEVEL_GUIDES, *_TREND_GUIDES)),
    *(f"{season} season: {name}" for season in ("short", "long") for name in _REPEATS),
    *_OTHERS,
)
_FALLBACK = GUIDES.index("level 4 of adjusted")

_OF_A_SEASON = (
    "is there",
    "period",
    "cycles",
    "smooth",
    "rough",
    "peaks",
    "cycles ahead",
    "shrunk",
    "whole",
    "scatter",
)
EVIDENCE = (
    *("unit", "distance", "nearness", "beyond the measured", "questions"),
    *("readings", "height", "is positive", "share at the lowest", "share unchanged"),
    *(f"{season} season: {name}" for season in ("short", "long", "other") for name in _OF_A_SEASON),
)
OUTLOOK = 2 * len(GUIDES) + len(EVIDENCE) + len(ARRIVALS)
ADJUSTED = 2


class Outlook(NamedTuple):
    ahead: Floats
    """Line × lead × feature: the guesses, the logarithms of their errors in units, `EVIDENCE` and `ARRIVALS`."""
    adjusted: Floats
    """Line × recent step × 2: the readings less their seasons, from the last one and from the one before each."""
    lengths: Ints
    """The steps since each line's first reading."""


def look_ahead(scaled: Floats, zero: Floats, seasons: Seasons, leads: Ints) -> Outlook:
    """`scaled` is line × step, with NaN in the gaps. `zero` is line × 1: where 0 lies on each line's scale."""
    lines = Lines(scaled[:, -seasons.steps :], zero)
    questions = Questions(lines, leads)
    shapes = fit_shapes(lines, seasons, int(leads.max()))
    guesses, adjusted = _guesses(lines, questions, seasons, shapes)
    errors = measure_errors(lines, questions, guesses)

    evidence = np.zeros((len(EVIDENCE), lines.count, len(leads)), np.float32)
    for row, figure in zip(evidence, _evidence(lines, questions, seasons, shapes, errors), strict=True):
        row[:] = figure
    parts = [guesses[..., questions.held_out :].transpose(1, 2, 0), errors.relative, evidence.transpose(1, 2, 0)]
    ahead = np.concatenate([*parts, describe_losses(lines, seasons, leads)], axis=-1)

    recent = adjusted[:, -RECENT_STEPS:] / errors.next_unit
    moves = np.zeros((ADJUSTED, *recent.shape), np.float32)
    moves[0], moves[1, :, 1:] = (recent - recent[:, -1:]) / 2, recent[:, 1:] - recent[:, :-1]
    moves = np.copysign(np.log(np.abs(moves) + np.sqrt(moves * moves + 1)), moves)  # arcsinh, which is not vectorised
    moves *= lines.mask[:, -RECENT_STEPS:]
    return Outlook(ahead, moves.transpose(1, 2, 0), lines.length - lines.first[:, 0])


def _guesses(lines: Lines, questions: Questions, seasons: Seasons, shapes: dict[int, Shape]) -> tuple[Floats, Floats]:
    """Guide × line × question; and the readings less their seasons, with each gap holding the last."""
    taken_out = np.zeros((len(_BASES), lines.count, questions.step.max() + 1), np.float32)
    for shape in shapes.values():
        taken_out[_LESS_SHRUNK] += shape.shrunk
        taken_out[_LESS_WHOLE] += shape.whole
    if seasons.short:
        taken_out[_BASE["shortly adjusted"]] = shapes[seasons.short].shrunk[LINEAR]
    bases = lines.held(lines.views[_VIEWS] - taken_out[..., : lines.length])
    adjusted, put_back = bases[_BASE["adjusted"]], taken_out.take(questions.step, axis=-1)

    carried = carry_on(lines, questions, bases, _FLAT, _SLOPED) + put_back[_BASE_OF]
    carried[_ON_LOGS] = lines.from_logs(carried[_ON_LOGS])
    repeats = _repeats(lines, questions, seasons, carried[_FALLBACK])

    others = np.zeros((len(_OTHERS), *carried.shape[1:]), np.float32)  # the median is the scale's 0
    others[_OTHERS.index("autoregression")] = autoregress(lines, questions, adjusted) + put_back[_BASE["adjusted"]]
    others[_OTHERS.index("lowest")] = lines.lowest
    others[_OTHERS.index("highest")] = lines.highest

    ranges = np.minimum(1 + _GROWTH * questions.lead / lines.length, _FARTHEST, dtype=np.float32)
    room = (lines.highest - lines.lowest) * ranges
    guesses = np.concatenate([carried, *repeats, others])
    np.maximum(guesses, lines.lowest - room, out=guesses)
    np.minimum(guesses, lines.highest + room, out=guesses)
    return guesses, adjusted


def _repeats(lines: Lines, questions: Questions, seasons: Seasons, fallback: Floats) -> Floats:
    """The short and the long season × guide × line × question; the `fallback` where there is no cycle to repeat."""
    repeats = np.empty((2, len(_REPEATS), *fallback.shape), np.float32)
    repeats[:] = fallback
    periods, settlings = (seasons.short, seasons.long), (max(seasons.short // 6, 3), seasons.short)
    for own, period, settling in zip(repeats, periods, settlings, strict=True):
        if period:
            linear, logs, is_known = repeat_cycles(lines, questions, period, settling)
            np.copyto(own, np.concatenate([linear, lines.from_logs(logs)]), where=is_known)
    return repeats


def _evidence(
    lines: Lines, questions: Questions, seasons: Seasons, shapes: dict[int, Shape], errors: Errors
) -> list[Floats | float]:
    """In the order of `EVIDENCE`, and each of about unit size."""
    ahead, values = slice(questions.held_out, None), lines.views[LINEAR]
    leads, distance = questions.lead[ahead], questions.distance[:, ahead]
    log_distance, unit = np.log(distance), errors.unit[..., 0]
    unchanged = np.vecdot(values[:, 1:] == values[:, :-1], lines.mask[:, 1:] * lines.mask[:, :-1])[:, None]
    evidence: list[Floats | float] = [
        unit,
        log_distance / 2,
        2 / distance,  # nearness
        log_distance - errors.distance[..., 0],  # beyond the measured
        errors.questions[..., 0] / 2,
        np.log(lines.readings) / 2 - 2,
        np.log(np.minimum(lines.height, _FAR_FROM_ZERO)) / 2,
        lines.is_positive.astype(float),
        2 * lines.mean(values == lines.lowest),
        2 * unchanged / lines.readings,
    ]
    for period in seasons.periods:
        if not period:
            evidence += [0] * len(_OF_A_SEASON)
            continue
        shape, steps = shapes[period], questions.step[ahead]
        shapes_ahead = (each[LINEAR].take(steps, axis=1) for each in (shape.shrunk, shape.whole))
        evidence += [
            1,  # is there
            np.log(period) / 3,
            np.log(lines.readings / period) / 2,  # cycles
            *shape.trust,  # smooth, rough and peaks
            np.log(leads / period) / 2,  # cycles ahead
            *(np.arcsinh(each * np.exp(-unit)) / 2 for each in shapes_ahead),
            np.log(shape.scatter.take(leads - 1, axis=1)),
        ]
    return evidence
