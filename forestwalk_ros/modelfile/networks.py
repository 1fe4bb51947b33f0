"""The section of a model file that holds the two networks which find people (docs/model.md)."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from ..core.errors import ModelError
from ..core.files import PathLike, bundled
from ..core.skeleton import JOINTS
from ..network.runtime import Network
from .archive import read_archive, write_archive

GRAPH, WEIGHTS = "network.", "network_weights."
# Per network: the height and width of an input, and the shape of each output that it must give.
_SHAPES = {
    "scene": ((32, 48), {"person": (8, 12, 1), "to_centre": (8, 12, 3)}),
    "body": (
        (96, 96),
        {
            "verdict": (1, 1, 1 + len(JOINTS)),
            "mask": (24, 24, 16),
            "heat": (24, 24, len(JOINTS)),
            "offsets": (24, 24, 3 * len(JOINTS)),
        },
    ),
}


class Networks(NamedTuple):
    """One proposes people in a scene, and one looks at each proposal."""

    scene: Network
    body: Network
    arrays: Mapping[str, np.ndarray]  # as in the file: both graphs, and any float weights

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Networks":
        """From a file's arrays, of which those of other sections are left out."""
        own = {name: one for name, one in arrays.items() if name.startswith((GRAPH, WEIGHTS))}
        return cls(
            network_of("scene", own[GRAPH + "scene"]), network_of("body", own[GRAPH + "body"]), own
        )

    def weights(self, name: str) -> dict[str, np.ndarray]:
        """The float weights of "scene" or "body", from which training can go on."""
        prefix = f"{WEIGHTS}{name}."
        found = {k.removeprefix(prefix): v for k, v in self.arrays.items() if k.startswith(prefix)}
        if not found:
            raise ModelError(f"the {name} network has no float weights")
        return found

    def save(self, path: PathLike, notes: Mapping[str, object], overwrite: bool = False) -> None:
        """As a model file with this section alone."""
        write_archive(path, {"notes": notes}, self.arrays, overwrite)


def network_of(name: str, graph: np.ndarray | bytes) -> Network:
    """The "scene" or "body" network from its ONNX graph, once it has shown that it fits."""
    return Network(bytes(graph), *_SHAPES[name])


def load_networks(path: PathLike) -> Networks:
    """The networks of a model file, with their float weights."""
    with read_archive(path, lambda name: name.startswith((GRAPH, WEIGHTS))) as (_, arrays):
        return Networks.from_arrays(arrays)


@cache
def bundled_networks() -> Networks:
    """Those that serve every model which has none of its own, without their float weights."""
    path = bundled("models/networks.npz")
    with read_archive(path, lambda name: name.startswith(GRAPH)) as (_, arrays):
        return Networks.from_arrays(arrays)
