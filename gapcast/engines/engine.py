"""What runs a bundle's networks, and on which device."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from gapcast.bundle.signature import Task
from gapcast.errors import InputError, quote

Arrays = Mapping[str, NDArray[Any]]
"""A graph's inputs or outputs by name, each with one row a window."""
EngineName = Literal["auto", "onnx", "torch"]


class Engine(Protocol):
    name: str
    device: str

    def run(self, task: Task, inputs: Arrays) -> Arrays:
        """Callable from several threads at once, which is how a CPU's cores are used."""


def in_bucket(inputs: Arrays) -> Arrays:
    """Repeats the last row up to a power of two. A GPU tunes its kernels for each shape, so it should meet few."""
    count = len(inputs["values"])
    rows = np.arange(1 << (count - 1).bit_length()).clip(max=count - 1)
    return inputs if len(rows) == count else {name: array[rows] for name, array in inputs.items()}


def shape_of(task: Task, inputs: Arrays) -> tuple[object, ...]:
    """What decides which kernels run, the number of rows aside."""
    periods = inputs["periods"][0].tolist() if "periods" in inputs else ()
    return task, *(array.shape[1:] for array in inputs.values()), *periods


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
