"""AdamW, with Muon (Jordan et al., 2024) for UASA's dense layers, which reach a given error sooner under it.

torch's own Muon works in bfloat16, which most CPUs have to emulate.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
_GAIN = 0.33  # an update's root mean square, at a learning rate of 1


class Optimiser:
    def __init__(self, weights: Sequence[Tensor], weight_decay: float) -> None:
        self._decay = weight_decay
        self._momenta = {each: torch.zeros_like(each) for each in weights if each.ndim == 4 and each.shape[1] > 1}
        others = [each for each in weights if each not in self._momenta]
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
        for weight, momentum in self._momenta.items():
            if weight.grad is not None:
                update = orthogonalise(
                    weight.grad.lerp(momentum.lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM).flatten(1)
                )
                size = _GAIN * max(update.shape) ** 0.5
                weight.mul_(1 - rate * self._decay).sub_(update.reshape(weight.shape), alpha=rate * size)


def orthogonalise(matrix: Tensor) -> Tensor:
    """Brings every singular value near 1, by Newton–Schulz iterations."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-9)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix
