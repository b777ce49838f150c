"""The forecasting suite: eleven tasks, beside Chronos-2, Chronos-Bolt tiny, AutoTheta and the seasonal naive forecast.

`suite/tasks.csv` gives each task's horizon, its season, its known inputs, and how many windows at the end of each
series are scored. Errors are in units of the history's mean absolute change over one season.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from benchmarks.harness import Bench, peer, row, stack
from gapcast.bundle.storage import general_bundle
from gapcast.engines.engine import Arrays
from gapcast.evaluation.hiding import hide_evenly
from gapcast.inference.options import Options
from gapcast.inference.predictor import Predictor
from gapcast.inference.query import Query
from gapcast.intervals import QUANTILES
from gapcast.series.dataset import Dataset
from gapcast.series.series import Series
from gapcast.series.steps import infer_step
from gapcast.series.timeline import Timeline

DECILES = np.arange(1, 10) / 10
PEER_STEPS = 2048
TIMED_WINDOWS = 8


@dataclass(frozen=True)
class Task:
    name: str
    horizon: int
    season: int
    series: list[Series]
    windows: int

    @cached_property
    def histories(self) -> list[Series]:
        return [each.cut(0, end) for each, end in self._origins()]

    @cached_property
    def truth(self) -> np.ndarray:
        return np.array([each.values[end : end + self.horizon, 0] for each, end in self._origins()])

    def scores(self, deciles: np.ndarray) -> np.ndarray:
        """MASE, the quantile loss and the share that the 80% interval covers, of window × step × decile."""
        units = np.array(
            [np.abs(each.values[self.season :] - each.values[: -self.season]).mean() for each in self.histories]
        )
        errors = self.truth[..., None] - deciles
        losses = (
            np.abs(errors[..., 4]).mean(axis=1),
            2 * np.maximum(DECILES * errors, (DECILES - 1) * errors).mean(axis=(1, 2)),
        )
        covered = np.mean((errors[..., 0] >= 0) & (errors[..., -1] <= 0))
        return np.array([*(np.mean(each[units > 0] / units[units > 0]) for each in losses), covered])

    def _origins(self) -> Iterator[tuple[Series, int]]:
        return ((each, len(each) - back * self.horizon) for each in self.series for back in range(self.windows, 0, -1))


def tasks(bench: Bench) -> Iterator[Task]:
    for name, _, horizon, windows, season, known in pl.read_csv(bench.data / "suite/tasks.csv").iter_rows():
        frames = pl.read_parquet(bench.data / f"suite/{name}.parquet").partition_by("id")
        yield Task(name, horizon, season, [_series(each, (known or "").split()) for each in frames], windows)


def _series(frame: pl.DataFrame, known: list[str]) -> Series:
    """Rows are consecutive steps, as the peers take them."""
    ticks = frame["time"].dt.epoch("us").to_numpy()
    grid = infer_step(np.diff(ticks), ticks, dated=True).phased(ticks)
    columns = {name: frame[name].cast(pl.Float64).to_numpy()[:, None] for name in ("y", *known)}
    return Series(columns.pop("y"), timeline=Timeline(grid, int(grid.nearest(ticks[:1])[0])), known=columns)


def ours(predictor: Predictor, task: Task, histories: list[Series]) -> np.ndarray:
    options = Options(horizon=task.horizon, quantiles=DECILES.tolist())
    return np.array(
        [each.future.quantiles[:, 0] for each in predictor.answer(Query("forecast", histories, ["y"], options))]
    )


def theirs(name: str, task: Task, histories: list[Series], **more: bool) -> np.ndarray:
    recent = [each.cut(max(len(each) - PEER_STEPS, 0), len(each)) for each in histories]
    known = [
        np.hstack(
            [
                np.empty((len(each) + task.horizon, 0)),
                *(rows[: len(each) + task.horizon] for rows in each.known.values()),
            ]
        )
        for each in recent
    ]
    arrays = {
        "history": stack([each.values for each in recent], -np.inf, at_start=True)[..., 0],
        "known": stack(known, at_start=True),
    }
    arrays = {key: each.astype(np.float32) for key, each in arrays.items()}
    return peer(name, "forecasters.py", keep=not more, **arrays, horizon=task.horizon, season=task.season, **more)


def seasonal_naive(task: Task) -> np.ndarray:
    lines = [np.resize(each.values[-task.season :, 0], task.horizon) for each in task.histories]
    return np.repeat(np.array(lines)[..., None], len(DECILES), axis=2)


def zero_shot(bench: Bench) -> None:
    general, ratios, covered = Predictor.of(general_bundle("forecast"), "cpu"), [], []
    row("MASE", "gapcast", "Chronos-2", "Bolt", "AutoTheta", "naive", "quantile loss", "Chronos-2's", "80% covers")
    for task in tasks(bench):
        answers = [
            ours(general, task, task.histories),
            *(theirs(each, task, task.histories) for each in ("chronos", "bolt", "theta")),
        ]
        scores = np.array([task.scores(each) for each in (*answers, seasonal_naive(task))])
        row(task.name, *scores[:, 0], *scores[:2, 1], f"{scores[0, 2]:.1%}")
        ratios.append([*scores[:, 0] / scores[1, 0], scores[0, 1] / scores[1, 1], scores[0, 0] / scores[-1, 0]])
        covered.append(scores[0, 2])
    *means, _ = _geometric_mean(ratios)
    row("over Chronos-2's", *means, 1.0, f"{np.mean(covered):.1%}")
    row("the worst task over the seasonal naive", max(each[-1] for each in ratios))


def with_gaps(bench: Bench) -> None:
    """30% of each history is hidden, in runs of a third of the horizon or more. MASE's unit is of the whole history."""
    general, rng, ratios = Predictor.of(general_bundle("forecast"), "cpu"), np.random.default_rng(0), []
    for task in tasks(bench):
        run = max(task.horizon // 3, 2)
        shown = [each.hide(hide_evenly(each.mask, 0.3, run, rng)) for each in task.histories]
        own, other = (task.scores(each) for each in (ours(general, task, shown), theirs("chronos", task, shown)))
        row(task.name, own[0], other[0], f"{own[2]:.1%}")
        ratios.append(own[0] / other[0])
    row("over Chronos-2's", _geometric_mean(ratios))


def cost(bench: Bench) -> None:
    """CPU milliseconds a window on one core: each asked alone, and all in one call."""
    general, ratios = Predictor.of(general_bundle("forecast"), "cpu"), []
    for task in tasks(bench):
        some = task.histories[:: len(task.histories) // TIMED_WINDOWS][:TIMED_WINDOWS]
        alone = np.mean([_seconds(lambda each=each, task=task: ours(general, task, [each])) for each in some])
        own = np.array([alone, _seconds(lambda some=some, task=task: ours(general, task, some)) / len(some)])
        other = theirs("chronos", task, some, timed=True)
        row(task.name, *(f"{1000 * each:.1f}" for each in (*own, *other)))
        ratios.append(other / own)
    row("Chronos-2's over gapcast's", *(f"{each:.0f}" for each in _geometric_mean(ratios)))


def ablations(bench: Bench) -> None:
    """MASE over Chronos-2's: the whole, without Timeflies' streams, the guides alone, and without known inputs."""
    import torch

    from gapcast.models.guided_timeflies import split_outlook, weigh_by_error

    whole, muted, guides = (Predictor.of(general_bundle("forecast"), "cpu", each) for each in ("onnx", "torch", "onnx"))
    streams = muted.engine._modules["forecast"].streams
    streams.register_forward_hook(lambda _, __, summaries: [0 * each for each in summaries])

    def guides_alone(_: str, inputs: Arrays) -> Arrays:
        anchor = weigh_by_error(*split_outlook(torch.from_numpy(inputs["outlook"]))[:3])[0].numpy()
        return {"quantiles": anchor[..., None].repeat(len(QUANTILES), axis=-1), "existence": anchor}

    guides.engine.run, ratios = guides_alone, []
    for task in tasks(bench):
        answers = [ours(each, task, task.histories) for each in (whole, muted, guides)]
        answers.append(ours(whole, task, [replace(each, known={}) for each in task.histories]))
        ratios.append(
            [task.scores(each)[0] / task.scores(theirs("chronos", task, task.histories))[0] for each in answers]
        )
        row(task.name, *ratios[-1])
    row("geometric mean", *_geometric_mean(ratios))


def trained(bench: Bench) -> None:
    """By default settings, on all that comes before a task's first scored window."""
    ratios = []
    for task in tasks(bench):
        past = task.histories[:: task.windows]
        predictor = bench.train(
            "forecast", Dataset(past, ["y"], past[0].timeline.grid), past, horizon=task.horizon
        ).predictor
        own, other = (
            task.scores(each)
            for each in (ours(predictor, task, task.histories), theirs("chronos", task, task.histories))
        )
        row(task.name, own[0], other[0], f"{own[2]:.1%}", predictor.manifest.contest)
        ratios.append(own[0] / other[0])
    row("over Chronos-2's", _geometric_mean(ratios))


def _seconds(work: Callable[[], object]) -> float:
    work()
    began = time.process_time()
    work()
    return time.process_time() - began


def _geometric_mean(ratios: list) -> np.ndarray:
    return np.exp(np.log(ratios).mean(axis=0))
