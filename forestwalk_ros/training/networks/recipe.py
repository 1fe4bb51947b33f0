"""From nothing to both networks: rooms, the scene network, its proposals, the body network,
and the scene network again, now on all rooms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch

from ...core.progress import Progress, silent
from ...core.settings import check, setting
from ...modelfile.networks import GRAPH, WEIGHTS, Networks, network_of
from ...synthetic.people.variety import PoseLibrary
from .crops import Crops, mine_proposals
from .cut_outs import CutOuts
from .descent import descend
from .export import to_onnx
from .layers import BODY, SCENE, Layer, UNet
from .losses import body_loss, scene_loss
from .rooms import render_rooms
from .samples import Rooms, scene_batch

_SCENE_SHARE = 0.5  # of the rooms; in the others its mistakes are those that it makes in use
_CALIBRATION = 128  # images whose ranges the eight bits span


@dataclass(frozen=True)
class Recipe:
    """The defaults made the bundled networks."""

    rooms: int = setting(
        80_000, "rooms to render, of 100 kB each on disk and in memory", "N", 20, 10**7
    )
    people: int = setting(160_000, "cut-out people to render, of 15 kB each", "N", 20, 10**7)
    scenes: int = setting(
        640_000, "samples for the scene network, each of its two times", "N", 1, 10**9
    )
    crops: int = setting(2_900_000, "samples for the body network", "N", 1, 10**9)
    seed: int = setting(0, "the seed of everything", "N", 0, 2**31)

    def __post_init__(self) -> None:
        check(self)


def train_networks(
    folder: Path,
    recipe: Recipe,
    library: PoseLibrary | None,
    start: Networks | None = None,
    progress: Progress = silent,
) -> Networks:
    """Anew, or on from the float weights of `start`. The same call resumes from `folder`."""
    shards = render_rooms(folder, recipe.rooms, library, recipe.seed, progress)
    run = f"{recipe.seed}-{recipe.rooms}-{recipe.people}-{recipe.scenes}" + "-on" * bool(start)

    def train(
        name: str, net: UNet, batches: Callable, loss: Callable, samples: int, again: int = 0
    ) -> dict[str, np.ndarray]:
        checkpoint = folder / f"{name}{'_again' * again}-{run}-{samples}.pt"
        descend(net, batches, loss, samples, recipe.seed + again, checkpoint, progress)
        return packed(name, net, batches(_CALIBRATION, np.random.default_rng(recipe.seed))["image"])

    def first(name: str, layers: Sequence[Layer]) -> UNet:
        torch.manual_seed(recipe.seed)
        return UNet(layers).load(start.weights(name)) if start else UNet(layers)

    some, rooms = Rooms(shards[: max(round(_SCENE_SHARE * len(shards)), 1)]), Rooms(shards)
    scene = first("scene", SCENE)
    arrays = train("scene", scene, partial(scene_batch, some), scene_loss, recipe.scenes)
    proposer = network_of("scene", arrays[GRAPH + "scene"])
    mined = mine_proposals(rooms, proposer, np.random.default_rng(recipe.seed))
    people = CutOuts.rendered(folder, recipe.people, library, recipe.seed, progress)
    crops = Crops(rooms, mined, people)
    arrays = train("body", first("body", BODY), crops.batch, body_loss, recipe.crops)
    arrays |= train("scene", scene, partial(scene_batch, rooms), scene_loss, recipe.scenes, 1)
    return Networks.from_arrays(arrays)


def packed(name: str, net: UNet, calibration: np.ndarray | None) -> dict[str, np.ndarray]:
    """A network's arrays in a model file. Its kernels go into 16 bits, which halves their size."""
    weights = {k: v.astype(np.float16) if v.ndim == 2 else v for k, v in net.weights().items()}
    graph = np.frombuffer(to_onnx(net, calibration), np.uint8)
    return {GRAPH + name: graph} | {f"{WEIGHTS}{name}.{key}": v for key, v in weights.items()}
