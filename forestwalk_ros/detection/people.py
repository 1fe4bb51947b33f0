"""Finding people with two networks: one proposes, and one looks at each proposal."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ..core.patch import to_camera
from ..core.skeleton import JOINTS, Skeleton
from ..modelfile.networks import Networks, bundled_networks
from ..network.runtime import CHANNELS
from .carry import carried
from .change import background, come_nearer
from .crop import SIDE, crop_image, crop_view
from .decoding import claim_cells
from .detector import MAX_BODIES, Detector
from .inpainting import inpainted
from .proposals import gather_votes, scene_image, unclaimed_support
from .rough import SEEN, Rough, rough_pose
from .scene import Body, Scene

# A proposal is looked at if its odds, times the square metres that are its own, are more than this.
_PROMISING = 0.25
# A logistic regression, fitted on held-out rooms, weighs the two networks' logits and the share of
# the joints that are seen.
_PER_VERDICT, _PER_PROPOSAL, _PER_SEEN, _BIAS = 0.63, 0.33, 3.5, -3.6
_FOLLOWED = 6.0  # someone who was there a frame ago counts as a proposal of this logit
_DOUBLE = 0.5  # a body of which this share is someone else's is that someone
_FRESH = 0.11  # seconds for which someone stays near the middle of their last crop
_CARRIED = 0.21  # seconds after which the body network looks at someone, whatever has changed
_PERIOD = 0.25  # seconds after which a video's scene is searched, whatever has changed
_NEWCOMER = 0.04  # square metres that have come nearer, from which it is searched at once


class PeopleDetector(Detector):
    """Searches a scene with `networks`, or with the bundled ones."""

    uses_floor = True

    def __init__(
        self, skeleton: Skeleton, networks: Networks | None = None, slack: float = 0.0
    ) -> None:
        super().__init__(skeleton, networks, slack)
        self._before: Scene | None = None
        self._searched = -math.inf
        self._background: tuple[object, np.ndarray] = None, np.zeros(0)  # and its grid

    def find(self, scene: Scene, last: Sequence[Body] | None = None) -> list[Body]:
        """In a video people are first looked for where they were, and then the rest is searched
        only if someone is missing or it has changed."""
        bodies: list[Body] = []
        claimed = np.zeros(scene.metres.shape, bool)
        if (time := scene.time) is not None:
            before, self._before = self._before, scene
            last = last if before and time - _time(before) < _FRESH else None
            for body in last or ():
                bodies += self._follow(body, before or scene, scene, claimed)
            is_complete = last is not None and len(bodies) == len(last)
            if is_complete and time - self._searched < _PERIOD and self._is_still(scene, claimed):
                return bodies
            self._searched, self._background = time, (scene.grid, background(scene.metres))
        for centre, logit in self._propose(scene, claimed):
            bodies += self._examine(scene, centre, logit, claimed)
        return bodies

    def warm_up(self, scene: Scene) -> None:
        """Also where the scene holds no proposal."""
        claimed, metres = np.zeros(scene.metres.shape, bool), scene.metres
        self.find(scene)
        self._examine(scene, np.array([0, 0, self.skeleton.size]), math.inf, claimed.copy())
        rough = Rough(np.ones((2 * len(JOINTS), 3)), np.ones((len(JOINTS), 3), np.float32))
        cells = (1000 * metres).astype(np.uint16)
        for body in self._claim(scene, cells, 0, 0, rough, 1.0, claimed.copy()):
            carried(body, scene, scene, claimed, 1.0)
        come_nearer(metres, background(metres), claimed)
        unclaimed_support(
            np.zeros((0, 0), int), 0, np.zeros((0, 0, 1), np.float32), metres, 1.0, claimed
        )

    def _follow(self, body: Body, before: Scene, scene: Scene, claimed: np.ndarray) -> list[Body]:
        """A body of the scene `before`: carried over, or else looked at where it was."""
        source, then = origin = body.origin or (body, before)
        is_recent = self.slack and then.grid is scene.grid and _time(scene) - _time(then) < _CARRIED
        if is_recent and source.rough and (found := carried(*origin, scene, claimed, self.slack)):
            cells, top, left, places = found
            rough = Rough(places, source.rough.beliefs)
            if moved := self._claim(scene, cells, top, left, rough, source.score, claimed):
                return [moved[0]._replace(origin=origin)]
        return self._examine(scene, body.patch.centre @ scene.grid.to_source, _FOLLOWED, claimed)

    def _is_still(self, scene: Scene, claimed: np.ndarray) -> bool:
        grid, before = self._background
        return scene.grid is grid and come_nearer(scene.metres, before, claimed) < _NEWCOMER

    def _propose(self, scene: Scene, claimed: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
        """Centres with their logits, but none that rests on what has been `claimed` by then."""
        image, small = scene_image(scene.metres, scene.grid.rays[1])
        (person,), (to_centre,) = (self.networks or bundled_networks()).scene(image[None])
        proposals, choices = gather_votes(person, to_centre, small, *scene.grid.corner)
        for number, (*centre, logit) in enumerate(proposals[: 4 * MAX_BODIES].tolist()):
            support = unclaimed_support(choices, number, person, scene.metres, centre[2], claimed)
            if support > _PROMISING * math.exp(-logit):
                yield np.array(centre), logit

    def _examine(
        self, scene: Scene, centre: np.ndarray, proposed: float, claimed: np.ndarray
    ) -> list[Body]:
        """The body at a centre, if it is somebody new; its cells are then `claimed`."""
        grid, view = scene.grid, crop_view(centre, scene.up)
        image = np.empty((1, SIDE, SIDE, CHANNELS), np.uint8)
        crop = crop_image(scene.metres, grid.in_view, *grid.corner, view, image[0])
        verdict, mask, heat, offsets = (self.networks or bundled_networks()).body(image)
        places, beliefs = rough_pose(verdict, heat, offsets)
        seen = sum(beliefs[:, SEEN].tolist()) / len(JOINTS)
        logit = _PER_VERDICT * verdict.item(0) + _PER_PROPOSAL * proposed + _PER_SEEN * seen + _BIAS
        if not logit > 0:
            return []
        cells, top, left, doubled = claim_cells(
            mask[0], *crop, view, scene.metres, *grid.corner, claimed
        )
        if doubled > _DOUBLE:
            return []
        rough = Rough(to_camera(places, view).astype(np.float64), beliefs)
        return self._claim(scene, cells, top, left, rough, 1 / (1 + math.exp(-logit)), claimed)

    def _claim(
        self,
        scene: Scene,
        cells: np.ndarray,
        top: int,
        left: int,
        rough: Rough,
        score: float,
        claimed: np.ndarray,
    ) -> list[Body]:
        """The body of these cells, unless they are too few. `rough` is in the grid's frame."""
        grid, (places, beliefs) = scene.grid, rough
        cells = inpainted(cells, top, left, scene.metres, grid.camera.lens, places)
        if not (body := scene.body(cells, top, left, self.skeleton.size)):
            return []
        claimed[body.window] |= cells > 0
        return [body._replace(score=score, rough=Rough(places @ grid.to_source.T, beliefs))]


def _time(scene: Scene) -> float:
    return scene.time or 0.0
