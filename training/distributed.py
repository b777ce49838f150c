"""Training under `torchrun`: each process draws batches of its own, and all take the mean gradient's step."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, distributed

from gapcast.models.torch_engine import torch_device


@contextmanager
def joined(name: str) -> Iterator[torch.device]:
    """This process's device, for as long as it is in the process group. Alone, it is simply the device."""
    device = torch_device(name)
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield device
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
        torch.cuda.set_device(device)
    # NCCL refuses two processes on one card.
    has_own_card = device.type == "cuda" and int(os.environ.get("LOCAL_WORLD_SIZE", "1")) <= torch.cuda.device_count()
    distributed.init_process_group("cpu:gloo,cuda:nccl" if has_own_card else "gloo")
    try:
        yield device
    finally:
        distributed.destroy_process_group()


def average_gradients(weights: Sequence[Tensor]) -> None:
    """In one message. Not `DistributedDataParallel`, since a step calls a network's parts and not its `forward`."""
    if distributed.is_initialized():
        gradients = [each.grad for each in weights if each.grad is not None]
        total = torch.cat([each.flatten() for each in gradients]) / distributed.get_world_size()
        distributed.all_reduce(total)
        for gradient, mean in zip(gradients, torch.split(total, [each.numel() for each in gradients]), strict=True):
            gradient.copy_(mean.view_as(gradient))


def agreed(figure: float) -> float:
    """The highest of the processes' figures, so that all decide alike whatever their clocks say."""
    if not distributed.is_initialized():
        return figure
    shared = torch.tensor(figure, dtype=torch.float64)
    distributed.all_reduce(shared, distributed.ReduceOp.MAX)
    return shared.item()
