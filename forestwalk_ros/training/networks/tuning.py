"""Fitting the bundled model to one place, beside other rooms so that those are not forgotten."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import softplus

from ... import __version__
from ...core.errors import RecordingError
from ...core.files import bundled
from ...core.progress import Progress
from ...detection.proposals import CELL, SHRINK
from ...evaluation.fixed_sets import AREA
from ...modelfile.model import Model, load_model
from ...modelfile.networks import GRAPH, Networks, load_networks, network_of
from ..checkpoint import networks_folder
from ..forests.fitting import fit
from ..place import Place
from ..settings import TrainSettings
from ..workers import local_jobs
from .crops import Crops, mine_proposals
from .cut_outs import CutOuts
from .descent import Batches, Source, fine_tune
from .layers import BODY, SCENE, UNet
from .losses import Tensors, body_loss, scene_loss
from .place_rooms import bodies_of, render_place
from .recipe import packed
from .rooms import render_rooms
from .samples import Rooms, scene_batch

_ROOMS_PER_STEP, _ROOMS = 2.5, (40, 5000)  # of the place, and as many others; 100 kB each
_POSES_PER_ROOM = 30  # the forests know synthetic bodies, and have only the view to learn
_HERE, _ELSEWHERE = 20, 12  # samples in each step
# Who is somebody is what is new here, so it weighs more. A miss weighs most: a dummy is shown in
# every picture and soon learned, and whoever stands like it must not go with it.
_VERDICT, _MISSED, _UNSEEN = 2.0, 6.0, 1.5
_CALIBRATION = 64  # images of each kind, whose ranges the eight bits span
_MULTIPLE = 16  # of the scene network's input


def fit_to_place(
    place: Place, settings: TrainSettings, progress: Progress, checkpoints: Path
) -> Model:
    """The networks are fine-tuned, and the forests adapted to the bodies that they learned from."""
    steps, seed, backdrops = settings.network_steps, settings.seed, place.training
    data = [np.asarray(part) for one in backdrops for part in (one.depth, one.axes, one.height)]
    folder = networks_folder(checkpoints, (steps, seed, __version__), data)
    count = min(max(round(_ROOMS_PER_STEP * steps), _ROOMS[0]), _ROOMS[1])
    shards = render_place(folder, count, backdrops, seed, progress)
    if not any((shard["areas"] > AREA).any() for shard in shards):
        raise RecordingError(
            "nobody who stands on the floor can be seen in these frames: "
            f"{'; '.join(place.facts.values())}. Check --height, --pitch and --depth-scale"
        )
    base = copy(load_model())
    base.networks = _tuned(folder, shards, steps, seed, local_jobs(settings.jobs), progress)
    bodies = bodies_of(shards, np.random.default_rng(seed))
    poses = min(settings.refine_poses, _POSES_PER_ROOM * count)
    settings = replace(settings, adapt=True, augment=0, refine_poses=poses)
    return fit(bodies, settings, progress, checkpoints, base)


def _tuned(
    folder: Path, shards: Sequence[np.ndarray], steps: int, seed: int, jobs: int, progress: Progress
) -> Networks:
    """The bundled networks, after `steps` each on the rooms in `shards`."""
    torch.set_num_threads(jobs)
    start, rng = load_networks(bundled("models/networks.npz")), np.random.default_rng(seed)
    here = Rooms(shards, mirrored=0)  # a dummy is told from a person by where it stands, too
    others = Rooms(render_rooms(folder, here.count, None, seed, progress))
    cut_outs = CutOuts.rendered(folder, here.count, None, seed, progress)

    def tuned(name: str, net: UNet, sources: list[Source], whole: Batches) -> dict[str, np.ndarray]:
        net.load(start.weights(name))
        fine_tune(net, sources, steps, seed, folder / f"{name}.pt", progress)
        images = [batches(_CALIBRATION, rng)["image"] for batches in (whole, sources[1][0])]
        return packed(name, net, np.concatenate(images))

    size = np.max([shard["size"].max(axis=0) for shard in shards], axis=0)
    sources: list[Source] = [
        (partial(_scenes_in_view, here, *size), _HERE, scene_loss),
        (partial(scene_batch, others), _ELSEWHERE, scene_loss),
    ]
    arrays = tuned("scene", UNet(SCENE), sources, partial(scene_batch, here))
    # What fooled the bundled scene network stays a lesson: a track can still be led there.
    proposers = start.scene, network_of("scene", arrays[GRAPH + "scene"])
    own = Crops(here, np.vstack([mine_proposals(here, one, rng) for one in proposers]))
    general = Crops(others, mine_proposals(others, proposers[1], rng), cut_outs)
    sources = [(own.batch, _HERE, _stricter_loss), (general.batch, _ELSEWHERE, body_loss)]
    return Networks.from_arrays(arrays | tuned("body", UNet(BODY), sources, own.batch))


def _stricter_loss(maps: Tensors, truth: Tensors) -> dict[str, torch.Tensor]:
    """The detector also counts the joints that are seen, and a dummy shows them all."""
    terms, person = body_loss(maps, truth), truth["person"]
    verdict = maps["verdict"].float().flatten(1)
    return terms | {
        "verdict": _VERDICT * terms["verdict"],
        "missed": _MISSED * (softplus(-verdict[:, 0]) * person).mean(),
        "unseen": _UNSEEN * (softplus(verdict[:, 1:]).mean(dim=1) * (1 - person)).mean(),
    }


def _scenes_in_view(
    rooms: Rooms, width: int, height: int, size: int, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Padded no more than this camera's frames will be."""
    rows, columns = (-(-side // (SHRINK * _MULTIPLE)) * _MULTIPLE for side in (height, width))
    batch = scene_batch(rooms, size, rng)
    image = batch.pop("image")[:, :rows, :columns].copy()
    cells = np.s_[..., : rows // CELL, : columns // CELL]
    return {"image": image} | {name: truth[cells] for name, truth in batch.items()}
