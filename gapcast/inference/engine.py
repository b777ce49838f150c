"""The engine runs a bundle's graphs on ONNX Runtime."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from gapcast.errors import EngineError, InputError, quote
from gapcast.inference.bundle import Bundle, graph_name
from gapcast.inference.manifest import Task

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read once, on import

import onnxruntime

Arrays = Mapping[str, NDArray[Any]]
"""A graph's inputs or outputs by name, each with one row a window."""

_CUDA = "CUDAExecutionProvider"


def parse_device(device: str) -> int | None:
    """The index of the GPU that `device` asks for or, with `auto`, allows."""
    match = re.fullmatch(r"cpu|auto|cuda(?::([0-9]{1,3}))?", device)
    if not match:
        raise InputError(f"device: expected auto, cpu, cuda or cuda:N, found {quote(device)}")
    return None if device == "cpu" else int(match[1] or 0)


def usable_cores() -> int:
    """The cores that this process may use, by its affinity and its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = Path("/sys/fs/cgroup/cpu.max")
    quota, period = limit.read_text().split() if limit.exists() else ("max", "")
    return cores if quota == "max" else max(1, min(cores, int(quota) // int(period)))


class Engine:
    """Each call runs on the thread that makes it; cores are used by calling from several threads."""

    def __init__(self, bundle: Bundle, device: str = "auto") -> None:
        gpu = parse_device(device)
        if gpu is not None and not _has_cuda_driver():
            if device != "auto":
                raise EngineError(f"--device {device}: no NVIDIA GPU is visible to this process")
            gpu = None
        graphs = {task: bundle.files[graph_name(task)] for task in bundle.manifest.tasks}
        try:
            self._sessions = {task: _open(graph, gpu) for task, graph in graphs.items()}
        except EngineError:
            if device != "auto" or gpu is None:
                raise
            gpu = None
            self._sessions = {task: _open(graph, gpu) for task, graph in graphs.items()}
        self.device = "cpu" if gpu is None else f"cuda:{gpu}"
        self._outputs = {task: [out.name for out in each.get_outputs()] for task, each in self._sessions.items()}

    def run(self, task: Task, inputs: Arrays) -> Arrays:
        names = self._outputs[task]
        try:
            return dict(zip(names, self._sessions[task].run(names, inputs), strict=True))
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise EngineError(f"the {task} graph failed on {self.device}: {str(error)[:300]}") from error


def _has_cuda_driver() -> bool:
    import ctypes

    try:
        driver = ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return bool(driver.cuInit(0) == 0)


def _open(graph: bytes, gpu: int | None) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    providers: list[Any] = ["CPUExecutionProvider"]
    if gpu is not None:
        onnxruntime.preload_dlls()
        # TF32 keeps ten bits, too few for the same answer as on a CPU.
        providers.insert(0, (_CUDA, {"device_id": gpu, "use_tf32": 0}))
    try:
        session = onnxruntime.InferenceSession(graph, options, providers, enable_fallback=False)
    except Exception as error:
        raise EngineError(f"the graph cannot be loaded: {str(error)[:300]}") from error
    if gpu is not None and session.get_providers()[0] != _CUDA:
        raise EngineError("ONNX Runtime cannot use CUDA; install gapcast with its [gpu] extra")
    return session
