"""Whole requests and training on the CPU and on a GPU, without HTTP or tables: `python -m benchmarks.devices`."""

import time

import numpy as np
import torch

from benchmarks.engines import milliseconds
from gapcast.bundle.signature import Task
from gapcast.bundle.storage import general_bundle
from gapcast.inference.options import Options
from gapcast.inference.predictor import Predictor
from gapcast.inference.query import Query
from gapcast.series.dataset import Dataset
from gapcast.series.series import Series
from gapcast.training.pipeline import train_bundle
from gapcast.training.settings import Config, FitSettings, TrainingSettings

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]
STEPS = 150


def waves(count: int, steps: int, channels: int) -> list[Series]:
    """Daily waves with noise, a fifth missing, and a class that follows their height."""
    rng = np.random.default_rng(0)
    heights, phases = rng.uniform(1, 3, (count, 1, 1)), rng.uniform(0, 24, (count, 1, channels))
    values = heights * np.sin((np.arange(steps)[:, None] + phases) * np.pi / 12)
    values = np.where(rng.random(values.shape) < 0.2, np.nan, values + rng.normal(0, 0.3, values.shape))
    labels = np.where(np.arange(steps) == steps - 1, heights[:, 0] > 2, -1)
    return [Series(each, labels=own) for each, own in zip(values, labels, strict=True)]


def requests() -> None:
    """A GPU speeds up the graph alone, so the time outside it is given too."""
    queries = {
        "impute 1 × 200 × 1": Query("impute", waves(1, 200, 1)),
        "impute 1 × 10,000 × 10": Query("impute", waves(1, 10_000, 10)),
        "forecast 1 × 672 × 1": Query("forecast", waves(1, 672, 1), options=Options(horizon=48)),
        "forecast 256 × 672 × 1": Query("forecast", waves(256, 672, 1), options=Options(horizon=48)),
    }
    for name, query in queries.items():
        found = []
        for device, engine in [("cpu", "onnx"), *((each, kind) for each in DEVICES[1:] for kind in ("onnx", "torch"))]:
            predictor = Predictor.of(general_bundle(query.task), device, engine)
            found.append(f"{engine} on {device} {whole_and_graph(predictor, query)}")
        print(f"{name}, ms (in the graph):", "; ".join(found), flush=True)


def whole_and_graph(predictor: Predictor, query: Query) -> str:
    whole, run, calls = milliseconds(lambda: predictor.answer(query)), predictor.engine.run, []
    predictor.engine.run = lambda *call: calls.append(call) or run(*call)
    predictor.answer(query)
    return f"{whole:.1f} ({milliseconds(lambda: [run(*call) for call in calls]):.1f})"


def training() -> None:
    """The same steps on each device should reach about the same validation scores."""
    names = list(map(str, range(37)))
    sets: dict[Task, Dataset] = {
        "impute": Dataset(waves(600, 48, 37), names),
        "classify": Dataset(waves(600, 48, 37), names, classes=["low", "high"]),
        "forecast": Dataset(waves(1, 3000, 7), names[:7]),
    }
    for task, dataset in sets.items():
        for device in DEVICES:
            model = "timeflies" if task == "forecast" else "uasa"
            settings = TrainingSettings(device=device, model=model, config=Config(fit=FitSettings(steps=STEPS)))
            moments: list[float] = []
            bundle, _ = train_bundle(task, dataset, settings, report=lambda *_: moments.append(time.perf_counter()))  # noqa: B023
            name, score = next(iter(bundle.manifest.scores.items()))
            rate = 1 / np.median(np.diff(moments[:STEPS]))
            print(f"train {task} on {device}: {rate:.0f} steps a second; {name} {score.model:.3f}", flush=True)


if __name__ == "__main__":
    print(f"{torch.get_num_threads()} cores; GPU: {torch.cuda.get_device_name() if len(DEVICES) > 1 else 'none'}")
    requests()
    training()
