"""Masks of people from another node, paired with the depth by their stamps."""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Image

from ..core.errors import ForestwalkError
from ..messages.images import decode_mask
from .health import Health
from .subscription import MatchedSubscription

MASK_TOPIC = "people_mask"
_TOLERANCE_NS = 10_000_000  # a mask made from the colour image may not have the depth's own stamp


class NoMaskError(ForestwalkError):
    """No mask has come for a depth image."""


class MaskInput:
    """Keeps the last few masks, and calls `on_update` when more arrive."""

    def __init__(self, node: Node, health: Health, on_update: Callable[[], None]) -> None:
        self._health, self._on_update = health, on_update
        self._masks: deque[tuple[int, np.ndarray]] = deque(maxlen=8)
        topic = node.resolve_topic_name(MASK_TOPIC)
        self.subscription = MatchedSubscription(node, topic, [Image], self._on_masks)

    def at(self, stamp_ns: int) -> np.ndarray:
        """The mask of the depth image with this stamp."""
        if self._masks:
            stamp, mask = min(reversed(self._masks), key=lambda kept: abs(kept[0] - stamp_ns))
            if (gap := abs(stamp - stamp_ns)) <= _TOLERANCE_NS:
                return mask
            cause = f"the nearest is {gap / 1e9:.3f} s off; copy the depth's stamp"
        elif self.subscription.publishers:
            cause = "no usable one has come yet; check its node"
        else:
            cause = f"nobody publishes it; remap {MASK_TOPIC}, or set use_mask to false"
        raise NoMaskError(f"no mask for the image on {self.subscription.topic}: {cause}")

    def close(self) -> None:
        """Unsubscribe."""
        self.subscription.close()

    def _on_masks(self, messages: list[Any], _lost: int) -> None:
        for message in messages:
            try:
                self._masks.append((message.header.stamp_ns, decode_mask(message)))
            except ForestwalkError as error:
                self._health.fault(f"a mask is unusable: {error}")
        self._on_update()
