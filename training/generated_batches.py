"""Batches of generated series, cut and scaled as the predictor does for a general model."""

from typing import NamedTuple

import numpy as np

from gapcast.bundle.manifest import Manifest
from gapcast.evaluation.hiding import hide_evenly, hide_mixed
from gapcast.guides.context import Context
from gapcast.inference.encoding import Windows
from gapcast.series.arrays import Bools, Floats
from gapcast.series.scaling import Scaler
from gapcast.series.statistics import observed_mean
from gapcast.series.timeline import CALENDAR_FEATURES
from gapcast.training.generator import Generator
from gapcast.training.sample import Sample

_POOL = 6000  # windows; a generated series gives many, and a batch should mix series


class _Window(NamedTuple):
    truth: Floats
    lost: Bools
    context: Floats
    length: int


class GeneratedGaps:
    """Windows of one channel, whose context was fitted on what is visible of their series, as a request's is."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest, self._window = manifest, manifest.window
        self._pool: list[_Window] = []

    def held_out(self, batch: int, count: int, rng: np.random.Generator) -> list[Sample]:
        return [self.draw(batch, rng) for _ in range(count)]

    def draw(self, count: int, rng: np.random.Generator) -> Sample:
        while len(self._pool) < _POOL:
            self._add_series(rng)
        windows = [self._pool.pop(rng.integers(len(self._pool))) for _ in range(count)]
        truth, lost, context, lengths = map(np.array, zip(*windows, strict=True))
        return Sample.of(self._manifest, Windows(truth, lengths, context), lost)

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
        shown = np.where(lost, np.nan, truth)[None]
        scaler, size = Scaler.fit(shown), min(steps, window)
        (scaled,) = scaler.scale(truth[None])
        (context,) = Context(shown, scaler, np.tile(periods, (1, channels, 1))).cut(np.zeros(1, int), steps)
        for place in rng.permutation(channels * (steps // size))[: 10 if size < window else 56]:
            start, channel = place // channels * size, place % channels
            cells = np.s_[start : start + size, channel, None]
            if lost[cells].any() and not lost[cells].all():
                padding = ((0, window - size), (0, 0))
                values = np.pad(scaled[cells], padding, constant_values=np.nan)
                guides = np.pad(context[cells], (*padding, (0, 0)))
                self._pool.append(_Window(values, np.pad(lost[cells], padding), guides, size))


class GeneratedFutures:
    """Histories of one length with the same periods, and what followed them."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest, self._window = manifest, manifest.window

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
        # Without stamps, a period that is not seen a few times is not found.
        told = periods if length >= 2.4 * periods[0] or rng.random() < 0.5 else (1, 7)
        count = cells.shape[1]
        calendar = np.zeros((count, horizon, CALENDAR_FEATURES), np.float32)
        windows = Windows(history.T[..., None], present.sum(axis=0), None, calendar, np.tile(told, (count, 1, 1)))
        return Sample.of(self._manifest, windows)._replace(
            future=future.T[..., None].copy(),
            due=np.ones((count, horizon, 1), bool),
            weight=weight.astype(np.float32).reshape(-1, 1, 1),
        )
