"""The two networks: U-Nets (Ronneberger et al. 2015) of plain convolutions, declared as tables."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ...core.skeleton import JOINTS
from ...network.runtime import CHANNELS, PER_UNIT, ZERO


class Layer(NamedTuple):
    """A convolution with batch norm and ReLU; or, with a `limit`, a linear output."""

    name: str
    source: str
    channels: int
    kernel: int = 3
    stride: int = 1
    skip: str = ""  # added to the source
    doubles: bool = True  # the source's size, before a skip is added
    limit: float = 0.0  # eight bits span plus and minus this
    padded: bool = True

    @property
    def padding(self) -> int:
        """Pixels of zero on each side."""
        return self.kernel // 2 * self.padded


SCENE = (
    Layer("a", "image", 16, kernel=2, stride=2, padded=False),
    Layer("b1", "a", 32, stride=2),
    Layer("b", "b1", 32),
    Layer("c1", "b", 64, stride=2),
    Layer("c", "c1", 64),
    Layer("d1", "c", 96, stride=2),
    Layer("d2", "d1", 96),
    Layer("d", "d2", 64),
    Layer("up_c", "d", 32, skip="c"),
    Layer("up_b", "up_c", 32, skip="b"),
    Layer("person", "up_b", 1, kernel=1, limit=10),
    Layer("to_centre", "up_b", 3, kernel=1, limit=1.5),
)
BODY = (
    Layer("a", "image", 48, kernel=4, stride=4, padded=False),
    Layer("b", "a", 48),
    Layer("c1", "b", 80, stride=2),
    Layer("c", "c1", 96),
    Layer("d1", "c", 128, stride=2),
    Layer("d", "d1", 128),
    Layer("e1", "d", 160, stride=2),
    Layer("e2", "e1", 160),
    Layer("e", "e2", 128),
    Layer("whole", "e", 96, padded=False),
    # That it is somebody, and then whether each joint is seen.
    Layer("verdict", "whole", 1 + len(JOINTS), kernel=1, limit=12),
    Layer("up_d", "e", 96, skip="d"),
    Layer("up_c", "up_d", 48, skip="c"),
    Layer("up_b", "up_c", 48, skip="b"),
    Layer("heat", "up_b", len(JOINTS), kernel=1, limit=10),
    Layer("offsets", "up_b", 3 * len(JOINTS), kernel=1, limit=4),
    Layer("fine", "up_b", 64, kernel=1, skip="a", doubles=False),
    Layer("mask", "fine", 16, kernel=1, limit=10),  # 4×4 pixels each
)


class UNet(nn.Module):
    """From uint8 images (N, H, W, CHANNELS) to every layer's map (N, C, h, w), by name."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        super().__init__()
        self.layers = layers
        widths = {"image": CHANNELS} | {one.name: one.channels for one in layers}
        # Kernels are kept as matrices, which is what the Muon optimiser takes.
        self.kernels = nn.ParameterDict()
        self.biases, self.norms = nn.ParameterDict(), nn.ModuleDict()
        for layer in layers:
            inputs = widths[layer.source] * layer.kernel**2
            spread = (0.3 if layer.limit else 1) / inputs**0.5
            self.kernels[layer.name] = nn.Parameter(torch.randn(layer.channels, inputs) * spread)
            if layer.limit:
                self.biases[layer.name] = nn.Parameter(torch.zeros(layer.channels))
            else:
                self.norms[layer.name] = nn.BatchNorm2d(layer.channels, momentum=0.03)

    def kernel(self, layer: Layer) -> torch.Tensor:
        """(out, in, rows, columns)."""
        shape = layer.channels, layer.kernel, layer.kernel, -1
        return self.kernels[layer.name].view(shape).permute(0, 3, 1, 2)

    def forward(
        self, images: torch.Tensor, dtype: torch.dtype = torch.float32
    ) -> dict[str, torch.Tensor]:
        """Computed in `dtype`. The input of a layer with a skip is under "sum NAME"."""
        maps = {"image": images.permute(0, 3, 1, 2).to(dtype).sub_(ZERO).div_(PER_UNIT)}
        for layer in self.layers:
            x, bias = maps[layer.source], self.biases[layer.name].to(dtype) if layer.limit else None
            if layer.skip:
                x = functional.interpolate(x, scale_factor=2.0) if layer.doubles else x
                x = maps[f"sum {layer.name}"] = x + maps[layer.skip]
            x = functional.conv2d(
                x, self.kernel(layer).to(dtype), bias, layer.stride, layer.padding
            )
            maps[layer.name] = x if layer.limit else self.norms[layer.name](x).relu_()
        return maps

    def weights(self) -> dict[str, np.ndarray]:
        """All that `load` needs to go on training."""
        return {name: value.numpy().copy() for name, value in self.state_dict().items()}

    def load(self, weights: Mapping[str, np.ndarray]) -> "UNet":
        """Take the `weights` of a network of the same layers."""
        self.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
        return self
