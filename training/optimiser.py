"""AdamW, with Muon (Jordan et al., 2024) for the dense layers, which reach a given error sooner under it.

torch's own Muon works in bfloat16, which most CPUs have to emulate.
"""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

from gapcast.models.guided_timeflies import GuidedTimeflies

_MOMENTUM = 0.95
_GAIN = 0.33  # an update's root mean square, at a learning rate of 1
_NARROWEST = 16


class Optimiser:
    def __init__(self, network: nn.Module, weight_decay: float) -> None:
        self._decay = weight_decay
        self._momenta = {each: torch.zeros_like(each) for each in _dense_weights(network)}
        others = [each for each in network.parameters() if each not in self._momenta]
        self._adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=weight_decay, fused=True)

    def state_dict(self) -> dict[str, Any]:
        return {"adam": self._adam.state_dict(), "momenta": list(self._momenta.values())}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._adam.load_state_dict(state["adam"])
        self._momenta = dict(zip(self._momenta, state["momenta"], strict=True))

    @torch.no_grad()
    def step(self, rate: float) -> None:
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()
        by_shape = defaultdict(list)  # a GPU takes a stack of small matrices in the time of one
        for weight, momentum in self._momenta.items():
            if weight.grad is not None:
                by_shape[weight.shape].append((weight, weight.grad, momentum))
        for alike in by_shape.values():
            weights, gradients, momenta = zip(*alike, strict=True)
            torch._foreach_lerp_(momenta, gradients, 1 - _MOMENTUM)
            updates = orthogonalise(torch.stack(torch._foreach_lerp(gradients, momenta, _MOMENTUM)).flatten(2))
            size = _GAIN * max(updates.shape[1:]) ** 0.5
            torch._foreach_mul_(weights, 1 - rate * self._decay)
            torch._foreach_sub_(weights, updates.reshape(-1, *weights[0].shape).unbind(), alpha=rate * size)


def _dense_weights(network: nn.Module) -> list[Tensor]:
    """UASA's are convolutions of one cell. A guided Timeflies' are its hidden layers."""
    if isinstance(network, GuidedTimeflies):
        hidden = (each for each in network.modules() if isinstance(each, nn.Linear) and each is not network.out)
        return [each.weight for each in hidden if min(each.weight.shape) > _NARROWEST]
    return [each for each in network.parameters() if each.ndim == 4 and each.shape[1] > 1]


def orthogonalise(matrices: Tensor) -> Tensor:
    """Brings every singular value of each near 1, by Newton–Schulz iterations."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-9)
    for _ in range(4):
        gram = matrices @ matrices.mT
        factor = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrices = torch.baddbmm(matrices, factor, matrices, beta=3.4445)
    return matrices
