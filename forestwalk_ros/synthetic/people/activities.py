"""People without end, each posed for something that people do in rooms."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ..raster import Figure
from ..rotations import X, Y, rotate, turn, unit
from .accessories import dressed_up
from .bodies import load_bodies
from .poses import Poses, alike, arm, choose, leg, random_arms
from .stances import lying_poses, random_poses, sitting_poses, varied_poses
from .variety import PoseLibrary

# How often each activity is drawn. "moving" is any pose at all, rare ones above all.
ACTIVITIES = {
    "standing": 26, "moving": 24, "sitting": 9, "desk": 4, "lying": 5, "bed": 4, "falling": 2,
    "wheelchair": 3, "walker": 1, "crutches": 1, "trolley": 2, "luggage": 5, "holding": 4,
    "reading": 3, "cloth": 2, "reaching": 5,
}  # fmt: skip
CHILDREN = 0.1  # their share
SEATED, RECUMBENT = ("sitting", "desk", "wheelchair", "reading"), ("lying", "bed")
# The least and the most of the angles that `arm` takes.
_ARMS = {
    "desk": ((15, 60, 5, 40), (55, 95, 40, 85)),
    "walker": ((8, 45, 0, 15), (25, 80, 10, 45)),
    "crutches": ((8, 0, 0, 10), (25, 70, 10, 35)),
    "trolley": ((10, 70, 0, 20), (45, 95, 15, 60)),
    "holding": ((5, 70, 5, 50), (80, 100, 35, 115)),
    "reading": ((15, 70, 5, 55), (85, 100, 30, 115)),
    "cloth": ((35, 45, -10, 10), (135, 95, 20, 80)),
    "reaching": ((55, 50, -20, 0), (160, 110, 20, 45)),
}
_WINTER_COATS = 1.7  # times the thickness of everyday clothes
_BATCH = 128


class Extra(NamedTuple):
    """Someone on the floor at the origin, facing z."""

    figure: Figure
    activity: str
    is_child: bool


def extras(
    rng: np.random.Generator,
    library: PoseLibrary | None = None,
    held_out: bool = False,
    activities: Mapping[str, float] = ACTIVITIES,
    children: float = CHILDREN,
) -> Iterator[Extra]:
    """With `held_out`, on bodies that no bundled model was trained on."""
    bodies, odds = load_bodies(), np.array(list(activities.values()), float)
    while True:
        doing = rng.choice(list(activities), _BATCH, p=odds / odds.sum())
        is_child = rng.random(_BATCH) < children
        shapes = np.where(is_child, *(bodies.draw(rng, _BATCH, held_out, c) for c in (True, False)))
        figures = bodies.figures(shapes, _poses(rng, doing, library), rng, _WINTER_COATS)
        for figure, activity, child in zip(figures, doing, is_child, strict=True):
            size = rng.uniform(0.95, 1.1 if child else 1.18) * rng.uniform(
                (0.97, 1, 0.97), (1.08, 1, 1.08)
            )
            figure = dressed_up(figure, rng).moved(np.diag(size), 0 * Y).standing(0, 0, 0)
            yield Extra(figure, str(activity), bool(child))


def _poses(rng: np.random.Generator, doing: np.ndarray, library: PoseLibrary | None) -> Poses:
    count = len(doing)

    def sometimes(share: float) -> np.ndarray:
        return rng.random(count) < share

    everyday, varied = random_poses(rng, count), varied_poses(rng, count)
    if library:
        captured = library.poses.take(rng.integers(0, len(library.poses.head), count))
        everyday, varied = choose(sometimes(0.75), captured, everyday), library.draw(rng, count)
    is_free = np.isin(doing, ("standing", "falling")) & sometimes(0.7)
    poses = choose(is_free, everyday, _walking(rng, count))
    poses = choose(doing == "moving", varied, poses)
    poses = choose(np.isin(doing, SEATED), sitting_poses(rng, count), poses)
    for activity, (least, most) in _ARMS.items():
        arms = arm(*np.moveaxis(rng.uniform(least, most, (count, 2, 4)), -1, 0))
        uses = np.ones((count, 2), bool)
        if activity == "reaching":  # with one arm, as a rule
            uses[np.arange(count), rng.integers(2, size=count)] = sometimes(0.2)
        uses &= (doing == activity)[:, None]
        poses = poses._replace(arms=np.where(uses[..., None, None], alike(arms, rng), poses.arms))
    topple = turn(rotate(turn(Y, rng.uniform(0, 360, count)), X), rng.uniform(20, 80, count))
    poses = choose(doing == "falling", poses._replace(pelvis=topple @ poses.pelvis), poses)
    return choose(np.isin(doing, RECUMBENT), lying_poses(rng, count), poses)


def _walking(rng: np.random.Generator, count: int) -> Poses:
    """From standing still to long strides, with the arms down."""
    stride = rng.uniform(-28, 28, (count, 1)) * (1, -1) * (rng.random((count, 1)) < 0.7)
    knees = np.abs(stride) * rng.uniform(0, 1.6, (count, 2)) + 3
    legs = leg(stride + knees / 4, rng.uniform(-2, 6, (count, 2)), 8 + 0 * stride, knees)
    head = unit(Y + rng.normal(0, 0.1, (count, 3)))
    trunk = turn(X, rng.normal(1, 3, count)), turn(X, rng.gamma(1.5, 4, count))
    return Poses(*trunk, head, random_arms(rng, count, 1.0), legs)
