"""`gapcast`, with an engine that takes 50 ms a call and goes wrong on windows of certain lengths."""

import time

import numpy as np

from gapcast.cli import main
from gapcast.engines.onnx_engine import OnnxEngine
from gapcast.errors import EngineError

OUT_OF_MEMORY, NOT_FINITE = 7, 6
run = OnnxEngine.run


def troubled(engine, task, inputs):
    time.sleep(0.05)
    lengths = inputs["present"].sum(axis=1)
    if OUT_OF_MEMORY in lengths:
        raise EngineError("out of memory")
    outputs = run(engine, task, inputs)
    for output in outputs.values():
        output[lengths == NOT_FINITE] = np.nan
    return outputs


if __name__ == "__main__":
    OnnxEngine.run = troubled
    main()
