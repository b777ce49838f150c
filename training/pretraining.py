"""Trains a general model on generated series: `python -m gapcast.training.pretraining TASK OUT STEPS`."""

import math
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from gapcast.console import progress_bar
from gapcast.data.guides import fit_context
from gapcast.data.scaling import Scaler
from gapcast.data.seasons import observed_mean
from gapcast.data.series import Series
from gapcast.data.timeline import CALENDAR_FEATURES
from gapcast.evaluation.hiding import hide_mixed
from gapcast.inference.bundle import Bundle
from gapcast.inference.manifest import Manifest, Task
from gapcast.models.networks import new_network
from gapcast.models.timeflies import TimefliesConfig
from gapcast.models.torch_engine import torch_device
from gapcast.models.uasa import UasaConfig
from gapcast.training.fit import Course, fit
from gapcast.training.generator import Generator
from gapcast.training.objectives import Objective
from gapcast.training.pipeline import finish_bundle
from gapcast.training.sampling import Sample
from gapcast.training.settings import FitSettings, LossSettings
from gapcast.training.split import Part, Split

_IMPUTER = UasaConfig(1, 96, width=24, mixing=64, layers=3, span=8, general=True)
_FORECASTER = TimefliesConfig(1, 384, 336, (1, 1), patch=32, width=16, prior_width=96, dropout=0.1, general=True)
_HISTORY = 2048
_POOL = 6000  # windows; a generated series gives many, and a batch should mix series


def general_manifest(task: Task) -> Manifest:
    shape = {"architecture": "uasa", "config": asdict(_IMPUTER), "window": _IMPUTER.window, "span": _IMPUTER.span}
    if task == "forecast":
        shape = {"architecture": "timeflies", "config": asdict(_FORECASTER), "window": _HISTORY, "span": 32}
        shape["horizon"] = _FORECASTER.horizon
    credit = "Trained on generated series only."
    return Manifest.model_validate({"task": task, "general": True, "channels": [], "credit": credit, **shape})


class GeneratedGaps:
    """Windows of one channel, whose context was fitted on what is visible of their series, as a request's is."""

    class_boost = np.ones(0)

    def __init__(self) -> None:
        self._pool: list[tuple[np.ndarray, ...]] = []

    def held_out(self, batch: int, count: int, rng: np.random.Generator) -> list[Sample]:
        return [self.draw(batch, rng) for _ in range(count)]

    def draw(self, count: int, rng: np.random.Generator) -> Sample:
        while len(self._pool) < _POOL:
            self._add_series(rng)
        windows = [self._pool.pop(rng.integers(len(self._pool))) for _ in range(count)]
        values, visible, present, context = map(np.stack, zip(*windows, strict=True))
        observed = present[..., None] & visible.any(axis=1, keepdims=True)
        return Sample(values, observed, visible, present, context=context)

    def _add_series(self, rng: np.random.Generator) -> None:
        window, periods = _IMPUTER.window, Generator.draw_periods(rng)
        steps = int(np.exp(rng.uniform(np.log(3), np.log(100)) if rng.random() < 0.65 else rng.uniform(np.log(150), 8)))
        channels = int(rng.choice([1, 2, 4, 7, 12, 24] if steps < 500 else [1, 1, 2, 4, 7, 11]))
        generator = Generator(rng, channels, steps + 100, periods)
        truth = generator.related()
        lost = generator.gaps(truth, 0.7)[:, 100:].T
        truth = truth[:, 100:].T.astype(float)
        lost = np.where(rng.random(channels) < rng.choice([0, 0.8], p=[0.7, 0.3]), lost[:, :1], lost)
        rate, run = rng.uniform(0.03, 0.35), rng.choice([1, 1, 3, 6, 12, 24])
        blocks = rng.random((steps // run + 2, channels)) < rate
        lost |= np.take_along_axis(blocks, (np.arange(steps)[:, None] + rng.integers(run, size=channels)) // run, 0)
        lost |= hide_mixed(~lost[None], rng)[0] & (rng.random() < 0.15)
        scaler = Scaler.fit(np.where(lost, np.nan, truth))
        scaled = scaler.scale(truth)
        context = fit_context(np.where(lost, np.nan, scaled), periods)
        size = min(steps, window)
        places = channels * (steps // size)
        for place in rng.permutation(places)[: 10 if size < window else 56]:
            steps_at, channel = (
                slice(start := place // channels * size, start + size),
                slice(at := place % channels, at + 1),
            )
            cells = scaled[steps_at, channel], ~lost[steps_at, channel], np.ones(size, bool), context[steps_at, channel]
            if cells[1].any() and not cells[1].all():
                self._pool.append(
                    tuple(
                        np.concatenate([each, np.zeros_like(each, shape=(window - size, *each.shape[1:]))])
                        for each in cells
                    )
                )


class GeneratedFutures:
    """Histories of one length with the same periods, and what followed them."""

    class_boost = np.ones(0)

    def held_out(self, batch: int, count: int, rng: np.random.Generator) -> list[Sample]:
        return [self.draw(batch, rng) for _ in range(2 * count)]

    def draw(self, count: int, rng: np.random.Generator) -> Sample:
        periods = Generator.draw_periods(rng)
        length = 32 * round(np.exp(rng.uniform(*np.log([0.6, 10] if rng.random() < 0.3 else [10, _HISTORY / 32]))))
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


def pretrain(task: Task, steps: int) -> Bundle:
    rng, manifest, device = np.random.default_rng(0), general_manifest(task), torch_device("auto")
    torch.manual_seed(0)
    network = new_network(manifest).to(device)
    source = GeneratedGaps() if task == "impute" else GeneratedFutures()
    objective = Objective(LossSettings(reconstruction=0.002), device, source.class_boost)
    with progress_bar("fitting") as show:
        fit(
            network,
            Course(objective, source, source, 64, FitSettings(weight_decay=0.01, steps=steps), rng),
            math.inf,
            show,
        )
    return finish_bundle(network, manifest, Split(*(_part(task, rng) for _ in Split._fields)), rng)


def _part(task: Task, rng: np.random.Generator) -> Part:
    """Series to calibrate and to score on."""
    series = []
    for _ in range(500):
        steps = int(np.exp(rng.uniform(4, 7.3)))
        generator = Generator(rng, 1, steps, Generator.draw_periods(rng))
        line = generator.separate()
        values = np.where(generator.gaps(line, 0.5), np.nan, line).T.astype(float)
        if np.isfinite(values[: steps // 2]).any() and np.nanstd(values) > 0:
            series.append(Series(values / np.nanstd(values)))
    return Part(series, [len(each) // 2 if task == "forecast" else 0 for each in series])


if __name__ == "__main__":
    name, folder, budget = sys.argv[1:]
    pretrain("impute" if name == "impute" else "forecast", int(budget)).write(Path(folder))
