"""The people forests, as a detector."""

from collections.abc import Sequence

import numpy as np

from ..core.skeleton import BODY, Skeleton
from ..modelfile.people_forests import PeopleForests, load_people_forests
from .detector import Detector
from .lookout import Lookout
from .scene import Body, Scene
from .search import POSSIBLE, SURE, search, warm_up_search

# Furniture seldom gets a skeleton of more than this mean confidence. Beyond it, so many log odds
# are added to a doubtful body's.
_CLEAR_SKELETON, _VOUCHING = 0.6, 8.0
_LEAST_EXPLAINED = 0.45  # of a body's pixels by its skeleton, or it is no person after all


class PeopleDetector(Detector):
    """Searches a scene with `forests`, or with the bundled ones."""

    uses_floor = True

    def __init__(self, skeleton: Skeleton, forests: PeopleForests | None = None) -> None:
        super().__init__(skeleton)
        self._forests, self._lookout = forests, Lookout()
        # A model of fewer joints, such as of the upper body alone, explains less of anyone.
        share = min(len(skeleton.joints) / len(BODY.joints), 1)
        self._least_explained = _LEAST_EXPLAINED * share**2

    def find(self, scene: Scene, last: Sequence[Body] | None = None) -> list[Body]:
        """In a video, a room that stays as it was is searched only around `last`."""
        lookout = None
        if scene.time is not None:
            lookout = self._lookout
            if last is not None:
                lookout.expect(last)
            lookout.stamp = scene.time
        candidates = search(scene, self._forests or load_people_forests(), lookout)
        bodies, size = [body for body in candidates if body.logit > POSSIBLE], self.skeleton.size
        if size == BODY.size:  # whose patch the search reads, whatever the model's is
            return bodies
        patches = [scene.patch(body.cells, body.region, size) for body in bodies]
        return [b._replace(patch=patch) for b, patch in zip(bodies, patches, strict=True) if patch]

    def confirms(
        self, body: Body, confidence: np.ndarray, explained: float, is_known: bool
    ) -> bool:
        """A doubtful body needs a track or a confident skeleton, and any body one that fits."""
        if explained <= self._least_explained:
            return False
        if is_known or body.logit > SURE:
            return True
        return body.logit + _VOUCHING * (confidence.mean() - _CLEAR_SKELETON) > SURE

    def warm_up(self, scene: Scene) -> None:
        """Also where the scene holds no candidate."""
        warm_up_search(scene, self._forests or load_people_forests())
