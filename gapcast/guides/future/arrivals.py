"""What a history says of whether readings will arrive. Each figure is of losses, and so is 0 on a line with none."""

import numpy as np

from gapcast.guides.future.lines import Lines, fold
from gapcast.guides.future.seasons import LONGEST_HISTORY, Seasons
from gapcast.series.arrays import Bools, Floats, Ints

_MEMORIES = np.array([0.7, 4, 32, 256])  # steps
_LAGS = (1, 4, 16)
_AGE = np.arange(LONGEST_HISTORY)[::-1]
_BY_STEP = np.exp(-np.minimum(_AGE[:, None] / _MEMORIES, 25)).astype(np.float32)
_BY_CYCLE = np.array([1 / (1 + _AGE / 8), 0.75 ** _AGE.clip(max=40), 0.2 ** _AGE.clip(max=8)], np.float32)
ARRIVALS = (
    "expected",
    "overall",
    *(f"{season} {name}" for season in ("short", "long") for name in ("usual", "lately", "last", "unknown", "changes")),
    *(f"beyond expected {memory}" for memory in _MEMORIES),
    *(f"changes {lag}" for lag in _LAGS),
    "silence",
    "unexpected silence",
)


def describe_losses(lines: Lines, seasons: Seasons, leads: Ints) -> Floats:
    """Line × lead × figure."""
    figures = np.zeros((len(ARRIVALS), lines.count, len(leads)), np.float32)
    if lines.has_gaps:
        for row, figure in zip(figures, _figures(lines, seasons, leads), strict=True):
            row[:] = figure
    return figures.transpose(1, 2, 0)


def _figures(lines: Lines, seasons: Seasons, leads: Ints) -> list[Floats | float]:
    age = _AGE[-lines.length :]
    begun = (np.arange(lines.length) >= lines.first).astype(np.float32)
    lost = begun - lines.mask
    overall = lost.sum(axis=1, keepdims=True) / begun.sum(axis=1, keepdims=True)
    expected, expected_ahead = overall, overall

    by_season: list[Floats | float] = []
    for period in (seasons.short, seasons.long):
        if not period:
            by_season += [0, 0, 0, overall, 0]
            continue
        rates, is_known = _rates(lost, begun, period)
        phases = (leads - 1) % period
        by_season += [
            *rates.take(phases, axis=-1),
            overall * ~is_known.take(phases, axis=-1),
            _changes(lost, begun, period),
        ]
        if period == seasons.short:
            usual = np.where(is_known, rates[0], overall)
            expected, expected_ahead = usual.take(period - 1 - age % period, axis=1), usual.take(phases, axis=1)

    fading = _BY_STEP[-lines.length :]
    beyond = ((lost - expected) * begun) @ fading / (begun @ fading)
    is_silent = np.arange(lines.length) > lines.latest[:, -1:]
    silence = lines.length - 1 - lines.latest[:, -1:]
    unexpected_silence = (is_silent * (1 - expected)).sum(axis=1, keepdims=True)
    silences = np.log1p([silence, unexpected_silence]) / 3
    changes = [_changes(lost, begun, lag) for lag in _LAGS]
    return [expected_ahead, overall, *by_season, *beyond.T[..., None], *changes, *silences]


def _rates(lost: Floats, begun: Floats, period: int) -> tuple[Floats, Bools]:
    """Memory × line × phase: over all cycles, over a few, and over about one. Then whether a phase has come at all."""
    lost, begun = fold(lost, period), fold(begun, period)
    weights = _BY_CYCLE[:, -lost.shape[1] :]
    due = weights @ begun
    return (weights @ lost / (due + 1e-20)).swapaxes(0, 1), due[:, 0] > 0


def _changes(lost: Floats, begun: Floats, lag: int) -> Floats:
    """How often a step fared otherwise than the one so many before it. The root sets rare apart from never."""
    differing = np.vecdot(np.abs(lost[:, lag:] - lost[:, :-lag]), begun[:, :-lag])
    share: Floats = np.sqrt(differing / (begun[:, :-lag].sum(axis=1) + 1))[:, None]
    return share
