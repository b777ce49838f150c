"""Opens a bundle's engine, and proves it against the CPU before a GPU is trusted with a request."""

from importlib.util import find_spec

import numpy as np

from gapcast.bundle.storage import Bundle
from gapcast.engines.engine import Engine, EngineName
from gapcast.errors import EngineError
from gapcast.inference.examples import example_inputs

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
    manifest = bundle.manifest
    for task in manifest.tasks:
        inputs = example_inputs(manifest, task, 1, manifest.window, 0)
        found, expected = engine.run(task, inputs), reference.run(task, inputs)
        for name in expected.keys() - {"surprise"}:  # a ratio of two small errors
            if not np.allclose(found[name], expected[name], rtol=_TOLERANCE, atol=_TOLERANCE):
                raise EngineError(f"the {task} graph's {name} on {engine.device} differs from the CPU's")
