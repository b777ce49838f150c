"""The engine that runs a bundle's graphs on ONNX Runtime."""

import io
import os
import threading
from collections import Counter, OrderedDict
from contextlib import redirect_stdout
from functools import cache
from typing import Any, NamedTuple

from gapcast.bundle.signature import Task
from gapcast.bundle.storage import Bundle, graph_name
from gapcast.engines.engine import ON_HOST, Arrays, in_bucket, parse_device, shape_of
from gapcast.errors import EngineError

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read once, on import

import onnxruntime

_CUDA = "CUDAExecutionProvider"
_FATAL = 4
_BINDINGS = 64
_HOT_CALLS = 200  # of three times as many in a row
_HOT_SHAPES = 2  # each holds several megabytes


class OnnxEngine:
    name = "onnx"

    def __init__(self, bundle: Bundle, device: str = "auto") -> None:
        gpu = parse_device(device)
        if gpu is not None and not _has_cuda_driver():
            if device != "auto":
                raise EngineError(f"--device {device}: no NVIDIA GPU is visible to this process")
            gpu = None
        graphs = {task: bundle.files[graph_name(task)] for task in bundle.manifest.tasks}
        self._graphs: dict[Task, HostGraph | BoundGraph] = {
            task: HostGraph(graph) if gpu is None else BoundGraph(_open(graph, gpu), "cuda", gpu)
            for task, graph in graphs.items()
        }
        self.device = "cpu" if gpu is None else f"cuda:{gpu}"

    def run(self, task: Task, inputs: Arrays) -> Arrays:
        try:
            return self._graphs[task].run(task, inputs)
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise EngineError(f"the {task} graph failed on {self.device}: {str(error)[:300]}") from error


class HostGraph:
    """On the CPU. A third of a graph's nodes compute shapes, so a shape that dominates gets a graph without."""

    def __init__(self, graph: bytes) -> None:
        self._graph, self._session, self._lock = graph, _open(graph, None), threading.Lock()
        self._names = [output.name for output in self._session.get_outputs()]
        self._calls: Counter[tuple[object, ...]] = Counter()
        self._fixed: dict[tuple[object, ...], onnxruntime.InferenceSession] = {}

    def run(self, task: Task, inputs: Arrays) -> Arrays:
        return dict(zip(self._names, self._session_for(inputs).run(self._names, inputs), strict=True))

    def _session_for(self, inputs: Arrays) -> onnxruntime.InferenceSession:
        shape = tuple(array.shape for array in inputs.values())
        with self._lock:
            if self._calls.total() >= 3 * _HOT_CALLS:
                self._calls.clear()
            self._calls[shape] += 1
            is_hot = self._calls[shape] == _HOT_CALLS and shape not in self._fixed
        if is_hot:
            axes = (zip(each.shape, inputs[each.name].shape, strict=True) for each in self._session.get_inputs())
            sizes = {axis: size for pairs in axes for axis, size in pairs if isinstance(axis, str)}
            newest = [*self._fixed.items(), (shape, _open(self._graph, None, sizes))]
            self._fixed = dict(newest[-_HOT_SHAPES:])
        return self._fixed.get(shape, self._session)


class _Bound(NamedTuple):
    binding: onnxruntime.IOBinding
    buffers: dict[str, onnxruntime.OrtValue]
    """The inputs' memory on the device."""


class BoundGraph:
    """On a device with memory of its own, where each bucket's inputs stay allocated and bound."""

    def __init__(self, session: onnxruntime.InferenceSession, kind: str, index: int) -> None:
        self._session, self._place, self._lock = session, (kind, index), threading.Lock()
        self._names = [output.name for output in session.get_outputs()]
        self._bindings: OrderedDict[object, _Bound] = OrderedDict()
        """By shape, with the one that was used last at the end."""

    def run(self, task: Task, inputs: Arrays) -> Arrays:
        count, inputs = len(inputs["values"]), in_bucket(inputs)
        shape = len(inputs["values"]), shape_of(task, inputs)
        with self._lock:
            bound = self._bindings.pop(shape) if shape in self._bindings else self._bind(inputs)
            binding, buffers = self._bindings[shape] = bound
            if len(self._bindings) > _BINDINGS:
                self._bindings.popitem(last=False)
            if ON_HOST in inputs:
                binding.bind_cpu_input(ON_HOST, inputs[ON_HOST])
            for name, buffer in buffers.items():
                buffer.update_inplace(inputs[name])
                # ONNX Runtime copies an input that only its CPU nodes read when it is bound, not when it runs.
                binding.bind_ortvalue_input(name, buffer)
            self._session.run_with_iobinding(binding)
            outputs = binding.copy_outputs_to_cpu()
            return {name: output[:count].copy() for name, output in zip(self._names, outputs, strict=True)}

    def _bind(self, inputs: Arrays) -> _Bound:
        binding = self._session.io_binding()
        for name in self._names:
            binding.bind_output(name, *self._place)
        allocate = onnxruntime.OrtValue.ortvalue_from_shape_and_type
        on_device = {name: each for name, each in inputs.items() if name != ON_HOST}
        buffers = {name: allocate(each.shape, each.dtype.type, *self._place) for name, each in on_device.items()}
        return _Bound(binding, buffers)


def _has_cuda_driver() -> bool:
    import ctypes

    try:
        driver = ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return bool(driver.cuInit(0) == 0)


@cache
def _share_one_arena() -> None:
    """Each session would otherwise keep an arena of its own, as large as its largest call."""
    kinds = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    growth = onnxruntime.OrtArenaCfg({"arena_extend_strategy": 0})
    onnxruntime.create_and_register_allocator(onnxruntime.OrtMemoryInfo("Cpu", *kinds), growth)


@cache
def _load_cuda() -> None:
    """From the `[gpu]` extra's wheels, if any. What it misses it prints, and standard output may be a table."""
    with redirect_stdout(io.StringIO()):
        onnxruntime.preload_dlls()
    onnxruntime.set_default_logger_severity(_FATAL)  # whatever fails is raised too


def _open(graph: bytes, gpu: int | None, sizes: dict[str, int] | None = None) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = _FATAL
    # A graph may name other files for its weights. There are none under this path.
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
    for axis, size in (sizes or {}).items():
        options.add_free_dimension_override_by_name(axis, size)
    # A memory pattern is one block for each shape, and blocks of ever new sizes are not reused.
    options.enable_mem_pattern = sizes is not None or gpu is not None
    _share_one_arena()
    options.add_session_config_entry("session.use_env_allocators", "1")
    providers: list[Any] = ["CPUExecutionProvider"]
    if gpu is not None:
        _load_cuda()
        # TF32 keeps ten bits, too few for the same answer as on a CPU.
        providers.insert(0, (_CUDA, {"device_id": gpu, "use_tf32": 0, "cudnn_conv_algo_search": "HEURISTIC"}))
    try:
        session = onnxruntime.InferenceSession(graph, options, providers, enable_fallback=False)
    except Exception as error:
        raise EngineError(f"the graph cannot be loaded: {str(error)[:300]}") from error
    if gpu is not None and session.get_providers()[0] != _CUDA:
        raise EngineError(
            "ONNX Runtime cannot use CUDA. It needs gapcast's [gpu] extra, and NVIDIA's driver 580 or later"
        )
    return session
