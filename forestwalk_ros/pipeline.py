"""The pipeline, from a depth image to skeletons."""

from copy import copy
from itertools import islice

import numpy as np

from .core.camera import Camera
from .core.depth import SATURATED, along_axis, check_depth, millimetres
from .core.files import PathLike
from .core.orientation import orient, orientation_plan
from .core.patch import Patch, make_patch, to_camera
from .core.person import Evidence, Person, id_mask, part_mask
from .core.skeleton import JOINTS
from .detection.finder import find_bodies
from .detection.lookout import Lookout
from .detection.scene import Body
from .detection.search import MAX_BODIES, SURE, warm_up_search
from .modelfile.model import Model, load_model
from .pose.choice import build_method
from .pose.confidence import calibrated
from .pose.settings import number, resolve_settings, whole_number

FARTHEST = (SATURATED - 1) / 1000
# Furniture seldom gets a skeleton of more than this mean confidence. Beyond it, so many log odds
# are added to the belief in a doubtful body.
_CLEAR_SKELETON, _VOUCHING = 0.6, 8.0
_LEAST_EXPLAINED = 0.45  # of a body's pixels by its skeleton, or it is no person after all


class PoseEstimator:
    """Skeletons from single depth images. It keeps no state, and threads may share it.

    `model` is a model file, or None for the bundled one. Settings left at None come from `preset`,
    else from the method's defaults. `step_size`, `min_depth` and `max_depth` are metres.
    """

    def __init__(
        self,
        model: PathLike | Model | None = None,
        *,
        method: str | None = None,
        trees: int | None = None,
        steps: int | None = None,
        step_size: float | None = None,
        refine: bool | None = None,
        seed: int | None = 0,
        preset: str | None = None,
        votes: int | None = None,
        min_depth: float | None = None,
        max_depth: float | None = None,
        max_people: int | None = None,
    ) -> None:
        self.model = model if isinstance(model, Model) else load_model(model)
        self.skeleton = self.model.skeleton
        self.joint_names = self.skeleton.names
        given = {"trees": trees, "steps": steps, "step_size": step_size, "votes": votes}
        self.settings = resolve_settings(
            self.model, preset, method=method, refine=refine, seed=seed, **given
        )
        near = number("min_depth", 0 if min_depth is None else min_depth, 0, FARTHEST)
        far = number("max_depth", FARTHEST if max_depth is None else max_depth, near, np.inf)
        self._near = max(round(near * 1000), 1)
        self._far = max(round(min(far, FARTHEST) * 1000), self._near)
        self.min_depth, self.max_depth = self._near / 1000, self._far / 1000
        most = MAX_BODIES if max_people is None else max_people
        self.max_people = whole_number("max_people", most, 1, MAX_BODIES)
        self._method = build_method(self.model, self.settings)
        calibration = self.model.calibration
        weights = calibration.weights_of(self.settings.kind)
        self._calibration = np.array(self.skeleton.parents), calibration.lengths, weights
        # A model of fewer joints, such as of the upper body alone, explains less of anyone.
        self._least_explained = _LEAST_EXPLAINED * min(len(self.joint_names) / len(JOINTS), 1) ** 2
        self._orientation_plan = orientation_plan(self.skeleton)

    def locate(self, body_depth: np.ndarray, camera: Camera) -> Person | None:
        """The skeleton of the one body in an image whose other pixels are invalid, or None."""
        check_depth(body_depth, camera)
        depth, size = millimetres(along_axis(body_depth, camera)[0]), self.skeleton.size
        patch = make_patch(depth, camera.lens, camera.up, size, self._near, self._far)
        return patch and self.person(self._examine(patch, None, None), 1)

    def detect(
        self,
        depth: np.ndarray,
        camera: Camera,
        *,
        mask: np.ndarray | None = None,
        up: np.ndarray | None = None,
    ) -> list[Person]:
        """Everyone in a scene, nearest first, numbered from 1.

        `mask` replaces the search for people: 0 or False for nobody, else a number per person.
        `up` points against gravity, in the optical frame.
        """
        bodies = self.bodies(depth, camera, mask, up)
        found = islice(filter(None, map(self.examine, bodies)), self.max_people)
        return [self.person(evidence, number) for number, evidence in enumerate(found, 1)]

    # The stages of `detect`, between which a Tracker does its own work.

    def bodies(
        self,
        depth: np.ndarray,
        camera: Camera,
        mask: np.ndarray | None = None,
        up: np.ndarray | None = None,
        lookout: Lookout | None = None,
    ) -> list[Body]:
        """Whatever may be a person, nearest first."""
        check_depth(depth, camera)
        depth, limits = along_axis(depth, camera)[0], (self._near, self._far)
        return find_bodies(depth, camera, self.skeleton, mask, up, limits, lookout)

    def examine(
        self, body: Body, last: np.ndarray | None = None, is_known: bool = False
    ) -> Evidence | None:
        """A body's joints; None if they show that it is no person after all."""
        evidence = self._examine(body.patch, body, last)
        if body.belief == np.inf:  # from a mask
            return evidence
        if evidence.explained <= self._least_explained:
            return None
        if is_known or body.belief > SURE:
            return evidence
        vouched = _VOUCHING * (evidence.confidence.mean() - _CLEAR_SKELETON)
        return evidence if body.belief + vouched > SURE else None

    def _examine(self, patch: Patch, body: Body | None, last: np.ndarray | None) -> Evidence:
        estimate = self._method(patch.pixels, last)
        confidence, explained = calibrated(
            patch.pixels, estimate.joints, estimate.confidence, *self._calibration
        )
        return Evidence(estimate, confidence, explained, patch, body, self.model)

    def person(self, evidence: Evidence, number: int, joints: np.ndarray | None = None) -> Person:
        """With the evidence's own joints, unless others in the optical frame are given."""
        view = evidence.patch.view
        joints = to_camera(evidence.estimate.joints, view) if joints is None else joints
        orientations = orient(joints, self._orientation_plan, view)
        return Person(joints, evidence.confidence, orientations, number, evidence)

    def without_limits(self) -> "PoseEstimator":
        """The same, for any depth and any number of people."""
        other = copy(self)
        other._near, other._far, other.max_people = 1, SATURATED - 1, MAX_BODIES
        return other

    def warm_up(self) -> None:
        """Compile or load every kernel now, so that the first frame does not wait for it."""
        camera, depth = sample_frame(self.skeleton.size)
        estimator = self.without_limits()
        if self.skeleton.finder == "people":
            warm_up_search(depth, camera)
        estimator.detect(millimetres(depth), camera)
        people = estimator.detect(depth, camera, mask=depth > 0)
        id_mask(people, depth)
        if self.model.votes:
            part_mask(people, depth, camera)


def sample_frame(size: float) -> tuple[Camera, np.ndarray]:
    """A small image with a blob of a skeleton's size, for warming up."""
    depth = np.zeros((64, 64), np.float32)
    depth[12:52, 26:38] = size
    return Camera(64, 64, 64, 64, 32, 32), depth
