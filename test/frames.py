"""Synthetic frames that the core's tests share."""

from functools import cache

import numpy as np

from forestwalk_ros import JOINTS, Camera
from forestwalk_ros.core.depth import millimetres
from forestwalk_ros.core.patch import make_patch
from forestwalk_ros.core.skeleton import BODY
from forestwalk_ros.synthetic.places.scenes import Actor, render_room
from forestwalk_ros.tracking.anatomy import Anatomy
from forestwalk_ros.tracking.description import Figure
from forestwalk_ros.tracking.observation import Observation
from forestwalk_ros.training.settings import TrainSettings

QUICK = TrainSettings(
    trees=1, vote_trees=1, points=30_000, features=32, leaf_size=10, augment=0, refine_poses=4000
)
VGA = Camera(640, 480, 525.0, 525.0, 319.5, 239.5)
QVGA = Camera(320, 240, 262.5, 262.5, 159.5, 119.5)


@cache
def cut_out(camera=VGA, **actor):
    """One body and nothing else, read-only, and its joints."""
    depth, joints = render_room([Actor(**actor)], camera, floor=False, wall=None, seed=1)
    depth.flags.writeable = False
    return depth, joints[0]


def patch_of(depth, camera=VGA):
    return make_patch(millimetres(depth), camera.lens, camera.up, 2.56)


def described(joints):
    """The person of sure joints before a level camera."""
    figure, seen = Figure(Anatomy.of(BODY)), Observation(np.zeros(3), np.array([0.0, -1, 0]))
    figure.update(joints.astype(float), np.ones(15, np.float32), seen)
    return figure.person(1, 1.0)


def errors(person, truth):
    return np.linalg.norm(person.joints - truth, axis=1)


def joint(person, name):
    return person.joints[JOINTS.index(name)]
