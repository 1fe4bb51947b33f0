"""An ONNX graph, run by ONNX Runtime on the calling thread."""

import os
from collections.abc import Mapping

import numpy as np

from ..core.errors import ModelError

CHANNELS = 8  # bytes per pixel of a network's input
ZERO, PER_UNIT = 128, 64  # a byte b stands for (b - ZERO) / PER_UNIT


class Network:
    """From uint8 images (N, H, W, CHANNELS) to float32 maps (N, h, w, C). Threads may share it.

    For an image of `size`, it must give the maps that `outputs` names, in those shapes.
    """

    def __init__(
        self, graph: bytes, size: tuple[int, int], outputs: Mapping[str, tuple[int, ...]]
    ) -> None:
        # Its Linux builds otherwise keep a device identifier, and report to their maker over HTTPS.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime  # 35 MB, which masks and `locate` can do without

        onnxruntime.disable_telemetry_events()  # in a program that has imported it already

        # A tensor names a file to read with this key, which protobuf stores as it is.
        if b"location" in graph:
            raise ModelError("a network refers to another file")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # no pool, and so no thread that spins
        options.log_severity_level = 4
        options.add_session_config_entry("session.load_model_format", "ONNX")
        self._graph, self._size, self._outputs = graph, size, dict(outputs)
        try:
            self._session = onnxruntime.InferenceSession(
                graph, options, ["CPUExecutionProvider"], enable_fallback=0
            )
        except Exception as error:  # ONNX Runtime's errors have no common base
            raise ModelError(f"a network cannot be loaded: {error}") from error
        self(np.zeros((1, *size, CHANNELS), np.uint8))

    def __reduce__(self) -> tuple:
        return Network, (self._graph, self._size, self._outputs)

    def __call__(self, images: np.ndarray) -> list[np.ndarray]:
        """The outputs in their order. Kernels index them unchecked, so their shapes are checked."""
        try:
            maps = self._session.run(list(self._outputs), {"image": images})
        except Exception as error:
            raise ModelError(f"a network is not one of ours: {error}") from error
        (count, height, width, _), (rows, columns) = images.shape, self._size
        for one, (name, (h, w, channels)) in zip(maps, self._outputs.items(), strict=True):
            shape = count, h * height // rows, w * width // columns, channels
            if type(one) is not np.ndarray or one.shape != shape or one.dtype != np.float32:
                raise ModelError(f"a network is not one of ours: its {name} is not float32 {shape}")
        return maps
