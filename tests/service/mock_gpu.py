"""`gapcast`, on a machine that seems to have a GPU. `MOCK_GPU` says how that behaves.

`bare` has the driver and no libraries. The others run on the CPU, bound as on a card, and take 10 ms a call.
"""

import os
import time
from pathlib import Path

from gapcast.cli import main
from gapcast.engines import onnx_engine

BEHAVIOUR = os.environ.get("MOCK_GPU", "")
open_session = onnx_engine._open


class Card(onnx_engine.BoundGraph):
    def __init__(self, session, *_):
        super().__init__(session, "cpu", 0)

    def run(self, task, inputs):
        if BEHAVIOUR == "old" or Path(os.environ.get("MOCK_FAULT", "/nowhere")).exists():
            raise RuntimeError("CUDA failure 209: no kernel image is available")
        outputs = super().run(task, inputs)
        with self._lock:
            time.sleep(0.01)
        return {name: each + (BEHAVIOUR == "wrong") for name, each in outputs.items()}


if __name__ == "__main__":
    onnx_engine._has_cuda_driver = lambda: True
    if BEHAVIOUR != "bare":
        onnx_engine._open = lambda graph, _, sizes=None: open_session(graph, None, sizes)
        onnx_engine.BoundGraph = Card
    main()
