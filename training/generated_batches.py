"""Batches of generated series, cut and scaled as the predictor does for a general model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gapcast.evaluation.hiding import hide_evenly, hide_mixed
from gapcast.guides.donors import fit_context
from gapcast.series.scaling import Scaler
from gapcast.series.seasons import observed_mean
from gapcast.series.timeline import CALENDAR_FEATURES
from gapcast.training.generator import Generator
from gapcast.training.sampling import Sample

_POOL = 6000  # windows; a generated series gives many, and a batch should mix series


class GeneratedGaps:
    """Windows of one channel, whose context was fitted on what is visible of their series, as a request's is."""

    def __init__(self, window: int) -> None:
        self._window = window
        self._pool: list[list[NDArray[Any]]] = []

    def held_out(self, batch: int, count: int, rng: np.random.Generator) -> list[Sample]:
        return [self.draw(batch, rng) for _ in range(count)]

    def draw(self, count: int, rng: np.random.Generator) -> Sample:
        while len(self._pool) < _POOL:
            self._add_series(rng)
        windows = [self._pool.pop(rng.integers(len(self._pool))) for _ in range(count)]
        values, visible, context, present = map(np.stack, zip(*windows, strict=True))
        observed = present[..., None] & visible.any(axis=1, keepdims=True)
        return Sample(values, observed, visible, present, context=context)

    def _add_series(self, rng: np.random.Generator) -> None:
        window, periods = self._window, Generator.draw_periods(rng)
        steps = int(np.exp(rng.uniform(np.log(3), np.log(100)) if rng.random() < 0.65 else rng.uniform(np.log(150), 8)))
        channels = int(rng.choice([1, 2, 4, 7, 12, 24] if steps < 500 else [1, 1, 2, 4, 7, 11]))
        generator = Generator(rng, channels, steps + 100, periods)
        truth = generator.related()
        lost = generator.gaps(truth, 0.7)[:, 100:].T
        truth = truth[:, 100:].T.astype(float)
        lost = np.where(rng.random(channels) < rng.choice([0, 0.8], p=[0.7, 0.3]), lost[:, :1], lost)
        rate, run = rng.uniform(0.03, 0.35), rng.choice([1, 1, 3, 6, 12, 24])
        lost |= hide_evenly(np.ones_like(lost), rate, run, rng)
        lost |= hide_mixed(~lost[None], rng)[0] & (rng.random() < 0.15)
        scaler = Scaler.fit(np.where(lost, np.nan, truth))
        scaled = scaler.scale(truth)
        context = fit_context(np.where(lost, np.nan, scaled), periods)
        size = min(steps, window)
        places = channels * (steps // size)
        for place in rng.permutation(places)[: 10 if size < window else 56]:
            start, channel = place // channels * size, place % channels
            cells = [each[start : start + size, channel, None] for each in (scaled, ~lost, context)]
            if cells[1].any() and not cells[1].all():
                self._pool.append([_padded(each, window) for each in (*cells, np.ones(size, bool))])


class GeneratedFutures:
    """Histories of one length with the same periods, and what followed them."""

    def __init__(self, window: int) -> None:
        self._window = window

    def held_out(self, batch: int, count: int, rng: np.random.Generator) -> list[Sample]:
        return [self.draw(batch, rng) for _ in range(2 * count)]

    def draw(self, count: int, rng: np.random.Generator) -> Sample:
        periods = Generator.draw_periods(rng)
        length = 32 * round(np.exp(rng.uniform(*np.log([0.6, 10] if rng.random() < 0.3 else [10, self._window / 32]))))
        horizon = int(rng.choice([12, 24, 48, 96, 336], p=[0.15, 0.4, 0.3, 0.11, 0.04]))
        horizon = 6 if length <= 64 and rng.random() < 0.5 else horizon
        count = count * 48 // max(horizon, 48)
        # Each generated line is cut at two origins, which halves the cost of generating.
        shift = int(rng.integers(horizon, 3 * horizon))
        generator = Generator(rng, count // 2, length + horizon + shift, periods)
        lines = generator.separate()
        lines = np.where(generator.gaps(lines), np.nan, lines)
        cells = np.concatenate([lines[:, shift:], lines[:, :-shift]]).T
        shorter = np.exp(rng.uniform(np.log(max(length / 12, 3)), np.log(length), cells.shape[1]))
        lengths = np.where(rng.random(cells.shape[1]) < (0.7 if length <= 64 else 0.25), shorter, length)
        present = np.arange(length, 0, -1)[:, None] <= lengths
        history = np.where(present, cells[:length], np.nan)
        scaler = Scaler.fit(history)
        history, future = scaler.scale(history), scaler.scale(cells[length:])
        # By how far it moves, past and future, so that a history that happened to be flat does not drown the rest.
        moves = np.concatenate([history[-4 * horizon :], future])
        weight = 1 / (np.nan_to_num(observed_mean(np.abs(moves - observed_mean(moves)))) + 0.1)
        seen = np.ascontiguousarray(~np.isnan(history.T[..., None]))
        # Without stamps, a period that is not seen a few times is not found.
        told = periods if length >= 2.4 * periods[0] or rng.random() < 0.5 else (1, 7)
        return Sample(
            np.nan_to_num(history.T[..., None]).copy(),
            seen,
            seen,
            present.T.copy(),
            calendar=np.zeros((len(seen), horizon, CALENDAR_FEATURES), np.float32),
            future=future.T[..., None].copy(),
            due=np.ones((len(seen), horizon, 1), bool),
            weight=weight.astype(np.float32)[:, None, None],
            periods=np.tile(told, (len(seen), 1)),
        )


def _padded(array: NDArray[Any], length: int) -> NDArray[Any]:
    return np.concatenate([array, np.zeros_like(array, shape=(length - len(array), *array.shape[1:]))])
