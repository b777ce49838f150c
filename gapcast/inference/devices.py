"""Opens a bundle's engine, and proves it against the CPU before a GPU is trusted with a request."""

from importlib.util import find_spec

import numpy as np

from gapcast.bundle.signature import Task
from gapcast.bundle.storage import Bundle
from gapcast.engines.engine import Engine, EngineName
from gapcast.errors import EngineError
from gapcast.inference.examples import SEEDS, example_inputs

_TOLERANCE = 0.03  # of scaled values. Half precision keeps to a third of this


def open_engine(bundle: Bundle, device: str, name: EngineName) -> Engine:
    if name != "torch":
        from gapcast.engines.onnx_engine import OnnxEngine

        return OnnxEngine(bundle, device)
    if not all(map(find_spec, ("torch", "safetensors", "jaxtyping"))):
        raise EngineError("--engine torch needs torch; install gapcast with its [train] extra", "not_installed")
    from gapcast.models.torch_engine import TorchEngine

    return TorchEngine(bundle, device)


def open_proven(bundle: Bundle, device: str, name: EngineName) -> tuple[Engine, str | None]:
    """Under `auto`, a GPU that fails gives way to the CPU, and the cause is given too.

    cuDNN loads only with the first call, and an old card fails only there, so opening alone proves nothing.
    """
    if device == "cpu":
        return open_engine(bundle, device, name), None
    try:
        engine = open_engine(bundle, device, name)
        if engine.device != "cpu":
            _compare(bundle, engine, open_engine(bundle, "cpu", "onnx"))
    except EngineError as error:
        if device != "auto":
            raise
        return open_engine(bundle, "cpu", name), error.detail
    return engine, None


def _compare(bundle: Bundle, engine: Engine, reference: Engine) -> None:
    def difference(task: Task, seed: int) -> str | None:
        inputs = example_inputs(bundle.manifest, task, 1, bundle.manifest.window, 0, seed)
        found, expected = engine.run(task, inputs), reference.run(task, inputs)
        names = expected.keys() - {"surprise"}  # a ratio of two small errors
        return next(
            (name for name in names if not np.allclose(found[name], expected[name], _TOLERANCE, _TOLERANCE)), None
        )

    for task in bundle.manifest.tasks:
        if all(name := difference(task, seed) for seed in SEEDS):
            raise EngineError(f"the {task} graph's {name} on {engine.device} differs from the CPU's")
