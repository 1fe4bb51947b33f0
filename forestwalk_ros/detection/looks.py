"""The body network's looks at places in a scene."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..core.patch import to_camera
from ..network.runtime import CHANNELS, Network
from .crop import SIDE, crop_image, crop_view
from .decoding import claim_cells
from .grid import Cells
from .rough import SEEN, Rough, rough_pose
from .scene import Scene


class Look(NamedTuple):
    """What the network makes of one crop."""

    verdict: float  # the logit that it is somebody
    seen: float  # the share of their joints that are
    rough: Rough  # in the crop's coordinates
    mask: np.ndarray
    crop: tuple[np.ndarray, np.ndarray]  # as `crop_image` returns it
    view: np.ndarray

    def cells(self, scene: Scene, claimed: np.ndarray) -> tuple[Cells, float]:
        """Those of theirs that are not `claimed`, and the share of them that is."""
        *cells, doubled = claim_cells(
            self.mask, *self.crop, self.view, scene.metres, *scene.grid.corner, claimed
        )
        return tuple(cells), doubled

    def pose(self) -> Rough:
        """In the grid's frame."""
        places, beliefs = self.rough
        return Rough(to_camera(places, self.view).astype(np.float64), beliefs)


def looks_at(network: Network, scene: Scene, centres: Sequence[np.ndarray]) -> Iterator[Look]:
    """At points in the grid's frame. They go in one batch, which saves a tenth."""
    grid, images = scene.grid, np.empty((len(centres), SIDE, SIDE, CHANNELS), np.uint8)
    views = [crop_view(centre, scene.up) for centre in centres]
    crops = [
        crop_image(scene.metres, grid.in_view, *grid.corner, view, images[k])
        for k, view in enumerate(views)
    ]
    verdicts, masks, heats, offsets = network(images)
    for k, view in enumerate(views):
        rough = rough_pose(verdicts[k], heats[k], offsets[k])
        seen = sum(rough.beliefs[:, SEEN].tolist()) / len(rough.beliefs)
        yield Look(verdicts.item(k, 0, 0, 0), seen, rough, masks[k], crops[k], view)
