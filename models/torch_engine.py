"""The engine that runs a bundle's weights in torch: on a GPU as captured CUDA graphs, partly in half precision."""

import threading
from collections import Counter
from typing import Any

import torch
from torch import Tensor, nn

from gapcast.bundle.signature import Task
from gapcast.bundle.storage import Bundle
from gapcast.engines.engine import ON_HOST, Arrays, in_bucket, parse_device, shape_of
from gapcast.errors import EngineError
from gapcast.models.networks import load_network, modules_by_task
from gapcast.models.timeflies import Block
from gapcast.models.uasa import FeedForward

_GRAPHS = 128
# A capture fails if another thread uses the device, and the graphs of an engine share their memory.
_DEVICE = threading.Lock()


def torch_device(name: str) -> torch.device:
    gpu = parse_device(name)
    if gpu is not None and gpu < torch.cuda.device_count():
        return torch.device("cuda", gpu)
    if name.startswith("cuda"):
        raise EngineError(f"--device {name}: torch sees {torch.cuda.device_count()} GPUs")
    return torch.device("cpu")


class TorchEngine:
    name = "torch"

    def __init__(self, bundle: Bundle, device: str = "auto", half: bool | None = None) -> None:
        self._device = torch_device(device)
        self.device = str(self._device)
        network = load_network(bundle).requires_grad_(False)
        try:
            with _DEVICE:
                self._modules = modules_by_task(network.to(self._device), bundle.manifest)
        except RuntimeError as error:
            raise EngineError(f"torch cannot use {self.device}: {str(error)[:300]}") from error
        if self._device.type == "cuda" if half is None else half:
            # Only where the arithmetic is. Features are differences of near values, which half precision loses.
            halved = torch.autocast(self._device.type, torch.float16, cache_enabled=False)
            for module in network.modules():
                if isinstance(module, FeedForward | Block):
                    module.forward = halved(module.forward)  # type: ignore[method-assign]
        self._calls: Counter[object] = Counter()
        self._graphs: dict[object, _Captured] = {}

    @torch.no_grad()
    def run(self, task: Task, inputs: Arrays) -> Arrays:
        try:
            if self._device.type == "cpu":
                return _to_arrays(self._modules[task](**_to_tensors(inputs, self._device)), len(inputs["values"]))
            with _DEVICE, torch.cuda.device(self._device):
                return _to_arrays(self._on_gpu(task, in_bucket(inputs)), len(inputs["values"]))
        except RuntimeError as error:
            raise EngineError(f"the {task} network failed on {self.device}: {str(error)[:300]}") from error

    def _on_gpu(self, task: Task, inputs: Arrays) -> Any:
        """A shape's first call runs op by op, and its second is captured."""
        module, shape = self._modules[task], (len(inputs["values"]), shape_of(task, inputs))
        if shape not in self._graphs and len(self._graphs) < _GRAPHS:
            self._calls[shape] += 1
            if self._calls[shape] == 2:
                pool = next((each.graph.pool() for each in self._graphs.values()), None)
                self._graphs[shape] = _Captured(module, _to_tensors(inputs, self._device), pool)
        if shape in self._graphs:
            return self._graphs[shape].replay(inputs)
        return module(**_to_tensors(inputs, self._device))


class _Captured:
    """Its outputs last until the next replay of any graph in its pool."""

    def __init__(self, module: nn.Module, inputs: dict[str, Tensor], pool: Any) -> None:
        self.graph, self._inputs = torch.cuda.CUDAGraph(), inputs
        side = torch.cuda.Stream()  # type: ignore[no-untyped-call]
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):  # libraries allocate on their first call from a thread, which a capture forbids
            module(**inputs)
        torch.cuda.current_stream().wait_stream(side)
        with torch.cuda.graph(self.graph, pool, capture_error_mode="thread_local"):
            self._outputs = module(**inputs)

    def replay(self, inputs: Arrays) -> Any:
        for name, tensor in self._inputs.items():
            tensor.copy_(torch.from_numpy(inputs[name]), non_blocking=True)
        self.graph.replay()
        return self._outputs


def _to_tensors(inputs: Arrays, device: torch.device) -> dict[str, Tensor]:
    return {name: torch.tensor(array, device="cpu" if name == ON_HOST else device) for name, array in inputs.items()}


def _to_arrays(outputs: Any, count: int) -> Arrays:
    """One copy brings them all."""
    kept = [each[:count] for each in outputs]
    joined = torch.cat([each.flatten() for each in kept]).float().cpu().split([each.numel() for each in kept])  # type: ignore[no-untyped-call]
    return {name: part.view(each.shape).numpy() for name, part, each in zip(outputs._fields, joined, kept, strict=True)}
