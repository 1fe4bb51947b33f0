"""What the guided forests learn from: the masks and rough poses that the networks really give."""

from collections.abc import Iterator

import numpy as np

from ...core.frame import Frame
from ...core.patch import to_patch
from ...core.progress import Progress, silent
from ...core.skeleton import BODY
from ...detection.people import PeopleDetector
from ...detection.rough import Rough, look_at
from ...detection.scene import survey
from ...modelfile.networks import Networks
from ...pose.upright import MIRROR, changed, warp
from ..forests.guided import Sample
from .crops import own_patch, shown_alone
from .cut_outs import CutOuts
from .samples import Rooms

_ON_SOMEBODY = 0.6  # the share of a body's cells that makes it that person's


def real_starts(
    rooms: Rooms,
    cut_outs: CutOuts,
    networks: Networks,
    count: int,
    rng: np.random.Generator,
    progress: Progress = silent,
) -> Iterator[Sample]:
    """Of `count` people, a third of them as they are found in rooms; each also in a mirror."""
    in_rooms = _in_rooms(rooms, networks, rng)
    for number in range(count):
        sample = _alone(cut_outs, networks, rng) if number % 3 else next(in_rooms)
        if sample:
            yield sample
            pixels, joints, rough = sample
            rough = rough.with_sides_swapped()
            rough = Rough(changed(rough.places, MIRROR), rough.beliefs)
            yield warp(pixels, MIRROR), changed(joints[BODY.mirrored], MIRROR), rough
        if not (number + 1) % 1000:
            progress("finding starts", number + 1, count)


def _alone(cut_outs: CutOuts, networks: Networks, rng: np.random.Generator) -> Sample | None:
    if (patch := own_patch(seen := shown_alone(cut_outs, rng, 0), 0)) is None:
        return None
    return patch.pixels, to_patch(seen.joints[0], patch.view), look_at(networks.body, patch.pixels)


def _in_rooms(rooms: Rooms, networks: Networks, rng: np.random.Generator) -> Iterator[Sample]:
    detector = PeopleDetector(BODY, networks)
    while True:
        for number in range(rooms.count):  # in their order, in which many share a camera
            seen = rooms.show(number, rng)
            scene = survey(Frame(seen.metres, seen.camera), with_floor=True)
            for body in detector.find(scene):
                owners = scene.grid.sample(seen.owners)[body.window][body.cells > 0]
                owner, view = int((counts := np.bincount(owners)).argmax()), body.patch.view
                if owner and counts[owner] > _ON_SOMEBODY * len(owners) and body.rough:
                    rough = Rough(to_patch(body.rough.places, view), body.rough.beliefs)
                    yield body.patch.pixels, to_patch(seen.joints[owner - 1], view), rough
