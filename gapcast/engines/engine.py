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
ON_HOST = "periods"
"""An input that decides shapes, which a graph cannot read from the device."""
GPU_CALL_WORK = 250_000
"""Cells × passes a call, which take about 1 GiB of a GPU's memory."""


class Engine(Protocol):
    name: str
    device: str

    def run(self, task: Task, inputs: Arrays) -> Arrays:
        """Callable from several threads at once, which is how a CPU's cores are used."""


def buckets(inputs: Arrays) -> list[int]:
    """The numbers of such rows that a GPU is given: a full call, an eighth, a 64th, and one.

    It tunes its kernels for each shape, and a convolution keeps only eight of them, with and without passes.
    """
    steps_ahead = inputs["outlook"].shape[1] if "outlook" in inputs else 0
    cells = inputs.get("hidden", inputs["values"])[0].size + 2 * steps_ahead
    full = max(GPU_CALL_WORK // cells, 1)
    return sorted({1, *(-(-full // share) for share in (1, 8, 64))})


def in_bucket(inputs: Arrays) -> Arrays:
    """Repeats the last row up to the next of the `buckets`, or to a multiple of the largest."""
    count, sizes = len(inputs["values"]), buckets(inputs)
    next_multiple = count + -count % sizes[-1]
    size = next((each for each in sizes if each >= count), next_multiple)
    if size == count:
        return inputs
    rows = np.arange(size).clip(max=count - 1)
    return {name: array[rows] for name, array in inputs.items()}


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
