"""Made-up inputs for a graph: to export it, to check it, and to warm an engine."""

import numpy as np

from gapcast.bundle.manifest import Manifest, Task
from gapcast.engines.engine import Arrays
from gapcast.guides.donors import CONTEXT
from gapcast.inference.folds import hidden_cells
from gapcast.series.timeline import CALENDAR_FEATURES


def example_inputs(manifest: Manifest, task: Task, count: int, steps: int, passes: int) -> Arrays:
    """In the order of the network's arguments."""
    rng = np.random.default_rng(count)
    present = np.arange(manifest.run_length(task, steps))[:: -1 if task == "forecast" else 1] < steps
    present = np.tile(present, (count, 1))
    mask = (rng.random((*present.shape, manifest.graph_channels)) < 0.7) & present[..., None]
    inputs = {"values": rng.standard_normal(mask.shape, np.float32) * mask, "mask": mask, "present": present}
    if manifest.architecture == "uasa":
        inputs["hidden"] = hidden_cells(mask, passes)
    if task == "forecast":
        horizon = manifest.horizon or 0
        horizon = min(steps + count, horizon) if manifest.general else horizon
        inputs["calendar"] = rng.random((count, horizon, CALENDAR_FEATURES), np.float32)
    if manifest.general and task == "forecast":
        inputs["periods"] = np.tile([5 * count, 35 * count], (count, 1))
    elif manifest.general:
        inputs["context"] = 0.1 + 0.2 * rng.random((*mask.shape, CONTEXT), np.float32)
    return inputs
