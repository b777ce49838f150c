"""Made-up inputs for a graph: to export it, to check it, and to warm an engine."""

import numpy as np

from gapcast.bundle.manifest import Manifest
from gapcast.bundle.signature import Task
from gapcast.engines.engine import Arrays
from gapcast.guides.donors import CONTEXT
from gapcast.guides.future.outlook import ADJUSTED, OUTLOOK, RECENT_STEPS
from gapcast.guides.outages import GUIDE_INPUTS, IS_GUIDED
from gapcast.inference.encoding import Windows, encode, graph_inputs
from gapcast.series.timeline import CALENDAR_FEATURES

SEEDS = (0, 1)
"""Two engines differ only if they do so for both. Rounding can tip a tree's question, once in some hundred examples."""


def example_inputs(manifest: Manifest, task: Task, count: int, steps: int, passes: int, seed: int = 0) -> Arrays:
    if manifest.guides_forecasts:
        steps = min(steps, RECENT_STEPS)
    rng, shape = np.random.default_rng([count, seed]), (count, steps, manifest.graph_channels)
    horizon = manifest.run_horizon(steps + count) if task == "forecast" else 0
    guides = 0.1 + 0.2 * rng.random((*shape, GUIDE_INPUTS), np.float32)
    guides[..., IS_GUIDED] = 1
    fitted = {"context": 0.1 + 0.2 * rng.random((*shape, CONTEXT), np.float32), "guides": guides}
    windows = Windows(
        values=np.where(rng.random(shape) < 0.7, rng.standard_normal(shape, np.float32), np.float32("nan")),
        fitted=fitted | {"adjusted": rng.random((*shape, ADJUSTED), np.float32)},
        calendar=rng.random((count, horizon, CALENDAR_FEATURES), np.float32),
        periods=np.tile([5 * count, 35 * count], (count, 1, 1)),
        outlook=rng.random((count, horizon, OUTLOOK), np.float32),
    )
    return graph_inputs(manifest, task, encode(manifest, task, windows), passes)
