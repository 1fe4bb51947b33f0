"""The pipeline, from a depth image to skeletons."""

import numpy as np

from .camera import Camera
from .depth import SATURATED, check_depth, millimetres
from .errors import SettingError
from .files import PathLike
from .forest.model import Model, load_model
from .methods.settings import VOTING, number, resolve_settings, whole_number
from .methods.votes import Voter
from .methods.walks import Walker
from .orientation import orient, orientation_plan
from .people.finder import MAX_BODIES, Body, find_bodies
from .people.patch import make_patch, to_camera
from .person import Evidence, Person, id_mask, part_mask

FARTHEST = (SATURATED - 1) / 1000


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
        self.settings = resolve_settings(
            self.model,
            preset,
            method=method,
            trees=trees,
            steps=steps,
            step_size=step_size,
            seed=seed,
            votes=votes,
        )
        if refine:
            raise SettingError("refine needs refinement forests, and this model has none")
        near = number("min_depth", 0 if min_depth is None else min_depth, 0, FARTHEST)
        far = number("max_depth", FARTHEST if max_depth is None else max_depth, near, np.inf)
        self._near = max(round(near * 1000), 1)
        self._far = max(round(min(far, FARTHEST) * 1000), self._near)
        self.min_depth, self.max_depth = self._near / 1000, self._far / 1000
        most = MAX_BODIES if max_people is None else max_people
        self.max_people = whole_number("max_people", most, 1, MAX_BODIES)
        settings, forest = self.settings, self.model.votes
        self._method: Voter | Walker = (
            Voter(forest, settings.method, settings.trees, settings.votes)
            if forest and settings.method in VOTING
            else Walker(self.model, settings)
        )
        self._orientation_plan = orientation_plan(self.skeleton)

    def locate(self, body_depth: np.ndarray, camera: Camera) -> Person | None:
        """The skeleton of the one body in an image whose other pixels are invalid, or None."""
        check_depth(body_depth, camera)
        return self._pose(body_depth, camera, camera.up, None, 1)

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
        check_depth(depth, camera)
        people: list[Person] = []
        for body in find_bodies(
            depth, camera, self.skeleton, mask=mask, up=up, near=self._near, far=self._far
        ):
            person = self._pose(body.depth, body.grid.camera, body.up, body, len(people) + 1)
            if person is not None:
                people.append(person)
            if len(people) == self.max_people:
                break
        return people

    def _pose(
        self, depth: np.ndarray, camera: Camera, up: np.ndarray, body: Body | None, number: int
    ) -> Person | None:
        size = self.skeleton.size
        patch = make_patch(millimetres(depth), camera.lens, up, size, self._near, self._far)
        if patch is None:
            return None
        estimate = self._method(patch.pixels)
        joints = to_camera(estimate.joints, patch.view)
        orientations = orient(joints, self._orientation_plan, patch.view)
        evidence = Evidence(estimate, patch, body, self.model)
        return Person(joints, estimate.confidence, orientations, number, evidence)

    def warm_up(self) -> None:
        """Compile or load every kernel now, so that the first frame does not wait for it."""
        camera = Camera(64, 64, 64, 64, 32, 32)
        depth = np.zeros((64, 64), np.float32)
        depth[12:52, 26:38] = self.skeleton.size
        # Without the depth range, which might hide the body.
        estimator = PoseEstimator(self.model, method=self.settings.method)
        estimator.detect(depth, camera)
        people = estimator.detect(depth, camera, mask=depth > 0)
        id_mask(people, depth)
        if self.model.votes:
            part_mask(people, depth, camera)
        camera.project(np.ones(3))
