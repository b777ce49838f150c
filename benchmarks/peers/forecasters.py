"""The peers of the forecasting suite: `python forecasters.py PEER IN.npz OUT.npy`.

`history` is window × step, with -inf before a series begins, and `known` is window × step × input, and runs on ahead.
The answer is window × step ahead × decile. With `timed`, it is the CPU seconds that a window takes, alone and in bulk.
"""

import sys
import time
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np

DECILES = np.arange(1, 10) / 10
Windows = list[tuple[np.ndarray, np.ndarray]]
Forecaster = Callable[[Windows], np.ndarray]


def chronos(horizon: int, season: int) -> Forecaster:
    from chronos import BaseChronosPipeline

    pipeline = BaseChronosPipeline.from_pretrained("amazon/chronos-2")

    def task(history: np.ndarray, known: np.ndarray) -> dict:
        inputs = {str(position): line for position, line in enumerate(known.T)}
        return {
            "target": history,
            "past_covariates": {name: line[:-horizon] for name, line in inputs.items()},
            "future_covariates": {name: line[-horizon:] for name, line in inputs.items()},
        }

    def forecast(windows: Windows) -> np.ndarray:
        tasks = [task(*each) for each in windows]
        deciles, _ = pipeline.predict_quantiles(tasks, horizon, DECILES.tolist(), batch_size=32)
        return np.concatenate(deciles)

    return forecast


def bolt(horizon: int, season: int) -> Forecaster:
    import torch
    from chronos import BaseChronosPipeline

    pipeline = BaseChronosPipeline.from_pretrained("amazon/chronos-bolt-tiny")
    predict = partial(pipeline.predict_quantiles, prediction_length=horizon, quantile_levels=DECILES.tolist())

    def forecast(windows: Windows) -> np.ndarray:
        lines = [torch.from_numpy(history) for history, _ in windows]
        return np.concatenate([predict(lines[start : start + 64])[0] for start in range(0, len(lines), 64)])

    return forecast


def theta(horizon: int, season: int) -> Forecaster:
    from statsforecast.models import AutoTheta

    def deciles(history: np.ndarray) -> np.ndarray:
        levels = [20, 40, 60, 80]
        found = AutoTheta(season_length=season).forecast(history.astype(float), horizon, level=levels)
        names = [*(f"lo-{level}" for level in reversed(levels)), "mean", *(f"hi-{level}" for level in levels)]
        return np.stack([found[name] for name in names], axis=1)

    return lambda windows: np.array([deciles(history) for history, _ in windows])


def seconds_a_window(forecast: Forecaster, windows: Windows) -> np.ndarray:
    forecast(windows[:1])
    began = time.process_time()
    for window in windows:
        forecast([window])
    between = time.process_time()
    forecast(windows)
    return np.array([between - began, time.process_time() - between]) / len(windows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    peer, source, target = sys.argv[1:]
    given = np.load(source)
    starts = np.isinf(given["history"]).sum(axis=1)
    every = [(line[at:], known[at:]) for line, known, at in zip(given["history"], given["known"], starts, strict=True)]
    opened = {each.__name__: each for each in (chronos, bolt, theta)}[peer](int(given["horizon"]), int(given["season"]))
    np.save(target, seconds_a_window(opened, every) if "timed" in given else opened(every))
