"""From a trained network to an ONNX graph, in floats or in eight bits.

Weights keep to seven bits, so that no sum saturates on processors without 8-bit dot products, and
every processor gives the same result.
"""

from typing import Any

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper

from ...network.runtime import CHANNELS, PER_UNIT, ZERO
from .layers import Layer, UNet

_LARGEST_WEIGHT = 63
_KEPT = 0.99995  # of a layer's values; to clip the rest makes the steps finer


def to_onnx(net: UNet, calibration: np.ndarray | None = None) -> bytes:
    """Quantised for the ranges that the images in `calibration` reach; without them, in floats."""
    graph = _Graph(TensorProto.FLOAT if calibration is None else TensorProto.UINT8)
    net = net.eval()
    steps = {"image": _step(1 / PER_UNIT, ZERO)}
    if calibration is not None:
        with torch.no_grad():
            maps = net(torch.from_numpy(calibration))
        steps = {name: _step(_range(values) / 255, 0) for name, values in maps.items()} | steps
        steps |= {one.name: _step(one.limit / 128, 128) for one in net.layers if one.limit}
    # Maps are kept with their channels last, as the 8-bit convolutions want them. ONNX Runtime
    # cancels the transposes, and fuses each operation with the conversions around it.
    stored = {"image": "image"}

    def in_bytes(name: str, value: str) -> str:
        return graph.add("QuantizeLinear", value, *steps[name]) if name in steps else value

    def in_floats(name: str, value: str) -> str:
        return graph.add("DequantizeLinear", value, *steps[name]) if name in steps else value

    for layer in net.layers:
        source, (kernel, bias) = layer.source, _folded(net, layer)
        x = stored[source]
        if layer.skip:
            x = graph.doubled(x, stored[layer.skip]) if layer.doubles else x
            x = graph.add("Add", in_floats(source, x), in_floats(layer.skip, stored[layer.skip]))
            x = in_bytes(source := f"sum {layer.name}", x)
        x = in_floats(source, graph.add("Transpose", x, perm=(0, 3, 1, 2)))
        if calibration is not None:
            scales = np.abs(kernel).max(axis=(1, 2, 3)).clip(1e-8) / _LARGEST_WEIGHT
            kernel = graph.constant(kernel, scales, np.int8)
            bias = graph.constant(bias, scales * steps[source][0], np.int32)
        x = graph.add("Conv", x, kernel, bias, strides=[layer.stride] * 2, pads=[layer.padding] * 4)
        # Rounding into a range that starts at 0 is a ReLU too.
        x = in_bytes(layer.name, x if layer.limit or layer.name in steps else graph.add("Relu", x))
        stored[layer.name] = graph.add("Transpose", x, perm=(0, 2, 3, 1))
    heads = [layer.name for layer in net.layers if layer.limit]
    return graph.serialised({name: in_floats(name, stored[name]) for name in heads})


def _folded(net: UNet, layer: Layer) -> tuple[Any, Any]:
    """The kernel and the bias, with the batch norm in them."""
    kernel = net.kernel(layer).contiguous()
    if layer.limit:
        return kernel.detach().numpy(), net.biases[layer.name].detach().numpy()
    norm: Any = net.norms[layer.name]
    folded = torch.nn.utils.fuse_conv_bn_weights(
        kernel, None, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
    )
    return folded[0].detach().numpy(), folded[1].detach().numpy()


def _range(values: torch.Tensor) -> float:
    return max(float(np.quantile(values.numpy(), _KEPT)), 1e-3)


def _step(scale: float, zero: int) -> tuple[np.ndarray, np.ndarray]:
    return np.array(scale, np.float32), np.array(zero, np.uint8)


class _Graph:
    """Nodes in order. An input is a name, or an array that becomes a constant."""

    def __init__(self, kind: int) -> None:
        self._kind = kind  # of the maps' values
        self._shapes: list[Any] = []
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def add(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = []
        for value in inputs:
            names.append(value if isinstance(value, str) else f"c{len(self._constants)}")
            if not isinstance(value, str):
                self._constants.append(numpy_helper.from_array(value, names[-1]))
        output = f"v{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def doubled(self, value: str, like: str) -> str:
        """Each pixel of (N, h, w, C) four times. This is several times as fast as Resize."""
        rows = self.add(
            "Reshape", self.add("Concat", value, value, axis=3), np.array([0, 0, -1], np.int64)
        )
        whole = self.add("Reshape", self.add("Concat", rows, rows, axis=2), self.add("Shape", like))
        # Without its rank, ONNX Runtime keeps the transposes of all that follows.
        self._shapes.append(helper.make_tensor_value_info(whole, self._kind, [None] * 4))
        return whole

    def constant(self, values: np.ndarray, scales: np.ndarray, dtype: type) -> str:
        """Whole numbers, with a scale per output channel."""
        whole: np.ndarray = np.rint(values.T / scales).T.astype(dtype)
        return self.add("DequantizeLinear", whole, scales, np.zeros(len(scales), dtype), axis=0)

    def serialised(self, outputs: dict[str, str]) -> bytes:
        nodes = self._nodes + [helper.make_node("Identity", [v], [k]) for k, v in outputs.items()]
        image = helper.make_tensor_value_info("image", TensorProto.UINT8, ["n", "h", "w", CHANNELS])
        ends = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(
            nodes, "forestwalk", [image], ends, self._constants, value_info=self._shapes
        )
        # Old versions, which every ONNX Runtime that installs on Humble reads.
        model = helper.make_model(graph, ir_version=7, opset_imports=[helper.make_opsetid("", 13)])
        return model.SerializeToString()
