"""Searching a scene for people: points propose pieces, and judges say which are somebody."""

import math
from typing import NamedTuple

import numpy as np

from ..core.jit import kernel
from ..core.skeleton import BODY
from ..modelfile.people_forests import PeopleForests
from .candidate import describe
from .classify import SPACING, classify
from .detector import MAX_BODIES
from .floor import above_floor
from .grouping import group
from .lookout import Lookout
from .outline import outline
from .probing import scene_picture
from .scene import Body, Region, Scene
from .segments import connect, gap, relabel
from .verify import belief

# Log odds of being a person: enough by themselves, and enough with a good skeleton or a track.
SURE, POSSIBLE = 1.0, -2.0
_LEAST_AREA = 0.1  # square metres: half of a child, or of an adult from the side
_HOPELESS = -5.0  # log odds of a piece that no neighbour would make a person
_LEEWAY = 1.0  # log odds that a body may lose by taking in a piece


class Pieces(NamedTuple):
    """What may be people, or parts of them. They are numbered from 1."""

    scene: Scene
    region: Region
    labels: np.ndarray  # of the region's cells
    summaries: list[list[float]]  # the area, and the mean chance of the points
    touching: np.ndarray  # (1 + pieces, 1 + pieces) bool

    def joined(self, numbers: list[int]) -> tuple[Body, float, float] | None:
        """Some pieces as one body, with its area and mean chance; None if too small for one."""
        labels, summaries = self.labels, [self.summaries[number - 1] for number in numbers]
        if (area := sum(area for area, _ in summaries)) <= _LEAST_AREA:
            return None
        if len(numbers) > 1:
            table = np.zeros(len(self.touching), np.int32)
            table[numbers] = numbers[0]
            relabel(labels := labels.copy(), table)
        body = self.scene.body(labels, numbers[0], BODY.size, self.region)
        return body and (body, area, sum(map(math.prod, summaries)) / area)


def propose(scene: Scene, region: Region, picture: np.ndarray, forests: PeopleForests) -> Pieces:
    """`picture` is from `scene_picture`."""
    xs, ys = scene.grid.rays
    things, soles, is_low = above_floor(scene.metres, xs, ys, scene.floor, *region)
    depths = things[::SPACING, ::SPACING].copy()
    answers = classify(picture, depths, region.top, region.left, *forests.point_forests)
    surfaces, count = connect(things, 1.0)
    rays = xs[region.left :], ys[region.top :]
    owners, summaries = group(answers, depths, *rays, surfaces, count, MAX_BODIES)
    labels, touching = (
        outline(owners, depths, soles, is_low),
        _touching(owners, depths, len(summaries)),
    )
    return Pieces(scene, region, labels, summaries.tolist(), touching)


def search(scene: Scene, forests: PeopleForests, lookout: Lookout | None = None) -> list[Body]:
    """Every candidate with its belief, and with a patch of the bundled body's size."""
    region = lookout.region(scene) if lookout else Region()
    if region.top == region.bottom:
        return []
    picture = scene_picture(scene.metres, scene.grid.in_view)
    pieces = propose(scene, region, picture, forests)

    def judged(numbers: list[int]) -> Body | None:
        if (found := pieces.joined(numbers)) is None:
            return None
        body, area, chance = found
        if (odds := lookout.recognise(body) if lookout else None) is None:
            odds = belief(describe(body, scene, picture, area, chance), picture, forests)
        return body.with_logit(odds)

    def odds_of(number: int) -> float:
        return body.logit if (body := left[number]) else -math.inf

    # The points of an outstretched leg or a bowed head often agree on a centre of their own. So a
    # body takes in what touches it and is nobody itself, unless the judges then like it less.
    left = {number: judged([number]) for number in range(1, len(pieces.touching))}
    bodies = []
    for first in sorted(left, key=odds_of, reverse=True):
        if (body := left.pop(first, None)) is None:
            continue
        numbers = [first]
        for number in numbers if body.logit > _HOPELESS else ():
            for other in [n for n in left if pieces.touching[number, n] and odds_of(n) <= SURE]:
                if (whole := judged([*numbers, other])) and whole.logit > body.logit - _LEEWAY:
                    body = whole.with_logit(max(whole.logit, body.logit))
                    numbers.append(other)
                    del left[other]
        bodies.append(body)
    return bodies


def warm_up_search(scene: Scene, forests: PeopleForests) -> None:
    """Run every kernel on an image of a blob, whether or not that is a candidate."""
    search(scene, forests)
    labels, picture = (
        (scene.metres > 0).astype(np.int32),
        scene_picture(scene.metres, scene.grid.in_view),
    )
    if found := Pieces(scene, Region(), labels, [[1.0, 1.0]] * 2, np.ones((3, 3), bool)).joined(
        [1, 2]
    ):
        belief(describe(found[0], scene, picture, *found[1:]), picture, forests)


@kernel
def _touching(owners: np.ndarray, depths: np.ndarray, count: int) -> np.ndarray:
    touching = np.zeros((count + 1, count + 1), np.bool_)
    for y in range(len(owners)):
        for x in range(owners.shape[1]):
            own, z = owners[y, x], depths[y, x]
            for v, u in ((max(y - 1, 0), x), (y, max(x - 1, 0))):
                if 0 < own != owners[v, u] > 0 and abs(depths[v, u] - z) < 2 * gap(z):
                    touching[own, owners[v, u]] = touching[owners[v, u], own] = True
    return touching
