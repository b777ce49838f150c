"""What the NumPy transcriptions of the papers share."""

import numpy as np
import torch


def randomised(module):
    """Many weights start at zero, which would hide a mistake."""
    torch.manual_seed(0)
    for weight in module.parameters():
        weight.data = 0.2 * torch.randn_like(weight)
    return module.eval()


def array(tensor):
    return tensor.detach().numpy().astype(float)


def linear(layer, inputs):
    return inputs @ array(layer.weight).T + (0 if layer.bias is None else array(layer.bias))


def softmax(scores):
    odds = np.exp(scores - scores.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)


def sigmoid(logits):
    return 1 / (1 + np.exp(-logits))
