"""Finding people with two networks: one proposes, and one looks at each proposal."""

import math
from collections.abc import Iterator, Sequence
from itertools import repeat

import numpy as np

from ..core.jit import kernel
from ..core.skeleton import JOINTS, Skeleton
from ..modelfile.networks import Networks, bundled_networks
from .carry import carried, has_left
from .detector import MAX_BODIES, Detector
from .grid import Cells, Grid
from .inpainting import inpainted
from .lookout import Lookout
from .looks import Look, looks_at
from .proposals import gather_votes, scene_image, unclaimed_support
from .rough import Rough
from .scene import Body, Carry, Scene

# A proposal is looked at if its odds, times the square metres that are its own, are more than this.
_PROMISING = 0.25
# A logistic regression, fitted on held-out rooms, weighs the two networks' logits and the share of
# the joints that are seen.
_PER_VERDICT, _PER_PROPOSAL, _PER_SEEN, _BIAS = 0.63, 0.33, 3.5, -3.6
_FOLLOWED = 6.0  # someone who was there a frame ago counts as a proposal of this logit
_DOUBLE = 0.5  # a body of which this share is someone else's is that someone
_FRESH = 0.11  # seconds for which someone stays near the middle of their last crop
_KNOWN = 0.2  # metres from someone's centre, within which a proposal is of them
_UPRIGHT = 1.1  # metres from ankle to head; a lower body has its centre beside its joints
# Who is near and still scores less is kept by the benefit of the doubt, and may well be a thing.
# They are not carried, so that the next look can drop them.
_DOUBTFUL, _NEAR = 0.9, 5.0
_JUST_SEEN = Carry()


class PeopleDetector(Detector):
    """Searches a scene with `networks`, or with the bundled ones."""

    uses_floor = True

    def __init__(
        self, skeleton: Skeleton, networks: Networks | None = None, slack: Carry = Carry()
    ) -> None:
        super().__init__(skeleton, networks, slack)
        self._before: Scene | None = None
        self._lookout = Lookout()

    def find(self, scene: Scene, last: Sequence[Body] | None = None) -> list[Body]:
        """In a video people are first followed from where they were, and the rest is searched only
        when the lookout says so."""
        claimed = np.zeros(scene.metres.shape, bool)
        if (time := scene.time) is None:
            return self._search(scene, claimed)
        before, self._before = self._before, scene
        elapsed = time - (before.time or 0.0) if before else math.inf
        if last is None or before is None or elapsed > _FRESH:
            last, before, self._lookout = (), scene, Lookout()
        bodies, lookout = self._follow(last, before, scene, elapsed, claimed), self._lookout
        if len(bodies) < len(last):
            lookout.miss(time)
        if not lookout.is_due(scene, time, claimed):
            return bodies
        lookout.begin(time, bool(bodies))
        newcomers = self._search(scene, claimed, bodies, lookout)
        lookout.end(scene, claimed, bool(newcomers))
        return bodies + newcomers

    def warm_up(self, scene: Scene) -> None:
        """Also where the scene holds no proposal."""
        claimed, metres = np.zeros(scene.metres.shape, bool), scene.metres
        self.find(scene)
        for look in self._look(scene, [np.array([0, 0, self.skeleton.size])]):
            self._admit(scene, look, math.inf, claimed.copy())
        rough = Rough(np.ones((2 * len(JOINTS), 3)), np.ones((len(JOINTS), 3), np.float32))
        if body := self._claim(scene, ((1000 * metres).astype(np.uint16), 0, 0), rough, claimed):
            carried(body._replace(joints=rough.joints.astype(np.float32)), scene, scene, claimed)
        lookout = Lookout()
        lookout.end(scene, claimed, False)
        lookout.is_due(scene, 0.0, claimed)

    def _follow(
        self, last: Sequence[Body], before: Scene, scene: Scene, elapsed: float, claimed: np.ndarray
    ) -> list[Body]:
        """The bodies of the scene `before`: carried over, or else looked at where they were."""
        bodies, others = [], []
        for body in last:
            if moved := self._carry(body, before, scene, elapsed, claimed):
                bodies.append(moved)
            else:
                others.append(body)
        looks = self._look(scene, [_middle(body, scene.grid) for body in others]) if others else ()
        for body, look in zip(others, looks, strict=True):
            # Else the sofa that someone has left would inherit their benefit of the doubt.
            if _logit(look, 0.0) <= 0 and has_left(body, scene):
                continue
            if found := self._admit(scene, look, _FOLLOWED, claimed)[0]:
                bodies.append(found)
        return bodies

    def _carry(
        self, body: Body, before: Scene, scene: Scene, elapsed: float, claimed: np.ndarray
    ) -> Body | None:
        if body.carry is None or before.grid is not scene.grid:
            return None
        if body.score < _DOUBTFUL and body.distance() < _NEAR:
            return None
        seconds, frames = body.carry.seconds + elapsed, body.carry.frames + 1
        if seconds > self.slack.seconds or frames > self.slack.frames:
            return None
        cells, rough, change = carried(body, before, scene, claimed)
        carry = Carry(seconds, frames, body.carry.change + change)
        if carry.change > self.slack.change:
            return None
        return self._claim(scene, cells, rough, claimed, body.score, carry)

    def _search(
        self,
        scene: Scene,
        claimed: np.ndarray,
        known: Sequence[Body] = (),
        lookout: Lookout | None = None,
    ) -> list[Body]:
        """Everyone but the `known`, who have `claimed` their cells."""
        image, small = scene_image(scene.metres, scene.grid.rays[1])
        (person,), (to_centre,) = (self.networks or bundled_networks()).scene(image[None])
        proposals, choices = gather_votes(person, to_centre, small, *scene.grid.corner)
        voted, rows = (
            (choices, proposals, person, scene.metres),
            proposals[: 4 * MAX_BODIES].tolist(),
        )
        supports, bodies = unclaimed_support(*voted, claimed).tolist(), []
        queue = [k for k, row in enumerate(rows) if _is_promising(supports[k], row[3])]
        if queue and known:
            taken = [body.patch.centre.dot(scene.grid.to_source).tolist() for body in known]
            queue = [k for k in queue if min(map(math.dist, repeat(rows[k][:3]), taken)) >= _KNOWN]
        if lookout and len(queue) > 1:
            queue.sort(key=lambda k: lookout.turn(rows[k][:3]))
        for number in queue:
            *centre, logit = rows[number]
            if not _is_promising(supports[number], logit):
                continue
            promise = logit + math.log(supports[number])
            if lookout and not lookout.admits(centre, promise):
                continue
            (look,) = self._look(scene, [np.array(centre)])
            body, verdict = self._admit(scene, look, logit, claimed)
            if body:
                bodies.append(body)
                supports = unclaimed_support(*voted, claimed).tolist()
            elif lookout:
                lookout.refuse(centre, promise, verdict, scene.time or 0.0)
        return bodies

    def _look(self, scene: Scene, centres: Sequence[np.ndarray]) -> Iterator[Look]:
        return looks_at((self.networks or bundled_networks()).body, scene, centres)

    def _admit(
        self, scene: Scene, look: Look, proposed: float, claimed: np.ndarray
    ) -> tuple[Body | None, float]:
        """The body of a look if it is somebody new, and the logit that it is."""
        logit = _logit(look, proposed)
        if not logit > 0:
            return None, logit
        cells, doubled = look.cells(scene, claimed)
        if doubled > _DOUBLE:
            return None, -logit
        score = 1 / (1 + math.exp(-logit))
        return self._claim(scene, cells, look.pose(), claimed, score, _JUST_SEEN), logit

    def _claim(
        self,
        scene: Scene,
        found: Cells,
        rough: Rough,
        claimed: np.ndarray,
        score: float = 1.0,
        carry: Carry | None = None,
    ) -> Body | None:
        """The body of these cells, which are then `claimed`, unless they are too few. `rough` is in
        the grid's frame."""
        grid, (cells, top, left), (places, beliefs) = scene.grid, found, rough
        cells = inpainted(cells, top, left, scene.metres, grid.camera.lens, places)
        rough, size = Rough(places.dot(grid.to_source.T), beliefs), self.skeleton.size
        body = scene.body(cells, top, left, size, score=score, rough=rough, carry=carry)
        if body:
            _mark(cells, top, left, claimed)
        return body


def _is_promising(support: float, logit: float) -> bool:
    return support > _PROMISING * math.exp(-logit)


def _logit(look: Look, proposed: float) -> float:
    return _PER_VERDICT * look.verdict + _PER_PROPOSAL * proposed + _PER_SEEN * look.seen + _BIAS


def _middle(body: Body, grid: Grid) -> np.ndarray:
    """Where to look for a body again, in the grid's frame. A carried walker leaves cells on things
    that they pass, which would draw the look there, so their joints say how far aside they are."""
    centre = body.patch.centre.dot(grid.to_source)
    if body.carry and body.carry.frames and body.joints is not None:
        xs, ys, _ = body.joints.dot(grid.to_source).T.tolist()
        if max(ys) - min(ys) > _UPRIGHT:
            centre[0] = sum(xs) / len(xs)
    return centre


@kernel
def _mark(cells: np.ndarray, top: int, left: int, claimed: np.ndarray) -> None:
    for v in range(len(cells)):
        line, taken = cells[v], claimed[top + v, left:]
        for u in range(len(line)):
            taken[u] |= line[u] > 0
