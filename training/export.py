"""Writes a network's ONNX graphs, and proves each against torch before it is trusted."""

import io
import warnings
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import nn

from gapcast.bundle.manifest import Manifest
from gapcast.bundle.signature import Task
from gapcast.bundle.storage import WEIGHTS, Bundle, graph_name
from gapcast.engines.engine import Arrays
from gapcast.engines.onnx_engine import OnnxEngine
from gapcast.errors import BundleError
from gapcast.inference.examples import SEEDS, example_inputs
from gapcast.models.networks import modules_by_task


def export(network: nn.Module, manifest: Manifest, name: str) -> Bundle:
    network = network.cpu().eval()
    modules = modules_by_task(network, manifest)
    weights = {name: each.contiguous() for name, each in network.state_dict().items()}
    files = {graph_name(task): _graph(module, manifest, task) for task, module in modules.items()}
    bundle = Bundle(name, manifest, {**files, WEIGHTS: safetensors.torch.save(weights)})
    engine = OnnxEngine(bundle, "cpu")
    for task, module in modules.items():
        for count, steps, passes in ((1, 1, 0), (5, manifest.window // 2 + 1, 10), (2, manifest.window, 2)):
            examples = (example_inputs(manifest, task, count, steps, passes, seed) for seed in SEEDS)
            if all(found := _difference(engine.run(task, each), _call(module, each)) for each in examples):
                raise BundleError(f"the {task} graph's {found}")
    return bundle


def _call(module: nn.Module, inputs: Arrays) -> Arrays:
    with torch.no_grad():
        outputs = module(*map(torch.from_numpy, inputs.values()))
    return {name: tensor.numpy() for name, tensor in outputs._asdict().items()}


def _graph(module: nn.Module, manifest: Manifest, task: Task) -> bytes:
    inputs = example_inputs(manifest, task, 2, manifest.window, 2)
    axes: dict[str, dict[int, Any]] = {name: {0: "batch"} for name in inputs}
    if "hidden" in axes:
        axes["hidden"][1] = "passes"
    if not manifest.signature.graphs[task].fixed_length:
        for name in axes.keys() - {"periods"}:
            axes[name][2 if name == "hidden" else 1] = "horizon" if name in ("calendar", "outlook") else "step"

    outputs = _call(module, inputs)
    # An axis that is not named here is declared at its traced size, which I/O binding then insists on.
    axes |= {name: {axis: f"{name}_{axis}" for axis in range(each.ndim)} for name, each in outputs.items()}

    buffer = io.BytesIO()
    # The tracing exporter takes a second a graph, and the torch.export one fifteen, for a graph no faster.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module,
            tuple(map(torch.from_numpy, inputs.values())),
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes=axes,
            opset_version=20,
            dynamo=False,
        )
    return buffer.getvalue()


def _difference(found: Arrays, expected: Arrays) -> str | None:
    for name, values in expected.items():
        if found[name].shape != values.shape:
            return f"{name} has shape {found[name].shape}, and torch's {values.shape}"
        # A ratio of two small errors, as `surprise` is, magnifies rounding.
        tolerance = 0.1 if name == "surprise" else 2e-3
        if not np.allclose(found[name], values, rtol=tolerance, atol=tolerance * (1 + np.abs(values).max()) / 2):
            return f"{name} is {np.abs(found[name] - values).max():.2g} off torch's"
    return None
