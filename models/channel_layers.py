"""Layers in which each channel has weights of its own, and sees no other."""

import torch
from jaxtyping import Float
from torch import Tensor, nn

Tokens = Float[Tensor, "batch channel width step"]


class ChannelLinear(nn.Module):
    """A linear map of its own for each channel, whose bias is the channel's embedding."""

    def __init__(self, channels: int, inputs: int, outputs: int, gain: float = 1.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(gain * torch.randn(channels, outputs, inputs) * inputs**-0.5)
        self.bias = nn.Parameter(torch.zeros(channels, outputs, 1))

    def forward(self, tokens: Tokens) -> Tokens:
        return self.weight @ tokens + self.bias


class ChannelPerceptron(nn.Module):
    """A `ChannelLinear` with a hidden layer beside it, so that a guess can count by how near its readings are."""

    def __init__(self, channels: int, inputs: int, outputs: int, hidden: int, gain: float = 1.0) -> None:
        super().__init__()
        self.direct = ChannelLinear(channels, inputs, outputs, gain)
        self.expand, self.shrink = ChannelLinear(channels, inputs, hidden), ChannelLinear(channels, hidden, outputs, 0)

    def forward(self, tokens: Tokens) -> Tokens:
        return torch.add(self.direct(tokens), self.shrink(self.expand(tokens).relu()))
