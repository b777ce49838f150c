"""Times each engine on each device that is present, without HTTP or table libraries: `python -m benchmarks.engines`."""

import sys
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch

from gapcast.errors import EngineError
from gapcast.inference.devices import open_engine
from gapcast.inference.examples import example_inputs
from gapcast.models.networks import new_network
from gapcast.series.dataset import Dataset
from gapcast.series.series import Series
from gapcast.training.export import export
from gapcast.training.settings import TrainingSettings
from gapcast.training.sizing import draft_manifest


def milliseconds(work: Callable[[], object]) -> float:
    """The median over a second, after three calls that are not counted."""
    times: list[float] = []
    while len(times) < 6 or sum(times[3:]) < 1:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return 1000 * float(np.median(times[3:]))


def main() -> None:
    rng, has_gpu = np.random.default_rng(0), torch.cuda.is_available()
    stays = np.where(rng.random((2000, 48, 37)) < 0.8, np.nan, rng.normal(size=(2000, 48, 37))).astype(np.float32)
    dataset = Dataset(list(map(Series, stays.astype(float))), list(map(str, range(37))))
    manifest = draft_manifest(dataset, dataset.series, "impute", 0, TrainingSettings())
    bundle = export(new_network(manifest), manifest, "icu")
    torch.set_num_threads(1)
    print(f"ICU, 48 × 37, K = 10, ms a series; GPU: {torch.cuda.get_device_name() if has_gpu else 'none'}")
    for device in ["cpu", *["cuda"] * has_gpu]:
        counts = (1, 64 if device == "cuda" else 4)
        for name in ("onnx", "torch"):
            try:
                engine = open_engine(bundle, device, name)
            except EngineError as error:
                print(f"{name} on {device}: {error}")
                continue
            calls = {
                each: partial(engine.run, "impute", example_inputs(manifest, "impute", each, 48, 10)) for each in counts
            }
            report(f"{name} on {device}", calls)
        if find_spec("pypots"):
            sys.path.append(str(Path(__file__).parent / "peers"))
            from batched import saits

            run = saits(device)
            report(f"SAITS on {device}", {each: partial(run, stays[:each], {}) for each in counts})


def report(name: str, calls: dict[int, Callable[[], object]]) -> None:
    print(name, *(f"{milliseconds(call) / count:.3f} in batches of {count}" for count, call in calls.items()), sep="; ")


if __name__ == "__main__":
    main()
