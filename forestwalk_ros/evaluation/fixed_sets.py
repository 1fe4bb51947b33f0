"""Fixed synthetic sets, which show what a model has lost by being fitted to something else."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache

import numpy as np

from ..core.camera import Camera
from ..core.skeleton import BODY
from ..pipeline import PoseEstimator
from ..recordings import Frame
from ..synthetic.people.stances import varied_poses
from ..synthetic.places.rooms import Room, random_rooms
from ..synthetic.shots import Shot, body_shots
from .convention import Convention
from .evaluate import Evaluation
from .examples import Example, LabelledFrame

BODIES, ROOMS = 400, 200
_CAMERA = Camera(256, 192, 210.0, 210.0, 127.5, 95.5)
_SEED = 2015
_VISIBLE, AREA = 0.5, 0.25  # someone counts of whom this share or so many square metres are seen


def on_fixed_bodies(estimator: PoseEstimator) -> float:
    """The share of joints within 10 cm, once the model's own convention is allowed for."""
    truth = np.array([shot.joints for shot in _bodies()])
    people = (estimator.locate(shot.depth, _CAMERA) for shot in _bodies())
    found = np.array([one.joints if one else np.full(truth.shape[1:], np.nan) for one in people])
    expected = Convention.between(truth, found, BODY).applied(truth)
    return float(np.mean(np.linalg.norm(found - expected, axis=2) <= 0.1))


def in_fixed_rooms(estimators: Mapping[str, PoseEstimator]) -> Evaluation:
    """Through `detect`, in rooms of every kind."""
    rooms = random_rooms(np.random.default_rng(_SEED), ROOMS, _CAMERA, held_out=True)
    return in_rooms(estimators, "fixed rooms", rooms)


def in_rooms(
    estimators: Mapping[str, PoseEstimator], name: str, rooms: Iterable[Room]
) -> Evaluation:
    """Through `detect`, on those who are seen well."""
    evaluation = Evaluation(BODY, through="detect")
    evaluation.add_frames(name, _frames(name, rooms), estimators)
    return evaluation


def _frames(name: str, rooms: Iterable[Room]) -> Iterator[LabelledFrame]:
    for second, room in enumerate(rooms):
        camera, examples = room.camera, []
        for number, (figure, share) in enumerate(zip(room.people, room.visibility(), strict=True)):
            body = room.depth * (room.owners == number + 1)
            if share > _VISIBLE or np.sum((body / 1000) ** 2) > AREA * camera.fx * camera.fy:
                examples.append(Example(body, camera, figure.joints, "synthetic", name, second))
        yield Frame(room.depth, camera, second * 10**9), examples


@cache
def _bodies() -> list[Shot]:
    rng = np.random.default_rng(_SEED)
    return list(body_shots(rng, varied_poses(rng, BODIES), _CAMERA, held_out=True))
