"""Batches of generated series, cut and scaled as the predictor does for a general model."""

import numpy as np

from gapcast.bundle.manifest import Manifest
from gapcast.evaluation.hiding import hide_evenly, hide_mixed, hide_outages
from gapcast.inference.encoding import Windows
from gapcast.series.scaling import Scaler
from gapcast.series.series import Series
from gapcast.series.statistics import observed_mean
from gapcast.series.timeline import CALENDAR_FEATURES
from gapcast.training.gap_batches import Question
from gapcast.training.generator import Generator
from gapcast.training.sample import Sample


def generated_question(rng: np.random.Generator) -> Question:
    """Short series are cheap and give few windows, so most are short."""
    periods, is_short = Generator.draw_periods(rng), rng.random() < 0.7
    steps = int(np.exp(rng.uniform(*np.log([3, 130] if is_short else [130, 6000]))))
    channels = int(rng.choice([1, 2, 4, 7, 12, 24] if steps < 500 else [1, 1, 1, 2, 2, 4, 7, 11]))
    generator = Generator(rng, channels, steps + 100, periods)
    truth = generator.related()
    lost = generator.gaps(truth, rng.choice([0.1, 0.7]))[:, 100:].T
    truth = truth[:, 100:].T.astype(float)
    lost = np.where(rng.random(channels) < rng.choice([0, 0.8], p=[0.7, 0.3]), lost[:, :1], lost)
    if rng.random() < (0.12 if is_short else 0.5):
        lost |= hide_outages(np.ones_like(lost), rng)
    else:
        lost |= hide_evenly(np.ones_like(lost), rng.uniform(0.03, 0.35), rng.choice([1, 1, 3, 6, 12, 24]), rng)
        lost |= hide_mixed(~lost[None], rng)[0] & (rng.random() < 0.15)
    # With stamps the periods are known, and without them they are found.
    told = np.tile(periods, (1, channels, 1)) if rng.random() < 0.6 and 1.2 * periods[0] <= steps else None
    return Question(Series(truth), lost, 20 if is_short else 56, periods=told)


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
        windows = Windows(
            history.T[..., None], present.sum(axis=0), calendar=calendar, periods=np.tile(told, (count, 1, 1))
        )
        return Sample.of(self._manifest, windows)._replace(
            future=future.T[..., None].copy(),
            due=np.ones((count, horizon, 1), bool),
            weight=weight.astype(np.float32).reshape(-1, 1, 1),
        )
